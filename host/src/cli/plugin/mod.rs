//! `plugin` and its subcommands.

mod inspect;
mod list;

use clap::Subcommand;

use super::Exit;
use crate::engine::Machine;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// List the plugins that a plan here can name
    #[command(after_help = "Example:\n  planbox plugin list --skills ../skills")]
    List(list::ListArgs),
    /// Load a plugin and show its inputs, grants, limits and digest
    #[command(
        after_help = "Examples:\n  planbox plugin inspect glob\n  planbox plugin inspect ./my-validator.wasm"
    )]
    Inspect(inspect::InspectArgs),
}

pub async fn dispatch(machine: &Machine, command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::List(args) => list::list(machine, &args),
        Command::Inspect(args) => inspect::inspect(machine, args).await,
    }
}
