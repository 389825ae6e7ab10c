//! Child processes that cannot outlive their attempt.
//!
//! Each child leads a process group of its own, which ends with it. Each also carries the marks of
//! its attempt and its run, by which those that leave the group, or survive the host, are found.

mod confine;
mod descriptors;
mod find;
mod group;
mod namespace;
mod processes;
mod refusal;
mod start;
mod temporary;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::{mpsc, watch};

pub use confine::{Confinement, confinement_available};
pub use descriptors::raise_open_file_limit;
pub use namespace::{Mount, Namespace};
pub use processes::{Ending, Processes, Running};
pub use refusal::Refused;
pub use start::{find_program, is_always_inherited};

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
    /// The view of the files that it gets, in which `argv` and `cwd` are meant.
    pub namespace: Option<Arc<Namespace>>,
    /// Gets each line of its standard output that is kept, as it comes.
    pub lines: Option<mpsc::UnboundedSender<Vec<u8>>>,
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

/// Gives each attempt of a run its [`Processes`], and ends whatever is left with the run.
#[derive(Debug, Clone)]
pub struct Supervisor(Arc<Run>);

#[derive(Debug)]
struct Run {
    id: String,
    /// Turns true at shutdown. Each live group holds a receiver, so it also counts them.
    closing: watch::Sender<bool>,
    started_any: AtomicBool,
}

impl Supervisor {
    /// `id` must be unique on the machine, and the same when the run is resumed.
    pub fn new(id: String) -> Self {
        let closing = watch::Sender::new(false);
        Self(Arc::new(Run { id, closing, started_any: AtomicBool::new(false) }))
    }

    /// The value of [`RUN_VARIABLE`].
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// A new set, which is empty.
    pub fn processes(&self) -> Processes {
        Processes::new(Arc::clone(&self.0))
    }

    /// Ends every process of the run, refuses new ones, and returns when none is left.
    pub async fn shutdown(&self) {
        self.0.closing.send_replace(true);
        self.0.closing.closed().await;
        if self.0.started_any.load(Ordering::Relaxed) {
            self.end_leftovers().await;
        }
    }

    /// Ends every process that carries this run's mark, with its group, and counts them. Finds
    /// none on a system without `/proc`. Then removes the run's temporary folders.
    pub async fn end_leftovers(&self) -> usize {
        let ended = find::end(find::Mark::Run(&self.0.id)).await;
        temporary::remove_all(&self.0.id);
        ended.unwrap_or_default()
    }
}

fn interrupted() -> io::Error {
    io::Error::new(io::ErrorKind::Interrupted, "the run is stopping")
}
