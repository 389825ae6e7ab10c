//! The commands, and the flags that several share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum};
use serde_json::Value;

use super::console::Console;
use super::{
    cancel, describe, doctor, graph, import, init, mcp, output, plugin, replay, resume, run, show,
    trust, validate,
};
use crate::config::Limits;
use crate::engine::{Machine, Project, Request, Source};
use crate::grant::Grant;
use crate::plan::Mode;
use crate::text;
use crate::workspace::journal::{Authority, Flags};
use crate::yaml::Spellings;

/// Runs a YAML plan as a DAG of sandboxed WebAssembly components.
#[derive(Debug, Parser)]
#[command(
    name = "planbox",
    version,
    max_term_width = 100,
    after_help = "Example:\n  planbox run plan.yaml"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Write a small plan and a planbox.toml to start from; overwrites nothing
    #[command(after_help = "Example:\n  planbox init && planbox run plan.yaml")]
    Init(init::InitArgs),
    /// Check a plan, run it, and write its report
    #[command(
        after_help = "Example:\n  planbox run plan.yaml -i folder=docs --allow 'write:out/**'"
    )]
    Run(run::RunPlanArgs),
    /// Check a plan and show its waves, grants and tiers, without running it
    #[command(after_help = "Example:\n  planbox check plan.yaml --skills ../skills")]
    Check(PlanArgs),
    /// Run one skill as a one-task plan
    #[command(after_help = "Example:\n  planbox call glob -i pattern='**/*.md'")]
    Call(run::CallArgs),
    /// Print a Markdown plan as the YAML plan that `run` makes of it
    #[command(after_help = "Example:\n  planbox import docs/PLAN.md > plan.yaml")]
    Import(import::ImportArgs),
    /// Continue a run that was paused, interrupted or killed, or that had failures
    #[command(
        after_help = "Example:\n  planbox resume last --answer q1a2b3c4d5e=yes --budget-usd 5"
    )]
    Resume(resume::ResumeArgs),
    /// Stop a running run and all of its processes; it can be resumed
    #[command(after_help = "Example:\n  planbox cancel last")]
    Cancel(cancel::CancelArgs),
    /// Go through a run again on its recorded effects alone, and say what differs
    #[command(after_help = "Example:\n  planbox replay last --skills ./stricter")]
    Replay(replay::ReplayArgs),
    /// Look at a run, finished or not: its tasks, or one task attempt by attempt
    #[command(
        after_help = "Example:\n  planbox show\n  planbox show last 'review[3]'\n  planbox show --html run.html"
    )]
    Show(show::ShowArgs),
    /// Print a plan's graph as Mermaid or DOT
    #[command(
        after_help = "Example:\n  planbox graph plan.yaml --format dot | dot -Tsvg > plan.svg"
    )]
    Graph(graph::GraphArgs),
    /// Run one validator on a file or standard input
    #[command(after_help = "Example:\n  planbox validate json_obj reply.json --context keys.yaml")]
    Validate(validate::ValidateArgs),
    /// Work with plugins
    #[command(subcommand, after_help = "Example:\n  planbox plugin list")]
    Plugin(plugin::Command),
    /// Let the project's planbox.toml give grants and choose models, until it changes
    #[command(after_help = "Example:\n  planbox trust")]
    Trust(trust::TrustArgs),
    /// Show what each model tier resolves to, and what is missing
    #[command(after_help = "Example:\n  planbox doctor")]
    Doctor(doctor::DoctorArgs),
    /// Serve tools that run plans to a coding agent, over standard input and output
    #[command(
        after_help = "Examples:\n  planbox mcp --allow agent --budget-usd 5\n  planbox mcp --print-skill > .claude/skills/planbox/SKILL.md"
    )]
    Mcp(mcp::McpArgs),
    /// Print the JSON Schema of plan.yaml, for editors
    #[command(after_help = "Example:\n  planbox schema > .planbox/plan.schema.json")]
    Schema,
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  planbox completions fish > ~/.config/fish/completions/planbox.fish"
    )]
    Completions(describe::CompletionsArgs),
}

#[derive(Debug, Args)]
pub struct PlanArgs {
    /// The plan file, in YAML or Markdown
    pub plan: PathBuf,
    #[command(flatten)]
    pub run: RunArgs,
}

/// Where plugins and configuration come from.
#[derive(Debug, Clone, Default, Args)]
pub struct ProjectArgs {
    /// The folder that plugins may read; a plan must declare the same
    #[arg(long, value_name = "DIR")]
    pub project_root: Option<PathBuf>,
    /// Look for plugins here first (repeatable)
    #[arg(long, value_name = "DIR")]
    pub skills: Vec<PathBuf>,
    /// Read this configuration last, and trust it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Debug, Clone, Default, Args)]
pub struct RunArgs {
    /// Set an input: KEY=TEXT, KEY:=JSON or KEY=@FILE (repeatable)
    #[arg(short, long = "input", value_name = "KEY=TEXT")]
    pub inputs: Vec<String>,
    /// Give a grant, such as agent, run:git or 'write:src/**' (repeatable)
    #[arg(long, value_name = "GRANT")]
    pub allow: Vec<Grant>,
    #[command(flatten)]
    pub project: ProjectArgs,
    /// Where the run writes: a new or empty folder
    #[arg(long, value_name = "DIR")]
    pub workspace: Option<PathBuf>,
    /// Run every task in this mode
    #[arg(long, ignore_case = true)]
    pub mode: Option<ModeArg>,
    /// How many instances may run at once [default: 8, or the number of cores if higher]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Run just this task (repeatable)
    #[arg(long, value_name = "ID")]
    pub only: Vec<String>,
    /// Take unchanged instances' results from this run's workspace, or from this plan's `last`
    #[arg(long, value_name = "RUN")]
    pub reuse: Option<PathBuf>,
    /// Pause before models would use more tokens than this
    #[arg(long, value_name = "N")]
    pub budget_tokens: Option<u64>,
    /// Pause before models would cost more US dollars than this
    #[arg(long, value_name = "X", value_parser = dollars)]
    pub budget_usd: Option<f64>,
    /// Sleep until an exhausted quota resets, instead of pausing
    #[arg(long)]
    pub wait_for_quota: bool,
    /// Only warn about odd task ids and uneven parallel groups
    #[arg(long)]
    pub lenient: bool,
    /// Approve a plan when a skill asks; this gives no grant and answers nothing else
    #[arg(long)]
    pub yes: bool,
    /// Print the result as JSON, not YAML
    #[arg(long)]
    pub json: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum ModeArg {
    Inline,
    Subagents,
}

impl From<ModeArg> for Mode {
    fn from(mode: ModeArg) -> Self {
        match mode {
            ModeArg::Inline => Self::Inline,
            ModeArg::Subagents => Self::Subagents,
        }
    }
}

pub fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && *usd >= 0.0)
        .ok_or("write an amount such as 2.50")
}

impl ProjectArgs {
    /// Paths become absolute, so that a resume finds them from any folder.
    pub fn authority(&self, machine: &Machine) -> Authority {
        let absolute = |path: &PathBuf| machine.current_dir.join(path);
        Authority {
            skills: self.skills.iter().map(absolute).collect(),
            config: self.config.as_ref().map(absolute),
            ..Authority::default()
        }
    }

    /// For commands with no plan: the flag, else the current folder.
    pub fn root(&self, machine: &Machine) -> anyhow::Result<PathBuf> {
        machine.folder(self.project_root.as_deref().unwrap_or(Path::new(".")), "--project-root")
    }

    pub async fn open(&self, machine: &Machine) -> anyhow::Result<Project> {
        let (root, authority) = (self.root(machine)?, self.authority(machine));
        Project::open(machine, root, None, &authority, &Console::new()).await
    }
}

impl RunArgs {
    pub fn flags(&self, machine: &Machine) -> anyhow::Result<Flags> {
        Ok(Flags {
            inputs: self
                .inputs
                .iter()
                .map(|input| {
                    parse_input(input).with_context(|| format!("-i {}", text::clip(input, 80)))
                })
                .collect::<Result<_, _>>()?,
            mode: self.mode.map(Into::into),
            only: self.only.clone(),
            reuse: self.reuse.clone(),
            lenient: self.lenient,
            jobs: self.jobs,
            budget_tokens: self.budget_tokens,
            budget_usd: self.budget_usd,
            wait_for_quota: self.wait_for_quota,
            authority: Authority {
                allow: self.allow.clone(),
                yes: self.yes,
                ..self.project.authority(machine)
            },
            ..Flags::default()
        })
    }

    pub fn request(&self, machine: &Machine, source: Source) -> anyhow::Result<Request> {
        Ok(Request {
            source,
            project_root: self.project.project_root.clone(),
            workspace: self.workspace.clone(),
            flags: self.flags(machine)?,
        })
    }
}

fn parse_json_input(key: &str, json: &str) -> anyhow::Result<Value> {
    let mut value =
        serde_json::from_str(json).context("what follows `:=` must be JSON; use `=` for text")?;
    if let Some(scalar) = Spellings::recover(&mut value, json, u64::MAX).first() {
        let warning = format!("-i {key}: {scalar}; if it is text, quote it, or use `=` for `:=`");
        output::say(&output::labelled(output::ODD, "warning:", &warning));
    }
    Ok(value)
}

fn parse_input(input: &str) -> anyhow::Result<(String, Value)> {
    let Some((key, value)) = input.split_once('=') else {
        bail!("write KEY=TEXT, KEY:=JSON or KEY=@FILE")
    };
    let (key, value) = match (key.strip_suffix(':'), value.strip_prefix('@')) {
        (Some(key), _) => (key, parse_json_input(key, value)?),
        (None, Some(file)) => (
            key,
            text::read_file(
                Path::new(file),
                Limits::default().file_size.0,
                "the most that an input may be",
            )?
            .into(),
        ),
        (None, None) => (key, value.into()),
    };
    ensure!(!key.is_empty(), "the input's name is missing before `=`");
    Ok((key.to_owned(), value))
}
