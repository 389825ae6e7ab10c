//! Daemons, and programs that wait for a terminal.

use super::{SH, shell, shell_task, with_check};
use crate::support::{Terminal, assert_has};

/// Fails if a process that `pids` names is still there, and is no zombie.
const NONE_IS_ALIVE: &str =
    r#"for pid in $(cat pids); do ! grep -s '^State:.[^Z]' /proc/$pid/status || exit 1; done"#;

/// Starts a daemon through `launcher`, and waits until it runs.
fn daemon(launcher: &str, first: &str) -> String {
    format!(
        "rm -f up; ({launcher} /bin/sh -c '{first} echo $$ >> pids; : > up; exec sleep 600' \
         > /dev/null 2>&1 &); until [ -e up ]; do sleep 0.01; done"
    )
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_is_dead_before_validation() {
    for (launcher, first) in
        [("", ""), ("setsid", ""), ("setsid env -i", ""), ("setsid", "trap \"\" TERM;")]
    {
        with_check(&shell_task(&daemon(launcher, first)), NONE_IS_ALIVE).run(SH).exits(0);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_is_dead_before_a_retry_and_a_validators_before_the_next_task() {
    let start = daemon("setsid", "");
    let fails_once = format!("if [ -e pids ]; then {NONE_IS_ALIVE}; else {start}; exit 1; fi");
    let mut next = shell_task(NONE_IS_ALIVE);
    next["id"] = "b".into();
    next["depends_on"] = vec!["a"].into();
    let project = shell("");
    let (first, rule) = (shell_task(&fails_once), super::checked_by(&start));
    project.plan(&format!("tasks: [{first}, {next}]\nvalidation: [{rule}]")).run(SH).exits(0);
    assert_eq!(project.read("pids").lines().count(), 2);
}

#[test]
fn a_program_that_reads_the_terminal_fails_at_once() {
    let mut task = shell_task("read -r password < /dev/tty");
    task["timeout"] = "1m".into();
    let project = super::with_task(&task);
    let ran = Terminal::start(&project, &["run", "plan.yaml", "--allow", "run:sh"]).finish();
    assert_has(&ran.exits(1).task("a")["reason"], "/dev/tty");
}
