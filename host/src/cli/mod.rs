//! The command line: arguments in, text and an exit code out.

mod answer;
mod args;
mod cancel;
mod check;
mod clean;
mod command;
mod console;
mod describe;
mod diagnostics;
mod diff;
mod doctor;
mod exit;
mod graph;
#[cfg(test)]
mod help_tests;
mod import;
mod init;
mod layout;
mod mcp;
mod named_run;
mod output;
mod plugin;
mod replay;
mod resume;
mod run;
mod show;
mod signals;
mod summary;
mod task_output;
mod trust;
mod ui;
mod units;
mod validate;
mod worker;

use std::process::ExitCode;

use clap::Parser;

use command::{Cli, dispatch};
use exit::Exit;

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
