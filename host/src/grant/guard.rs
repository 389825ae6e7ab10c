//! The paths that a broad glob does not reach: a grant must name them.

use std::path::Path;

use super::{Paths, Project};
use crate::paths;

/// Each kind of secret, as a test on one lower-case part of a path or glob.
const SECRETS: [fn(&str) -> bool; 5] = [
    |name| name == ".git",
    |name| name.starts_with(".env"),
    |name| {
        [".pem", ".key", ".p12", ".pfx", ".ppk", ".jks"].iter().any(|ending| name.ends_with(ending))
    },
    |name| ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|key| name.starts_with(key)),
    |name| {
        [".ssh", ".gnupg", ".aws", ".netrc", ".npmrc", ".pypirc", ".git-credentials"]
            .contains(&name)
    },
];

/// Much the same, for agent programs, which take globs.
pub const SECRET_GLOBS: [&str; 16] = [
    "**/.env*",
    "**/*.pem",
    "**/*.key",
    "**/*.p12",
    "**/*.pfx",
    "**/*.ppk",
    "**/*.jks",
    "**/id_rsa*",
    "**/id_dsa*",
    "**/id_ecdsa*",
    "**/id_ed25519*",
    "**/.ssh/**",
    "**/.aws/**",
    "**/.netrc",
    "**/.npmrc",
    "**/.pypirc",
];

/// The kinds of secret that `path` has a part of. File systems may ignore case, so this does.
fn kinds(path: &Path) -> [bool; SECRETS.len()] {
    let path = path.to_string_lossy().to_lowercase();
    SECRETS.map(|is_kind| path.split('/').any(is_kind))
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
