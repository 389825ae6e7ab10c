//! What stops a workflow before any model is paid, and what becomes of the user's own changes.

use super::repo::*;
use crate::support::assert_has;
use crate::support::fake_agent::Play;

const PLAN: &str = "## Tasks\n1. Add a\n";

#[track_caller]
fn each_workflow_refuses(repo: &Repo, args: &[&str], message: &str) {
    repo.write(repo.outside.join("plan.md"), PLAN);
    let markdown = repo.planbox(&[&["run", "../outside/plan.md", "--yes"], args].concat());
    for ran in [repo.execute("Make a", args), repo.orchestrate(args), markdown] {
        assert_has(ran.exits(1).report(), message);
    }
    assert_eq!(repo.calls(), "");
}

#[test]
fn a_repository_that_is_not_ready_is_refused() {
    let repo = Repo::without_git("agent", []);
    each_workflow_refuses(&repo, &[], "is not a git repository; run `git init`");
    repo.sh("git init -q");
    each_workflow_refuses(&repo, &[], "has no commits yet");
    repo.sh("git add .; git commit -qm Start; git config --global --unset user.email");
    each_workflow_refuses(&repo, &[], "git config user.email ADDRESS");
}

#[test]
fn a_merge_with_conflicts_and_a_folder_below_the_top_are_refused() {
    let repo = Repo::new([]);
    repo.write("sub/kept", "");
    let ran = repo.execute("Make a", &["--project-root", "sub"]).exits(1);
    assert_has(output(&ran), "must be the top of its repository");
    repo.sh("git checkout -qb other; echo b > notes.txt; git commit -qam b; git checkout -q -
             echo c > notes.txt; git commit -qam c; ! git merge other");
    assert_has(output(&repo.execute("Make a", &[]).exits(1)), "a merge has conflicts");
    assert_eq!(repo.calls(), "");
}

#[test]
fn a_test_command_that_cannot_run_is_refused() {
    let repo = Repo::new([]);
    each_workflow_refuses(&repo, &["-i", "test_command=sh a && sh b"], "runs with no shell");
    let args = ["-i", "test_command=make test"];
    repo.execute("Make a", &args).exits(2).says("--allow 'run:make test'");
    repo.orchestrate(&args).exits(2).says("--allow 'run:make test'");
    let ran = repo.planbox(&[&["run", "../outside/plan.md", "--yes"][..], &args].concat());
    assert_has(ran.exits(1).task("approve"), "denied run:make test: it needs --allow run:make");
    assert_eq!(repo.calls(), "");
}

#[test]
fn a_tier_within_reach_must_exist() {
    let repo = Repo::new([]);
    repo.use_tiers(&repo.agent.tier("sonnet"));
    assert_has(output(&repo.execute("Make a", &[]).exits(1)), "tier `opus` cannot be used");
    let ran = repo.execute("Make a", &["-i", "ladder:=[]", "-i", "review_tier=judge"]);
    assert_has(output(&ran.exits(1)), "tier `judge` cannot be used");
    assert_eq!(repo.calls(), "");
}

#[test]
fn a_missing_document_is_named() {
    let repo = Repo::new([]);
    repo.commit_file("plan.md", &format!("**Based on:** docs/gone.md\n\n{PLAN}"));
    for (args, message) in [
        (
            &["call", "execute-task", "A | a | gone.md | none"][..],
            "the plan gone.md does not exist",
        ),
        (&["call", "execute-task", "A | a | plan.md | gone.md"], "the PRD gone.md does not exist"),
        (&["call", "plan-and-execute", "-i", "source=gone.md"], "cannot read the source gone.md"),
        (&["call", "plan-and-execute", "-i", "source=57"], "--allow run:gh"),
        (&["run", "plan.md", "--yes"], "the PRD docs/gone.md, which does not exist"),
        (&["run", "plan.md", "--only", "task_1"], "the PRD docs/gone.md does not exist"),
    ] {
        repo.planbox(args).exits(1).says(message);
    }
    repo.planbox(&["run", "gone.md"]).exits(2).says("the plan gone.md does not exist");
    assert_eq!(repo.calls(), "");
}

#[test]
fn a_document_that_is_no_plan_is_refused_with_its_line() {
    let repo = Repo::new([]);
    for (text, message) in [
        ("# Plan\n\n## Tasks\n\nSoon.\n", "plan.md:3: found no tasks"),
        ("## Tasks\n1. A\n   - Depends on: 7\n", "plan.md:3: task 1 depends on `7`"),
        ("- [x] A\n", "every task is ticked"),
    ] {
        repo.write("plan.md", text);
        for command in ["import", "run"] {
            assert_eq!(repo.planbox(&[command, "plan.md"]).exits(2).says(message).stdout, "");
        }
    }
    assert_eq!(repo.calls(), "");
}

#[test]
fn a_dirty_tree_is_asked_about_first_and_left_as_it_was() {
    let repo = Repo::new([tdd("a"), pass()]);
    repo.sh("echo staged >> notes.txt; git add notes.txt; echo more >> notes.txt; echo x > 'é b'");
    let before = repo.sh("git status --porcelain; git diff; git diff --cached");
    repo.answer(repo.orchestrate(&[]), "notes.txt, é b", "halt").exits(1).says("commit them");
    let paused = repo.execute("Make a", &[]);
    assert_eq!(repo.calls(), "");

    let ran = repo.answer(paused, "notes.txt, é b", "continue").exits(0);
    assert_has(repo.prompt(0), "stage or commit: notes.txt, é b");
    assert_lacks(&repo.prompt(1), "notes.txt");
    assert_has(output(&ran), "**Changed files:** a.txt, tests/a.sh\n**Concerns:** None");
    assert_eq!(repo.sh("git status --porcelain; git diff; git diff --cached"), before);
}

#[test]
fn an_agent_that_commits_or_discards_the_users_changes_is_stopped() {
    for deed in ["git commit -qam 'fix: all'", "git checkout -q notes.txt"] {
        let repo = Repo::new([Play::sh(deed).and(tdd("a")), pass()]);
        repo.write("notes.txt", "mine\n");
        let ran = repo.answer(repo.execute("Make a", &[]), "notes.txt", "continue").exits(1);
        let report = output(&ran);
        assert_has(&report, "changes to notes.txt have been committed or discarded");
        let rescue = report.split('`').find(|it| it.starts_with("git show")).unwrap();
        assert_eq!(repo.sh(&rescue.replace("PATH", "notes.txt")), "mine");
    }
}

#[test]
fn a_workspace_in_the_project_is_not_the_users_change() {
    let repo = Repo::new([tdd("a"), pass()]);
    let ran = repo.execute("Make a", &["--workspace", "my run", "-i", TESTS]).exits(0);
    assert_has(output(&ran), "**Changed files:** a.txt, tests/a.sh\n**Concerns:** None");
}

#[test]
fn a_linked_work_tree_works_with_a_grant_for_its_repository() {
    let repo = Repo::new([plans(&["a"]), works(1, "a"), pass()]);
    repo.sh("git worktree add -qb side ../outside/side");
    let grant = format!("write:{}/.git", repo.root.display());
    let args = ["--project-root", "../outside/side", "--allow", &grant, "-i", "commit=single"];
    repo.orchestrate(&args).exits(0);
    assert_eq!(repo.sh("git show side:a.txt"), "code of a");
}
