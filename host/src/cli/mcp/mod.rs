//! `mcp`: planbox as tools for a coding agent, over standard input and output.

mod live;
mod scope;
mod server;
mod status;
mod tools;

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::sync::Arc;

use anyhow::Context;
use clap::Args;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use super::args::{ProjectArgs, dollars};
use super::{Exit, output, signals};
use crate::grant::Grant;
use crate::journal::{Authority, Flags};
use crate::project::Machine;
use scope::Scope;
use server::Server;
use tools::{SKILL, Tools};

#[derive(Debug, Args)]
pub struct McpArgs {
    /// Give every run a grant, such as agent, run:git or 'write:src/**' (repeatable)
    #[arg(long, value_name = "GRANT")]
    allow: Vec<Grant>,
    #[command(flatten)]
    project: ProjectArgs,
    /// How many instances of each run may run at once
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Pause each run before its models would use more tokens than this
    #[arg(long, value_name = "N")]
    budget_tokens: Option<u64>,
    /// Pause each run before its models would cost more US dollars than this
    #[arg(long, value_name = "X", value_parser = dollars)]
    budget_usd: Option<f64>,
    /// Do not serve; print the SKILL.md that tells a coding agent to use planbox
    #[arg(long, exclusive = true)]
    print_skill: bool,
}

pub async fn mcp(machine: &Machine, args: McpArgs) -> anyhow::Result<Exit> {
    if args.print_skill {
        output::print(SKILL)?;
        return Ok(Exit::Success);
    }
    let flags = Flags {
        jobs: args.jobs,
        budget_tokens: args.budget_tokens,
        budget_usd: args.budget_usd,
        authority: Authority { allow: args.allow, ..args.project.authority(machine) },
        ..Flags::default()
    };
    let root = args.project.root(machine)?;
    let server = Arc::new(Server::new(Scope::new(machine, root, flags)?));
    if std::io::stdin().is_terminal() {
        output::say("Waiting for an MCP client. Add this command to your coding agent's servers.");
    }
    let halt = signals::interruptible()?;
    let ended = tokio::select! {
        served = serve(Tools(Arc::clone(&server))) => served.map(|()| Exit::Success),
        () = halt.interrupted() => Ok(Exit::Interrupted),
    };
    server.runs.stop_all().await;
    ended
}

/// Returns when the client has gone.
async fn serve(tools: Tools) -> anyhow::Result<()> {
    let service = match tools.serve(rmcp::transport::stdio()).await {
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        service => service.context("cannot greet the client; start `planbox mcp` from one")?,
    };
    service.waiting().await?;
    Ok(())
}
