//! `schema` and `completions`: planbox described for editors and shells.

use clap::{Args, Command};
use clap_complete::Shell;

use super::{Exit, output};
use crate::plan;

#[derive(Debug, Args)]
pub struct CompletionsArgs {
    /// The shell that will read the script
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn schema() -> anyhow::Result<Exit> {
    output::result(&plan::json_schema(), true)?;
    Ok(Exit::Success)
}

pub fn completions(args: &CompletionsArgs, mut planbox: Command) -> anyhow::Result<Exit> {
    // Not straight to standard output, where the generator would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut planbox, "planbox", &mut script);
    output::print(&String::from_utf8(script)?)?;
    Ok(Exit::Success)
}
