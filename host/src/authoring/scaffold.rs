//! A new plugin, from the templates.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use super::{Language, kit};
use crate::plugin::{self, Role};
use crate::registry::Name;

/// Writes the plugin into the project's `plugins/`, whole or not at all, and gives its folder.
pub fn scaffold(
    project: &Path,
    name: &Name,
    role: Role,
    language: Language,
) -> anyhow::Result<PathBuf> {
    // TOML's bare keys and cargo's package names take no other letters.
    ensure!(name.as_str().is_ascii(), "a new plugin's name is ASCII letters, digits, `_` and `-`");
    let plugins = project.join(plugin::FOLDERS[0]);
    let folder = plugins.join(name.as_str());
    ensure!(
        folder.symlink_metadata().is_err(),
        "{} exists already; choose another name, or remove it",
        folder.display()
    );

    let unwritable = || format!("cannot write to {}", plugins.display());
    fs::create_dir_all(&plugins).with_context(unwritable)?;
    let staging = tempfile::tempdir_in(&plugins).with_context(unwritable)?;
    let staged = staging.path().join(name.as_str());
    let own = language.name();
    for part in ["all", role.name(), &format!("{own}/all"), &format!("{own}/{role}")] {
        for (path, text) in kit::files(&format!("plugins/templates/{part}")) {
            let text = text
                .replace("{{name}}", name.as_str())
                .replace("{{role}}", role.name())
                .replace("{{source}}", language.source());
            kit::write(&staged.join(path), text)?;
        }
    }
    // So that an editor knows the SDK's types before the first build.
    language.unpack_sdk(&staged)?;
    fs::rename(staged, &folder).with_context(unwritable)?;
    Ok(folder)
}
