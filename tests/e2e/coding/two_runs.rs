//! Two coding runs in one work tree would take each other's commits for their own.

use super::repo::*;
use crate::support::fake_agent::Play;
use crate::support::wait_until;

#[test]
fn a_second_coding_run_is_refused_before_its_model_is_paid() {
    let waits = Play::sh(": > .git/began; until [ -e .git/go ]; do sleep 0.02; done");
    let repo = Repo::new([waits.and(tdd("a")), pass()]);
    let call = ["call", "execute-task", "Add a | Add a | none | none", "--workspace", "../first"];
    let first = repo.command(&call).spawn().unwrap();
    wait_until("the agent starts", || repo.root.join(".git/began").exists());

    repo.execute("Add a", &[]).exits(2).says("first needs the work tree");
    repo.orchestrate(&[]).exits(2).says("first needs the work tree");
    repo.write(".git/go", "").wait(first).exits(0);
    assert_eq!(repo.calls(), "implement@sonnet task_review@sonnet");
}
