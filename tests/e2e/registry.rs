//! `plugin push` and `plugin add` with a real OCI registry.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::sharing::{add, clone_of, digest};
use crate::support::hand_made::{HandMade, with_embedded};
use crate::support::probe::component_bytes;
use crate::support::{Project, Ran, assert_has};

fn variable(name: &str) -> String {
    env::var(name).expect("run this test under .ci/registry")
}

fn push(project: &Project, bytes: &[u8], address: &str) -> Ran {
    project.write("built.wasm", bytes).planbox(&["plugin", "push", "built.wasm", address])
}

fn skill(version: &str) -> Vec<u8> {
    with_embedded(&HandMade::USUAL.bytes(), &format!("version = '{version}'\n[skills.mine]"))
}

#[test]
#[ignore = "needs .ci/registry"]
fn a_pushed_validator_is_added_pinned_and_used_and_changed_bytes_are_refused() {
    let address = format!("oci://{}/team/picky:1", variable("PLANBOX_REGISTRY"));
    let validator = with_embedded(&component_bytes("probe"), "[validators.probe]");
    let author = Project::new();
    assert_has(push(&author, &validator, &address).exits(0).stdout, &digest(&validator));

    let user = Project::with_plan(
        "tasks:
        - {id: good, skill: mock-emit, inputs: {output: x}, expected_output_schema: probe}
        - {id: bad, skill: mock-emit, inputs: {output: x}, expected_output_schema: probe,
           schema_context: {verdict: fail}}",
    );
    add(&user, &address).exits(0);
    assert_has(user.read("planbox.lock"), &digest(&validator));
    let [early, late] = [clone_of(&user), clone_of(&user)];

    // The tag moves on, and a clone still gets what was pinned.
    push(&author, &skill("moved"), &address).exits(0);
    for project in [&user, &early] {
        let ran = project.run(&[]).exits(1);
        assert_eq!(ran.task("good")["status"], "completed");
        assert_has(ran.task("bad"), "told to fail");
    }

    let hex = &digest(&validator)["sha256:".len()..];
    let blob = format!("docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]);
    let blob = Path::new(&variable("PLANBOX_REGISTRY_FILES")).join(blob);
    assert!(fs::read(&blob).unwrap() == validator);
    fs::write(blob, with_embedded(&component_bytes("probe"), "[validators.other]")).unwrap();
    late.run(&[]).exits(2).says("cannot use the plugin `probe`").says("has changed");
}

#[test]
#[ignore = "needs .ci/registry and curl"]
fn what_is_pushed_has_the_layout_of_a_wasm_artifact() {
    let (registry, bytes) = (variable("PLANBOX_REGISTRY"), skill("2.1"));
    push(&Project::new(), &bytes, &format!("oci://{registry}/layout:2.1")).exits(0);
    let get = |path: &str| -> Value {
        let mut curl = Command::new("curl");
        curl.args([
            "-q",
            "--noproxy",
            "*",
            "-H",
            "Accept: application/vnd.oci.image.manifest.v1+json",
        ]);
        let output = curl.arg(format!("http://{registry}/v2/layout/{path}")).output().unwrap();
        serde_json::from_slice(&output.stdout).unwrap()
    };

    let manifest = get("manifests/2.1");
    let layer = json!({
        "mediaType": "application/wasm",
        "digest": digest(&bytes),
        "size": bytes.len(),
        "annotations": {"org.opencontainers.image.title": "layout.wasm"},
    });
    assert_eq!(manifest["layers"], json!([layer]));
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    let config = get(&format!("blobs/{}", manifest["config"]["digest"].as_str().unwrap()));
    assert_eq!(
        json!([config["architecture"], config["os"], config["layerDigests"], config["component"]]),
        json!(["wasm", "wasip2", [digest(&bytes)], {"exports": [HandMade::USUAL.export], "imports": []}])
    );
}

#[test]
#[ignore = "needs .ci/registry"]
fn dockers_login_opens_a_private_registry() {
    let (registry, project) = (variable("PLANBOX_PRIVATE_REGISTRY"), Project::new());
    let address = format!("oci://{registry}/private:1");
    let log_in = |config: Value| project.write("../home/.docker/config.json", config.to_string());
    let saved = |login| json!({"auths": {&registry: {"auth": BASE64_STANDARD.encode(login)}}});

    let advice = format!("docker login {registry}");
    push(&project, &skill("1"), &address).exits(2).says("no login was sent").says(&advice);
    push(log_in(saved("tester:wrong")), &skill("1"), &address).exits(2).says("login was sent");
    push(log_in(saved("tester:secret")), &skill("1"), &address).exits(0);
    add(&Project::new(), &address).exits(2).says(&advice);

    let helper = r#"cat >/dev/null; echo '{"Username": "tester", "Secret": "secret"}'"#;
    project.script("../home/bin/docker-credential-test", helper);
    add(log_in(json!({"credsStore": "test"})), &address).exits(0);
    assert!(!project.read("planbox.lock").contains("secret"));
    clone_of(&project).planbox(&["call", "mine"]).exits(2).says(&advice);
}

#[test]
#[ignore = "needs .ci/registry"]
fn what_is_no_plugin_is_not_pushed_and_what_is_not_there_is_not_added() {
    let address = format!("oci://{}/absent:1", variable("PLANBOX_REGISTRY"));
    let project = Project::new();
    let wrong_role = with_embedded(&skill("1"), "[policies.mine]");
    push(&project, &wrong_role, &address).exits(2).says("does not export");
    add(&project, &address).exits(2).says("does not have it");
    assert!(!project.root.join("planbox.lock").exists());
}
