//! Keeps a program that runs in a copy from the real project.

use std::env;
use std::path::PathBuf;

use super::copy::PrivateCopy;
use crate::subprocess::Spec;

pub fn enclose(copy: &PrivateCopy, spec: &mut Spec) {
    let (project, own) = (&copy.pool.project.folder, &copy.folder.top);
    spec.namespace.clone_from(&copy.namespace);
    if let Some(folder) = spec.env.get_mut("PWD") {
        *folder = spec.cwd.display().to_string();
    }
    if copy.namespace.is_none() {
        // An active virtual environment, or `node_modules/.bin`, must be the copy's.
        let moved =
            |path: PathBuf| path.strip_prefix(&project.top).map_or(path.clone(), |it| own.join(it));
        for name in ["PATH", "VIRTUAL_ENV", "PYTHONPATH", "NODE_PATH", "CARGO_TARGET_DIR"] {
            let Some(value) = spec.env.get_mut(name) else { continue };
            if let Ok(joined) = env::join_paths(env::split_paths(value).map(moved)) {
                *value = joined.to_string_lossy().into_owned();
            }
        }
    }
    let Some(confinement) = &mut spec.confinement else { return };
    let workspace = &copy.pool.settings.workspace;
    // In the namespace, the project's path leads to the copy. Landlock is told what lies outside.
    confinement.writable.retain(|path| {
        let is_around = copy.namespace.is_none() && project.top.starts_with(path);
        path.starts_with(workspace)
            || !(is_around || path.starts_with(&project.top) || path.starts_with(&copy.pool.folder))
    });
    confinement.writable.push(own.clone());
    if copy.namespace.is_none() {
        confinement.hidden = Some(project.top.clone());
        confinement
            .readable
            .extend(project.store.borrowed().into_iter().chain([workspace.clone()]));
    }
}
