//! What is refused. Each gets an error that names its cause, and lands nothing.

use std::fs;
use std::net::TcpListener;

use sha2::{Digest, Sha256};

use super::farm::{EDITS, Farm, GRANTS, Gate};
use crate::support::model_server::Protocol;
use crate::support::{assert_has, wait_until};

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_wrong_address_login_or_bucket_is_found_before_any_task() {
    let farm = Farm::editing(1).on_s3();
    let (table, closed) = (
        farm.tasks(EDITS).workers_table(),
        TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string(),
    );
    let store = crate::languages::variable("PLANBOX_S3");
    for (old, new, said) in [
        (&*farm.temporal, &*closed, "cannot reach Temporal at"),
        (&farm.temporal, "http://localhost:7233", "must be HOST:PORT"),
        ("lost_after", "namespace = 'nope'\nlost_after", "has no namespace `nope`"),
        ("lost_after", "tls = {ca = 'absent.pem'}\nlost_after", "absent.pem"),
        ("lost_after", "api_key_env = 'UNSET'\nlost_after", "UNSET, which `api_key_env`"),
        (&store, &closed, "cannot use the store"),
        ("s3://planbox", "s3://absent", "does not exist; create it"),
        ("s3://planbox", "file:///absent", "make that folder"),
        ("s3://planbox", "planbox", "must be s3://BUCKET/PREFIX"),
    ] {
        farm.configure(&format!("{GRANTS}\n{}", table.replace(old, new)));
        farm.run(&[]).exits(2).says(said);
        assert_has(farm.planbox(&["doctor"]).exits(1).result()["workers"].to_string(), said);
    }
    farm.configure_with("");
    for (secret, said) in [("wrong-secret", "refused the login"), ("", "the store needs keys")] {
        let run = farm.command(&["run", "plan.yaml"]).env("AWS_SECRET_ACCESS_KEY", secret).spawn();
        farm.wait(run.unwrap()).exits(2).says(said);
    }
    assert_eq!(farm.planbox(&["show", "--list", "--json"]).stdout.trim(), "[]");
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn the_run_says_which_label_grant_tier_store_or_version_is_lacking() {
    let farm = Farm::editing(1);
    farm.tasks(EDITS).run(&[]).exits(2).says(&format!("no worker has the label `{}`", farm.label));
    let label = |found: &str| {
        farm.planbox(&["doctor"]).result()["workers"][format!("label {}", farm.label)][found]
            .to_string()
    };
    assert_has(label("missing"), "no worker has the label");

    let worker = farm
        .worker_with(
            "bare",
            &format!("allow = ['agent']\n{}", farm.model.tier("opus", Protocol::Chat)),
        )
        .started();
    farm.run(&[])
        .exits(2)
        .says("the worker `bare`")
        .says("--allow run:sh")
        .says("add [models.sonnet]");
    assert_has(label("resolves_to"), "the worker bare");
    drop(worker);

    let worker = farm.worker("apart");
    let config = worker.machine.home.join(".config/planbox/planbox.toml");
    worker.machine.write(&config, worker.machine.read(&config).replace("/store'", "'"));
    let worker = worker.started();
    farm.run(&[]).exits(2).says("it uses another store");
    drop(worker);

    // Another release, as far as the wire can tell.
    let mut worker = farm.worker("old");
    worker.program = worker.machine.root.join("planbox");
    farm.sh(&format!(
        "LC_ALL=C sed s/wire1-/wire0-/g {} > {1}; chmod +x {1}",
        env!("CARGO_BIN_EXE_planbox"),
        worker.program.display()
    ));
    let _worker = worker.started();
    farm.run(&[]).exits(2).says("the worker `old` speaks wire0-");
    assert_eq!(farm.model.requests().len(), 0);
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_task_gets_only_what_both_sides_allow() {
    let farm = Farm::editing(2);
    let _worker =
        farm.worker_with("narrow", "allow = ['run:sh', 'write:src/0', 'write:other']").started();
    farm.install("probe");
    farm.tasks(
        "
  - id: a
    skill: probe
    allow: ['write:src/**']
    inputs: {steps: [{write: [src/0, one]}, {write: [src/1, two]}, {write: [other, three]}]}
  - {id: b, run: sh -c 'echo changed > src/1; echo done', allow: ['run:sh', 'write:src/0'], retry_on_validation_fail: 0}",
    );
    let ran = farm.run(&[]).exits(1);
    ["the worker `narrow` does not allow it", "the task's `allow` leaves it out"]
        .iter()
        .for_each(|it| assert_has(&ran.task("a")["denials"], it));
    assert_has(&ran.task("b")["reason"], "it changed src/1, which it may not");
    assert_eq!(farm.sh("git status --porcelain -- src other"), " M src/0");
}

/// Spoils the last checkpoint of a dispatch that has ended while its run was dead.
fn spoiled(spoil: impl Fn(&str, &str) -> Option<String>, said: &str) {
    let gate = Gate::default();
    let farm = Farm::new(1, gate.model());
    let worker = farm.tasks(EDITS).worker("a").started();
    let mut run = farm.start(&["run", "plan.yaml"]);
    farm.wait_for_calls(2);
    _ = (run.kill(), run.wait());
    gate.open();
    wait_until("the worker is done", || worker.log().contains("is done"));
    let last = farm.objects().into_iter().find(|it| it.ends_with("3")).unwrap();
    let sealed = fs::read_to_string(&last).unwrap();
    let (first_line, content) = sealed.split_once('\n').unwrap();
    match spoil(first_line, content) {
        Some(spoiled) => fs::write(last, spoiled).unwrap(),
        None => fs::remove_file(last).unwrap(),
    }
    farm.planbox(&["resume"]).exits(3).says(said);
    assert_eq!(farm.sh("git status --porcelain"), "");
    farm.planbox(&["resume"]).exits(0);
    assert_eq!(farm.read("src/0"), "01\n");
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_changed_or_missing_object_and_another_versions_result_land_nothing() {
    spoiled(
        |line, content| Some(format!("{line}\n{}", content.replace("Edited", "Forged"))),
        "was changed in the store",
    );
    spoiled(|_, _| None, "is missing from the store");
    spoiled(
        |line, content| Some(format!("{}\n{content}", line.replace("wire1", "wire9"))),
        "is of wire9-",
    );
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_worker_cannot_write_into_the_workspace_beyond_its_own_files() {
    let forged = |line: &str, content: &str| {
        let file = format!(
            r#""workspace":{{"report.yaml":{{"digest":"sha256:{}","is_executable":false}}}}"#,
            "0".repeat(64)
        );
        let content = content.replace(r#""workspace":{}"#, &file);
        Some(format!(
            "{} {}\n{content}",
            line.split(' ').next().unwrap(),
            hex::encode(Sha256::digest(&content))
        ))
    };
    spoiled(forged, "it returned report.yaml, which is not its own");
}
