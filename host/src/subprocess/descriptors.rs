//! Living within the limit on open files.

use std::sync::{LazyLock, OnceLock};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Three pipes and a handle on the process, and one to spare for starting it.
const PER_PROGRAM: u64 = 5;
/// For the journal, components, plugins' files and connections.
const RESERVED: u64 = 64;

static ORIGINAL: OnceLock<Rlimit> = OnceLock::new();

/// Raises this process's soft limit on open files as far as it may go.
pub fn raise_open_file_limit() {
    ORIGINAL.get_or_init(|| getrlimit(Resource::Nofile));
    // If this fails, fewer programs run at once.
    _ = rlimit::increase_nofile_limit(u64::MAX);
}

/// Gives a child the user's own limit, since a program that uses `select` breaks above 1024.
pub(super) fn restore_limit() -> rustix::io::Result<()> {
    ORIGINAL.get().map_or(Ok(()), |limit| setrlimit(Resource::Nofile, *limit))
}

/// Waits until there are descriptors for one more program.
pub(super) async fn reserve() -> Option<SemaphorePermit<'static>> {
    static PROGRAMS: LazyLock<Semaphore> = LazyLock::new(|| {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        Semaphore::new((limit.saturating_sub(RESERVED) / PER_PROGRAM).clamp(1, 1 << 20) as usize)
    });
    PROGRAMS.acquire().await.ok()
}
