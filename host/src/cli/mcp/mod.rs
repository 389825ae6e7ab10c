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
use super::{Exit, output, run};
use crate::engine::Machine;
use crate::grant::Grant;
use scope::Scope;
use server::Server;
use tools::Tools;

/// Tells an agent how to use the tools.
const SKILL: &str = include_str!("../../../../skills/planbox/SKILL.md");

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
    let server = Arc::new(Server::new(Scope::new(machine, args)?));
    if std::io::stdin().is_terminal() {
        output::say("Waiting for an MCP client. Add this command to your coding agent's servers.");
    }
    run::interruptible(|halt| async move {
        let ended = tokio::select! {
            served = serve(Tools(Arc::clone(&server))) => served.map(|()| Exit::Success),
            () = halt.interrupted() => Ok(Exit::Interrupted),
        };
        server.stop_all().await;
        ended
    })
    .await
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
