//! The workflows on a model API, where planbox's own agent loop makes the edits and commits.

use serde_json::json;

use super::repo::*;
use crate::support::assert_has;
use crate::support::model_server::{ModelServer, Protocol, Reply};

fn on_api(replies: impl IntoIterator<Item = Reply>) -> (Repo, ModelServer) {
    let (repo, server) = (Repo::new([]), ModelServer::replying(replies));
    repo.use_tiers(&TIERS.map(|tier| server.tier(tier, Protocol::Chat)).concat());
    (repo, server)
}

fn write(path: &str, content: &str) -> Reply {
    Reply::call("write", json!({ "path": path, "content": content }))
}

fn commit(subject: &str, path: &str, content: &str) -> Reply {
    write(path, content)
        .and_call("run", json!({ "argv": ["git", "add", path] }))
        .and_call("run", json!({ "argv": ["git", "commit", "-m", subject] }))
}

/// The tier of each fresh agent.
fn tiers(server: &ModelServer) -> Vec<String> {
    server.requests().into_iter().filter(|it| it.turn == 0).map(|it| it.model).collect()
}

#[test]
fn the_implementer_commits_through_its_tools_and_the_reviewer_cannot_edit() {
    let (repo, server) = on_api([
        commit("test: a", "tests/a.sh", "test -e a.txt"),
        commit("feat: a", "a.txt", "code"),
        Reply::text("Status: DONE"),
        write("a.txt", "the reviewer's"),
        Reply::text("Verdict: PASS"),
    ]);
    let ran = repo.execute("[model: haiku]", &["-i", TESTS]).exits(0);
    assert_eq!(tiers(&server), ["haiku", "sonnet"]);
    let last = server.requests().pop().unwrap();
    assert!(last.tools == ["read", "glob", "grep"] && last.results[0].is_error, "{last:?}");
    assert_eq!((repo.read("a.txt"), repo.status()), ("code".into(), String::new()));
    assert_has_all(&output(&ran), &["**Result:** COMPLETE", "**Tests:** red at"]);
}

#[test]
fn after_a_denial_the_user_decides_whether_to_spend_a_higher_tier() {
    for (answer, next) in [("escalate", Some("sonnet")), ("retry", Some("haiku")), ("halt", None)] {
        let (repo, server) = on_api([
            Reply::call("run", json!({ "argv": ["make"] })),
            Reply::text("Status: DONE"),
            Reply::text("Verdict: FAIL\nRequired Fixes: Build it"),
            Reply::text("Status: BLOCKED"),
        ]);
        let paused = repo.execute("[model: haiku]", &[]);
        let ran = repo.answer(paused, "--allow run:make", answer).exits(1);
        assert_eq!(tiers(&server), Vec::from_iter(["haiku", "sonnet"].into_iter().chain(next)));
        assert_has(output(&ran), "**Result:** BLOCKED");
    }
}

#[test]
fn measured_context_counts_for_more_than_the_workers_estimate() {
    let worker = |number, estimate| {
        Reply::text(format!(
            "<approx-context-used>{estimate}</approx-context-used>\nscope {number} done"
        ))
    };
    let (repo, server) = on_api([
        Reply::text(strategy(&["a", "b"]).to_string()),
        write("a.txt", "a"),
        worker(1, "~5K").tokens(89_990, 10),
        Reply::text(strategy(&["c", "d"]).to_string()),
        worker(2, "~99K").tokens(990, 10),
        write("d.txt", "d"),
        worker(3, "~5K"),
        Reply::text("Verdict: PASS"),
    ]);
    let ran = repo.orchestrate(&["-i", "commit=per-scope"]).exits(0);
    assert_eq!(tiers(&server), ["sonnet"; 6]);
    assert_has(
        &server.requests()[3].prompt,
        "Scope 1 used 90000 tokens, which is above the ceiling",
    );
    assert_has_all(&ran.read("artefacts/baton.xml"), &[">~90K<", ">~1K<"]);
    assert_eq!(repo.log(), ["Write a.txt", "Write d.txt"]);
}

#[test]
fn a_worker_that_runs_out_of_context_has_its_remainder_split() {
    let (repo, server) = on_api([
        Reply::text(strategy(&["a"]).to_string()),
        write("a.txt", "a").tokens(200_000, 10),
        Reply::text(strategy(&["b"]).to_string()),
        Reply::text("scope 2 done"),
        Reply::text("Verdict: PASS"),
    ]);
    repo.orchestrate(&["-i", "commit=none"]).exits(0);
    assert_has_all(&server.requests()[2].prompt, &["Split every", "a-rest", "ran out of room"]);
}
