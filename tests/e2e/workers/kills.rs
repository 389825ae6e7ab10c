//! Workers, the run and the server, killed at random.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::Signal;

use super::farm::{EDITS, Farm, OwnTemporal, editing, lines};
use crate::support::model_server::ModelServer;

const FILES: usize = 16;

/// .ci/long sets `PLANBOX_KILLS` to 100.
#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn each_instance_lands_once_and_no_stored_model_call_is_repeated() {
    let mut left: usize = env::var("PLANBOX_KILLS").map_or(9, |it| it.parse().unwrap());
    let mut random = StdRng::seed_from_u64(17);
    // Each call's file and turn, and when it came. Its reply names its position here.
    let calls = Arc::<Mutex<Vec<(String, SystemTime)>>>::default();
    let noted = Arc::clone(&calls);
    let model = ModelServer::start(move |request| {
        let number = {
            let mut calls = noted.lock().unwrap();
            let file = request.prompt.lines().find(|line| line.starts_with("src/")).unwrap();
            calls.push((format!("{file} {}", request.turn), SystemTime::now()));
            calls.len() - 1
        };
        thread::sleep(Duration::from_millis(300));
        editing(request).model(&format!("<call {number}>"))
    });
    let mut farm = Farm::new(FILES, model);
    let mut temporal = OwnTemporal::serve(&mut farm);
    let mut workers = ["a", "b", "c"].map(|name| farm.tasks(EDITS).worker(name).started());
    let mut killed = HashMap::<_, usize>::new();

    while left > 0 {
        let start = |args: &[&str]| farm.command(args).stderr(Stdio::null()).spawn().unwrap();
        let (first_call, mut run) = (calls.lock().unwrap().len(), start(&["run", "plan.yaml"]));
        // After a restart, the server may not yet know a worker, and the run is refused for that.
        crate::support::wait_until("the run begins", || {
            if run.try_wait().unwrap().is_some() {
                run = start(&["run", "plan.yaml"]);
            }
            calls.lock().unwrap().len() > first_call
        });
        while left > 0 {
            thread::sleep(Duration::from_millis(random.random_range(100..1500)));
            if run.try_wait().unwrap().is_some() {
                break;
            }
            let victim = match random.random_range(0..9) {
                0 => {
                    temporal.kill();
                    temporal.start();
                    "server"
                }
                1..5 => {
                    _ = (run.kill(), run.wait());
                    run = start(&["resume"]);
                    "run"
                }
                _ => {
                    let worker = &mut workers[random.random_range(0..3)];
                    worker.end(Signal::KILL);
                    worker.start();
                    "worker"
                }
            };
            *killed.entry(victim).or_default() += 1;
            left -= 1;
        }
        let ran = farm.wait(run).exits(0);

        assert_eq!(farm.sh("cat src/*"), ["01"; FILES].join("\n"));
        let (landings, landed) = (lines(&ran, "landing"), lines(&ran, "landed").len());
        let journal = ran.read("journal.jsonl");
        let members = |line: &serde_json::Value| {
            journal
                .lines()
                .nth(line["landing"].as_u64().unwrap() as usize - 1)
                .unwrap()
                .matches(r#""ending":"#)
                .count()
        };
        assert_eq!(
            lines(&ran, "landed").iter().map(members).sum::<usize>(),
            FILES,
            "{landed} of {}",
            landings.len()
        );
        let attempts = ran.task("edit")["foreach_instances"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["retries"].as_u64().unwrap())
            .sum::<u64>();
        assert_eq!(attempts, 0);

        let calls = calls.lock().unwrap().clone();
        let checkpoints = farm.objects().into_iter().filter(|it| {
            it.to_str().unwrap().contains("/dispatches/") && !it.to_str().unwrap().contains('#')
        });
        let stored = Vec::from_iter(checkpoints.map(|it| {
            (fs::read_to_string(&it).unwrap(), it.metadata().unwrap().modified().unwrap())
        }));
        let mut checked = 0;
        for (number, (call, _)) in calls.iter().enumerate().skip(first_call) {
            let holding =
                stored.iter().filter(|(content, _)| content.contains(&format!("<call {number}>")));
            let Some(stored_at) = holding.map(|(_, at)| at).min() else { continue };
            assert!(
                !calls[number + 1..].iter().any(|(again, at)| again == call && at > stored_at),
                "{call} was repeated"
            );
            checked += 1;
        }
        assert!(checked >= FILES * 3);
        eprintln!("{} calls for {}, after {killed:?}", calls.len() - first_call, FILES * 3);
        farm.sh("git checkout -q .");
    }
}
