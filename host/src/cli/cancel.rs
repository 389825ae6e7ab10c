//! `cancel`.

use std::path::PathBuf;

use clap::Args;

use super::{Exit, output};
use crate::history::runs::Wanted;
use crate::project::Machine;
use crate::{manager, paths, text};

#[derive(Debug, Args)]
pub struct CancelArgs {
    /// The run's workspace, or `last` for the newest that is running
    #[arg(value_name = "RUN", default_value = "last")]
    earlier: PathBuf,
    /// The project whose last run is meant [default: the nearest one around the current folder]
    #[arg(long, value_name = "DIR")]
    project_root: Option<PathBuf>,
}

pub async fn cancel(machine: &Machine, args: CancelArgs) -> anyhow::Result<Exit> {
    let path = machine.find_run(&args.earlier, args.project_root.as_deref(), Wanted::Running)?;
    let was_running = manager::cancel(&path).await?;
    let name = paths::shorten(&path, &machine.current_dir).to_string_lossy();
    output::print(&if was_running {
        format!("Stopped. To go on: planbox resume {}", text::shell_word(&name))
    } else {
        format!("{name} is not running.")
    })?;
    Ok(Exit::Success)
}
