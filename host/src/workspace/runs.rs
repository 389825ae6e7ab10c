//! The default folder of a project's runs.

use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::Context;
use jiff::Timestamp;

use super::Workspace;
use super::history::{self, History};
use super::journal::Entry;
use super::report::PlanStatus;

/// Where the plan format puts workspaces, from the project root.
pub const FOLDER: &str = ".pharaoh/runs";
/// Stands for the newest run in that folder that a command can use.
pub const LAST: &str = "last";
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
pub(super) fn beside(workspace: &Path) -> Vec<PathBuf> {
    let entries = folder_of(workspace).into_iter().flat_map(fs::read_dir).flatten().flatten();
    let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    folders.map(|entry| entry.path()).filter(|path| path != workspace).collect()
}

/// What a command wants of the run that [`LAST`] stands for.
#[derive(Debug, Clone, Copy)]
pub enum Wanted {
    Any,
    Running,
    Unfinished,
}

/// The newest of a project's runs that is as wanted or, if none is, the newest that comes closest.
pub fn last(project: &Path, wanted: Wanted) -> Option<PathBuf> {
    let runs = list(project);
    let newest = |test: &dyn Fn(&Path) -> bool| runs.iter().rfind(|run| test(run));
    let found = match wanted {
        Wanted::Any => None,
        Wanted::Running => newest(&super::is_running),
        Wanted::Unfinished => newest(&|run| !has_completed(run) && !was_refused(run))
            .or_else(|| newest(&has_completed)),
    };
    found.or(runs.last()).cloned()
}

/// Tells the user which run [`last`] took for a resume.
pub fn describe_resumed(run: &Path, shown_as: &Path) -> String {
    let which = if has_completed(run) || was_refused(run) {
        "no run is unfinished"
    } else {
        "the newest unfinished run"
    };
    format!("resuming {} ({which})", shown_as.display())
}

fn has_completed(run: &Path) -> bool {
    matches!(history::last_entry(run), Ok(Entry::Ended { status: PlanStatus::Completed, .. }))
}

/// Whether the checks stopped it before any task.
fn was_refused(run: &Path) -> bool {
    History::load(run).is_ok_and(|history| {
        matches!(history.ended, Some((_, PlanStatus::Aborted, _)))
            && history.instances(None).next().is_none()
    })
}

/// The runs of one plan in its project's default folder, newest first.
///
/// A plan is known by its file. Where there is none to go by, it is known by its name.
pub fn of_plan(project: &Path, name: &str, file: Option<&Path>) -> Vec<PathBuf> {
    let is_of_plan = |run: &PathBuf| {
        history::opening(run).is_ok_and(|started| {
            let recorded = started.plan_path.map(|it| project.join(it)).filter(|it| it.exists());
            match recorded.as_deref().zip(file) {
                Some((recorded, file)) => recorded == file,
                None => started.plan_name == name,
            }
        })
    };
    // A link in a cloned project must not bring in a run from elsewhere.
    let is_own = |run: &PathBuf| run.canonicalize().is_ok_and(|real| real.starts_with(project));
    list(project).into_iter().rev().filter(is_own).filter(is_of_plan).collect()
}

/// The runs in a project's default folder, oldest first.
pub fn list(project: &Path) -> Vec<PathBuf> {
    let folders = fs::read_dir(project.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let mut runs: Vec<_> =
        folders.filter_map(|folder| Some((history::opening(&folder).ok()?.at, folder))).collect();
    runs.sort();
    runs.into_iter().map(|(_, folder)| folder).collect()
}
