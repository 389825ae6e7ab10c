//! `doctor`.

use clap::Args;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::args::ProjectArgs;
use super::{Exit, output};
use crate::config;
use crate::project::{Machine, Project};
use crate::{subprocess, tree};

#[derive(Debug, Args)]
pub struct DoctorArgs {
    #[command(flatten)]
    project: ProjectArgs,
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
    tiers: IndexMap<&'a str, TierState>,
    /// Whether the kernel confines the programs that plugins start.
    landlock: bool,
    /// How programs see a private copy of the project.
    isolation: String,
    /// With planbox's own folders.
    problems: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case", untagged)]
enum TierState {
    Ready { resolves_to: String },
    Missing { missing: String },
}

/// Exits 1 if a tier or one of planbox's folders cannot be used.
/// It starts no agent program and sends no request.
pub async fn doctor(machine: &Machine, args: &DoctorArgs) -> anyhow::Result<Exit> {
    let project = args.project.open(machine).await?;
    let state = |name| match project.models.tier(name) {
        Ok(tier) => TierState::Ready { resolves_to: tier.to_string() },
        Err(missing) => TierState::Missing { missing: missing.reason },
    };
    let names: IndexSet<_> =
        project.models.names().chain([project.config.default_model.as_str()]).collect();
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
        tiers: names.into_iter().map(|name| (name, state(name))).collect(),
        landlock: subprocess::confinement_available(),
        isolation: isolation(machine, &project),
        problems: faults.into_iter().flatten().map(|fault| fault.to_string()).collect(),
    };
    output::result(&findings, args.json)?;
    let are_ready = findings.tiers.values().all(|tier| matches!(tier, TierState::Ready { .. }));
    Ok(if are_ready && findings.problems.is_empty() { Exit::Success } else { Exit::Failure })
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
