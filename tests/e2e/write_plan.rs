//! The `write-plan` skill.

use serde_json::json;

use crate::support::model_server::{ModelServer, Reply};
use crate::support::{Project, Ran, assert_has};

/// It needs an input and grants that `write-plan` has not, and running it would leave a trace.
const SOUND: &str = "name: notes
version: 2
project_root: .
inputs: {topic: null}
tasks:
  - id: trace
    skill: command
    inputs: {argv: [touch, trace]}
";

fn drafting(drafts: &[&str], args: &[&str]) -> (Project, ModelServer, Ran) {
    let server = ModelServer::replying(drafts.iter().copied().map(Reply::text));
    let project = Project::new();
    project.use_model(&server).write("taken.yaml", "mine");
    project.write("skills/haiku/SKILL.md", "---\ndescription: Writes a haiku.\n---\nDo it.");
    let ran = project.planbox(&[&["call", "write-plan", "Leave a trace"], args].concat());
    (project, server, ran)
}

#[test]
fn each_draft_s_errors_go_back_until_one_passes_and_nothing_runs() {
    let misspelt = SOUND.replace("command", "comand").replace("version: 2\n", "");
    let drafts = ["Here it is: name: [", &misspelt, &format!("```yaml\n{SOUND}```")];
    let (project, server, ran) = drafting(&drafts, &["--allow", "all"]);

    assert_eq!(ran.exits(0).result()["output"], SOUND);
    assert!(!project.root.join("trace").exists());
    let [first, second, third] = server.requests().try_into().unwrap();
    assert_eq!(first.tools, ["read", "glob", "grep"]);
    for part in ["Leave a trace", "skill `haiku`: Writes a haiku.", r#""required":["argv"]"#] {
        assert_has(&first.prompt, part);
    }
    assert_has(&second.prompt, "correct the YAML here");
    assert_has(&third.prompt, "needs the field `version`");
    assert_has(&third.prompt, "plan.yaml:6: task `trace`, field `skill`: unknown skill `comand`");
}

#[test]
fn the_saved_plan_passes_check_from_where_it_lies() {
    let drafts = [SOUND, &SOUND.replace("root: .", "root: ..")];
    let args = ["-i", "path=plans/new.yaml", "--allow", "write:plans/**"];
    let (project, server, ran) = drafting(&drafts, &args);

    ran.exits(0);
    assert_has(&server.requests()[1].prompt, "must have the line `project_root: ..`");
    project.planbox(&["check", "plans/new.yaml", "--project-root", "."]).exits(0);
}

#[test]
fn the_examples_in_its_prompt_and_in_the_mcp_skill_are_valid_plans() {
    let (project, server, _) = drafting(&[SOUND], &[]);
    let skill = project.planbox(&["mcp", "--print-skill"]).exits(0).stdout;
    let text = server.requests().remove(0).prompt + &skill;
    let blocks = text.split("```yaml\n").skip(1);
    let plans = Vec::from_iter(blocks.map(|rest| rest.split("```").next().unwrap()));
    assert_eq!(plans.len(), 3);
    for program in ["ruff", "pytest", "make"] {
        project.script(project.home.join("bin").join(program), "");
    }
    for plan in plans {
        assert!(plan.starts_with("version: 2\n"), "{plan}");
        let checked =
            project.write("plan.yaml", plan).planbox(&["check", "plan.yaml", "--allow", "all"]);
        assert_eq!(checked.exits(0).result()["warnings"], json!([]), "{plan}");
    }
}

/// A project's own `write-plan` prompt may ask for version 1.
#[test]
fn a_draft_may_use_the_short_forms_or_be_of_version_1() {
    let short = "version: 2\nproject_root: .\ntasks: [{id: a, run: make, verify: make test}]\n";
    for draft in [short, &SOUND.replace("version: 2", "version: 1")] {
        let (_project, _server, ran) = drafting(&[draft], &[]);
        assert_eq!(ran.exits(0).result()["output"], draft);
    }
}

#[test]
fn with_no_sound_draft_it_is_blocked_and_saves_nothing() {
    let cyclic = format!("{SOUND}    depends_on: [trace]\n");
    let args = ["-i", "max_drafts:=2", "-i", "path=new.yaml", "--allow", "write:new.yaml"];
    let (project, server, ran) = drafting(&[&cyclic, &cyclic, SOUND], &args);

    let task = ran.exits(1).task("call");
    assert_eq!(task["status"], "blocked");
    assert_has(&task["reason"], "raise `max_drafts`");
    assert_has(&task["reason"], "task `trace`");
    assert_eq!(server.requests().len(), 2);
    assert!(!project.root.join("new.yaml").exists());
}

#[test]
fn it_overwrites_nothing_and_finds_that_out_before_it_pays() {
    let (project, server, ran) = drafting(&[SOUND], &["-i", "path=taken.yaml", "--allow", "all"]);
    ran.exits(1).says("taken.yaml exists already");
    assert_eq!(project.read("taken.yaml"), "mine");
    assert!(server.requests().is_empty());
}
