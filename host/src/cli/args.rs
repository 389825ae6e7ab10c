//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Args, ValueEnum};
use serde_json::Value;

use super::console::Console;
use super::output;
use crate::check::{PlanRequest, Source};
use crate::config::Limits;
use crate::grant::Grant;
use crate::journal::{Authority, Flags};
use crate::plan::Mode;
use crate::project::{Machine, Project};
use crate::text;
use crate::yaml::Spellings;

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
    /// Take unchanged instances' results from this run, or from this plan's `last`
    #[arg(long, value_name = "RUN")]
    pub reuse: Option<PathBuf>,
    /// Work in a copy, and put the result on this new branch; the checkout stays as it is
    #[arg(long, value_name = "NAME")]
    pub branch: Option<String>,
    /// Run tasks with `runs_on` on this machine, with no worker
    #[arg(long)]
    pub local: bool,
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
            branch: self.branch.clone(),
            local: self.local,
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

    pub fn request(&self, machine: &Machine, source: Source) -> anyhow::Result<PlanRequest> {
        Ok(PlanRequest {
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
