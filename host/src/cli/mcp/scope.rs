//! What whoever starts the server has decided. Every path and flag from a tool passes through here.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

use crate::check::{PlanRequest, Source};
use crate::config::Config;
use crate::event::Observer;
use crate::grant;
use crate::history::runs::{self, Wanted};
use crate::journal::Flags;
use crate::manager::Earlier;
use crate::project::Machine;
use crate::workspace;

const PLAN_EXTENSIONS: [&str; 5] = ["yaml", "yml", "json", "md", "markdown"];

pub struct Scope {
    /// Its current folder is the project root, so that a tool's relative paths start there.
    pub machine: Machine,
    /// Those of every run.
    pub flags: Flags,
}

impl Scope {
    pub fn new(machine: &Machine, root: PathBuf, flags: Flags) -> anyhow::Result<Self> {
        let authority = &flags.authority;
        // A mistake here is the user's, who would never see a tool's error.
        Config::load(&machine.user, Some(&root), authority.config.as_deref())?;
        for folder in &authority.skills {
            machine.folder(folder, "--skills")?;
        }
        Ok(Self {
            machine: Machine { current_dir: root, owns_process: false, ..machine.clone() },
            flags,
        })
    }

    pub fn root(&self) -> &Path {
        &self.machine.current_dir
    }

    /// Names the root, so that neither a plan nor its inputs can choose another.
    pub fn request(&self, source: Source, flags: Flags) -> PlanRequest {
        PlanRequest { source, project_root: Some(self.root().to_owned()), workspace: None, flags }
    }

    /// The plan's path from the root. It must lie there, since plugins are also found beside it.
    pub fn plan_file(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let real = self.root().join(path).canonicalize().ok().filter(|real| real.is_file());
        let inside = real.as_deref().and_then(|real| real.strip_prefix(self.root()).ok());
        let inside = inside.with_context(|| {
            format!(
                "{} is no file in the project {}; name one that is, or pass `plan_text`",
                path.display(),
                self.root().display()
            )
        })?;
        // The problems of a file that is no plan would quote it.
        let extension = inside.extension().unwrap_or_default().to_ascii_lowercase();
        ensure!(
            PLAN_EXTENSIONS.iter().any(|known| extension == *known) && !grant::is_secret(inside),
            "{} is not named like a plan; name a .yaml or .md file that is no secret",
            path.display()
        );
        Ok(inside.to_owned())
    }

    /// The workspace of the run that a tool names: one in the project's own folder of runs.
    pub fn workspace(&self, run: &str, wanted: Wanted) -> anyhow::Result<PathBuf> {
        let folder = self.root().join(workspace::runs::FOLDER);
        let path = match run {
            runs::LAST => runs::last(self.root(), wanted),
            name => Some(folder.join(name)),
        };
        let real = path.and_then(|path| path.canonicalize().ok());
        let is_own = |real: &PathBuf| real.parent() == folder.canonicalize().ok().as_deref();
        real.filter(|real| is_own(real) && real.starts_with(self.root())).with_context(|| {
            format!("this project has no run `{run}`; use the `run` that `start` gave, or `last`")
        })
    }

    /// Locks a run to resume it. A run remembers its flags and its plan, and a tool must not gain
    /// by them what it could not ask for.
    pub fn earlier(
        &self,
        workspace: &Path,
        flags: Flags,
        observer: &dyn Observer,
    ) -> anyhow::Result<Earlier> {
        let earlier = Earlier::lock(&self.machine, workspace, Some(self.root()), flags, observer)?;
        let beyond = earlier.flags_beyond(&self.flags.authority);
        ensure!(
            beyond.is_empty(),
            "this run was started with {beyond}, and this server was not; ask the user to run \
             `planbox resume`, or to start the server with the same"
        );
        if let Source::File(plan)
        | Source::ImportedBefore { file: plan, .. }
        | Source::Recorded { origin: Some(plan), .. } = &earlier.request.source
        {
            ensure!(
                crate::paths::resolve(plan).is_ok_and(|real| real.starts_with(self.root())),
                "this run's plan lies outside the project; ask the user to run `planbox resume`"
            );
        }
        Ok(earlier)
    }
}
