//! Finding a run's processes in `/proc`, whichever group they are in and whoever started them.

use std::collections::HashSet;
use std::fs;

use rustix::process::{Pid, Signal, getpid, kill_process, kill_process_group};
use tokio::time::{Instant, sleep};

use super::group::{GRACE, POLL};

/// A process that has not exited.
struct Process {
    id: Pid,
    group: Pid,
}

impl Process {
    fn read(id: Pid) -> Option<Self> {
        let stat = fs::read(format!("/proc/{}/stat", id.as_raw_pid())).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // "ID (NAME) STATE PARENT GROUP …", where the name may hold anything.
        let mut fields = stat.rsplit_once(") ")?.1.split(' ');
        let (state, group) = (fields.next()?, fields.nth(1)?.parse::<u32>().ok()?);
        (state != "Z").then_some(Self { id, group: Pid::from_raw(group.try_into().ok()?)? })
    }

    fn carries(&self, mark: &str) -> bool {
        fs::read(format!("/proc/{}/environ", self.id.as_raw_pid()))
            .is_ok_and(|env| env.split(|&byte| byte == 0).any(|entry| entry == mark.as_bytes()))
    }
}

/// `None` on a system without `/proc`.
fn processes() -> Option<impl Iterator<Item = Process>> {
    let id = |entry: fs::DirEntry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?);
    Some(fs::read_dir("/proc").ok()?.flatten().filter_map(id).filter_map(Process::read))
}

/// In a container whose first process collects no orphans, the dead stay in their group.
pub(super) fn only_zombies_in(group: Pid) -> bool {
    processes().is_some_and(|mut all| all.all(|process| process.group != group))
}

/// Ends the processes whose environment holds `mark`, and their groups. Returns how many.
pub(super) async fn end(mark: &str) -> usize {
    let own_id = getpid();
    // There is none if it began outside this container.
    let own_group = Process::read(own_id).map(|own| own.group);
    let (mut signalled, mut groups) = (HashSet::new(), HashSet::new());
    let start = Instant::now();
    // Looks again each round, since a process may fork while it is being ended.
    while start.elapsed() < 2 * GRACE {
        let left: Vec<_> = (processes().into_iter().flatten())
            .filter(|it| it.id != own_id && (groups.contains(&it.group) || it.carries(mark)))
            .collect();
        if left.is_empty() {
            break;
        }
        let signal = if start.elapsed() < GRACE { Signal::TERM } else { Signal::KILL };
        for Process { id, group } in left {
            let is_new = signalled.insert(id);
            // To the kernel, group 1 means every process.
            if Some(group) == own_group || group.is_init() {
                if is_new || signal == Signal::KILL {
                    kill_process(id, signal).ok();
                }
            } else if groups.insert(group) || signal == Signal::KILL {
                kill_process_group(group, signal).ok();
            }
        }
        sleep(POLL).await;
    }
    signalled.len()
}
