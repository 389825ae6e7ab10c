//! Running the `probe` component's steps, and comparing what came of each.

use serde_json::{Value, json};

use super::{Project, Ran, assert_has, yaml};

/// What a step should come to.
#[derive(Debug, Clone)]
pub enum Expect {
    Gives(Value),
    /// A problem's code, and part of its message.
    Fails(&'static str, &'static str),
}

/// What a write or a removal gives.
pub const DONE: Expect = Expect::Gives(Value::Null);
pub const NOT_FOUND: Expect = Expect::Fails("not-found", "does not exist");

pub fn gives(value: impl Into<Value>) -> Expect {
    Expect::Gives(value.into())
}

pub fn denied(why: &'static str) -> Expect {
    Expect::Fails("denied", why)
}

/// `--allow` before each grant.
pub fn allowing<'a>(grants: &[&'a str]) -> Vec<&'a str> {
    grants.iter().flat_map(|grant| ["--allow", grant]).collect()
}

#[track_caller]
pub fn assert_came_to(result: &Value, (step, expected): &(Value, Expect)) {
    match expected {
        Expect::Gives(value) => assert_eq!(result, value, "{step}"),
        Expect::Fails(code, message) => {
            assert_eq!(result["error"], *code, "{step} gave {result}");
            assert_has(result["message"].as_str().unwrap(), message);
        }
    }
}

/// Takes the steps in a task `probe`, and checks what came of each.
#[track_caller]
pub fn check(project: &Project, args: &[&str], cases: &[(Value, Expect)]) -> Ran {
    check_as(project, json!({}), args, cases)
}

/// The same, with more or other `fields` for the task.
#[track_caller]
pub fn check_as(project: &Project, fields: Value, args: &[&str], cases: &[(Value, Expect)]) -> Ran {
    let steps: Vec<_> = cases.iter().map(|(step, _)| step).collect();
    let mut task = json!({ "id": "probe", "skill": "probe", "inputs": { "steps": steps } });
    task.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    let ran = project.install("probe").plan(&format!("tasks: [{task}]")).run_capped(args).exits(0);
    let results = output(&ran, "probe");
    assert_eq!(results.as_array().unwrap().len(), cases.len());
    for (index, case) in cases.iter().enumerate() {
        assert_came_to(&results[index], case);
    }
    ran
}

/// Installs a test component in a folder, under a manifest of the test's own.
pub fn install_with(project: &Project, folder: &str, component: &str, manifest: &str) {
    project
        .write(format!("{folder}/plugin.wasm"), component_bytes(component))
        .write(format!("{folder}/plugin.toml"), format!("manifest_version = 1\n{manifest}\n"));
}

/// A symbolic link at `path`.
pub fn link(project: &Project, path: &str, target: impl AsRef<std::path::Path>) {
    let path = project.root.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, path).unwrap();
}

pub fn component_bytes(component: &str) -> Vec<u8> {
    let path = format!("tests/components/dist/test-{component}.wasm");
    std::fs::read(super::repository().join(path)).unwrap()
}

/// The artefact of a task that has no validator and gives JSON.
#[track_caller]
pub fn output(ran: &Ran, task: &str) -> Value {
    yaml(&ran.read(&format!("artefacts/{task}.txt")))
}
