//! After a conflict, an instance has its files to itself until it ends. So it has no second one.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokio::sync::watch;

use super::Conflict;

#[derive(Default)]
pub struct Turns(Arc<watch::Sender<Taken>>);

#[derive(Default)]
struct Taken {
    files: BTreeSet<String>,
    /// A failed recheck names no file, so all that have had one take turns.
    is_after_recheck: bool,
}

/// Ends when it is dropped.
pub struct Turn {
    taken: Arc<watch::Sender<Taken>>,
    conflict: Conflict,
}

impl Turns {
    pub async fn take(&self, conflict: Conflict) -> Turn {
        let is_free = |taken: &Taken| {
            taken.files.is_disjoint(&conflict.files)
                && !(taken.is_after_recheck && conflict.is_from_recheck)
        };
        let take = |taken: &mut Taken| {
            let is_free = is_free(taken);
            if is_free {
                taken.files.extend(conflict.files.iter().cloned());
                taken.is_after_recheck |= conflict.is_from_recheck;
            }
            is_free
        };
        while !self.0.send_if_modified(take) {
            _ = self.0.subscribe().wait_for(is_free).await;
        }
        Turn { taken: Arc::clone(&self.0), conflict }
    }

    /// Returns when nobody has one of `files` to themselves.
    pub async fn free(&self, files: &BTreeSet<String>) {
        _ = self.0.subscribe().wait_for(|taken| taken.files.is_disjoint(files)).await;
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.taken.send_modify(|taken| {
            taken.files.retain(|file| !self.conflict.files.contains(file));
            taken.is_after_recheck &= !self.conflict.is_from_recheck;
        });
    }
}
