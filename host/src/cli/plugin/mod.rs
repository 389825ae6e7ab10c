//! `plugin` and its subcommands.

mod add;
mod build;
mod inspect;
mod list;
mod new;
mod push;
mod test;

use clap::Subcommand;

use super::Exit;
use crate::project::Machine;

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
    /// Start a plugin in the project's plugins/: source, manifest and test cases
    #[command(after_help = "Example:\n  planbox plugin new no-todo --role validator --lang python")]
    New(new::NewArgs),
    /// Build a plugin's component with its language's toolchain
    #[command(after_help = "Example:\n  planbox plugin build no-todo")]
    Build(build::BuildArgs),
    /// Run a plugin's test cases against its component
    #[command(
        after_help = "Examples:\n  planbox plugin test no-todo\n  planbox plugin test no-todo --from last draft"
    )]
    Test(test::TestArgs),
    /// Add a plugin from a file, a URL or a registry, and pin it in planbox.lock
    #[command(
        after_help = "Examples:\n  planbox plugin add oci://registry.example/team/no-todo:1.0\n  planbox plugin add ../no-todo"
    )]
    Add(add::AddArgs),
    /// Remove an added plugin
    #[command(after_help = "Example:\n  planbox plugin remove no-todo")]
    Remove(add::RemoveArgs),
    /// Publish a plugin to an OCI registry
    #[command(
        after_help = "Example:\n  planbox plugin push no-todo oci://registry.example/team/no-todo:1.0"
    )]
    Push(push::PushArgs),
}

pub async fn dispatch(machine: &Machine, command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::List(args) => list::list(machine, &args).await,
        Command::Inspect(args) => inspect::inspect(machine, args).await,
        Command::New(args) => new::new(machine, args),
        Command::Build(args) => build::build(machine, &args).await,
        Command::Test(args) => test::test(machine, &args).await,
        Command::Add(args) => add::add(machine, args).await,
        Command::Remove(args) => add::remove(machine, &args),
        Command::Push(args) => push::push(machine, args).await,
    }
}
