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
use crate::remote::{self, Link, Trouble};
use crate::subprocess::{self, Processes, Supervisor};
use crate::tree;
use crate::{plan, text};

#[derive(Debug, Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    project: ProjectArgs,
    /// Make one small real call to each tier, which may cost money
    #[arg(long = "try")]
    tries: bool,
    /// Ask for a worker with this label (repeatable) [default: those of the plans in the project's root]
    #[arg(long, value_parser = plan::label)]
    label: Vec<String>,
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
    /// The server, the store and each label.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    workers: IndexMap<String, State>,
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

/// Exits 1 if a tier, an MCP server, the workers or one of planbox's folders cannot be used.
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
        workers: workers(machine, &project, &args.label).await,
        landlock: subprocess::confinement_available(),
        isolation: isolation(machine, &project),
        problems: faults.into_iter().flatten().map(|fault| fault.to_string()).collect(),
    };
    output::result(&findings, args.json)?;
    let mut states = findings
        .tiers
        .values()
        .chain(findings.mcp_servers.values())
        .chain(findings.workers.values());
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

async fn workers(
    machine: &Machine,
    project: &Project,
    labels: &[String],
) -> IndexMap<String, State> {
    let state = |found: Result<String, Trouble>| match found {
        Ok(resolves_to) => State::Ready { resolves_to, version: None, trial: None },
        Err(trouble) => State::Missing { missing: trouble.message },
    };
    let Some(config) = &project.config.workers else {
        let unconfigured =
            |_| ("temporal".to_owned(), state(Err(Trouble::lasting(remote::UNCONFIGURED))));
        return labels.iter().map(unconfigured).collect();
    };
    let variables = &machine.environment;
    let (queue, store) = tokio::join!(
        remote::open_queue(config, variables, "planbox doctor"),
        remote::open_store(config, variables)
    );
    let mut found = IndexMap::from([
        ("temporal".to_owned(), state(queue.clone().map(|_| config.temporal.clone()))),
        ("store".to_owned(), state(store.clone().map(|_| config.store.clone()))),
    ]);
    if let (Ok(queue), Ok(store)) = (queue, store) {
        let link = Link { queue, store };
        for label in
            if labels.is_empty() { labels_in(project) } else { labels.iter().cloned().collect() }
        {
            let worker = link.find_worker(&label, &Default::default()).await;
            found.insert(
                format!("label {label}"),
                state(worker.map(|name| format!("the worker {name}"))),
            );
        }
    }
    found
}

/// Those of the plans in the project's root.
fn labels_in(project: &Project) -> IndexSet<String> {
    let labels = |file: std::path::PathBuf| {
        let (max_size, out) =
            (project.config.limits.plan_size.0, &mut plan::Diagnostics::default());
        file.extension().filter(|it| *it == "yaml" || *it == "yml")?;
        let document = plan::read(&text::read_file(&file, max_size, "").ok()?, max_size, out)?;
        let plan = plan::parse(&document, &plan::Settings::default(), out);
        Some(Vec::from_iter(plan.all_tasks().into_iter().filter_map(|task| task.runs_on.clone())))
    };
    let files =
        std::fs::read_dir(&project.root).into_iter().flatten().flatten().map(|entry| entry.path());
    files.filter_map(labels).flatten().collect()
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
