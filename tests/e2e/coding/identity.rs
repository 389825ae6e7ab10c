//! Who a commit is by and how it is signed, on each way that git is run.

use std::process::Child;

use serde_json::json;

use super::repo::*;
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{assert_has, wait_until};

/// A model that plays every part, and commits through its `run` tool.
fn on_api(repo: &Repo) -> ModelServer {
    let commit = |subject| json!({ "argv": ["git", "commit", "--allow-empty", "-m", subject] });
    let server = ModelServer::start(move |request| match (&request.prompt, request.turn) {
        (prompt, _) if prompt.contains("**Verdict:**") => Reply::text("Verdict: PASS"),
        (prompt, _) if prompt.starts_with("You plan") => Reply::text(strategy(&["a"]).to_string()),
        (prompt, 0) if prompt.starts_with("You are one worker") => {
            Reply::call("write", json!({ "path": "a.txt", "content": "a" }))
        }
        (_, 0) => Reply::call("run", commit("test: a")).and_call("run", commit("feat: a")),
        _ => Reply::text("scope 1 done\nStatus: DONE"),
    });
    repo.use_tiers(&TIERS.map(|tier| server.tier(tier, Protocol::Chat)).concat());
    server
}

/// Makes six commits: by an implementer, by the coding pack, by a prompt's agent and by `command`.
/// Gives each in `format`.
fn commit_in_every_way(repo: &Repo, args: &[&str], format: &str) -> Vec<String> {
    let _server = on_api(repo);
    repo.execute("Make a", args).exits(0);
    repo.orchestrate(&[args, &["-i", "commit=single"]].concat()).exits(0);
    repo.plan(
        "tasks:
          - {id: a, skill: prompt, inputs: {prompt: Commit}}
          - id: b
            skill: command
            inputs: {argv: [git, commit, --allow-empty, -m, Last]}
            depends_on: [a]",
    );
    repo.run(args).exits(0);
    repo.sh(&format!("git log --format='{format}' --min-parents=1"))
        .lines()
        .map(Into::into)
        .collect()
}

#[test]
fn an_identity_may_come_from_the_environment() {
    for emails in [&["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"][..], &["EMAIL"]] {
        let mut repo = Repo::new([]);
        repo.sh("git config --global --remove-section user");
        repo.project.set_variable("GIT_AUTHOR_NAME", "Author");
        repo.project.set_variable("GIT_COMMITTER_NAME", "Committer");
        for name in emails {
            repo.project.set_variable(name, "ci@example.com");
        }
        let commits = commit_in_every_way(&repo, &[], "%an %ae %cn %ce");
        assert_eq!(commits, ["Author ci@example.com Committer ci@example.com"; 6]);
    }
}

#[test]
fn an_author_without_a_committer_is_refused() {
    let mut repo = Repo::new([]);
    repo.sh("git config --global --remove-section user");
    repo.project.set_variable("GIT_AUTHOR_NAME", "A").set_variable("GIT_AUTHOR_EMAIL", "a@b.test");
    assert_has(output(&repo.execute("Make a", &[]).exits(1)), "GIT_COMMITTER_NAME");
    assert_eq!(repo.calls(), "");
}

#[track_caller]
fn is_refused_unpaid(repo: &Repo) {
    let server = on_api(repo);
    repo.write(repo.outside.join("plan.md"), "## Tasks\n1. Add a\n");
    let markdown = repo.planbox(&["run", "../outside/plan.md", "--yes"]);
    for ran in [repo.execute("Make a", &[]), repo.orchestrate(&[]), markdown] {
        let report = ran.exits(1).report().to_string();
        assert_has_all(&report, &["git cannot sign", "--allow env:SSH_AUTH_SOCK"]);
    }
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn signing_that_cannot_work_is_found_before_a_model_is_paid() {
    let repo = Repo::new([]);
    repo.sh("git config commit.gpgsign yes; git config gpg.program false");
    is_refused_unpaid(&repo);
    let _server = on_api(&repo);
    repo.orchestrate(&["-i", "commit=none"]).exits(0);
}

#[test]
fn an_agent_program_that_signs_for_itself_is_not_refused() {
    let mut repo = Repo::new([tdd("a"), pass()]);
    let signer = r#"[ "$UNLOCKED" ] || exit 1
        cat > /dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo signature"#;
    repo.script(repo.home.join("bin/signer"), signer);
    repo.sh("git config commit.gpgsign true; git config gpg.program signer");
    repo.project.set_variable("UNLOCKED", "yes");
    repo.execute("Make a", &[]).exits(0);
    assert_has(repo.sh("git cat-file commit HEAD"), "gpgsig signature");
}

struct SshAgent(Child);

impl Drop for SshAgent {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_granted_ssh_agent_signs_every_commit() {
    let mut repo = Repo::new([]);
    let socket = repo.home.join("agent.sock");
    repo.project.set_variable("SSH_AUTH_SOCK", socket.to_str().unwrap());
    repo.sh("ln -s /usr/bin/ssh-agent /usr/bin/ssh-add /usr/bin/ssh-keygen ~/bin");
    let _agent = SshAgent(repo.program("ssh-agent").arg("-Da").arg(&socket).spawn().unwrap());
    wait_until("the agent listens", || socket.exists());
    repo.sh(r#"ssh-keygen -q -t ed25519 -N '' -f ~/key; ssh-add ~/key; rm ~/key
        echo "ada@example.com $(cat ~/key.pub)" > ~/signers
        git config gpg.ssh.allowedSignersFile ~/signers
        git config gpg.format ssh; git config user.signingkey ~/key.pub
        git config commit.gpgsign true"#);

    is_refused_unpaid(&repo);
    assert_eq!(commit_in_every_way(&repo, &["--allow", "env:SSH_AUTH_SOCK"], "%G?"), ["G"; 6]);
}
