//! `replay`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::bail;
use clap::Args;
use serde::Serialize;

use super::args::ProjectArgs;
use super::console::Console;
use super::{Exit, output, run};
use crate::check::Source;
use crate::grant::Grant;
use crate::history::runs::Wanted;
use crate::journal::{Authority, Flags};
use crate::manager::{Earlier, Order};
use crate::project::Machine;
use crate::recover::{Finding, FindingKind};

#[derive(Debug, Args)]
pub struct ReplayArgs {
    /// The run's name or workspace, or `last`
    #[arg(value_name = "RUN")]
    earlier: PathBuf,
    /// Use this plan, not the file that the run came from
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Let a secret that the run read be read again (repeatable)
    #[arg(long, value_name = "GRANT")]
    allow: Vec<Grant>,
    #[command(flatten)]
    project: ProjectArgs,
    /// Print the result as JSON, not YAML
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Replayed<'a> {
    /// `same` or `different`.
    status: &'static str,
    instances: usize,
    first_difference: Option<&'a Finding>,
    /// How many attempts differ in all.
    differences: usize,
    changed_verdicts: Vec<&'a Finding>,
    not_replayable: Vec<&'a Finding>,
}

pub async fn replay(machine: &Machine, args: ReplayArgs) -> anyhow::Result<Exit> {
    let root = args.project.project_root.as_deref();
    let flags = Flags {
        authority: Authority { allow: args.allow, ..args.project.authority(machine) },
        ..Flags::default()
    };
    let mut earlier = Earlier::look_at(
        machine,
        &machine.find_run(&args.earlier, root, Wanted::Any)?,
        root,
        flags,
        &Console::new(),
    )?;
    if let Some(plan) = args.plan {
        earlier.request.source = Source::File(plan);
    }
    let console = Arc::new(Console::new().quiet());
    let conclusion = run::launch(machine, Order::Replay(earlier.into()), console).await?;
    match &conclusion.pause {
        Some(_) if run::exit(&conclusion) == Exit::Interrupted => return Ok(Exit::Interrupted),
        Some(pause) => bail!("the replay could not finish: {}", pause.message),
        None => {}
    }

    let of_kind = |kind| {
        conclusion.findings.iter().filter(move |finding| finding.kind == kind).collect::<Vec<_>>()
    };
    let (differences, changed_verdicts) =
        (of_kind(FindingKind::Difference), of_kind(FindingKind::Verdict));
    let is_same = differences.is_empty() && changed_verdicts.is_empty();
    let replayed = Replayed {
        status: if is_same { "same" } else { "different" },
        instances: conclusion.instances.ended,
        first_difference: differences.first().copied(),
        differences: differences.len(),
        changed_verdicts,
        not_replayable: of_kind(FindingKind::NotReplayable),
    };
    output::result(&replayed, args.json)?;
    Ok(if is_same { Exit::Success } else { Exit::Failure })
}
