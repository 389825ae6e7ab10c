//! The run, and perhaps the task, that a command is about.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::history::runs::{self, Wanted};
use crate::project::Machine;
use crate::view::Run;
use crate::workspace;
use crate::{paths, text};

/// A lone argument that is no run may be a task of the last one.
pub fn open<'a>(
    machine: &Machine,
    project: Option<&Path>,
    run: &'a Path,
    task: Option<&'a str>,
) -> anyhow::Result<(PathBuf, Run, Option<&'a str>)> {
    let find = |run: &Path| machine.find_run(run, project, Wanted::Any);
    let path = find(run)?;
    if task.is_none()
        && !workspace::is_workspace(&path)
        && let (Some(task), Ok(last)) = (run.to_str(), find(Path::new(runs::LAST)))
        && let Some(run) = Run::open(&last).ok().filter(|run| run.may_have_task(task))
    {
        return Ok((last, run, Some(task)));
    }
    let run = Run::open(&path)?;
    Ok((path, run, task))
}

#[derive(Debug, Args)]
pub struct ProjectOfRuns {
    /// The project whose runs are meant [default: the nearest one around the current folder]
    #[arg(long, value_name = "DIR")]
    project_root: Option<PathBuf>,
}

impl ProjectOfRuns {
    pub fn named(&self) -> Option<&Path> {
        self.project_root.as_deref()
    }
}

/// The run as it would be typed in the current folder.
pub fn typed(machine: &Machine, workspace: &Path) -> String {
    text::shell_word(&paths::shorten(workspace, &machine.current_dir).to_string_lossy())
        .into_owned()
}
