//! Child processes that cannot outlive their run.
//!
//! Each child leads a process group of its own, which ends with it. Each also carries the run's
//! id in its environment, by which those that leave the group, or survive the host, are found.

mod confine;
mod group;
mod leftovers;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::process::{Child, Command};
use tokio::sync::{oneshot, watch};

pub use confine::{Confinement, confinement_available};

/// The variable that marks a process as part of a run.
pub const RUN_VARIABLE: &str = "PLANBOX_RUN";

/// A program to run. It has no `Debug`, because its environment may hold keys.
#[derive(Clone, Default)]
pub struct Spec {
    /// The program, as [`find_program`] takes it, and its arguments. No shell is involved.
    pub argv: Vec<String>,
    /// Where it runs.
    pub cwd: PathBuf,
    /// Its whole environment: nothing is inherited.
    pub env: BTreeMap<String, String>,
    /// What it reads before the end of its input.
    pub stdin: Vec<u8>,
    /// How long it may run.
    pub timeout: Option<Duration>,
    /// How many bytes to keep of each output stream. The rest is read and dropped.
    pub max_output: usize,
    /// What the kernel lets it change.
    pub confinement: Option<Confinement>,
}

/// How a program ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Finished {
    /// `None` when a signal ended it.
    pub exit_code: Option<i32>,
    /// The start of its standard output.
    pub stdout: Vec<u8>,
    /// The start of its standard error.
    pub stderr: Vec<u8>,
    /// Whether either stream was longer than [`Spec::max_output`].
    pub truncated: bool,
    /// Whether it was ended for passing [`Spec::timeout`].
    pub timed_out: bool,
}

/// Starts and ends the processes of one run.
#[derive(Debug)]
pub struct Supervisor {
    run_id: String,
    /// Turns true at shutdown. Each live group holds a receiver, so it also counts them.
    closing: watch::Sender<bool>,
    started_any: AtomicBool,
}

impl Supervisor {
    /// `run_id` must be unique on the machine, and the same when the run is resumed.
    pub fn new(run_id: String) -> Self {
        Self { run_id, closing: watch::Sender::new(false), started_any: AtomicBool::new(false) }
    }

    /// Runs a program to its end. Dropping the future ends the program and its group.
    ///
    /// Fails with [`io::ErrorKind::Interrupted`] once [`shutdown`](Self::shutdown) has begun.
    pub async fn run(&self, spec: Spec) -> io::Result<Finished> {
        let mut closing = self.closing.subscribe();
        if *closing.borrow() {
            return Err(interrupted());
        }
        self.started_any.store(true, Ordering::Relaxed);
        let child = self.spawn(&spec)?;

        // A task of its own, because ending a group takes longer than a drop may.
        let (mut result, outcome) = oneshot::channel();
        tokio::spawn(async move {
            let unwanted = async {
                tokio::select! {
                    () = result.closed() => {}
                    _ = closing.wait_for(|closing| *closing) => {}
                }
            };
            let finished = group::supervise(child, &spec, unwanted).await;
            result.send(finished).ok();
        });
        outcome.await.map_err(|_| interrupted())?
    }

    /// Ends every process of the run, refuses new ones, and returns when none is left.
    pub async fn shutdown(&self) {
        self.closing.send_replace(true);
        self.closing.closed().await;
        if self.started_any.load(Ordering::Relaxed) {
            self.end_leftovers().await;
        }
    }

    /// Ends every process that carries this run's mark, with its group, and counts them.
    /// Finds none on a system without `/proc`.
    pub async fn end_leftovers(&self) -> usize {
        leftovers::end(&format!("{RUN_VARIABLE}={}", self.run_id)).await
    }

    fn spawn(&self, spec: &Spec) -> io::Result<Child> {
        let Some((name, arguments)) = spec.argv.split_first() else {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "no program was named"));
        };
        if !spec.cwd.is_dir() {
            let message = format!("there is no folder `{}` to run in", spec.cwd.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
        let mut command = Command::new(find_program(name, &spec.env, &spec.cwd)?);
        command
            .arg0(name)
            .args(arguments)
            .current_dir(&spec.cwd)
            .env_clear()
            .envs(&spec.env)
            .env(RUN_VARIABLE, &self.run_id)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0)
            .kill_on_drop(true);
        match &spec.confinement {
            Some(confinement) => confinement.spawn(command),
            None => command.spawn(),
        }
    }
}

/// The file that `name` stands for: a path from `cwd` if it has a slash, else a match on `PATH`.
///
/// Relative `PATH` entries are passed over, or a project could supply its own `git`.
pub fn find_program(name: &str, env: &BTreeMap<String, String>, cwd: &Path) -> io::Result<PathBuf> {
    let (found, place) = if name.contains('/') {
        let path = std::path::absolute(cwd.join(name))?;
        (is_executable(&path).then_some(path), "is not an executable file")
    } else {
        let folders = env.get("PATH").into_iter().flat_map(std::env::split_paths);
        let mut paths = folders.filter(|folder| folder.is_absolute()).map(|f| f.join(name));
        (paths.find(|path| is_executable(path)), "is not on the PATH")
    };
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("`{name}` {place}")))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

fn interrupted() -> io::Error {
    io::Error::new(io::ErrorKind::Interrupted, "the run is stopping")
}
