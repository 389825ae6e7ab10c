//! What a task passes on, or writes into the project, is exactly what it was given.

use std::fs;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::files;
use crate::support::probe::{install_with, output};
use crate::support::{Project, Ran, assert_has};

/// Copies `in` to `now` at once, and to `later` after a pause.
const COPY: &str = "tasks:
  - {id: text, skill: read-file, inputs: {path: in}}
  - {id: now, skill: write-file, inputs: {path: now, content: '${text}'}}
  - {id: wait, skill: probe, depends_on: [now], inputs: {steps: [ask: Go]}}
  - {id: later, skill: write-file, depends_on: [wait], inputs: {path: later, content: '${text}'}}";

impl Project {
    fn go_on(&self, paused: &Ran, args: &[&str]) -> Ran {
        self.resume(&[&["--answer", &paused.answer("wait", "y")], args].concat())
    }

    fn move_away(&mut self) {
        let moved = self.root.with_file_name("moved");
        fs::rename(&self.root, &moved).unwrap();
        self.root = moved;
    }
}

#[test]
fn text_that_equals_a_granted_variable_or_a_key_is_copied_as_it_is() {
    const TEXT: &str = "Deploy to production. Install ollama.";
    let mut project = Project::probing(COPY);
    let tier = "backend = 'openai-compatible'\nmodel = 'm'\nbase_url = 'http://127.0.0.1:9'";
    project.configure(&format!("[models.local]\n{tier}\napi_key_env = 'KEY'")).write("in", TEXT);
    project.set_variable("NODE_ENV", "production").set_variable("KEY", "ollama");
    let paused = project.run(&["--allow", "env:NODE_ENV", "--allow", "write:**"]).exits(3);
    let ran = project.go_on(&paused, &[]).exits(0);

    assert_eq!([project.read("now"), project.read("later")], [TEXT; 2]);
    assert_eq!(ran.read("artefacts/text.txt"), TEXT);
    assert_eq!(ran.task("text")["concerns"], Value::Null);
    assert_eq!(ran.task("text")["attempts"].as_array().unwrap().len(), 1);
    let journal = ran.read("journal.jsonl");
    assert!(!journal.contains("production") && !journal.contains("ollama"), "{journal}");
}

#[test]
fn a_variable_that_changes_in_a_pause_changes_no_recorded_text() {
    let mut project = Project::probing(COPY);
    project.set_variable("NODE_ENV", "production").write("in", "Deploy to production.");
    let paused = project.run(&["--allow", "env:NODE_ENV", "--allow", "write:**"]).exits(3);
    project.set_variable("NODE_ENV", "staging");
    project.go_on(&paused, &[]).exits(0).says("text: its record holds the value of `NODE_ENV`");
    assert_eq!(project.read("later"), "Deploy to production.");
}

#[test]
fn an_input_that_held_a_changed_variable_is_asked_for_again() {
    let mut project = Project::with_plan(
        "inputs: {to: x}\ntasks: [{id: a, skill: mock-emit, inputs: {output: '${inputs.to}'}}]",
    );
    project.set_variable("NODE_ENV", "production");
    project.run(&["--allow", "env:NODE_ENV", "-i", "to=production"]).exits(0);
    project.set_variable("NODE_ENV", "staging");
    project.resume(&[]).exits(2).says("the input `to` holds the value of `NODE_ENV`");
    let ran = project.resume(&["-i", "to=production"]).exits(0);
    assert_eq!(ran.read("artefacts/a.txt"), "production");
}

#[test]
fn a_secret_is_masked_with_a_concern_only_for_the_instance_that_was_given_it() {
    let mut project = Project::probing(
        "inputs: {steps: [env: TOKEN]}
tasks:
  - id: given
    skill: probe
    inputs: {steps: [env: TOKEN, write: ['${workspace}/artefacts/copy', $LAST]]}
  - {id: by_helper, skill: mock-emit, inputs: {output: '${inputs.steps | peek}'}}
  - {id: other, skill: probe, depends_on: [given], inputs: {steps: [read: f]}}",
    );
    project.set_variable("TOKEN", "tok-93b1e7").write("f", "tok-93b1e7");
    install_with(&project, "plugins/peek", "probe", "[helpers.peek]\nrequests = ['env:*']");
    let ran = project.run(&["--allow", "env:TOKEN"]).exits(0);
    assert_eq!(output(&ran, "given")[0], "[secret TOKEN]");
    assert_eq!(ran.read("artefacts/copy"), "[secret TOKEN]");
    assert_eq!(output(&ran, "by_helper"), json!(["[secret TOKEN]"]));
    assert_eq!(output(&ran, "other"), json!(["tok-93b1e7"]));
    let concerns = &ran.task("given")["concerns"];
    assert_has(&concerns[0], "artefacts/copy held the value of `TOKEN`, which is masked there");
    assert_has(&concerns[1], "the output held the value of `TOKEN`");
}

#[test]
fn feedback_replies_and_choices_keep_text_that_equals_a_secret() {
    let mut project = Project::probing(
        "tasks:
          - {id: reply, model: local, skill: probe, inputs: {steps: [agent: Install ollama]}}
          - id: retried
            skill: probe
            inputs: {steps: [context]}
            expected_output_schema: regex
            schema_context: {pattern: production}
          - {id: wait, skill: probe, inputs: {steps: [choose: [Where, [production, y]]]}}",
    );
    let local = "[models.local]\nbackend = 'command'\ncommand = ['cat']\napi_key_env = 'KEY'";
    project.configure(&format!("allow = ['agent', 'env:NODE_ENV']\n{local}"));
    project.set_variable("NODE_ENV", "production").set_variable("KEY", "ollama");
    let paused = project.run(&[]).exits(3);
    let ran = project.resume(&["--answer", &paused.answer("wait", "[secret NODE_ENV]")]).exits(0);

    assert_has(&output(&ran, "reply")[0], "Install ollama");
    assert_has(&output(&ran, "retried")[0][4], "production");
    assert_has(&ran.task("retried")["attempts"][0]["errors"][0], "[secret NODE_ENV]");
    assert_eq!(output(&ran, "wait"), json!(["production"]));
}

#[test]
fn a_value_in_a_granted_env_file_is_passed_on_but_never_recorded_or_shown() {
    const ENV: &str = "# Database\r\nexport PASSWORD=\"correct-horse\" # rotate yearly\r\n";
    let project = Project::probing(
        "tasks:
          - {id: printed, skill: probe, inputs: {steps: [run: [cut, '-d\"', -sf2, .env], log: $LAST]}}
          - id: said
            skill: probe
            depends_on: [printed]
            inputs: {steps: [read: .env, concern: $LAST, read: .env, run: [echo, $LAST]]}
          - {id: failed, skill: probe, inputs: {steps: [], blocked: '${text}'}}
          - {id: text, skill: read-file, depends_on: [printed], inputs: {path: .env}}
          - {id: wait, skill: probe, depends_on: [said], inputs: {steps: [ask: 'Is it ${text}']}}
          - {id: copy, skill: write-file, depends_on: [wait], inputs: {path: copy, content: '${text}'}}",
    );
    project.write(".env", ENV).configure("allow = ['read:.env', 'run:*', 'write:copy']");
    let events = project.outside.join("events");
    let watch = ["-v", "--events", events.to_str().unwrap()];
    let paused = project.run(&watch).exits(3);
    let ran = project.go_on(&paused, &watch).exits(1);
    assert_eq!(project.read("copy"), ENV);
    assert!(!ran.stderr.contains("its record holds"), "{}", ran.stderr);

    project.planbox(&["show", "--html", "page.html"]).exits(0);
    let shown = project.planbox(&["show", "last", "said"]).exits(0);
    let mut texts = files(&ran.workspace());
    texts.retain(|path, _| !path.starts_with("artefacts") && !path.ends_with("return.json"));
    let printed = [&paused, &ran, &shown].map(|ran| format!("{}{}", ran.stdout, ran.stderr));
    for text in
        texts.into_values().chain(printed).chain([project.read(events), project.read("page.html")])
    {
        assert!(!text.contains("correct-horse"), "{text}");
    }
}

#[test]
fn a_move_changes_only_the_projects_own_path_and_says_so() {
    let mut project = Project::probing(&format!(
        "{COPY}\n  - {{id: here, skill: probe, inputs: {{steps: [run: [sh, -c, pwd]]}}}}"
    ));
    let root = project.root.display().to_string();
    let text = format!("https://x{root}/a {root}ion\nWORKDIR {root}\n");
    project.configure("allow = ['write:**', 'run:sh']");
    let paused = project.write("in", &text).run(&[]).exits(3);
    project.move_away();
    let ran = project.go_on(&paused, &[]).exits(0).says("the output of here names the project");
    assert_eq!(project.read("later"), text);
    assert_eq!(output(&ran, "here"), json!([format!("{}\n", project.root.display())]));
}

/// Made of what the journal, refs, YAML and masking each treat specially.
fn any_text(root: &str) -> impl Strategy<Value = String> + Clone + use<> {
    let special = [
        root,
        "/.pharaoh/runs",
        "${",
        "$${",
        "}",
        "${$}",
        "${project_root}",
        "${item}",
        "production",
        "${secret NODE_ENV}",
        "[secret NODE_ENV]",
        "3.10",
        "1234e56",
        "null",
        ": ",
        " #",
        "\"",
        "\\",
        " \n",
        "\r\n",
        "\t",
        "\u{0}",
        "\u{1b}[31m",
        "\u{feff}",
        "\u{2028}",
    ];
    let special = prop::sample::select(special.map(str::to_owned).to_vec());
    let piece = prop_oneof![4 => special, 2 => ".{0,6}", 1 => Just("long ".repeat(300))];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

fn any_json(root: &str) -> impl Strategy<Value = Value> + use<> {
    let text = any_text(root);
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        prop::num::f64::NORMAL.prop_map(Value::from),
        text.clone().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text.clone(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn any_text_or_json_goes_through_refs_the_journal_a_move_and_a_resume_unchanged() {
    const CASES: usize = 150;
    let mut project = Project::probing(
        "defaults: {execution_mode: inline}
tasks:
  - {id: names, skill: glob, inputs: {pattern: 'in/*'}}
  - {id: read, skill: read-file, foreach: '${names}', inputs: {path: '${item}'}}
  - {id: passed, skill: mock-emit, foreach: '${read}', inputs: {output: {it: '${item}'}}}
  - {id: wait, skill: probe, depends_on: [passed], inputs: {steps: [ask: Go]}}
  - {id: out, skill: write-file, depends_on: [wait], inputs: {path: out, content: '${passed}'}}",
    );
    let (root, mut random) = (project.root.display().to_string(), TestRunner::deterministic());
    // A file that starts with a letter is read as text, and a list as JSON.
    let text = any_text(&root).prop_map(|text| Value::from(format!("a {text}")));
    let either = prop_oneof![text, any_json(&root).prop_map(|value| json!([value]))];
    let cases = Vec::from_iter((0..CASES).map(|_| either.new_tree(&mut random).unwrap().current()));
    for (number, case) in cases.iter().enumerate() {
        let content = case.as_str().map_or_else(|| case.to_string(), str::to_owned);
        project.write(format!("in/{number:03}"), content);
    }
    project
        .set_variable("NODE_ENV", "production")
        .configure("allow = ['env:NODE_ENV', 'write:out']");
    let paused = project.run(&[]).exits(3);
    project.move_away();
    let ran = project.go_on(&paused, &[]).exits(0);

    let written: Vec<Value> = serde_json::from_str(&project.read("out")).unwrap();
    assert_eq!(written.len(), CASES);
    for (found, case) in written.iter().zip(&cases) {
        assert_eq!(found["it"], *case);
    }
    // Only a file that holds the project's path is read again; the rest comes from the journal.
    let holding = cases.iter().filter(|case| case.to_string().contains(&root)).count();
    let read_again = ran.stderr.matches(": in/").count();
    assert!(
        0 < read_again && read_again <= holding && holding < CASES / 2,
        "{read_again} {holding}"
    );
}
