//! However a run dies, resuming it gives an undisturbed run's outputs and pays for nothing twice.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::{copy, files, journal};
use crate::support::model_server::{ModelServer, Protocol, Reply, Request};
use crate::support::{Project, is_alive, wait_until};

const PLAN: &str = r#"
    defaults: {execution_mode: subagents}
    tasks:
      - {id: items, skill: mock-emit, inputs: {output: [a, b]}}
      - id: flaky
        skill: mock-emit
        foreach: ${items}
        parallel_group: fan
        inputs: {attempts: [no JSON, {name: "${item}"}]}
        expected_output_schema: json_obj
      - id: agent
        skill: probe
        foreach: ${flaky}
        parallel_group: agents
        inputs:
          steps:
            - agent: Study ${item.name}
            - must
            - write: ["${workspace}/artefacts/notes-${item.name}.md", $LAST]
            - must
      - id: parent
        skill: probe
        inputs:
          steps:
            - run: [linger]
            - must
            - tasks:
                tasks:
                  - {id: first, skill: probe, inputs: {steps: [agent: Study first]}}
                  - {id: second, skill: mock-emit, inputs: {attempts: ["", "$${first}"]}}
            - agent: Sum up
      - {id: all, skill: mock-emit, inputs: {agents: "${agent}", parent: "${parent}"}}"#;

struct Trial {
    project: Project,
    server: ModelServer,
    /// Of a run that nothing disturbed.
    undisturbed: PathBuf,
}

/// Names one model call. Its reply holds the name too, so that the journal shows which have ended.
fn mark(request: &Request) -> String {
    format!("<{} {}>", request.prompt, request.turn)
}

/// What dependents and users get from a run.
fn outputs(workspace: &Path) -> BTreeMap<PathBuf, String> {
    let mut files = files(workspace);
    files.retain(|path, _| path.starts_with("artefacts") || path.starts_with("runs"));
    files
}

impl Trial {
    fn new() -> Self {
        let server = ModelServer::start(|request| match request.turn {
            0 => Reply::text(mark(request)).and_call("read", json!({ "path": "notes.txt" })),
            _ => Reply::text(mark(request) + &request.results[0].content),
        });
        let project = Project::probing(PLAN);
        let tier = server.tier("sonnet", Protocol::Chat);
        project
            .write("notes.txt", "the notes")
            .configure(&format!("allow = ['agent', 'run:linger']\n{tier}"))
            .script(project.home.join("bin/linger"), "sleep 600 >&- 2>&- & echo $! $$ >> pids");
        let undisturbed = project.run(&["--workspace", "undisturbed"]).exits(0).workspace();
        assert_eq!(server.requests().len(), 8);
        Self { project, server, undisturbed }
    }

    /// How often the model has had each call whose reply `workspace` holds.
    fn finished_calls(&self, workspace: &Path) -> BTreeMap<String, usize> {
        let mut replies = journal(workspace);
        replies.retain(|line| line["event"] == "effect" && line["kind"] == "model");
        let replies = json!(Vec::from_iter(replies.iter().map(|line| &line["result"]))).to_string();
        let mut calls = self.calls();
        calls.retain(|mark, _| replies.contains(mark));
        calls
    }

    fn calls(&self) -> BTreeMap<String, usize> {
        let mut calls = BTreeMap::new();
        self.server.requests().iter().for_each(|it| *calls.entry(mark(it)).or_default() += 1);
        calls
    }

    /// Resumes to the end. No call in `finished` may have been made since.
    fn finish(&self, workspace: &Path, finished: &[(String, usize)], case: &str) {
        let ran = self.project.resume(&[workspace.to_str().unwrap()]);
        assert_eq!(ran.code, Some(0), "{case}:\n{}", ran.stderr);
        assert_eq!(outputs(workspace), outputs(&self.undisturbed), "{case}");
        let calls = self.calls();
        for (mark, times) in finished {
            assert_eq!(calls[mark], *times, "{case}: {mark} was paid for again");
        }
        for pid in self.project.read("pids").split_whitespace() {
            assert!(!is_alive(pid), "{case}: process {pid} was left");
        }
        self.project.write("pids", "");
        fs::remove_dir_all(workspace).unwrap();
    }
}

fn journal_size(workspace: &Path) -> u64 {
    fs::metadata(workspace.join("journal.jsonl")).map_or(0, |file| file.len())
}

/// Kills runs, and then their resumes, until `points` kills have hit one that was under way.
fn kill_at_random(points: usize) {
    let (trial, mut random) = (Trial::new(), StdRng::seed_from_u64(4));
    let (project, whole) = (&trial.project, journal_size(&trial.undisturbed));
    let (workspace, mut hits) = (project.root.join("killed"), 0);
    while hits < points {
        let mut finished = Vec::new();
        for _ in 0..random.random_range(1..=3) {
            let written = journal_size(&workspace);
            let args: &[_] = match written {
                0 => &["run", "plan.yaml", "--workspace", "killed"],
                _ => &["resume", "killed"],
            };
            let point = written + random.random_range(1..=whole.saturating_sub(written).max(1));
            let mut child = project.command(args).spawn().unwrap();
            wait_until("the journal grows", || {
                journal_size(&workspace) >= point || child.try_wait().unwrap().is_some()
            });
            // Not every kill should follow a write to the journal.
            thread::sleep(Duration::from_micros(random.random_range(0..3000)));
            child.kill().unwrap();
            hits += usize::from(child.wait().unwrap().code().is_none());
            finished.extend(trial.finished_calls(&workspace));
        }
        trial.finish(&workspace, &finished, &format!("after kill {hits}"));
    }
}

/// Cuts the journal after every `stride`th line, and in the middle of the next.
fn cut_the_journal(stride: usize) {
    let trial = Trial::new();
    let (project, workspace) = (&trial.project, trial.project.root.join("cut"));
    let whole = fs::read(trial.undisturbed.join("journal.jsonl")).unwrap();
    let ends = Vec::from_iter((1..=whole.len()).filter(|&end| whole[end - 1] == b'\n'));
    let cuts =
        ends.windows(2).step_by(stride).flat_map(|line| [line[0], line[0].midpoint(line[1])]);
    for (case, cut) in cuts.enumerate() {
        copy(&trial.undisturbed, project, &workspace);
        project.write(workspace.join("journal.jsonl"), &whole[..cut]);
        // After a power cut, the journal may be ahead of the output files or behind them.
        if case % 3 == 0 {
            fs::remove_dir_all(workspace.join("runs")).unwrap();
            fs::remove_dir_all(workspace.join("artefacts")).unwrap();
        }
        let finished = Vec::from_iter(trial.finished_calls(&workspace));
        trial.finish(&workspace, &finished, &format!("cut at byte {cut}"));
    }
}

#[test]
fn killed_at_10_random_points() {
    kill_at_random(10);
}

#[test]
#[ignore = "takes minutes"]
fn killed_at_200_random_points() {
    kill_at_random(200);
}

#[test]
fn journal_cut_at_some_lines() {
    cut_the_journal(17);
}

#[test]
#[ignore = "takes minutes"]
fn journal_cut_at_every_line_and_within_it() {
    cut_the_journal(1);
}
