//! Ctrl-C and other signals.

use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::support::expect::assert_fits;
use crate::support::{Project, Ran, Terminal, wait_until};

/// Has a program, a sleeping plugin and a back-off under way once `pid` is written.
fn busy_project() -> Project {
    let project = Project::with_plan(
        r#"
        defaults: {execution_mode: subagents}
        tasks:
          - {id: done, skill: mock-emit, inputs: {output: kept}}
          - {id: sleeps, skill: mock-emit, inputs: {sleep_ms: 86400000}, foreach: [1, 2]}
          - id: backs_off
            skill: mock-emit
            inputs: {output: ""}
            on_fail: {policy: backoff, initial_ms: 86400000, max_ms: 86400000}
          - id: program
            skill: command
            inputs: {argv: [sh, -c, "echo $$ > new; mv new pid; exec sleep 600"]}
            depends_on: [done]
          - {id: later, skill: mock-emit, inputs: {}, depends_on: [program]}
        "#,
    );
    project.configure("allow = ['run:sh']");
    project
}

fn wait_for_program(project: &Project) -> Pid {
    wait_until("the program runs", || project.root.join("pid").exists());
    Pid::from_raw(project.read("pid").trim().parse().unwrap()).unwrap()
}

#[track_caller]
fn assert_stopped_cleanly(ran: Ran, program: Pid) {
    let ran = ran.exits(130);
    assert_fits(&ran.result(), "{status: paused, failed_task_ids: [], questions: []}");
    assert_fits(
        &ran.report(),
        "
        status: paused
        reason: interrupted
        tasks:
          done: {status: completed}
          sleeps: {status: pending, foreach_instances: [&pending {status: pending}, *pending]}
          backs_off: *pending
          program: {status: pending, retries: 0}
          later: {status: pending, attempts: null}
        ",
    );
    assert_eq!(ran.read("artefacts/done.txt"), "kept");
    assert!(test_kill_process(program).is_err(), "the program outlived the run");
}

#[test]
fn ctrl_c_ends_what_runs_and_writes_the_report() {
    let project = busy_project();
    let mut terminal = Terminal::start(&project, &["run", "plan.yaml"]);
    let program = wait_for_program(&project);
    terminal.press("\x03");
    assert_stopped_cleanly(terminal.finish(), program);
}

#[test]
fn sigterm_sighup_and_sigquit_do_the_same() {
    for signal in [Signal::TERM, Signal::HUP, Signal::QUIT] {
        let project = busy_project();
        let mut command = project.command(&["run", "plan.yaml"]);
        // SAFETY: It is a bare system call. The tests themselves may run under `nohup`.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            });
        }
        let planbox = command.spawn().unwrap();
        let program = wait_for_program(&project);
        kill_process(Pid::from_child(&planbox), signal).unwrap();
        assert_stopped_cleanly(project.wait(planbox), program);
    }
}

#[test]
fn under_nohup_a_run_goes_on_after_sighup() {
    let project = Project::with_plan(
        "tasks: [{id: a, skill: command, inputs: {argv: [sh, -c, 'kill -HUP $PPID; sleep 0.2']}}]",
    );
    project.wait(project.start_after("trap '' HUP", &["--allow", "run:sh"])).exits(0);
}
