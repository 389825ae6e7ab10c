//! `planbox.toml`: the user's file, then the project's, then one named with `--config`.

mod isolation;
mod limits;
mod trust;
mod user;
mod workers;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use indexmap::IndexMap;
use serde::Deserialize;

pub use isolation::Isolation;
pub use limits::{LimitChanges, Limits};
pub use trust::Trust;
pub use user::{PrivateDir, UserDirs};
pub use workers::Workers;
#[cfg(feature = "workers")]
pub use workers::{Tls, TlsFiles};

use crate::backend::{McpServer, ModelConfig};
use crate::grant::{self, Grant};
use crate::text;

/// Pins the plugins that `plugin add` has fetched.
pub const LOCK_FILE: &str = "planbox.lock";
pub const FILE_NAME: &str = "planbox.toml";
const MAX_FILE_SIZE: u64 = 1 << 20;
const DEFAULT_TIER: &str = "sonnet";

/// Tasks mostly wait for models, so even a small machine runs this many.
const MIN_DEFAULT_JOBS: usize = 8;

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub allow: Vec<Grant>,
    pub default_model: String,
    pub models: IndexMap<String, ModelConfig>,
    pub mcp: IndexMap<String, McpServer>,
    pub jobs: usize,
    pub limits: Limits,
    pub isolation: Isolation,
    pub workers: Option<Workers>,
    /// The project's file, if part of it was ignored for want of `planbox trust`.
    pub untrusted: Option<PathBuf>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    allow: Vec<Grant>,
    default_model: Option<String>,
    models: IndexMap<String, ModelConfig>,
    mcp: IndexMap<String, McpServer>,
    jobs: Option<NonZeroUsize>,
    limits: LimitChanges,
    isolation: Isolation,
    workers: Option<Workers>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            allow: Vec::new(),
            default_model: DEFAULT_TIER.to_owned(),
            models: IndexMap::new(),
            mcp: IndexMap::new(),
            jobs: std::thread::available_parallelism().map_or(1, usize::from).max(MIN_DEFAULT_JOBS),
            limits: Limits::default(),
            isolation: Isolation::default(),
            workers: None,
            untrusted: None,
        }
    }
}

impl Config {
    /// With no `project`, gives what holds before the plan has said where that is.
    pub fn load(
        user: &UserDirs,
        project: Option<&Path>,
        named: Option<&Path>,
    ) -> anyhow::Result<Self> {
        let mut config = Self::default();
        let users = user.config.join(FILE_NAME);
        if users.exists() {
            config.apply(&users, &read(&users)?)?;
        }
        let is_named = |path: &Path| {
            named.and_then(|named| named.canonicalize().ok()) == path.canonicalize().ok()
        };
        if let Some(project) = project
            && let path = project.join(FILE_NAME)
            && path.is_file()
            && !is_named(&path)
        {
            let text = read(&path)?;
            if Trust::of(user, project).covers_config(&text) {
                config.apply(&path, &text)?;
            } else {
                config.apply_untrusted(path, &text)?;
            }
        }
        if let Some(path) = named {
            config.apply(path, &read(path)?)?;
        }
        Ok(config)
    }

    /// Takes all that `text`, the content of `path`, sets.
    pub fn apply(&mut self, path: &Path, text: &str) -> anyhow::Result<()> {
        let file: File = text::from_toml(text)
            .with_context(|| format!("{} is not a valid configuration", path.display()))?;
        if let Some(name) = file.mcp.keys().find(|name| !grant::is_server_name(name)) {
            let path = path.display();
            bail!(
                "{path}: rename [mcp.{name}]; use letters, digits, `-` and single `_` between them"
            );
        }
        self.limits = file.limits.over(self.limits);
        self.isolation = file.isolation.over(std::mem::take(&mut self.isolation));
        let workers = file.workers.map(|it| it.read_in(path.parent().unwrap_or(path)));
        self.workers = workers.or(self.workers.take());
        self.allow.extend(file.allow);
        self.models.extend(file.models);
        self.mcp.extend(file.mcp);
        self.jobs = file.jobs.map_or(self.jobs, usize::from);
        if let Some(tier) = file.default_model {
            self.default_model = tier;
        }
        Ok(())
    }

    /// A file that nobody has trusted may only ask for less.
    fn apply_untrusted(&mut self, path: PathBuf, text: &str) -> anyhow::Result<()> {
        let mut wanted = self.clone();
        wanted.apply(&path, text)?;
        self.limits = self.limits.min(wanted.limits);
        self.jobs = self.jobs.min(wanted.jobs);
        self.untrusted = (*self != wanted).then_some(path);
        Ok(())
    }
}

pub fn read(path: &Path) -> anyhow::Result<String> {
    text::read_file(path, MAX_FILE_SIZE, "the most that a configuration may be")
}
