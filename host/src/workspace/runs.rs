//! The default folder of a project's runs.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use jiff::Timestamp;

use super::Workspace;

/// Where the plan format puts workspaces, from the project root.
pub const FOLDER: &str = ".pharaoh/runs";
const MAX_NAME_CHARS: usize = 48;

/// Makes `<project>/.pharaoh/runs/<name>-<time>`, with a number added if that is taken.
pub fn create(project: &Path, plan_name: &str) -> anyhow::Result<Workspace> {
    let runs = project.join(FOLDER);
    let folder = claim_folder(project, plan_name).with_context(|| {
        format!(
            "cannot make a workspace in {}; choose another folder with --workspace",
            runs.display()
        )
    })?;
    Workspace::create(&runs.join(folder))
}

fn claim_folder(project: &Path, plan_name: &str) -> io::Result<String> {
    // Through cap-std, so that a link in a cloned project cannot send the run elsewhere.
    let project = cap_std::fs::Dir::open_ambient_dir(project, cap_std::ambient_authority())?;
    project.create_dir_all(FOLDER)?;
    let runs = project.open_dir(FOLDER)?;
    hide_from_git(&runs)?;
    let safe = |c: char| if c.is_alphanumeric() || c == '_' { c } else { '-' };
    let name: String = plan_name.chars().take(MAX_NAME_CHARS).map(safe).collect();
    let name = Some(name.trim_matches('-')).filter(|name| !name.is_empty()).unwrap_or("plan");
    let stem = format!("{name}-{}", Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    let mut folder = stem.clone();
    for number in 2.. {
        match runs.create_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                folder = format!("{stem}-{number}")
            }
            result => return result.map(|()| folder),
        }
    }
    Ok(folder)
}

pub(super) fn hide_from_git(runs: &cap_std::fs::Dir) -> io::Result<()> {
    runs.symlink_metadata(".gitignore").map(drop).or_else(|_| runs.write(".gitignore", "*\n"))
}

/// The default folder of runs, if `workspace` lies in one.
pub(super) fn folder_of(workspace: &Path) -> Option<&Path> {
    workspace.parent().filter(|parent| parent.ends_with(FOLDER))
}

/// The folders beside `workspace`, if it lies in a default folder of runs.
pub fn beside(workspace: &Path) -> Vec<PathBuf> {
    let mut folders = folder_of(workspace).map(folders_in).unwrap_or_default();
    folders.retain(|path| path != workspace);
    folders
}

/// The folders in a project's default folder of runs, whatever they hold. A link is none.
pub fn folders(project: &Path) -> Vec<PathBuf> {
    folders_in(&project.join(FOLDER))
}

fn folders_in(runs: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(runs).into_iter().flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path()).collect()
}

/// The run that has this bare name in `project`, which has no link in it. No link leads to it.
pub fn named(project: &Path, name: &str) -> Option<PathBuf> {
    let path = project.join(FOLDER).join(name);
    let journal = path.join(super::JOURNAL);
    let is_bare = path.file_name().is_some_and(|found| found == name);
    (is_bare && journal.canonicalize().is_ok_and(|real| real == journal)).then_some(path)
}

/// How a command names the run anywhere in its project.
pub fn name_of(workspace: &Path) -> Cow<'_, str> {
    let bare = folder_of(workspace).and(workspace.file_name());
    bare.unwrap_or(workspace.as_os_str()).to_string_lossy()
}
