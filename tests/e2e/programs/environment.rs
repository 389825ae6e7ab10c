//! The variables and the temporary folder that a program gets.

use std::path::Path;

use super::{SH, shell};
use crate::support::probe::allowing;
use crate::support::wait_until;

#[test]
fn tmpdir_is_short_private_outside_the_project_and_removed() {
    let script = r#"cd "$TMPDIR" && mkdir -p a/b && chmod 500 a && ls -ld . | cut -c-10 && pwd"#;
    for users in [None, Some("tmp"), Some("../outside/a-long-way-down-for-a-unix-socket")] {
        let mut project = shell(script);
        if let Some(folder) = users.map(|name| project.root.join(name)) {
            project.write(folder.join("file"), "");
            project.set_variable("TMPDIR", folder.to_str().unwrap());
        }
        let printed = project.run_unprivileged(SH).exits(0).read("artefacts/a.txt");
        let (mode, folder) = printed.trim().split_once('\n').unwrap();
        assert_eq!(mode, "drwx------");
        let folder = Path::new(folder);
        assert!(folder.as_os_str().len() < 40 && !folder.starts_with(&project.root), "{printed}");
        assert!(!folder.exists(), "{printed}");
    }
}

#[test]
fn resume_removes_the_tmpdir_that_a_kill_left() {
    let project = shell("[ -e seen ] || { echo $TMPDIR > new; mv new seen; exec sleep 600; }");
    let mut planbox = project.start_after("true", SH);
    wait_until("the program runs", || project.root.join("seen").exists());
    planbox.kill().unwrap();
    planbox.wait().unwrap();
    let folder = project.read("seen");
    assert!(Path::new(folder.trim()).exists());
    project.planbox(&["resume"]).exits(0);
    assert!(!Path::new(folder.trim()).exists());
}

#[test]
fn gits_identity_is_passed_always_an_agent_under_its_grant_and_a_secret_never() {
    let mut project = shell("env | cut -d= -f1 | grep -E 'GIT|EMAIL|SSH|GNUPG|GPG|TOKEN' | sort");
    let identity = "EMAIL\nGIT_AUTHOR_DATE\nGIT_AUTHOR_NAME\nGIT_COMMITTER_EMAIL\n";
    for name in
        identity.lines().chain(["GIT_DIR", "GNUPGHOME", "GPG_TTY", "SSH_AUTH_SOCK", "TOKEN"])
    {
        project.set_variable(name, "some value");
    }
    for (grant, more) in [
        ("env:TOKEN", ""),
        ("env:SSH_AUTH_SOCK", "SSH_AUTH_SOCK\n"),
        ("env:*", "GNUPGHOME\nGPG_TTY\nSSH_AUTH_SOCK\n"),
    ] {
        let ran = project.run(&allowing(&["run:sh", grant])).exits(0);
        assert_eq!(ran.read("artefacts/a.txt"), format!("{identity}{more}"));
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn git_signs_with_a_granted_ssh_agent() {
    let mut project = shell("git commit -q --allow-empty -S -m signed && git log --format=%G?");
    let socket = project.home.join("agent");
    project.set_variable("PATH", "/usr/bin:/bin");
    project.set_variable("SSH_AUTH_SOCK", socket.to_str().unwrap());
    project.set_variable("GIT_AUTHOR_NAME", "a").set_variable("GIT_COMMITTER_NAME", "c");
    project.set_variable("EMAIL", "a@example.com");
    // The agent ends with the command that it is given.
    let script = r#"
        ssh-keygen -q -t ed25519 -N '' -f ~/key; ssh-add -q ~/key; rm ~/key
        echo "$EMAIL $(cat ~/key.pub)" > ~/signers
        git init -q; git config gpg.format ssh; git config user.signingkey ~/key.pub
        git config gpg.ssh.allowedSignersFile ~/signers
        if "$0" run plan.yaml --allow run:sh >&2; then exit 9; fi
        "$0" run plan.yaml --allow run:sh --allow env:SSH_AUTH_SOCK"#;
    let mut agent = project.program("ssh-agent");
    agent.arg("-a").arg(socket).args(["sh", "-ec", script, env!("CARGO_BIN_EXE_planbox")]);
    assert_eq!(project.wait(agent.spawn().unwrap()).exits(0).read("artefacts/a.txt"), "G\n");
}
