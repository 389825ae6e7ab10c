//! Plans, configuration, manifests and skills as people really save them.

use serde_json::json;

use super::workspace::ONE_TASK;
use crate::support::Project;
use crate::support::expect::assert_fits;
use crate::support::probe::{component_bytes, output};

const PLAN: &str = "name: Café plan
version: 1
project_root: .
tasks:
  - id: first
    skill: mock-emit
    inputs:
      text: |-
        één
        two
  - id: second
    skill: mock-emit
    inputs:
      got: ${first.text}
";

/// `text` as editors save it, in every format.
fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![windows.into(), utf16, format!("\n{}", text.trim_end()).into()]
}

#[test]
fn a_plan_gives_the_same_result_however_it_was_saved() {
    let merged = PLAN
        .replace("- id: first", "- &mock\n    id: first")
        .replace("second\n    skill: mock-emit", "second\n    <<: *mock");
    let written = [
        format!("# A title\n\n%YAML 1.2\n---\n{PLAN}...\n"),
        format!("---\n{}", PLAN.replace(": ", ":\t").replace("emit\n", "emit \t# why\n\n")),
        merged,
        serde_json::to_string_pretty(&crate::support::yaml(PLAN)).unwrap().replace("  ", "\t"),
    ];
    let project = Project::new();
    for content in as_saved(PLAN).into_iter().chain(written.map(String::into_bytes)) {
        let ran = project.write("plan.yaml", content).run(&[]).exits(0);
        assert_eq!(output(&ran, "second"), json!({"got": "één\ntwo"}));
        assert_fits(&ran.report(), "{plan_name: Café plan, warnings: []}");
    }
}

#[test]
fn a_mistake_is_found_on_its_line_however_the_plan_was_saved() {
    let project = Project::new();
    let wrong = PLAN.replace("first.text", "frist.text");
    for (content, line) in as_saved(&wrong).into_iter().zip([14, 14, 15]) {
        let ran = project.write("plan.yaml", content).planbox(&["check", "plan.yaml"]);
        ran.exits(2).says(&format!("plan.yaml:{line}:12")).says("got: ${frist.text}\n");
    }
}

#[test]
fn a_plan_that_yaml_forbids_gets_the_cause() {
    let project = Project::new();
    for (content, said) in [
        (PLAN.replace("  ", "\t"), "indent with spaces, not tabs"),
        (PLAN.replace("    skill", "\tskill"), "indent with spaces, not tabs"),
        (PLAN.replace("  ", "\u{a0}\u{a0}"), "no-break space"),
        (PLAN.replace(": ", ":\u{a0}"), "no-break space"),
        (format!("```yaml\n{PLAN}```\n"), "remove the code fence"),
        (format!("---\n{PLAN}---\n"), "remove this `---`"),
        (PLAN.replace("tasks:", "Tasks:"), "did you mean `tasks`?"),
        (PLAN.replace("${first.text}", "[${first.text}]"), "a ref needs quotes"),
    ] {
        project.write("plan.yaml", content).planbox(&["check", "plan.yaml"]).exits(2).says(said);
    }
}

#[test]
fn a_configuration_counts_however_it_was_saved() {
    let clean = "# Mine\ndefault_model\t=\t'größer'\n\n[limits]\n\tinstances = 1\n";
    let project =
        Project::with_plan(&ONE_TASK.replace("}]", "}, {id: b, skill: mock-emit, inputs: {}}]"));
    for content in as_saved(clean) {
        let ran = project.write("my config.toml", content).run(&["--config", "my config.toml"]);
        let expected = "{a: {model: größer}, b: {reason: …limits.instances…}}";
        assert_fits(&ran.exits(1).report()["tasks"], expected);
    }
    for (content, said) in [("Jobs = 2", "unknown field `Jobs`"), ("---\njobs: 2", "line 1")] {
        project.write("planbox.toml", content).run(&[]).exits(2).says("planbox.toml").says(said);
    }
}

#[test]
fn a_manifest_and_a_skill_read_the_same_however_they_were_saved() {
    let manifest =
        "manifest_version\t= 1\n[skills.NAME]\n\tdescription = \"\"\"\nSays\ncafé\"\"\"\n";
    let skill = "---\nname: NAME\ndescription:\t|\n  Says\n  café\n---\n\tGreet them.\n";
    let project = Project::new();
    for index in 0..as_saved("").len() {
        let saved = |text: &str, name: &str| as_saved(&text.replace("NAME", name)).remove(index);
        let (component, prompt) = (format!("mine-c{index}"), format!("mine-p{index}"));
        project.write(format!("plugins/{component}/plugin.toml"), saved(manifest, &component));
        project.write(format!("skills/{prompt}/SKILL.md"), saved(skill, &prompt));
    }
    let listed = project.planbox(&["plugin", "list", "--json"]).exits(0).result();
    let mine = listed.as_array().unwrap().iter().filter(|it| it["origin"] != "built-in");
    assert_eq!(Vec::from_iter(mine.map(|it| &it["description"])), ["Says\ncafé"; 6]);
}

#[test]
fn paths_may_have_spaces_accents_and_glob_marks() {
    let mut project = Project::new();
    project.root = project.root.join("Mes été [2] {a,b}");
    project
        .write("données/à lire.txt", "lu")
        .write("my skills/é p/plugin.wasm", component_bytes("probe"));
    project.write(
        "my skills/é p/plugin.toml",
        "manifest_version = 1\n[skills.mine]\nrequests = ['write:*']",
    );
    project.write(
        "the plans/à faire.yaml",
        r#"
        name: ../été 2
        version: 1
        project_root: ..
        tasks:
          - {id: find, skill: glob, inputs: {pattern: "données/*.txt"}}
          - id: copy
            skill: mine
            inputs:
              steps:
                - read: ${project_root}/${find.0}
                - write: [ma sortie/é.txt, $LAST]
                - write: ["${workspace}/artefacts/à part.txt", own]
        "#,
    );
    let args =
        ["run", "the plans/à faire.yaml", "--skills", "my skills", "--allow", "write:ma sortie/**"];
    let ran = project.planbox(&args).exits(0);
    assert_eq!(output(&ran, "copy"), json!(["lu", null, null]));
    assert_eq!(project.read("ma sortie/é.txt"), "lu");
    assert_eq!(ran.workspace().parent().unwrap(), project.root.join(".pharaoh/runs"));
}
