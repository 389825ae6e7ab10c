//! Setting a run up.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use serde_json::Value;

use super::{Error, Outcome, Run};
use crate::check::{PlanRequest, Source};
use crate::config::UserDirs;
use crate::event::Observer;
use crate::journal::{self, Flags};
use crate::manager::{Earlier, Order};
use crate::plan;
use crate::project::Machine;

/// Leaves the journal room for the 128 levels that a plan can put around an input.
const MAX_INPUT_DEPTH: usize = journal::MAX_DEPTH - 128;

/// Sets up one run. Each method does what the command line's flag of that name does.
///
/// Relative paths start from the process's current folder.
#[derive(Clone)]
#[must_use = "nothing runs until `start` or `run`"]
pub struct Runner {
    subject: Subject,
    project_root: Option<PathBuf>,
    workspace: Option<PathBuf>,
    flags: Flags,
    grants: Vec<String>,
    answers: Vec<(String, String)>,
    environment: Option<BTreeMap<String, String>>,
    home: Option<PathBuf>,
    is_interactive: bool,
}

#[derive(Debug, Clone)]
enum Subject {
    Plan(Source),
    Earlier(PathBuf),
}

/// How the instances of every task are run, whatever the plan says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// One after another.
    Inline,
    /// At the same time, which in version 1 also needs a `parallel_group`.
    Subagents,
}

impl Runner {
    /// Runs the plan in a file.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self::new(Subject::Plan(Source::File(path.into())))
    }

    /// Runs a plan given as YAML or JSON. Whatever it declares, its project is
    /// [`project_root`](Self::project_root), or else the current folder.
    pub fn text(plan: impl Into<String>) -> Self {
        Self::new(Subject::Plan(Source::Text { text: plan.into(), origin: None }))
    }

    /// Continues the run in `workspace`, with the settings that it had and any new ones.
    /// `last` stands for the project's newest unfinished run.
    pub fn resume(workspace: impl Into<PathBuf>) -> Self {
        Self::new(Subject::Earlier(workspace.into()))
    }

    fn new(subject: Subject) -> Self {
        Self {
            subject,
            project_root: None,
            workspace: None,
            flags: Flags::default(),
            grants: Vec::new(),
            answers: Vec::new(),
            environment: None,
            home: None,
            is_interactive: false,
        }
    }

    /// Sets one of the plan's `inputs`.
    pub fn input(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.flags.inputs.insert(name.into(), value.into());
        self
    }

    /// Adds a grant, such as `agent`, `run:git` or `write:src/**`.
    pub fn allow(mut self, grant: impl Into<String>) -> Self {
        self.grants.push(grant.into());
        self
    }

    /// The folder that plugins may read. A plan in a file must declare the same.
    pub fn project_root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.project_root = Some(folder.into());
        self
    }

    /// A new or empty folder for the run's files. Without it the plan chooses, so set it for a
    /// plan that you do not trust.
    pub fn workspace(mut self, folder: impl Into<PathBuf>) -> Self {
        self.workspace = Some(folder.into());
        self
    }

    /// Adds a folder that is searched for plugins before the project's.
    pub fn skills(mut self, folder: impl Into<PathBuf>) -> Self {
        self.flags.authority.skills.push(folder.into());
        self
    }

    /// Reads this `planbox.toml` last, and trusts it.
    pub fn config(mut self, file: impl Into<PathBuf>) -> Self {
        self.flags.authority.config = Some(file.into());
        self
    }

    /// Runs every task in this mode.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.flags.mode = Some(match mode {
            Mode::Inline => plan::Mode::Inline,
            Mode::Subagents => plan::Mode::Subagents,
        });
        self
    }

    /// How many instances may run at once.
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.flags.jobs = Some(jobs);
        self
    }

    /// Takes unchanged instances' results from the run in this workspace. `last` stands for this
    /// plan's newest run that has results.
    pub fn reuse(mut self, workspace: impl Into<PathBuf>) -> Self {
        self.flags.reuse = Some(workspace.into());
        self
    }

    /// Works in a copy made from the head, and puts the result on this new branch.
    pub fn branch(mut self, name: impl Into<String>) -> Self {
        self.flags.branch = Some(name.into());
        self
    }

    /// Pauses before models would use more tokens than this.
    pub fn budget_tokens(mut self, tokens: u64) -> Self {
        self.flags.budget_tokens = Some(tokens);
        self
    }

    /// Pauses before models would cost more US dollars than this.
    pub fn budget_usd(mut self, dollars: f64) -> Self {
        self.flags.budget_usd = Some(dollars);
        self
    }

    /// Answers one of the [`questions`](Outcome::questions) of the run to be resumed.
    pub fn answer(mut self, id: impl Into<String>, answer: impl Into<String>) -> Self {
        self.answers.push((id.into(), answer.into()));
        self
    }

    /// Runs the tasks that have `runs_on` on this machine, as `--local` does.
    pub fn local(mut self, is_local: bool) -> Self {
        self.flags.local = is_local;
        self
    }

    /// Sends each question as an [`Event::Question`](crate::Event::Question), and waits for the
    /// answer. Otherwise a question pauses the run. No run asks for a grant.
    pub fn interactive(mut self, is_interactive: bool) -> Self {
        self.is_interactive = is_interactive;
        self
    }

    /// The variables that the run sees, such as `PATH` and API keys, in place of the process's.
    pub fn environment(
        mut self,
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        self.environment = Some(variables.collect());
        self
    }

    /// Keeps `config/`, `cache/` and `state/` in this folder. The user's own `planbox.toml`, and
    /// all that they have trusted and granted, then do not count.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// Runs to the end, and blocks until then.
    ///
    /// # Errors
    ///
    /// As [`start`](Self::start) and [`Run::wait`].
    pub fn run(self) -> Result<Outcome, Error> {
        self.start()?.wait()
    }

    /// Starts the run on threads of its own, and returns at once.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, or no thread can be started.
    pub fn start(mut self) -> Result<Run, Error> {
        let machine = self.settle().map_err(Error::new)?;
        Run::spawn(machine, self.is_interactive, |machine, observer| {
            self.into_order(machine, observer)
        })
    }

    /// Checks the settings, and makes them hold wherever the process goes next.
    fn settle(&mut self) -> anyhow::Result<Machine> {
        let is_resume = matches!(self.subject, Subject::Earlier(_));
        ensure!(is_resume || self.answers.is_empty(), "give `answer` to `Runner::resume` alone");
        ensure!(
            !is_resume || self.workspace.is_none(),
            "a resumed run stays in its folder; leave out `workspace`"
        );
        ensure!(
            self.flags.budget_usd.is_none_or(|usd| usd.is_finite() && usd >= 0.0),
            "`budget_usd` is no amount of money; give one such as 2.5"
        );
        for (name, value) in &self.flags.inputs {
            ensure!(
                plan::depth(value) <= MAX_INPUT_DEPTH,
                "the input `{name}` is nested more than {MAX_INPUT_DEPTH} deep; give it as text"
            );
        }
        let mut machine = Machine { owns_process: false, ..Machine::current()? };
        if let Some(environment) = self.environment.take() {
            machine.environment = environment;
        }
        if let Some(home) = &self.home {
            machine.user = UserDirs::within(&machine.current_dir.join(home));
        }
        let authority = &mut self.flags.authority;
        for grant in &self.grants {
            authority.allow.push(grant.parse().with_context(|| format!("cannot allow `{grant}`"))?);
        }
        for path in authority.skills.iter_mut().chain(&mut authority.config) {
            *path = machine.current_dir.join(&path);
        }
        Ok(machine)
    }

    fn into_order(self, machine: &Machine, observer: &dyn Observer) -> anyhow::Result<Order> {
        let Self { subject, project_root, workspace, flags, answers, .. } = self;
        Ok(match subject {
            Subject::Plan(source) => {
                Order::Run(PlanRequest { source, project_root, workspace, flags })
            }
            Subject::Earlier(path) => {
                let root = project_root.as_deref();
                let path = machine.find_run_to_resume(&path, root, observer)?;
                Order::Resume(Earlier::lock(machine, &path, root, flags, observer)?.into(), answers)
            }
        })
    }
}

/// Leaves out the environment and the inputs, which may hold keys.
impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Runner").field("subject", &self.subject).field("grants", &self.grants))
            .finish_non_exhaustive()
    }
}
