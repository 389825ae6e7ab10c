//! The test suites of published projects, with no grant but the one to start them.

use std::path::Path;

use serde_json::{Value, json};

use crate::languages::{equipped, installed};
use crate::support::{assert_has, repository};

/// Fills a project by running `copy` on `source`, then runs `argv` there under planbox.
fn suite(copy: &str, source: &Path, argv: &[&str]) -> String {
    let project = equipped();
    project.wait(project.program("sh").args(["-c", copy]).arg(source).spawn().unwrap()).exits(0);
    let inputs = json!({ "argv": argv });
    project
        .plan(&format!("tasks: [{}]", json!({ "id": "a", "skill": "command", "inputs": inputs })));
    project.run(&["--allow", &format!("run:{}", argv[0])]).exits(0).read("artefacts/a.txt")
}

#[test]
#[ignore = "needs .ci/toolchains"]
fn pytest_runs_the_suite_of_ptyprocess() {
    let source = installed("sources/ptyprocess-0.7.0.tar.gz");
    // The tests that are left out sleep for seconds.
    let argv = ["pytest", "-k", "not interactive_repl"];
    let said = suite(r#"tar xf "$0" --strip-components 1"#, &source, &argv);
    assert_has(said, "12 passed");
}

#[test]
#[ignore = "needs .ci/toolchains"]
fn npm_runs_the_suite_of_process_warning() {
    let source = installed("node/node_modules/process-warning");
    let said = suite(r#"cp -R "$0"/. ."#, &source, &["npm", "run", "test:unit"]);
    assert_has(&said, "fail 0");
    assert_has(&said, "All files");
}

#[test]
#[ignore = "needs .ci/toolchains"]
fn cargo_runs_the_suite_of_strsim() {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args([
        "metadata",
        "--format-version",
        "1",
        "--locked",
        "--filter-platform",
        "host-tuple",
    ]);
    let metadata = cargo.current_dir(repository()).output().unwrap().stdout;
    let metadata: Value = serde_json::from_slice(&metadata).unwrap();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let manifest = &packages.find(|package| package["name"] == "strsim").unwrap()["manifest_path"];
    let source = Path::new(manifest.as_str().unwrap()).parent().unwrap();
    let said = suite(r#"cp -R "$0"/. ."#, source, &["cargo", "test"]);
    // Its unit tests, its integration tests and its documentation's.
    assert_eq!(said.matches("test result: ok").count(), 3, "{said}");
}
