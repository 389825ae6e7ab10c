//! Running under `ulimit -v`.

use rustix::process::{Resource, getrlimit};
use wasmtime::Config;

/// Each memory gets this fraction of the cap to grow into, before it has to move.
const SHARES: u64 = 256;
const MAX_ROOM_BYTES: u64 = 1 << 30;
const GUARD_BYTES: u64 = 64 << 10;

/// The most address space that this process may use, in bytes.
pub fn cap() -> Option<u64> {
    getrlimit(Resource::As).current
}

/// By default each memory reserves over 4 GiB, so that its code needs no bounds checks. This
/// trades that speed for memories that take little more than they use.
pub fn fit(config: &mut Config, cap: u64) {
    let room = (cap / SHARES).min(MAX_ROOM_BYTES).next_multiple_of(GUARD_BYTES);
    config
        .memory_reservation(0)
        .memory_reservation_for_growth(room)
        .memory_guard_size(GUARD_BYTES)
        .gc_heap_reservation(0)
        .gc_heap_reservation_for_growth(room)
        .gc_heap_guard_size(GUARD_BYTES);
}

/// glibc reserves 64 MiB for each thread's heap, which on many cores is all of a cap. This makes
/// threads share a few heaps. It must be called before any thread starts.
#[allow(unsafe_code, reason = "only glibc has this setting")]
pub fn share_heaps_if_capped() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Some(cap) = cap() {
        let one_per_gib = (cap >> 30).clamp(1, 64) as libc::c_int;
        // SAFETY: It takes two numbers, and no other thread is allocating.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, one_per_gib) };
    }
}
