//! The paths that a broad glob does not reach: a grant must name them.

use std::path::Path;

use super::{Paths, Project};
use crate::paths;

/// The names of each kind of secret, in lower case. A `*` may stand at either end.
const SECRETS: [&[&str]; 5] = [
    &[".git"],
    &[".env*"],
    &["*.pem", "*.key", "*.p12", "*.pfx", "*.ppk", "*.jks"],
    &["id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*"],
    &[".ssh", ".gnupg", ".aws", ".netrc", ".npmrc", ".pypirc", ".git-credentials"],
];

/// Globs for the name of a file or folder that is a secret.
pub fn secret_names() -> impl Iterator<Item = &'static str> {
    SECRETS.into_iter().flatten().copied()
}

/// The kinds of secret that `path` has a part of. File systems may ignore case, so this does.
fn kinds(path: &Path) -> [bool; SECRETS.len()] {
    let path = path.to_string_lossy().to_lowercase();
    SECRETS.map(|names| path.split('/').any(|part| names.iter().any(|name| is_named(part, name))))
}

fn is_named(part: &str, name: &str) -> bool {
    match name.split_once('*') {
        Some((start, end)) => part.starts_with(start) && part.ends_with(end),
        None => part == name,
    }
}

/// Whether `path`, taken from the folder that is open to a plugin, is or lies in a secret.
pub fn is_secret(path: &Path) -> bool {
    kinds(path).contains(&true)
}

pub fn names_secrets(given: &Paths, need: &Paths, project: &Project) -> bool {
    let needed = kinds(paths::shorten(&need.as_path(&project.root), &project.root));
    needed.into_iter().zip(kinds(Path::new(&given.text))).all(|(needed, named)| named || !needed)
}

pub fn names_plugin_folders(given: &Paths, need: &Paths, project: &Project) -> bool {
    let folded = |path: &Path| path.to_string_lossy().to_lowercase();
    let (given, need) = (folded(&given.base(&project.root)), folded(&need.as_path(&project.root)));
    (project.plugin_folders.iter().map(|folder| folded(folder))).all(|folder| {
        !Path::new(&need).starts_with(&folder) || Path::new(&given).starts_with(&folder)
    })
}
