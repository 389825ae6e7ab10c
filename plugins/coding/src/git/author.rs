//! Whether git can make a commit, found out before the work to be committed is paid for.

use planbox_sdk::{Error, Result};

use super::{git, output};
use crate::added::Added;

/// Time enough to touch a hardware key, or to give an agent its passphrase.
const SIGNING_TIMEOUT_S: f64 = 120.0;

pub fn require_identity() -> Result<()> {
    let settings = git(&["config", "--get-regexp", r"^user\.(name|email)$", "."]).run()?;
    let settings = settings.stdout_text();
    let is_configured = ["user.name ", "user.email "].iter().all(|key| settings.contains(key));
    if is_configured || (knows("GIT_AUTHOR_IDENT")? && knows("GIT_COMMITTER_IDENT")?) {
        return Ok(());
    }
    Err(Error::invalid(
        "git has no identity to commit with; run `git config user.name NAME` and \
         `git config user.email ADDRESS`, or set GIT_AUTHOR_NAME, GIT_AUTHOR_EMAIL, \
         GIT_COMMITTER_NAME and GIT_COMMITTER_EMAIL",
    ))
}

/// Whether git has been told `identity`, and need not guess it from the machine's name.
fn knows(identity: &str) -> Result<bool> {
    let told = ["-c", "user.useConfigOnly=true", "var", identity];
    // That setting rules out the variable EMAIL too.
    let with_email = [&["--config-env=user.email=EMAIL"][..], &told].concat();
    Ok(git(&told).run()?.success() || git(&with_email).run()?.success())
}

/// If commits are to be signed, signs one that no branch leads to. The head must exist.
pub fn require_signing() -> Result<()> {
    let setting = git(&["config", "--type=bool", "--default=false", "commit.gpgsign"]);
    if !Added::SigningTrial.applies() || output(&setting)?.trim() != "true" {
        return Ok(());
    }
    let trial = git(&["commit-tree", "-S", "-m", "Can planbox sign?", "HEAD^{tree}"]);
    output(&trial.timeout_s(SIGNING_TIMEOUT_S)).map(drop).map_err(|error| {
        Error::invalid(format!(
            "commit.gpgsign is set, but git cannot sign: {error}\n\
             For a key in an ssh agent add --allow env:SSH_AUTH_SOCK, for GnuPG add \
             --allow 'write:~/.gnupg', or run `git config commit.gpgsign false`"
        ))
    })
}
