//! Turning signals into a clean stop.

use std::io;
use std::mem::MaybeUninit;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};

use crate::halt::Halt;

/// A halt that is interrupted on Ctrl-C, Ctrl-\, SIGTERM or the loss of the terminal.
pub fn interruptible() -> io::Result<Arc<Halt>> {
    let halt = Arc::new(Halt::default());
    // Listening would undo `nohup`.
    let hangup = Some(SignalKind::hangup()).filter(|&kind| !is_ignored(kind));
    let always = [SignalKind::interrupt(), SignalKind::quit(), SignalKind::terminate()];
    for kind in always.into_iter().chain(hangup) {
        let (mut signals, halt) = (signal(kind)?, Arc::clone(&halt));
        tokio::spawn(async move {
            signals.recv().await;
            halt.interrupt();
        });
    }
    // The handler stays. A write past `ulimit -f` then fails, where it would have killed the run.
    signal(SignalKind::from_raw(libc::SIGXFSZ)).map(|_| halt)
}

#[allow(unsafe_code, reason = "there is no safe way to read a signal's action")]
fn is_ignored(kind: SignalKind) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: With no new action, the call only writes to `action`, for which zeros are valid too.
    unsafe {
        libc::sigaction(kind.as_raw_value(), std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
