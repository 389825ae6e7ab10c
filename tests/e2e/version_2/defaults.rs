//! The defaults, and the short forms `run`, `prompt` and `verify`.

use serde_json::json;

use super::lab::{HOSTILE, Lab, assert_endings, value};
use crate::support::assert_has;
use crate::support::expect::assert_fits;
use crate::support::listener::Listener;

#[test]
fn the_name_is_the_files_stem_and_the_root_is_the_current_folder() {
    let lab = Lab::new("");
    lab.plan_at(
        "plans/nightly.yaml",
        "tasks: [{id: bare, skill: mock-emit}, {id: root, run: 'args ${project_root}'}]",
    );
    let ran = lab.planbox(&["run", "plans/nightly.yaml"]).exits(0);
    assert_fits(&ran.report(), "{plan_name: nightly, plan_version: 2}");
    assert_eq!(value(&ran, "root"), format!("<{}>", lab.root.display()));
    assert_eq!(ran.read("artefacts/bare.txt"), "{}");
}

#[test]
fn tasks_and_instances_overlap_with_no_question() {
    let lab = Lab::new(
        "tasks:
          - {id: a, run: meet a b}
          - {id: b, run: meet b a}
          - {id: each, foreach: [[x, y], [y, x]], run: 'meet ${item}'}",
    );
    let report = lab.run(&[]).exits(0).report();
    assert_endings(&report, "{a: completed, b: completed, each: completed}");
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn one_job_keeps_a_fan_out_in_order() {
    let lab = Lab::new(
        r#"
        tasks:
          - id: each
            foreach: [0, 1, 2, 3, 4, 5, 6, 7]
            jobs: 1
            run: sh -c 'mark "$1"; mark "$1"' sh ${item}"#,
    );
    lab.run(&[]).exits(0);
    assert_eq!(lab.marks().concat(), "0011223344556677");
}

#[test]
fn a_failing_command_runs_as_often_as_its_version_and_retry_on_crash_say() {
    for (version, defaults, own, runs) in [
        (1, "", "", 2),
        (1, "", ", retry_on_crash: 0", 1),
        (1, "retry_on_crash: 2", "", 3),
        (2, "", "", 1),
        (2, "", ", retry_on_crash: 2", 3),
        (2, "retry_on_crash: 1", "", 2),
        (2, "retry_on_crash: 1", ", retry_on_crash: 0", 1),
    ] {
        let lab = Lab::new("");
        let plan = format!(
            "name: a\nversion: {version}\nproject_root: .\ndefaults: {{{defaults}}}\n\
             tasks: [{{id: a, skill: command, inputs: {{argv: [fail, a]}}{own}}}]"
        );
        assert_eq!(
            lab.write("plan.yaml", &plan).run(&[]).exits(1).report()["plan_version"],
            version
        );
        assert_eq!(lab.count("a"), runs, "{plan}");
    }
}

#[test]
fn a_failing_request_is_sent_once() {
    let listener = Listener::answering("500 Internal Server Error", "");
    let url = listener.url();
    let lab =
        Lab::new(&format!("tasks: [{{id: a, skill: http, inputs: {{url: '{url}', body: x}}}}]"));
    lab.run(&["--allow", "net:127.0.0.1"]).exits(1);
    assert_eq!(listener.heads().len(), 1);
}

#[test]
fn a_command_is_split_before_its_refs_are_filled_in() {
    let cases = [
        (r#"args a  'b c' "d 'e'" f\ g '' '|'"#, "<a><b c><d 'e'><f g><><|>"),
        ("args ${data.text} --name=${data.text}", "<a b><--name=a b>"),
        (r#"args '${data.text}' "${data.text} c""#, "<a b><a b c>"),
        ("args first ${data.list} last", "<first><x y><2><true><last>"),
        ("args first ${data.empty} ${data.blank} last", "<first><><last>"),
        ("args ${data.number} '$${data.text}'", "<1.5><${data.text}>"),
        ("${data.command} c", "<a b><c>"),
    ];
    let data = json!({
        "text": "a b", "list": ["x y", 2, true], "empty": [], "blank": "", "number": 1.5,
        "command": ["args", "a b"],
    });
    let mut tasks = vec![json!({ "id": "data", "skill": "mock-emit", "inputs": data })];
    for (index, (run, _)) in cases.iter().enumerate() {
        tasks.push(json!({ "id": format!("t{index}"), "run": run }));
    }
    let ran = Lab::new(&format!("tasks: {}", json!(tasks))).run(&[]).exits(0);
    for (index, (run, printed)) in cases.into_iter().enumerate() {
        assert_eq!(value(&ran, &format!("t{index}")), printed, "{run}");
    }
}

#[test]
fn no_value_changes_a_commands_arguments() {
    let lab = Lab::new(
        r#"
        tasks:
          - {id: secret, skill: mock-emit, inputs: {output: leaked}}
          - {id: values, skill: read-file, inputs: {path: values.json}, depends_on: [secret]}
          - id: each
            foreach: ${values}
            run: args ${item} "(${item})" '${item}'
            verify: test ${item} = "${item}"
          - {id: all, run: 'args ${values}'}
        outputs: {each: '${each}', all: '${all}'}"#,
    );
    let ran = lab.write("values.json", json!(HOSTILE).to_string()).run(&[]).exits(0);
    let each = HOSTILE.map(|it| format!("<{it}><({it})><{it}>"));
    let all = HOSTILE.map(|it| format!("<{it}>")).concat();
    assert_eq!(ran.result()["outputs"], json!({ "each": each, "all": all }));
    assert_eq!(lab.marks(), [""; 0]);
}

#[test]
fn inputs_may_stand_beside_run_and_prompt() {
    let lab = Lab::new(
        "tasks:
          - {id: test, run: fail test, inputs: {exit_codes: [1], format: result}}
          - {id: ask, prompt: 'Explain ${test.exit_code}.', inputs: {tools: [grep], hint: gently}}",
    );
    assert_eq!(value(&lab.run(&[]).exits(0), "ask"), "EXPLAIN 1.");
    let [request] = lab.model.requests().try_into().unwrap();
    assert_eq!(request.tools, ["grep"]);
    assert_has(&request.prompt, "hint: gently");
}

#[test]
fn each_verify_is_a_rule_of_its_own_after_the_others_and_gets_no_input() {
    let lab = Lab::new(
        r#"
        tasks:
          - id: a
            skill: mock-emit
            inputs: {output: text}
            verify: [sh -c 'mark "first got <$(cat)>"', mark second]
            expected_output_schema: command
            schema_context: {argv: [sh, -c, 'mark "own got <$(cat)>"']}
        validation:
          - {task_output: '${a}', schema: regex, schema_context: {pattern: text}}"#,
    );
    assert_fits(
        &lab.run(&[]).exits(0).task("a")["validation"],
        "[{schema: command}, {schema: regex}, {schema: command}, {schema: command}]",
    );
    assert_eq!(lab.marks(), ["own got <text>", "first got <>", "second"]);
}

#[test]
fn a_rejection_by_verify_goes_to_the_tasks_policy() {
    let lab = Lab::new(
        "tasks: [{id: a, run: mark a, verify: fail check, retry_on_validation_fail: 2, on_fail: abort_plan}]",
    );
    assert_eq!(lab.run(&[]).exits(2).task("a")["status"], "failed");
    assert_eq!(lab.marks(), ["a", "check"].repeat(3));
}

#[test]
fn the_retry_is_told_the_start_and_the_end_of_what_verify_printed() {
    let lab = Lab::new("tasks: [{id: a, prompt: Mend it., verify: sh test.sh}]");
    lab.write("test.sh", "echo the traceback; seq 100000; echo the summary; flaky test");
    lab.run(&[]).exits(0);
    let [_, retry] = lab.model.requests().try_into().unwrap();
    assert_has(&retry.prompt, "the traceback");
    assert_has(&retry.prompt, "the summary");
    assert!(!retry.prompt.contains("50000"));
}

#[test]
fn allow_under_defaults_holds_for_tasks_that_have_none() {
    let lab = Lab::new(
        "
        defaults: {allow: ['write:a']}
        tasks:
          - {id: plain, foreach: [a, b], skill: write-file, inputs: {path: '${item}', content: x}}
          - {id: own, after: [plain], allow: ['write:c'], skill: write-file, inputs: {path: c, content: x}}",
    );
    lab.run(&[]).exits(1);
    assert_eq!(["a", "b", "c"].map(|it| lab.root.join(it).exists()), [true, false, true]);
}

#[test]
fn a_command_that_prints_nothing_gives_empty_text() {
    let lab = Lab::new(
        r#"tasks:
          - {id: diff, run: 'true'}
          - {id: save, skill: write-file, inputs: {path: out, content: '<${diff}>'}}
          - {id: review, when: '${diff} != ""', run: mark review}
          - {id: poll, run: 'true', repeat: {until: '${poll} == ""', max: 1}}"#,
    );
    lab.run(&[]).exits(0);
    assert_eq!((lab.read("out").as_str(), lab.count("review")), ("<>", 0));
    lab.resume(&[]).exits(0);
    lab.run(&["--reuse", "last"]).exits(0);
    lab.planbox(&["replay", "last"]).exits(0);
}
