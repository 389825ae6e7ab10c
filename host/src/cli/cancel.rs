//! `cancel`.

use std::path::PathBuf;

use clap::Args;

use super::named_run::ProjectOfRuns;
use super::{Exit, output};
use crate::history::runs::Wanted;
use crate::project::Machine;
use crate::{manager, paths, text};

#[derive(Debug, Args)]
pub struct CancelArgs {
    /// The run's name or workspace, or `last` for the newest that is running
    #[arg(value_name = "RUN", default_value = "last")]
    earlier: PathBuf,
    #[command(flatten)]
    project: ProjectOfRuns,
}

pub async fn cancel(machine: &Machine, args: CancelArgs) -> anyhow::Result<Exit> {
    let path = machine.find_run(&args.earlier, args.project.named(), Wanted::Running)?;
    let was_running = manager::cancel(machine, &path).await?;
    let name = paths::shorten(&path, &machine.current_dir).to_string_lossy();
    output::print(&if was_running {
        format!("Stopped. To go on: planbox resume {}", text::shell_word(&name))
    } else {
        format!("{name} is not running.")
    })?;
    Ok(Exit::Success)
}
