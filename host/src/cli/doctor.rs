//! `doctor`.

use anyhow::{Context, anyhow};
use clap::Args;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::args::ProjectArgs;
use super::{Exit, output};
use crate::backend::{Kind, McpServer};
use crate::config;
use crate::project::{Machine, Project};
use crate::subprocess::{self, Processes, Supervisor};
use crate::tree;

#[derive(Debug, Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    project: ProjectArgs,
    /// Make one small real call to each tier, which may cost money
    #[arg(long = "try")]
    tries: bool,
    /// Print JSON, not YAML
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Findings<'a> {
    project_root: &'a std::path::Path,
    project_config: &'static str,
    user_config: std::path::PathBuf,
    grants: Vec<String>,
    default_model: &'a str,
    tiers: IndexMap<&'a str, State>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    mcp_servers: IndexMap<&'a str, State>,
    /// Whether the kernel confines the programs that plugins start.
    landlock: bool,
    /// How programs see a private copy of the project.
    isolation: String,
    /// With planbox's own folders.
    problems: Vec<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum State {
    Ready {
        resolves_to: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        version: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        trial: Option<String>,
    },
    Missing {
        missing: String,
    },
}

/// Exits 1 if a tier, an MCP server or one of planbox's folders cannot be used.
/// Without `--try` it only asks agent programs for their versions.
pub async fn doctor(machine: &Machine, args: &DoctorArgs) -> anyhow::Result<Exit> {
    let project = args.project.open(machine).await?;
    let names: IndexSet<_> =
        project.models.names().chain([project.config.default_model.as_str()]).collect();
    let supervisor = Supervisor::new(format!("doctor-{:x}", rand::random::<u64>()));
    let mut tiers = IndexMap::new();
    for name in names {
        let state = tier(&project, name, args.tries, &supervisor.processes()).await;
        let missing = |error| State::Missing { missing: without_keys(&project, &error) };
        tiers.insert(name, state.unwrap_or_else(missing));
    }
    supervisor.shutdown().await;
    let server = |server: &McpServer| match server.check(&machine.environment, &project.root) {
        Ok(()) => State::Ready { resolves_to: server.to_string(), version: None, trial: None },
        Err(missing) => State::Missing { missing },
    };
    let faults = [machine.user.cache.fault(), machine.user.state.fault()];
    let findings = Findings {
        project_root: &project.root,
        project_config: match project.config.untrusted {
            Some(_) => {
                "not trusted, so its grants and models do not count; read it, then run `planbox trust`"
            }
            None if project.root.join(config::FILE_NAME).is_file() => "in use",
            None => "none",
        },
        user_config: machine.user.config.join(config::FILE_NAME),
        grants: project.config.allow.iter().map(ToString::to_string).collect(),
        default_model: &project.config.default_model,
        tiers,
        mcp_servers: project.config.mcp.iter().map(|(name, it)| (&**name, server(it))).collect(),
        landlock: subprocess::confinement_available(),
        isolation: isolation(machine, &project),
        problems: faults.into_iter().flatten().map(|fault| fault.to_string()).collect(),
    };
    output::result(&findings, args.json)?;
    let mut states = findings.tiers.values().chain(findings.mcp_servers.values());
    let are_ready = states.all(|state| matches!(state, State::Ready { .. }));
    Ok(if are_ready && findings.problems.is_empty() { Exit::Success } else { Exit::Failure })
}

async fn tier(
    project: &Project,
    name: &str,
    tries: bool,
    processes: &Processes,
) -> anyhow::Result<State> {
    let tier = project.models.tier(name).map_err(|missing| anyhow!(missing.reason))?;
    let version = match &tier.kind {
        Kind::Program(program) => program.version(&project.root, processes).await?,
        Kind::Api(_) => None,
    };
    let mut trial = None;
    if tries {
        let models =
            tier.try_out(name, &project.root, processes).await.context("its trial failed")?;
        let by = if models.is_empty() { "" } else { " by " };
        trial = Some(format!("answered{by}{}", models.join(", ")));
    }
    Ok(State::Ready { resolves_to: tier.to_string(), version: version.map(Into::into), trial })
}

/// An agent program may print its key.
fn without_keys(project: &Project, error: &anyhow::Error) -> String {
    let hide =
        |text: String, (name, key): (&String, &String)| text.replace(key, &format!("${name}"));
    let keys = project.models.key_variables().iter().filter(|(_, key)| key.len() > 4);
    keys.fold(format!("{error:#}"), hide)
}

fn isolation(machine: &Machine, project: &Project) -> String {
    let why = match project.config.isolation.same_path {
        Some(false) => "`same_path` is false".to_owned(),
        _ => match tree::check_namespace(&machine.user.cache, &project.root) {
            Ok(()) => {
                return "each copy is at the project's own path, with its ignored files".to_owned();
            }
            Err(error) => format!("user namespaces do not work here ({error:#})"),
        },
    };
    format!("each copy has a path of its own, and `carry` and `setup` fill it, since {why}")
}
