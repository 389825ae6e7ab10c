//! `plugin push`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;

use super::add::LockArgs;
use crate::cli::{Exit, output};
use crate::project::Machine;
use crate::registry::{self, Candidate, Source};

#[derive(Debug, Args)]
pub struct PushArgs {
    /// A .wasm file, or a built plugin's folder
    plugin: PathBuf,
    /// oci://HOST/REPOSITORY:TAG
    destination: String,
    #[command(flatten)]
    project: LockArgs,
}

pub async fn push(machine: &Machine, args: PushArgs) -> anyhow::Result<Exit> {
    let unsent = || format!("cannot push to {}", args.destination);
    let reference = Source::registry(&args.destination).with_context(unsent)?;
    ensure!(reference.digest().is_none(), "{}: end it with a tag, not a digest", unsent());
    let (_, limits) = args.project.root_and_limits(machine)?;
    // The artifact is titled after its repository.
    let name = reference.repository().rsplit('/').next().unwrap_or_default().replace('.', "-");
    let candidate = Candidate::read(&args.plugin, Some(name.parse()?), &limits)?;
    candidate.check(limits, &machine.user.cache).await?;
    registry::push(&candidate, &reference).await.with_context(unsent)?;
    output::print(&format!(
        "Pushed {}. To use it:\n  planbox plugin add {}",
        candidate.digest,
        Source::Oci(reference)
    ))?;
    Ok(Exit::Success)
}
