//! Running one program of a toolchain.

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, anyhow, ensure};
use tokio::process::Command;

/// A program of a toolchain. It is the user's own, and runs with their rights.
pub struct Tool {
    name: String,
    /// The command that installs it.
    install: &'static str,
    command: Command,
}

impl Tool {
    pub fn new(program: impl AsRef<OsStr>, install: &'static str, folder: &Path) -> Self {
        let mut command = Command::new(&program);
        // Standard output is for planbox's own result.
        command.current_dir(folder).stdin(Stdio::null()).stdout(io::stderr());
        let name = Path::new(&program).file_name().unwrap_or_default();
        Self { name: name.to_string_lossy().into_owned(), install, command }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.command.env(name, value);
        self
    }

    pub async fn run(self) -> anyhow::Result<()> {
        self.finish().await.map(drop)
    }

    /// Runs it, and gives its standard output.
    pub async fn read(mut self) -> anyhow::Result<String> {
        self.command.stdout(Stdio::piped());
        Ok(String::from_utf8_lossy(&self.finish().await?).into_owned())
    }

    async fn finish(self) -> anyhow::Result<Vec<u8>> {
        let Self { name, install, mut command } = self;
        let child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                anyhow!("`{name}` is not on the PATH; install it with: {install}")
            }
            _ => anyhow!("cannot start `{name}`: {error}"),
        })?;
        let ended = child.wait_with_output().await.with_context(|| format!("lost `{name}`"))?;
        ensure!(
            ended.status.success(),
            "`{name}` failed ({}); its messages are above",
            ended.status
        );
        Ok(ended.stdout)
    }
}
