//! The mounts by which programs see a copy at the project's path.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::ignored::Shared;
use super::pool::Pool;
use crate::digest::Digest;
use crate::paths;
use crate::subprocess::{Mount, Namespace};
use crate::workspace::SCRATCH;

const LAYERS: &str = "layers";

/// `top` is where the copy in `slot` really lies.
pub fn namespace(pool: &Pool, slot: &Path, top: &Path, shared: &[Shared]) -> io::Result<Namespace> {
    let (project, workspace) = (&pool.project.folder, &pool.settings.workspace);
    let mut mounts = Vec::new();
    for (number, Shared { path, layers }) in shared.iter().enumerate() {
        let (upper, work) = (written(slot, number), slot.join(format!("{LAYERS}/{number}.work")));
        paths::remove_folder(&work);
        [&upper, &work].into_iter().try_for_each(fs::create_dir_all)?;
        mounts.push(Mount::Overlay { at: top.join(path), lower: layers.clone(), upper, work });
    }
    for from in project.store.borrowed() {
        mounts.push(Mount::Bind { at: borrowed_at(pool, &from)?, from, is_writable: false });
    }
    let at =
        workspace.strip_prefix(&project.top).map_or(workspace.clone(), |inside| top.join(inside));
    [&at, &workspace.join(SCRATCH)].into_iter().try_for_each(fs::create_dir_all)?;
    // The scratch folders first, so that they stay writable within the rest.
    let scratch = workspace.join(SCRATCH);
    mounts.extend([
        Mount::Bind { at: scratch.clone(), from: scratch, is_writable: true },
        Mount::Bind { at, from: workspace.clone(), is_writable: false },
        Mount::Bind {
            at: project.store.folder.clone(),
            from: project.store.folder.clone(),
            is_writable: false,
        },
        Mount::Bind { at: project.top.clone(), from: top.to_owned(), is_writable: true },
    ]);
    Namespace::new(&mounts)
}

/// Where the writes to a slot's shared folder go.
pub fn written(slot: &Path, number: usize) -> PathBuf {
    slot.join(format!("{LAYERS}/{number}"))
}

/// Forgets all that was written to a slot's shared folders.
pub fn clear(slot: &Path) {
    paths::remove_folder(&slot.join(LAYERS));
}

/// Where programs in a copy find the objects that it did not make itself.
pub fn alternates(pool: &Pool) -> io::Result<Vec<PathBuf>> {
    let store = &pool.project.folder.store;
    let seen_at =
        |real: PathBuf| if pool.has_namespace { borrowed_at(pool, &real) } else { Ok(real) };
    store.borrowed().into_iter().map(seen_at).chain([Ok(store.objects())]).collect()
}

/// The copy hides the project's `.git`, so its objects are shown here.
fn borrowed_at(pool: &Pool, objects: &Path) -> io::Result<PathBuf> {
    let name = Digest::of(objects.as_os_str().as_encoded_bytes()).short(16);
    let folder = pool.folder.join("borrowed").join(name);
    fs::create_dir_all(&folder).map(|()| folder)
}
