//! Choosing among the runs in a project's default folder.

use std::path::{Path, PathBuf};

use super::{History, last_entry, opening};
use crate::journal::Entry;
use crate::report::PlanStatus;
use crate::workspace;

/// Stands for the newest run in that folder that a command can use.
pub const LAST: &str = "last";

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
        Wanted::Running => newest(&workspace::is_running),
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
    matches!(last_entry(run), Ok(Entry::Ended { status: PlanStatus::Completed, .. }))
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
        opening(run).is_ok_and(|started| {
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
    let folders = workspace::runs::folders(project).into_iter();
    let mut runs: Vec<_> =
        folders.filter_map(|folder| Some((opening(&folder).ok()?.at, folder))).collect();
    runs.sort();
    runs.into_iter().map(|(_, folder)| folder).collect()
}
