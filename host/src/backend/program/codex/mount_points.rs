//! The empty folders that Codex's sandbox makes wherever it may write, and leaves if it is ended.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use parking_lot::Mutex;

const NAMES: [&str; 4] = [".agents", ".aws", ".codex", ".git"];

/// Removing one while another Codex runs would lift the protection that it gives there.
static IN_USE: Mutex<BTreeMap<PathBuf, Use>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct Use {
    running: usize,
    was_missing: bool,
    is_left_behind: bool,
}

/// Those of one run of Codex. The last run to be dropped removes what any has left.
pub struct MountPoints {
    paths: Vec<PathBuf>,
    /// Set once Codex has ended by itself, and so has cleaned up.
    pub has_exited: bool,
}

impl MountPoints {
    pub fn within(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let paths =
            Vec::from_iter(folders.into_iter().flat_map(|it| NAMES.map(|name| it.join(name))));
        let mut in_use = IN_USE.lock();
        for path in &paths {
            let first = || Use { was_missing: !path.exists(), ..Use::default() };
            in_use.entry(path.clone()).or_insert_with(first).running += 1;
        }
        Self { paths, has_exited: false }
    }
}

impl Drop for MountPoints {
    fn drop(&mut self) {
        let mut in_use = IN_USE.lock();
        for path in &self.paths {
            let Some(used) = in_use.get_mut(path) else { continue };
            used.running -= 1;
            used.is_left_behind |= !self.has_exited;
            if used.running == 0
                && in_use.remove(path).is_some_and(|it| it.was_missing && it.is_left_behind)
            {
                // One that holds anything stays.
                _ = fs::remove_dir(path);
            }
        }
    }
}
