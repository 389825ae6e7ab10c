//! The parts of `execute-task` in other plans, and a project's own in their place.

use serde_json::json;

use super::repo::*;
use crate::support::{Project, assert_has};

#[test]
fn escalate_works_on_an_ordinary_task_with_json_schema() {
    let repo = Repo::new([says("{}"), says(r#"{"n": "one"}"#), says(r#"{"n": 1}"#)]);
    repo.plan(
        "tasks:
          - id: count
            skill: prompt
            model: haiku
            inputs: {prompt: Count.}
            expected_output_schema: json_schema
            schema_context: {schema: {required: [n], properties: {n: {type: integer}}}}
            on_fail: escalate",
    );
    let ran = repo.run(&[]).exits(0);
    assert_eq!(repo.calls(), "prompt@haiku prompt@sonnet prompt@opus");
    assert_has(repo.prompt(2), ran.task("count")["attempts"][1]["errors"][0].as_str().unwrap());
    assert_eq!(ran.task("count")["model"], "opus");
}

#[test]
fn exhausted_says_what_follows_the_last_retry() {
    for (exhausted, code, status) in [("accept", 0, "completed"), ("fail", 1, "failed")] {
        let project = Project::with_plan(&format!(
            "tasks:
              - id: a
                skill: mock-emit
                inputs: {{output: prose}}
                expected_output_schema: json_obj
                on_fail: {{policy: escalate, retries: 1, exhausted: {exhausted}}}"
        ));
        let task = project.run(&[]).exits(code).task("a");
        assert_eq!([&task["status"], &task["retries"]], [&json!(status), &json!(1)]);
        assert_eq!(task["concerns"].to_string().contains("accepted as debt"), code == 0);
    }
}

#[test]
fn a_projects_own_task_review_and_prompt_replace_the_built_in_ones() {
    let repo = Repo::new([tdd("a")]);
    let json_obj = crate::support::repository().join("plugins/dist/validator-json-obj.wasm");
    repo.write("plugins/mine/plugin.wasm", std::fs::read(json_obj).unwrap());
    repo.write("plugins/mine/plugin.toml", "manifest_version = 1\n[validators.task_review]\n");
    repo.write(".planbox/prompts/implement.md", "Do {title}, our way.");
    repo.sh("git add .; git commit -qm Start");
    let ran = repo.execute("Make a", &[]).exits(0);
    assert_eq!(
        (repo.calls(), repo.prompt(0)),
        ("implement@sonnet".into(), "Do Add a, our way.".into())
    );
    let rules = &ran.task("call")["children"][0]["tasks"]["implement"]["validation"];
    assert_eq!([&rules[0]["schema"], &rules[0]["result"]], ["task_review", "pass"]);
}

#[test]
fn the_parts_work_in_a_plan_of_ones_own() {
    let mends = commits("fix: a", "a.txt", "better").and(done());
    let repo = Repo::new([tdd("a"), fail("Say more"), mends, pass()]);
    repo.plan(
        "tasks:
  - {id: a, skill: implement, model: haiku, inputs: {title: Add a, text: Make a}}
  - {id: told, skill: mock-emit, inputs: {output: '${a.tdd_evidence}'}}
validation:
  - task_output: ${a}
    schema: tdd_commits
    schema_context: {test_command: sh run-tests.sh}
  - task_output: ${a}
    schema: task_review
    schema_context: {tier: opus}
    on_fail: {policy: escalate, ladder: [haiku, opus]}",
    );
    let ran = repo.answer(repo.run(&[]), "plan.yaml", "continue").exits(0);
    assert_eq!(repo.calls(), "implement@haiku task_review@opus implement@opus task_review@opus");
    assert_has_all(&repo.prompt(3), &["Make a", "- a.txt\n- tests/a.sh\n"]);
    assert_has(ran.read("artefacts/told.txt"), "FAILED tests/a.sh");
}
