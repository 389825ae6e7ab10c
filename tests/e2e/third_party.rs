//! Plugins that are written and built outside this repository.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Project, assert_has, readme_block, repository};

const SKILL: &str = r#"
    struct Shout;
    impl Skill for Shout {
        type Input = Value;
        fn run(input: Value) -> Result<Outcome> {
            let text = files::read_text(input["path"].as_str().unwrap_or_default())?;
            Ok(Outcome::text(if context::feedback().is_some() { text.to_uppercase() } else { text }))
        }
    }
    export_skill!(Shout);"#;

const VALIDATOR: &str = r#"
    struct Loud;
    impl Validator for Loud {
        type Config = NoConfig;
        fn check(output: &str, _: NoConfig) -> Result<Verdict> {
            Ok(if output == output.to_uppercase() { Verdict::pass() } else { Verdict::fail("too quiet") })
        }
    }
    export_validator!(Loud);"#;

const POLICY: &str = r#"
    struct Insist;
    impl Policy for Insist {
        type Config = NoConfig;
        fn decide(failure: Failure, _: NoConfig) -> Result<Decision> {
            context::concern(format!("insisted after: {}", failure.errors.join(", ")));
            Ok(Decision::Retry(Retry::default().feedback("louder")))
        }
    }
    export_policy!(Insist);"#;

#[test]
#[ignore = "needs the WebAssembly toolchain of scripts/wasm-cargo"]
fn a_skill_a_validator_and_a_policy_work_without_rebuilding_the_host() {
    let project = Project::with_plan(
        "tasks: [{id: a, skill: shout, inputs: {path: in.txt}, expected_output_schema: loud}]",
    );
    // The last takes the name of the built-in default policy.
    let crates = [("shout", SKILL), ("loud", VALIDATOR), ("retry", POLICY)]
        .map(|(name, code)| (name, format!("use planbox_sdk::*;{code}")));
    let crates = [&crates[..], &[("no_todo", readme_block("rust"))]].concat();
    let sdk = json!(repository().join("plugins/sdk"));
    for (name, code) in &crates {
        let manifest = format!(
            "package = {{ name = '{name}', edition = '2024' }}\nlib.crate-type = ['cdylib']\n\
             dependencies.planbox-sdk.path = {sdk}"
        );
        project
            .write(project.outside.join(name).join("Cargo.toml"), manifest)
            .write(project.outside.join(name).join("src/lib.rs"), code);
    }
    let workspace = "[workspace]\nresolver = '3'\nmembers = ['shout', 'loud', 'retry', 'no_todo']";
    project.write("../outside/Cargo.toml", workspace).write("in.txt", "hello");
    // So that the build needs no crate that this repository does not.
    project.write("../outside/Cargo.lock", std::fs::read(repository().join("Cargo.lock")).unwrap());

    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("third-party");
    let mut cargo = Command::new(repository().join("scripts/wasm-cargo"));
    let built = cargo.current_dir(&project.outside).arg("build").arg("--target-dir").arg(&target);
    assert!(built.status().unwrap().success());
    for (name, _) in crates {
        let component = target.join(format!("wasm32-unknown-unknown/debug/{name}.wasm"));
        project.write(format!("plugins/{name}.wasm"), std::fs::read(component).unwrap());
    }

    let ran = project.run(&[]).exits(0).says("the policy `retry`").says("hides another: built-in");
    assert_eq!(ran.read("artefacts/a.txt"), "HELLO");
    assert_has(&ran.task("a")["concerns"], "insisted after: too quiet");
    let judged = project.planbox_with_input(&["validate", "no_todo"], "a\nTODO b").exits(1);
    assert_eq!(judged.result()["errors"], json!(["finish `TODO b`"]));
}
