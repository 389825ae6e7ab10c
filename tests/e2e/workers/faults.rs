//! The faults that a run on workers outlives.

use std::io::{BufRead, BufReader};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::farm::{EDITS, Farm, GRANTS, Gate, OwnTemporal, lines};
use crate::support::model_server::{ModelServer, Reply};
use crate::support::{Ran, Terminal, assert_has, is_alive, wait_until};

const RUN: [&str; 2] = ["run", "plan.yaml"];

fn gated() -> (Farm, Gate) {
    let gate = Gate::default();
    let farm = Farm::new(1, gate.model());
    farm.tasks(EDITS);
    (farm, gate)
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn another_worker_goes_on_from_a_dead_ones_last_checkpoint() {
    let (farm, gate) = gated();
    let mut first = farm.worker("first").started();
    let run = farm.start(&RUN);
    farm.wait_for_calls(2);
    wait_until("its activity shows", || {
        farm.planbox(&["show", "edit"]).stdout.contains("on first: waiting for sonnet")
    });
    first.end(Signal::KILL);
    gate.open();
    let _second = farm.worker("second").started();
    let ran = farm.wait(run).exits(0).says("edit[0] lost its worker");
    assert_eq!((farm.turns(), &*farm.read("src/0")), (vec![0, 1, 1, 2], "01\n"));
    let attempts = &ran.task("edit")["foreach_instances"][0]["attempts"];
    assert_eq!(
        (attempts.as_array().unwrap().len(), &attempts[0]["workers"]),
        (1, &json!(["first", "second"]))
    );
    assert_eq!(ran.report()["usage"]["input_tokens"], 300);
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn workers_finish_for_a_dead_coordinator_and_resume_starts_nothing_twice() {
    let (farm, gate) = gated();
    let worker = farm.worker("a").started();
    let mut run = farm.start(&RUN);
    farm.wait_for_calls(2);
    run.kill().unwrap();
    run.wait().unwrap();
    gate.open();
    wait_until("the worker is done", || worker.log().contains("is done"));
    let ran = farm.planbox(&["resume"]).exits(0);
    assert_eq!((farm.turns(), &*farm.read("src/0")), (vec![0, 1, 2], "01\n"));
    assert_eq!(ran.report()["usage"]["input_tokens"], 300);
    assert_eq!(
        worker.log().matches("is done").count(),
        2,
        "one for the skill, and one for its validator"
    );
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_run_waits_for_a_server_that_restarts_and_pauses_for_one_that_stays_away() {
    let (mut farm, gate) = gated();
    farm.more_settings = "lost_after = '5m'".to_owned();
    let mut temporal = OwnTemporal::serve(&mut farm);
    let _worker = farm.worker("a").started();
    let run = farm.configure_with("patience = '1s'").start(&RUN);
    farm.wait_for_calls(2);
    temporal.kill();
    let paused = farm.wait(run).exits(3).says("cannot reach Temporal");
    assert_eq!(paused.report()["reason"], "workers_unavailable");

    let mut run = farm.configure_with("").start(&["resume"]);
    let mut said = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("waiting for up to 5m")));
    temporal.start();
    gate.open();
    farm.wait(run).exits(0);
    assert_eq!((farm.turns(), &*farm.read("src/0")), (vec![0, 1, 2], "01\n"));
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_question_reaches_the_user_and_nothing_before_it_is_paid_again() {
    let model = ModelServer::start(|request| match request.results.first() {
        None => Reply::call("ask", json!({ "question": "Which colour?" })),
        Some(answer) => Reply::text(&answer.content),
    });
    let farm = Farm::new(1, model);
    let _worker = farm.tasks(" [{id: paint, prompt: Paint it}]").worker("a").started();
    let mut terminal = Terminal::start(&farm, &RUN);
    terminal.answer("Which colour?", "red");
    assert_has(terminal.finish().exits(0).read("artefacts/paint.txt"), "red");

    let id = farm.run(&[]).exits(3).result()["questions"][0]["id"].as_str().unwrap().to_owned();
    assert_has(
        farm.planbox(&["resume", "--answer", &format!("{id}=blue")])
            .exits(0)
            .read("artefacts/paint.txt"),
        "blue",
    );
    assert_eq!(farm.turns(), [0, 1, 0, 1]);
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_budget_holds_across_workers() {
    let farm =
        Farm::new(8, ModelServer::start(|request| super::farm::editing(request).tokens(900, 100)));
    let _workers = ["a", "b"].map(|name| farm.tasks(EDITS).worker(name).started());
    let paused = farm.run(&["--budget-tokens", "12000"]).exits(3);
    assert_eq!(paused.report()["reason"], "budget_reached");
    assert!(
        (6000..=12_000).contains(&farm.model.billed_tokens()),
        "{}",
        farm.model.billed_tokens()
    );

    let ran = farm.planbox(&["resume", "--budget-tokens", "10000000"]).exits(0);
    assert_eq!(
        (farm.model.billed_tokens(), &ran.report()["usage"]["input_tokens"]),
        (24_000, &json!(21_600))
    );
    assert_eq!(farm.sh("cat src/* | sort -u"), "01");
    assert_eq!(lines(&ran, "dispatched").len(), lines(&ran, "collected").len());
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn ctrl_c_and_cancel_end_the_workers_processes() {
    let farm = Farm::editing(1);
    let (pid, grants) = (
        farm.outside.join("pid"),
        GRANTS.replace(']', &format!(", 'write:{}/**']", farm.outside.display())),
    );
    farm.tasks(&format!(
        " [{{id: a, run: sh -c 'echo $$ > {0}.new; mv {0}.new {0}; sleep 600'}}]",
        pid.display()
    ));
    farm.configure(&format!("{grants}\n{}", farm.workers_table()));
    let _worker = farm.worker_with("a", &grants).started();
    for signal in [Signal::INT, Signal::KILL] {
        let run = farm.start(&RUN);
        wait_until("the program runs", || pid.exists());
        kill_process(Pid::from_child(&run), signal).unwrap();
        let (ran, program) = (farm.wait(run), farm.read(&pid));
        if signal == Signal::KILL {
            assert!(is_alive(&program));
            farm.planbox(&["cancel"]).exits(0);
            wait_until("the program ends", || !is_alive(&program));
        } else {
            ran.exits(130);
            assert!(!is_alive(&program));
        }
        std::fs::remove_file(&pid).unwrap();
    }
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_worker_finishes_its_job_on_sigterm_and_keeps_its_cache_small() {
    let (farm, gate) = gated();
    farm.write("large", Vec::from_iter((0..3_000_000).map(|_| rand::random::<u8>())));
    let mut worker = farm.tasks(" [{id: edit, prompt: src/0}]").worker("a");
    worker.args.extend(["--cache-size".to_owned(), "2MB".to_owned()]);
    let (mut worker, run) = (worker.started(), farm.start(&RUN));
    farm.wait_for_calls(2);
    worker.signal(Signal::TERM);
    wait_until("it is stopping", || worker.log().contains("stopping"));
    gate.open();
    farm.wait(run).exits(0);
    assert_eq!((worker.end(Signal::TERM), farm.turns()), (Some(0), vec![0, 1, 2]));
    ["grants: `agent`", "tiers: `sonnet`", "is edit of the run", "is done, after", "freed"]
        .iter()
        .for_each(|it| assert_has(worker.log(), it));
    let files = walkdir::WalkDir::new(worker.machine.home.join("cache")).into_iter().flatten();
    assert!(
        files
            .map(|it| it.metadata().unwrap())
            .filter(|it| it.is_file())
            .map(|it| it.len())
            .sum::<u64>()
            <= 2_000_000
    );
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_warm_worker_is_sent_only_what_has_changed_and_clean_removes_it() {
    let farm = Farm::editing(1);
    farm.write("large", Vec::from_iter((0..2_000_000).map(|_| rand::random::<u8>())))
        .sh("git add -A; git commit -qm Large");
    let _worker =
        farm.tasks(" [{id: a, run: sh -c 'echo more >> src/0; echo done'}]").worker("a").started();
    let stored = || farm.objects().iter().map(|it| it.metadata().unwrap().len()).sum::<u64>();
    farm.run(&[]).exits(0);
    let cold = stored();
    farm.sh("git commit -qam More");
    farm.run(&[]).exits(0);
    assert!(cold > 2_000_000 && stored() - cold < 20_000, "{cold}, then {}", stored());
    assert_eq!(farm.read("src/0"), "0\nmore\nmore\n");
    assert_has(farm.planbox(&["clean", "--yes"]).exits(0).stdout, "MiB in the store");
    assert_eq!(stored(), 0);
}

/// An agent that asks a question between two commands, so that they are of two dispatches.
fn around_a_question(command: &'static str, fields: &str) -> Ran {
    let model = ModelServer::start(move |request| match request.turn {
        0 | 2 => Reply::call("run", json!({ "argv": ["sh", "-c", command] })),
        1 => Reply::call("ask", json!({ "question": "Go on?" })),
        _ => Reply::text("Done."),
    });
    let farm = Farm::new(1, model);
    let task = format!(" [{{id: a, prompt: Work, retry_on_validation_fail: 0, {fields}}}]");
    let _worker = farm.tasks(&task).worker("a").started();
    let mut terminal = Terminal::start(&farm, &RUN);
    terminal.answer("Go on?", "yes");
    terminal.finish()
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_time_out_holds_across_dispatches() {
    around_a_question("sleep 5", "timeout: 8s").exits(1).says("timed out");
}

#[test]
#[ignore = "needs .ci/servers and the `workers` feature"]
fn a_merge_that_an_earlier_dispatch_left_half_done_lands_nothing() {
    let merge = "[ -e merged ] || { : > merged; git rev-parse HEAD > $(git rev-parse --git-dir)/MERGE_HEAD; }";
    around_a_question(merge, "").exits(1).says("a merge is in progress");
}
