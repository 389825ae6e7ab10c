//! `graph`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::{Exit, diagnostics, output};
use crate::check::sub_plans;
use crate::config::Config;
use crate::plan::{self, Diagnostics, Settings};
use crate::project::Machine;
use crate::text;
use crate::view::graph;

#[derive(Debug, Args)]
pub struct GraphArgs {
    /// The plan file
    plan: PathBuf,
    /// The diagram's language
    #[arg(long, ignore_case = true, default_value = "mermaid")]
    format: Format,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

/// Needs none of the plan's plugins, inputs or grants.
pub fn graph(machine: &Machine, args: &GraphArgs) -> anyhow::Result<Exit> {
    let limits = Config::load(&machine.user, None, None)?.limits;
    let max_size = limits.plan_size.0;
    let text = text::read_file(&args.plan, max_size, "limits.plan_size")?;
    let mut found = Diagnostics::default();
    let document = plan::read(&text, max_size, &mut found);
    let settings = Settings { lenient: true, ..Settings::default() };
    // A pipe has no place of its own, so its sub-plans start at the current folder.
    let file = args.plan.canonicalize().unwrap_or_else(|_| machine.current_dir.join("-"));
    let plan = document.as_ref().map(|document| {
        sub_plans::parse_file(
            machine,
            (&args.plan, &file),
            &limits,
            document,
            &settings,
            &mut found,
        )
    });

    let label = args.plan.to_string_lossy();
    let mut errors = found.locate(&document.unwrap_or_default().value, Some((&label, &text)));
    errors.retain(|problem| problem.is_error() && !problem.code.is_about_the_run());
    let Some(plan) = plan.filter(|_| errors.is_empty()) else {
        output::say(&diagnostics::render(&errors, &text));
        return Ok(Exit::Refused);
    };
    output::print(&match args.format {
        Format::Mermaid => graph::mermaid(&plan),
        Format::Dot => graph::dot(&plan),
    })?;
    Ok(Exit::Success)
}
