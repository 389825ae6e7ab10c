//! `ui`.

use clap::Args;

use super::exit::Exit;
use super::named_run::ProjectOfRuns;
use super::output::{self, ODD, labelled};
use super::signals;
use crate::project::Machine;
use crate::ui::Server;

#[derive(Debug, Args)]
pub struct UiArgs {
    /// Listen on this port of 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address; open no browser
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    project: ProjectOfRuns,
}

pub async fn ui(machine: &Machine, args: &UiArgs) -> anyhow::Result<Exit> {
    let (project, halt) =
        (machine.project_of_runs(args.project.named())?, signals::interruptible()?);
    let server = Server::bind(machine, project.clone(), args.port.unwrap_or(0)).await?;
    let address = server.address()?;
    output::print(&address)?;
    output::say(&output::plain(&format!(
        "Serving the runs of {}. Ctrl-C stops.",
        project.display()
    )));
    if !args.no_open && open::that_detached(&address).is_err() {
        output::say(&labelled(
            ODD,
            "note:",
            "no browser could be started; open the address yourself",
        ));
    }
    server.serve_until(halt.interrupted()).await?;
    Ok(Exit::Success)
}
