//! Keeps copying and landing apart from the attempts that write to the same files directly.

use std::sync::Arc;

use tokio::sync::watch;

#[derive(Default)]
pub struct Gate(Arc<watch::Sender<Counts>>);

#[derive(Default)]
struct Counts {
    writers: usize,
    /// Those that copy or land, or wait to.
    others: usize,
}

/// Leaves the gate when it is dropped.
pub struct Pass {
    counts: Arc<watch::Sender<Counts>>,
    is_writer: bool,
}

impl Gate {
    /// For an attempt that may write directly, if it need not wait.
    pub fn try_write(&self) -> Option<Pass> {
        let enters = self.0.send_if_modified(|counts| {
            counts.writers += usize::from(counts.others == 0);
            counts.others == 0
        });
        enters.then(|| Pass { counts: Arc::clone(&self.0), is_writer: true })
    }

    pub async fn write(&self) -> Pass {
        loop {
            if let Some(pass) = self.try_write() {
                return pass;
            }
            _ = self.0.subscribe().wait_for(|counts| counts.others == 0).await;
        }
    }

    /// For copying or landing. From now on new writers wait, and [`Pass::alone`] waits for the rest.
    pub fn hold_writers(&self) -> Pass {
        self.0.send_modify(|counts| counts.others += 1);
        Pass { counts: Arc::clone(&self.0), is_writer: false }
    }
}

impl Pass {
    pub fn is_alone(&self) -> bool {
        self.counts.borrow().writers == 0
    }

    /// Returns when no attempt writes.
    pub async fn alone(&self) {
        _ = self.counts.subscribe().wait_for(|counts| counts.writers == 0).await;
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        self.counts.send_modify(|counts| match self.is_writer {
            true => counts.writers -= 1,
            false => counts.others -= 1,
        });
    }
}
