//! Stopping a run from another process.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::remote;
use crate::history::History;
use crate::project::Machine;
use crate::tree;
use crate::workspace::{self, JOURNAL};

/// Enough to end its processes and write a large report. After that it is killed.
const GRACE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

/// Returns when the run and all of its processes are gone, with whether it was running.
pub async fn cancel(machine: &Machine, path: &Path) -> anyhow::Result<bool> {
    History::expect_at(path)?;
    let path = path.canonicalize()?;
    let (start, mut signalled) = (Instant::now(), None);
    let was_running = workspace::is_running(&path);
    while workspace::is_running(&path) {
        let is_overdue = start.elapsed() > GRACE;
        if signalled.is_none() || is_overdue {
            // A resume holds the lock for a moment before the journal names it.
            signalled = holder(&path);
            ensure!(
                signalled.is_some() || !is_overdue,
                "{} is held by a process that cannot be found from here; stop it where it runs",
                path.display()
            );
            if let Some(pid) = signalled {
                let sent = kill_process(pid, if is_overdue { Signal::KILL } else { Signal::TERM });
                sent.or_else(
                    |error| if error == rustix::io::Errno::SRCH { Ok(()) } else { Err(error) },
                )
                .context("cannot signal the run; cancel it as the user who started it")?;
            } else {
                // It may be one of several in a process, or in another container.
                workspace::ask_to_cancel(&path, true);
            }
        }
        tokio::time::sleep(POLL).await;
    }
    workspace::ask_to_cancel(&path, false);
    tree::end_stray_processes(&path).await;
    Ok(remote::cancel_dispatches(machine, &path).await? > 0 || was_running)
}

/// The process that the journal names, unless that id has since gone to another.
fn holder(path: &Path) -> Option<Pid> {
    let history = History::load(path).ok().filter(|history| history.ended.is_none())?;
    let (pid, journal) = (history.started.pid?, path.join(JOURNAL));
    let has_journal_open = || {
        let mut descriptors =
            std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        descriptors
            .any(|descriptor| descriptor.path().read_link().is_ok_and(|target| target == journal))
    };
    Pid::from_raw(pid.try_into().ok()?).filter(|_| !cfg!(target_os = "linux") || has_journal_open())
}
