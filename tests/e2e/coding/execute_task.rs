//! Each branch of `execute-task`.

use super::repo::*;
use crate::support::fake_agent::Play;
use crate::support::{Terminal, assert_has};

const PLAN: &str = "\u{feff}# Plan\r\n## 1. Approach\r\nUse ${small} files.\r\n## 2. Files\r\nUNRELATED\r\n\
                    ## 3. Types & Interfaces\r\n```\r\nstruct A;\r\n```\r\n";
const PRD: &str = "## 3. Stories\nUNRELATED\n## 4. Functional Requirements\n- FR-1: a exists\n";

#[test]
fn both_agents_get_the_same_brief_and_the_report_has_each_label() {
    let claims = says("I changed invented.rs.\n**Status:** DONE");
    let repo = Repo::new([red("a").and(green("a")).and(claims), pass()]);
    repo.commit_file("plan.md", PLAN);
    repo.commit_file("prd.md", PRD);
    let arguments = "Add a | **[Model: Haiku]** Make x | y, as {types} | plan.md | prd.md";
    let ran = repo.planbox(&["call", "execute-task", arguments]).exits(0);

    assert_eq!(repo.calls(), "implement@haiku task_review@sonnet");
    for prompt in [repo.prompt(0), repo.prompt(1)] {
        let text = "# Task: Add a\n\n**[Model: Haiku]** Make x | y, as {types}\n";
        let sections = ["Use ${small} files.", "```\nstruct A;\n```", "- FR-1: a exists"];
        assert_has_all(&prompt, &[&[text, "plan.md", "prd.md"][..], &sections].concat());
        assert_lacks(&prompt, "UNRELATED");
    }
    assert_has_all(&repo.prompt(1), &["- a.txt\n- tests/a.sh\n", "+code of a"]);
    assert_lacks(&repo.prompt(1), "invented.rs");

    let [head, red] =
        ["HEAD", "HEAD~"].map(|it| repo.sh(&format!("git log -1 --abbrev=7 --format=%h {it}")));
    let report = format!(
        "## Task: Add a\n\n**Result:** COMPLETE\n**Commit:** {head} feat: a\n\
         **All commits:** {red} test: a\n  {head} feat: a\n\
         **Retries used:** 0/3\n**Final tier:** haiku\n**Changed files:** a.txt, tests/a.sh\n\
         **Concerns:** None\n**Remaining issues:** None\n"
    );
    assert_eq!(output(&ran), report);
    assert_eq!(repo.log(), ["test: a", "feat: a"]);
    assert_eq!(repo.status(), "");
}

#[test]
fn missing_fields_are_asked_for_on_a_terminal() {
    let repo = Repo::new([tdd("a"), pass()]);
    let mut terminal = Terminal::start(&repo, &["call", "execute-task", "Make a.txt"]);
    terminal.answer("title", "Add a").answer("the plan?", "none").answer("the PRD?", "None");
    terminal.finish().exits(0);
    assert_eq!(repo.calls(), "implement@sonnet task_review@sonnet");
    assert_has(repo.prompt(0), "# Task: Add a\n\nMake a.txt\n");
}

#[test]
fn concerns_are_reported_and_do_not_escalate() {
    let doubts = says("```\nStatus: DONE_WITH_CONCERNS\nConcerns: it is slow\n```");
    let repo = Repo::new([red("a").and(green("a")).and(doubts), pass()]);
    let ran = repo.execute("[model: haiku]", &[]).exits(0);
    assert_eq!(repo.calls(), "implement@haiku task_review@sonnet");
    assert_has(output(&ran), "**Concerns:** it is slow\n");
    assert_eq!(ran.task("call")["concerns"][0], "it is slow");
}

#[test]
fn a_question_goes_to_the_user_and_uses_no_retry() {
    let asks = says("**Status:** NEEDS_CONTEXT\n**Questions:** Which case?");
    let repo = Repo::new([asks, tdd("a"), pass()]);
    let ran = repo.answer(repo.execute("[model: haiku]", &[]), "Which case?", "Lower").exits(0);
    assert_eq!(repo.calls(), "implement@haiku implement@haiku task_review@sonnet");
    assert_has(repo.prompt(1), "Question: Which case?\nAnswer: Lower");
    assert_has(output(&ran), "**Retries used:** 0/3");
}

#[test]
fn a_blocked_task_halts_at_once_and_its_commits_count_on_resume() {
    let stuck = red("a").and(says("**Status:** BLOCKED\n**Blockers:** no database"));
    let repo = Repo::new([stuck, green("a").and(done()), pass()]);
    let ran = repo.execute("Make a", &["-i", TESTS]).exits(1);
    assert_eq!(repo.calls(), "implement@sonnet");
    assert_eq!(ran.task("call")["status"], "blocked");
    let fields = ["**Result:** BLOCKED\n**Commit:** none\n", "**Remaining issues:** no database"];
    assert_has_all(&output(&ran), &fields);

    let ran = repo.planbox(&["resume"]).exits(0);
    assert_has(repo.prompt(1), " test: a\n");
    assert_has_all(&output(&ran), &["**Concerns:** None", "**Tests:** red at"]);
}

#[test]
fn each_failed_review_climbs_the_ladder_with_its_fixes_word_for_word() {
    let fixes = "1. **a.txt**: say `${b}`\n   and {text}\n2. Concerns: none";
    let mends = |line| commits("fix: a", "a.txt", line).and(done());
    let repo = Repo::new([
        tdd("a"),
        fail(fixes),
        mends("2"),
        fail("SECOND"),
        mends("3"),
        fail("THIRD"),
        mends("4"),
        pass(),
    ]);
    let ran = repo.execute("[model: haiku]", &[]).exits(0);
    let round = |tier| format!("implement@{tier} task_review@sonnet");
    assert_eq!(repo.calls(), ["haiku", "sonnet", "opus", "opus"].map(round).join(" "));
    assert_has(repo.prompt(0), "before all else:\nNone\n");
    assert_has(repo.prompt(2), &format!("\n{fixes}\n"));
    assert_has(repo.prompt(4), "\nSECOND\n");
    assert_lacks(&repo.prompt(4), "**a.txt**");
    let fields = ["COMPLETE", "**Retries used:** 3/3\n**Final tier:** opus", "**Concerns:** None"];
    assert_has_all(&output(&ran), &fields);
    assert_eq!(repo.log(), ["test: a", "feat: a", "fix: a", "fix: a", "fix: a"]);
}

#[test]
fn after_three_retries_the_user_may_accept_the_debt() {
    let again = [done(), fail("Mend it")].into_iter().cycle().take(6);
    let repo = Repo::new([tdd("a"), fail("Mend it")].into_iter().chain(again));
    let ran = repo.answer(repo.execute("Make a", &[]), "4 attempts:\nMend it", "accept").exits(0);
    assert_eq!(repo.agent.calls().len(), 8);
    assert_has_all(&output(&ran), &["COMPLETE", "**Concerns:** accepted as debt: Mend it"]);
}

#[test]
fn at_the_retry_limit_the_user_may_halt() {
    let repo = Repo::new([tdd("a"), fail("First"), done(), fail("Mend it")]);
    let ran = repo.answer(repo.execute("Make a", &["-i", "retries=1"]), "halt?", "halt").exits(1);
    assert_eq!(
        repo.calls(),
        "implement@sonnet task_review@sonnet implement@opus task_review@sonnet"
    );
    assert_eq!(ran.task("call")["status"], "blocked");
    let fields = ["HALTED_AT_RETRY_LIMIT", " feat: a\n", "1/1", "**Remaining issues:** Mend it\n"];
    assert_has_all(&output(&ran), &fields);
    assert_eq!(repo.log(), ["test: a", "feat: a"]);
}

#[test]
fn a_reply_with_no_status_is_never_a_pass() {
    // The second one echoes its prompt, which holds the reply's format.
    let repo =
        Repo::new([red("a").and(green("a")).and(says("All DONE!")), Play::sh("cat $here/prompt")]);
    let ran = repo.execute("Make a", &[]).exits(1);
    assert_eq!(repo.calls(), "implement@sonnet implement@sonnet");
    assert_has_all(&output(&ran), &["**Result:** BLOCKED", "gave no status"]);
}

#[test]
fn a_reply_with_no_verdict_is_never_a_pass_and_costs_no_tier() {
    let (vague, echo) = (says("Looks good: PASS"), Play::sh("cat $here/prompt"));
    let repo = Repo::new([tdd("a"), vague.clone(), echo.clone(), done(), vague, echo]);
    let ran = repo.execute("[model: haiku]", &["-i", "retries=1", "-i", "exhausted=accept"]);
    assert_eq!(
        repo.calls(),
        ["implement@haiku task_review@sonnet task_review@sonnet"; 2].join(" ")
    );
    assert_has_all(&output(&ran.exits(1)), &["HALTED_AT_RETRY_LIMIT", "gave no verdict"]);
}

#[test]
fn a_back_end_that_cannot_commit_gets_two_calls() {
    use crate::support::fake_agent::codex::answer;
    let repo = Repo::with_program(
        "codex",
        [
            writes("tests/a.sh", "test -e a.txt").and(answer("Status: DONE")),
            writes("a.txt", "code").and(answer("Status: DONE")),
            answer("Verdict: PASS"),
        ],
    );
    repo.sh("echo staged >> notes.txt; git add notes.txt");
    let ran = repo.answer(repo.execute("Make a", &["-i", TESTS]), "notes.txt", "continue").exits(0);
    assert_has_all(&repo.prompt(0), &["Write only the task's tests", "Do not commit"]);
    assert_has_all(&repo.prompt(1), &[" test: Add a\n", "Write the least code"]);
    assert_eq!(repo.agent.calls()[2].values("--sandbox"), ["read-only"]);
    let log = repo.sh("git log -2 --reverse --name-only --format=%s");
    assert_eq!(log, "test: Add a\n\ntests/a.sh\nfeat: Add a\n\na.txt");
    assert_eq!(repo.status(), "M  notes.txt");
    assert_has(output(&ran), "**Tests:** red at");
}
