//! The coding workflows on each program.

use super::{Program, Setup};
use crate::support::assert_has;
use crate::support::model_server::{Reply, Request};
use crate::support::real_agents::{Agents, offline};

const GRANTS: [&str; 6] = ["--allow", "run:git", "--allow", "run:sh", "--allow", "write:**"];
const TESTS: [&str; 2] = ["-i", "test_command=sh run-tests.sh"];

/// Does what its prompt asks for the task `Add NAME`, and passes every review.
fn developer(program: Program, request: &Request) -> Reply {
    if !request.prompt.contains("You implement one task") {
        return Reply::text("Verdict: PASS");
    }
    let title = request.prompt.split("# Task: ").nth(1).unwrap().lines().next().unwrap();
    let name = title.split("Add ").nth(1).unwrap();
    let test = format!("sh -c 'echo test -e {name}.txt > tests/{name}.sh'");
    let code = format!("sh -c 'echo code > {name}.txt'");
    let commit = |kind| format!("git add . && git commit -qm '{kind}: Add {name}'");
    let steps = if request.prompt.contains("Write only the task's tests") {
        vec![test]
    } else if request.prompt.contains("The task's tests are written") {
        vec![code]
    } else {
        vec![test, commit("test"), code, commit("feat")]
    };
    steps.get(request.turn).map_or(Reply::text("Status: DONE"), |step| program.sh(step))
}

fn repository(agents: &Agents, program: Program) -> Setup {
    let setup = Setup::scripted(agents, program, move |request| developer(program, request));
    setup.write("run-tests.sh", "for test in tests/*.sh; do sh $test || exit; done");
    setup.write("tests/start.sh", "true").write("plan.md", "- [ ] [P] Add a\n- [ ] [P] Add b\n");
    setup.sh("git init -q --template= && git add . && git commit -qm Start");
    setup
}

fn executes_a_task(agents: &Agents, program: Program) {
    let setup = repository(agents, program);
    let call = ["call", "execute-task", "Add a | Make a.txt | none | none"];
    let ran = setup.planbox(&[&call[..], &GRANTS, &TESTS].concat()).exits(0);
    assert_has(&ran.result()["output"], "**Tests:** red at");
    let state = setup.sh("git log --format=%s; git status --porcelain");
    assert_eq!(state, "feat: Add a\ntest: Add a\nStart");
}

fn runs_a_parallel_plan(agents: &Agents, program: Program) {
    let setup = repository(agents, program);
    let run = ["run", "plan.md", "--yes", "-i", "parallel=true"];
    setup.planbox(&[&run[..], &GRANTS, &TESTS].concat()).exits(0);
    let kinds = setup.sh("git log --reverse --format=%s | cut -d: -f1; git status --porcelain");
    assert_eq!(kinds, "Start\ntest\nfeat\ntest\nfeat");
    assert_eq!(setup.sh("sh run-tests.sh; cat a.txt b.txt"), "code\ncode");
}

#[test]
#[ignore = "needs .ci/agents"]
fn execute_task_completes_on_claude() {
    offline(|agents| executes_a_task(agents, Program::Claude));
}

#[test]
#[ignore = "needs .ci/agents"]
fn execute_task_completes_on_codex() {
    offline(|agents| executes_a_task(agents, Program::Codex));
}

#[test]
#[ignore = "needs .ci/agents"]
fn execute_task_completes_on_opencode() {
    offline(|agents| executes_a_task(agents, Program::Opencode));
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_parallel_markdown_plan_completes_on_claude() {
    offline(|agents| runs_a_parallel_plan(agents, Program::Claude));
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_parallel_markdown_plan_completes_on_codex() {
    offline(|agents| runs_a_parallel_plan(agents, Program::Codex));
}
