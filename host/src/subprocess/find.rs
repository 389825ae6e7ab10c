//! Finding and ending processes that have left their group, or whose host was killed.

use std::collections::HashSet;
use std::io;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
use tokio::time::{Instant, sleep};

use super::group::{GRACE, POLL};

/// What a program hands down to every process that it starts.
#[derive(Debug, Clone, Copy)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub(super) enum Mark<'a> {
    /// The value of [`RUN_VARIABLE`](super::RUN_VARIABLE).
    Run(&'a str),
    /// See [`mark_this_process`].
    Attempt(u64),
}

/// A process that has not exited.
struct Process {
    id: Pid,
    /// `None` if it began outside this container.
    group: Option<Pid>,
    is_marked: bool,
}

/// Sets the limit on file locks to `mark`, a huge number. Linux ignores that limit, but hands it
/// down and shows it in `/proc`. A variable would not do: daemons clear, overwrite or hide theirs.
pub(super) fn mark_this_process(mark: u64) {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

        // Under a hard limit this fails, and a daemon then ends only with its run.
        _ = setrlimit(
            Resource::Locks,
            Rlimit { current: Some(mark), ..getrlimit(Resource::Locks) },
        );
    }
    #[cfg(not(target_os = "linux"))]
    let _ = mark;
}

/// In a container whose first process collects no orphans, the dead stay in their group.
pub(super) fn only_zombies_in(group: Pid) -> bool {
    processes(None).is_ok_and(|all| all.iter().all(|process| process.group != Some(group)))
}

/// Ends the processes that carry `mark`, and their groups. Returns how many.
pub(super) async fn end(mark: Mark<'_>) -> io::Result<usize> {
    let (mut signalled, mut groups) = (HashSet::new(), HashSet::new());
    let (own_id, start) = (getpid(), Instant::now());
    let mut has_killed = false;
    // Looks again each round, since a process may fork while it is being ended.
    loop {
        let mut left = match processes(Some(mark)) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => return Ok(0),
            all => all?,
        };
        let own_group = left.iter().find(|it| it.id == own_id).and_then(|own| own.group);
        left.retain(|it| {
            it.id != own_id && (it.is_marked || it.group.is_some_and(|it| groups.contains(&it)))
        });
        let Some(first) = left.first() else { return Ok(signalled.len()) };
        if has_killed && start.elapsed() > 5 * GRACE {
            return Err(io::Error::other(format!("process {} does not end", first.id)));
        }
        has_killed = start.elapsed() > GRACE;
        let signal = if has_killed { Signal::KILL } else { Signal::TERM };
        for Process { id, group, .. } in left {
            let is_new = signalled.insert(id);
            // To the kernel, group 1 means every process.
            match group.filter(|&group| Some(group) != own_group && !group.is_init()) {
                Some(group) if groups.insert(group) || has_killed => {
                    _ = kill_process_group(group, signal);
                }
                None if is_new || has_killed => _ = kill_process(id, signal),
                _ => {}
            }
        }
        sleep(POLL).await;
    }
}

/// Fails with [`io::ErrorKind::Unsupported`] on a system without `/proc`.
#[cfg(target_os = "linux")]
fn processes(mark: Option<Mark>) -> io::Result<Vec<Process>> {
    use std::ffi::OsStr;

    use procfs::ProcError;
    use procfs::process::{self as proc, LimitValue};

    let own_start = match proc::Process::myself().and_then(|own| own.stat()) {
        Err(ProcError::NotFound(_)) => return Err(io::ErrorKind::Unsupported.into()),
        own => own.map_err(io::Error::other)?.starttime,
    };
    let read = |process: proc::Process| {
        let stat = process.stat()?;
        let is_marked = match mark {
            Some(Mark::Run(id)) => if_readable(process.environ())?.is_some_and(|variables| {
                variables.get(OsStr::new(super::RUN_VARIABLE)).is_some_and(|value| value == id)
            }),
            // Most of the machine's processes are too old to be worth a look.
            Some(Mark::Attempt(mark)) if stat.starttime >= own_start => {
                let limit = process.limits()?.max_file_locks.soft_limit;
                matches!(limit, LimitValue::Value(value) if value == mark)
            }
            _ => false,
        };
        // A process whose first thread has exited looks like a zombie.
        let is_alive = stat.state != 'Z' || stat.num_threads > 1;
        let group = Pid::from_raw(stat.pgrp.max(0));
        Ok(Pid::from_raw(stat.pid).filter(|_| is_alive).map(|id| Process { id, group, is_marked }))
    };
    let mut found = Vec::new();
    for process in proc::all_processes().map_err(io::Error::other)? {
        found.extend(if_readable(process.and_then(read)).map_err(io::Error::other)?.flatten());
    }
    Ok(found)
}

/// `None` for a process that has gone or is another user's. A want of descriptors stays an error.
#[cfg(target_os = "linux")]
fn if_readable<T>(result: procfs::ProcResult<T>) -> procfs::ProcResult<Option<T>> {
    let is_own_fault = |error: &io::Error| {
        matches!(error.raw_os_error(), Some(libc::EMFILE | libc::ENFILE | libc::ENOMEM))
    };
    match result {
        Err(procfs::ProcError::Io(error, path)) if is_own_fault(&error) => {
            Err(procfs::ProcError::Io(error, path))
        }
        result => Ok(result.ok()),
    }
}

#[cfg(not(target_os = "linux"))]
fn processes(_: Option<Mark>) -> io::Result<Vec<Process>> {
    Err(io::ErrorKind::Unsupported.into())
}
