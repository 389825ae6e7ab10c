//! The processes that one attempt starts.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::process::{Child, ChildStdin, ChildStdout};
use tokio::sync::{oneshot, watch};

use super::find::{self, Mark};
use super::{Finished, Run, Spec, descriptors, group, interrupted, start, temporary};
use parking_lot::Mutex;

/// Owns the programs that it runs, every process that they start, and their temporary folder.
///
/// Dropping it ends them in the background. [`end`](Self::end) also waits for that.
#[derive(Debug)]
pub struct Processes {
    run: Arc<Run>,
    mark: u64,
    /// True while they are being ended. Each live group holds a receiver, so it also counts them.
    ending: watch::Sender<bool>,
    may_have_any: AtomicBool,
    temporary: Mutex<Option<temporary::Folder>>,
}

/// A program that is talked to while it runs.
pub struct Running {
    pub stdin: ChildStdin,
    pub stdout: ChildStdout,
    /// It holds no standard output. Dropping it ends the program and its group.
    pub finished: Ending,
}

/// How a program ends.
pub type Ending = BoxFuture<'static, io::Result<Finished>>;

impl Processes {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self {
            run,
            mark: rand::random_range(1 << 32..1 << 62),
            ending: watch::Sender::new(false),
            may_have_any: AtomicBool::new(false),
            temporary: Mutex::new(None),
        }
    }

    /// A private folder with a short path outside `project`, which is made on first use.
    pub fn temporary_folder(&self, project: &Path) -> io::Result<PathBuf> {
        let mut slot = self.temporary.lock();
        let folder = match &mut *slot {
            Some(folder) => folder,
            empty => empty.insert(temporary::Folder::create(&self.run.id, project)?),
        };
        Ok(folder.path().to_owned())
    }

    /// Runs a program to its end. Dropping the future ends the program and its group.
    ///
    /// Fails with [`io::ErrorKind::Interrupted`] if it is ended from here, or with its run.
    pub async fn run(&self, spec: Spec) -> io::Result<Finished> {
        self.launch(spec, |_| ()).await?.1.await
    }

    /// As [`run`](Self::run), but leaves the input and the output to the caller.
    pub async fn open(&self, spec: Spec) -> io::Result<Running> {
        let take = |child: &mut Child| child.stdin.take().zip(child.stdout.take());
        let (pipes, finished) = self.launch(spec, take).await?;
        let (stdin, stdout) = pipes.ok_or_else(|| io::Error::other("the child has no pipes"))?;
        Ok(Running { stdin, stdout, finished })
    }

    async fn launch<T>(
        &self,
        spec: Spec,
        take: impl FnOnce(&mut Child) -> T,
    ) -> io::Result<(T, Ending)> {
        let descriptors = descriptors::reserve().await;
        let (mut closing, mut ending) = (self.run.closing.subscribe(), self.ending.subscribe());
        if *closing.borrow() || *ending.borrow() {
            return Err(interrupted());
        }
        self.run.started_any.store(true, Ordering::Relaxed);
        self.may_have_any.store(true, Ordering::Relaxed);
        let mut child = start::start(&spec, &self.run.id, self.mark)?;
        let taken = take(&mut child);

        // A task of its own, because ending a group takes longer than a drop may.
        let (mut result, outcome) = oneshot::channel();
        tokio::spawn(async move {
            let unwanted = async {
                tokio::select! {
                    () = result.closed() => {}
                    _ = closing.wait_for(|closing| *closing) => {}
                    _ = ending.wait_for(|ending| *ending) => {}
                }
            };
            let finished = group::supervise(child, &spec, unwanted).await;
            drop(descriptors);
            result.send(finished).ok();
        });
        Ok((taken, outcome.map(|sent| sent.map_err(|_| interrupted())?).boxed()))
    }

    /// Ends them all, daemons included, and returns when none is left. More may then be started.
    pub async fn end(&self) -> io::Result<()> {
        if !self.may_have_any.load(Ordering::Relaxed) {
            return Ok(());
        }
        let ended = end_all(&self.ending, self.mark).await;
        self.may_have_any.store(ended.is_err(), Ordering::Relaxed);
        self.ending.send_replace(false);
        ended
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        if *self.may_have_any.get_mut()
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let (ending, mark) = (self.ending.clone(), self.mark);
            // The folder goes last, and the run's shutdown waits for the receiver.
            let held = (self.temporary.get_mut().take(), self.run.closing.subscribe());
            runtime.spawn(async move {
                _ = end_all(&ending, mark).await;
                drop(held);
            });
        }
    }
}

async fn end_all(ending: &watch::Sender<bool>, mark: u64) -> io::Result<()> {
    ending.send_replace(true);
    ending.closed().await;
    find::end(Mark::Attempt(mark)).await.map(drop)
}
