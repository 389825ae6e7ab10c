//! A granted program harms the record: the run says so, puts it back, and pays for nothing twice.

use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, Ran};

/// Runs `argv` after a model call and a large read, then resumes. Gives the launch that paused.
#[track_caller]
fn survives(project: &Project, argv: &str, cause: &str) -> Ran {
    let (server, large) =
        (ModelServer::replying([Reply::text("HELLO").tokens(100, 10)]), "x".repeat(5000));
    let tier = server.tier("sonnet", Protocol::Chat);
    project.configure(&format!("allow = ['agent', 'run:git', 'run:sh']\n{tier}"));
    project.write("large", &large).plan(&format!(
        "tasks:
          - {{id: paid, skill: prompt, inputs: {{prompt: hello}}}}
          - {{id: large, skill: read-file, inputs: {{path: large}}}}
          - {{id: harm, skill: command, depends_on: [paid, large], inputs: {{argv: {argv}}}}}"
    ));
    let commit = "git init -q --template= && git add . && \
                  git -c user.name=A -c user.email=a@example.com commit -qm Start";
    project.wait(project.program("/bin/sh").args(["-c", commit]).spawn().unwrap()).exits(0);

    let paused = project.run(&[]).exits(3).says(cause).says("has been put back");
    assert!(!paused.stderr.contains("mend the disk"), "{}", paused.stderr);
    assert_eq!(paused.report()["reason"], "record_harmed");
    let ran = project.resume(&[]).exits(0);
    assert_eq!(ran.read("artefacts/paid.txt"), "HELLO");
    assert_eq!(ran.read("artefacts/large.txt"), large);
    assert_eq!(server.requests().len(), 1);
    assert_eq!(project.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
    paused
}

#[test]
fn git_clean_removes_every_run() {
    let project = Project::new();
    project.planbox(&["call", "mock-emit", "-i", "output=x"]).exits(0);
    let cause = "the run's workspace was removed while `git clean -fdx` ran";
    survives(&project, "[git, clean, -fdx]", cause).says("1 other run went with it");
    assert_eq!(project.read(".pharaoh/runs/.gitignore"), "*\n");
}

#[test]
fn git_writes_its_output_over_the_journal() {
    let argv = "[git, log, '--output=${workspace}/journal.jsonl']";
    let paused = survives(&Project::new(), argv, "journal was overwritten while `git log --output");
    assert!(paused.read("replaced/1/journal.jsonl").starts_with("commit "));
}

#[test]
fn each_other_way_to_harm_the_record() {
    for (script, cause) in [
        ("rm journal.jsonl", "journal was removed"),
        ("cp journal.jsonl copy; mv copy journal.jsonl", "journal was replaced"),
        (": > journal.jsonl", "journal was overwritten"),
        ("echo more >> journal.jsonl", "journal was overwritten"),
        ("printf X 1<> journal.jsonl", "journal was overwritten"),
        ("rm -r blobs", "blobs/ were removed or changed"),
        ("for blob in blobs/*; do printf X 1<> $blob; done", "blobs/ were removed or changed"),
    ] {
        survives(
            &Project::new(),
            &format!("[sh, -c, 'cd $0; {script}; echo done', '${{workspace}}']"),
            cause,
        );
    }
}

#[test]
fn what_an_earlier_launch_recorded_is_put_back_too() {
    let project = Project::with_plan(
        "tasks:
          - {id: large, skill: read-file, inputs: {path: large}}
          - {id: go, skill: ask, depends_on: [large], inputs: {question: Go?}}
          - {id: harm, skill: command, depends_on: [go], inputs: {argv: [rm, -rv, .pharaoh, large]}}",
    );
    let large = "x".repeat(5000);
    let answer =
        project.write("large", &large).run(&["--allow", "run:rm"]).exits(3).answer("go", "y");
    project.resume(&["--answer", &answer]).exits(3).says("workspace was removed");
    assert_eq!(project.resume(&[]).exits(0).read("artefacts/large.txt"), large);
}

#[test]
fn the_record_is_not_put_back_through_a_link() {
    let project = Project::with_plan(
        "tasks: [{id: a, skill: command, inputs: {argv: [sh, -c, 'ln -s ../outside link; mv run old; mv link run']}}]",
    );
    project
        .run(&["--allow", "run:sh", "--workspace", "run"])
        .exits(3)
        .says("could not be put back");
    assert_eq!(project.outside.read_dir().unwrap().count(), 0);
}
