//! The command line: arguments in, text and an exit code out.

mod args;
mod cancel;
mod check;
mod console;
mod describe;
mod diagnostics;
mod doctor;
mod graph;
#[cfg(test)]
mod help_tests;
mod import;
mod init;
mod layout;
mod mcp;
mod output;
mod plugin;
mod replay;
mod resume;
mod run;
mod show;
mod signals;
mod summary;
mod trust;
mod units;
mod validate;

use std::process::ExitCode;

use clap::Parser;

use crate::engine::Machine;
use args::{Cli, Command};

/// Scripts rely on these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    /// A task, an audit or a validation failed.
    Failure = 1,
    /// The plan or the usage was refused, or a policy aborted the plan.
    Refused = 2,
    Paused = 3,
    Interrupted = 130,
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    crate::subprocess::raise_open_file_limit();
    crate::sandbox::share_heaps_if_capped();
    let exit = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let exit = runtime.block_on(dispatch(cli.command));
        // A question that nobody answered still waits on standard input.
        runtime.shutdown_background();
        exit
    });
    ExitCode::from(exit.unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        Exit::Refused
    }) as u8)
}

async fn dispatch(command: Command) -> anyhow::Result<Exit> {
    let machine = &Machine::current()?;
    match command {
        Command::Run(args) => run::run(machine, args).await,
        Command::Check(args) => check::check(machine, args).await,
        Command::Call(args) => run::call(machine, args).await,
        Command::Resume(args) => resume::resume(machine, args).await,
        Command::Cancel(args) => cancel::cancel(machine, args).await,
        Command::Replay(args) => replay::replay(machine, args).await,
        Command::Import(args) => import::import(machine, args).await,
        Command::Show(args) => show::show(machine, &args),
        Command::Graph(args) => graph::graph(machine, &args),
        Command::Validate(args) => validate::validate(machine, args).await,
        Command::Plugin(command) => plugin::dispatch(machine, command).await,
        Command::Init(args) => init::init(&args),
        Command::Mcp(args) => mcp::mcp(machine, args).await,
        Command::Schema => describe::schema(),
        Command::Completions(args) => describe::completions(&args),
        Command::Trust(args) => trust::trust(machine, &args),
        Command::Doctor(args) => doctor::doctor(machine, &args).await,
    }
}
