//! After a power cut only the unsynced work is lost, and each command says what that is.

use std::fs;
use std::path::PathBuf;

use super::{copy, files, journal};
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, assert_has, repository};

const JOURNAL: &str = "run/journal.jsonl";

/// A completed run: a read, a model call, and then another read. Both reads have blobs.
fn completed() -> (Project, ModelServer) {
    let project = Project::with_plan(
        "tasks:
          - {id: early, skill: read-file, inputs: {path: early}}
          - {id: paid, skill: prompt, depends_on: [early], inputs: {prompt: hello}}
          - {id: late, skill: read-file, depends_on: [paid], inputs: {path: late}}",
    );
    let server = ModelServer::replying([Reply::text("HELLO").tokens(100, 10)]);
    project.configure(&format!("allow = ['agent']\n{}", server.tier("sonnet", Protocol::Chat)));
    project.write("early", "e".repeat(5000)).write("late", "l".repeat(5000));
    project.run(&["--workspace", "run"]).exits(0);
    (project, server)
}

/// The same, as if the power went before the last sync. The outputs never reached the disk.
fn cut_off() -> (Project, ModelServer) {
    let (project, server) = completed();
    let text = project.read(JOURNAL);
    project.write(JOURNAL, &text[..text.rfind("{\"event\":\"ended\"").unwrap()]);
    fs::remove_file(project.root.join("run/report.yaml")).unwrap();
    for folder in ["run/artefacts", "run/runs"] {
        fs::remove_dir_all(project.root.join(folder)).unwrap();
    }
    (project, server)
}

/// The blob that is the output of the task that read `letter`s.
fn blob(project: &Project, letter: char) -> PathBuf {
    let folder = project.root.join("run/blobs");
    let mut blobs = files(&folder).into_iter();
    folder.join(blobs.find(|(_, json)| json.starts_with(&format!("\"{letter}"))).unwrap().0)
}

/// Every command opens the run and says `loss`. None pays again, and a resume mends it for good.
#[track_caller]
fn goes_on(project: &Project, server: &ModelServer, loss: &str) {
    let before = files(&project.root.join("run"));
    let shown = project.planbox(&["show", "run", "--json"]).exits(0).says(loss);
    assert_has(shown.result()["losses"][0].as_str().unwrap(), loss);
    assert_ne!(project.planbox(&["replay", "run"]).says(loss).code, Some(2));
    project.run(&["--reuse", "run"]).exits(0).says(loss);
    assert_eq!(files(&project.root.join("run")), before);

    let ran = project.resume(&["run"]).exits(0).says(loss);
    for task in ["early", "late"] {
        assert_eq!(ran.read(&format!("artefacts/{task}.txt")), project.read(task));
    }
    assert_eq!(ran.read("artefacts/paid.txt"), "HELLO");
    assert_eq!(server.requests().len(), 1);
    assert_eq!(project.planbox(&["show", "run"]).exits(0).stderr, "");
}

#[test]
fn an_unsynced_blob_that_is_lost_empty_or_garbled_loses_only_the_work_from_there() {
    for content in [None, Some(Vec::new()), Some(vec![0; 5002]), Some(b"stale".to_vec())] {
        let (project, server) = cut_off();
        let (blob, whole) = (blob(&project, 'l'), project.read(JOURNAL));
        content.map_or_else(|| fs::remove_file(&blob), |it| fs::write(&blob, it)).unwrap();
        goes_on(&project, &server, "the journal is lost from line");
        assert_eq!(project.read("run/replaced/1/journal.jsonl"), whole);
    }
}

#[test]
fn an_unsynced_tail_of_zeros_or_noise_is_cut_off() {
    let damages: [fn(&mut [u8]); 3] = [
        |tail| tail.fill(0),
        |tail| tail[..300].fill(0),
        |tail| tail[..6].copy_from_slice(b"\xff\n{}\n\xfe"),
    ];
    for damage in damages {
        let (project, server) = cut_off();
        let text = project.read(JOURNAL);
        let late = text.find("\"key\":\"late\"").unwrap();
        let line = text[..late].matches('\n').count() + 1;
        let mut bytes = text.into_bytes();
        damage(&mut bytes[late..]);
        project.write(JOURNAL, &bytes);
        goes_on(&project, &server, &format!("the journal is lost from line {line},"));
        assert_eq!(fs::read(project.root.join("run/replaced/1/journal.jsonl")).unwrap(), bytes);
    }
}

#[test]
fn a_synced_blob_that_is_lost_costs_only_its_instance() {
    for (project, server) in [cut_off(), completed()] {
        fs::write(blob(&project, 'e'), "").unwrap();
        let loss = "the record of `early` is lost";
        project.planbox(&["show", "run"]).exits(0).says(loss).says("after it was synced");
        project.resume(&["run", "--only", "early"]).exits(0).says(loss);
        assert_eq!(project.read("run/artefacts/early.txt"), project.read("early"));
        assert_eq!(project.read("run/artefacts/late.txt").len(), 5000);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_garbled_line_before_a_paid_call_is_no_power_cut() {
    let (project, _server) = cut_off();
    project.edit(JOURNAL, "\"key\":\"early\"", "\"key\":\"eArly\"");
    let before = files(&project.root.join("run"));
    project.resume(&["run"]).exits(2).says("line 2 of").says("no power cut did that");
    assert_eq!(files(&project.root.join("run")), before);
}

#[test]
fn a_finished_journal_that_was_cut_between_lines_is_not_passed_over() {
    let (project, server) = completed();
    let text = project.read(JOURNAL);
    project.write(JOURNAL, &text[..text.rfind("{\"event\":\"instance\"").unwrap()]);
    goes_on(&project, &server, "report.yaml shows that the run went on");
}

#[test]
fn what_the_lost_lines_had_spent_still_counts() {
    let (project, server) = cut_off();
    let text = project.read(JOURNAL);
    let spent = text.find("{\"event\":\"spent\"").unwrap();
    project.write(JOURNAL, &text[..=spent + text[spent..].find('\n').unwrap()]);
    project.edit(JOURNAL, "\"key\":\"paid\"", "\0\0\0");
    let ran = project.resume(&["run"]).exits(0);
    assert_eq!(server.requests().len(), 2);
    assert_eq!(ran.report()["usage"]["input_tokens"], 200);
    assert_eq!(project.resume(&["run"]).exits(0).report()["usage"]["input_tokens"], 200);
}

#[test]
fn a_run_of_the_first_release_goes_on_without_its_blobs_and_with_a_tail_of_zeros() {
    let project = Project::new();
    let recorded = repository().join("tests/recorded/1/project");
    copy(&recorded, &project, &project.root);
    project.write("plugins/probe.wasm", fs::read(recorded.join("plugins/probe.wasm")).unwrap());
    let lines = journal(&project.root.join("run")).len();
    project.write(JOURNAL, project.read(JOURNAL) + &"\0".repeat(4096));
    project.resume(&["run"]).exits(3).says(&format!("lost from line {}", lines + 1));

    fs::remove_dir_all(project.root.join("run/blobs")).unwrap();
    project.planbox(&["show", "run"]).exits(0).says("the record of `study[0]`, `study[1]`");
}
