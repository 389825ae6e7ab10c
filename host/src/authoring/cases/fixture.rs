//! The files that a case runs among.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use serde_json::Value;

use super::Files;
use crate::authoring::trial::Trial;
use crate::capability::Content;
use crate::json::to_value;
use crate::paths;

/// Copies what the folder `from` holds.
pub fn copy(from: &Path, to: &Path) -> anyhow::Result<()> {
    let unreadable = || format!("cannot read the fixture {}", from.display());
    for entry in fs::read_dir(from).with_context(unreadable)? {
        let entry = entry.with_context(unreadable)?;
        let (path, kind, copy_at) = (entry.path(), entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            fs::create_dir_all(&copy_at)?;
            copy(&path, &copy_at)?;
        } else if kind.is_file() {
            // Without its permissions, so that a read-only checkout behaves like any other.
            fs::write(copy_at, fs::read(&path).with_context(unreadable)?)?;
        } else {
            bail!("{} is a link or a device; a fixture holds files and folders", path.display());
        }
    }
    Ok(())
}

pub fn write(trial: &Trial, files: &Files) -> anyhow::Result<()> {
    for (name, content) in files {
        let path = locate(trial, name)?;
        match content {
            _ if name.ends_with('/') => fs::create_dir_all(&path),
            Some(Content(bytes)) => (path.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| fs::write(&path, bytes)),
            None if path.exists() => fs::remove_file(&path),
            None => Ok(()),
        }
        .with_context(|| format!("cannot write `{name}`"))?;
    }
    Ok(())
}

/// A file's content as a case writes it, or null.
pub fn read(trial: &Trial, name: &str) -> anyhow::Result<Value> {
    Ok(to_value(fs::read(locate(trial, name)?).ok().map(Content)))
}

fn locate(trial: &Trial, name: &str) -> anyhow::Result<PathBuf> {
    let root = &trial.project.root;
    let path = paths::normalise(&root.join(name));
    let real = paths::resolve(&path).unwrap_or(path);
    ensure!(
        real.starts_with(root) || real.starts_with(&trial.workspace),
        "`{name}` lies outside the case's project; give a path from its root"
    );
    Ok(real)
}
