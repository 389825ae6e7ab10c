//! What a plugin may do: what it requests, the user grants and its task's `allow` leaves.
//!
//! A [`Grant`] serves three ends: what is given, what is requested, and what one effect needs.

mod guard;
mod parse;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobMatcher;
use serde::{Deserialize, Serialize};

pub use guard::{is_secret, secret_names};
pub use parse::is_server_name;

use crate::{paths, text};

#[derive(Debug, Clone, PartialEq)]
pub enum Grant {
    Read(Paths),
    Write(Paths),
    Mount {
        folder: Paths,
        writable: bool,
    },
    /// A program and its leading arguments. Empty for any program.
    Run(Vec<String>),
    /// A host, `*.domain` or `*`, and perhaps a port.
    Net(String, Option<u16>),
    /// A variable's name, or `*`.
    Env(String),
    /// An MCP server's name or `*`, and perhaps one of its tools.
    Mcp(String, Option<String>),
    Agent,
    /// Whatever the plugin requests.
    All,
}

/// A file, a folder with all that it holds, or a glob.
#[derive(Debug, Clone)]
pub struct Paths {
    text: String,
    /// Relative to the project root, or absolute. Links in it are never followed, so a project
    /// cannot point a granted name somewhere else.
    base: PathBuf,
    below: Option<GlobMatcher>,
}

impl PartialEq for Paths {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl Paths {
    /// Exactly `path`, which is absolute.
    pub fn exactly(path: &Path, project: &Path) -> Self {
        let base = paths::shorten(path, project).to_owned();
        Self { text: paths::escape(&base.to_string_lossy()), base, below: None }
    }

    /// `*` stands for the whole kind.
    pub fn is_any(&self) -> bool {
        self.text == "*"
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same paths for a program that knows only globs.
    pub fn as_globs(&self) -> Vec<String> {
        let base = paths::escape(&self.base.to_string_lossy());
        let below = |glob: &str| Path::new(&base).join(glob).display().to_string();
        match &self.below {
            Some(glob) => vec![below(glob.glob().glob())],
            None if base.is_empty() => vec![below("**")],
            None => vec![base.clone(), below("**")],
        }
    }

    /// The file or folder that all of these paths lie in.
    pub fn base(&self, project: &Path) -> PathBuf {
        paths::normalise(&project.join(&self.base))
    }

    /// As something needed, a glob stands for itself.
    fn as_path(&self, project: &Path) -> PathBuf {
        let mut path = self.base(project);
        path.extend(self.below.as_ref().map(|below| below.glob().glob()));
        path
    }

    /// It may say no to a glob that is in fact covered, but never yes to one that is not.
    fn includes(&self, other: &Self, project: &Path) -> bool {
        let globs = self.below.as_ref().zip(other.below.as_ref());
        // As text, `**` matches `*`, and `*` matches `?`, though each stands for more.
        let may_stand_for_more = globs.is_some_and(|(own, other)| {
            let (own, other) = (own.glob().glob(), other.glob().glob());
            let is_any_depth = own.starts_with("**") && own.matches('/').count() <= 1;
            own.contains(['?', '[']) || (other.contains("**") && !is_any_depth)
        });
        self == other || (!may_stand_for_more && self.contains(&other.as_path(project), project))
    }

    fn contains(&self, path: &Path, project: &Path) -> bool {
        let Ok(rest) = path.strip_prefix(self.base(project)) else { return false };
        self.below.as_ref().is_none_or(|below| below.is_match(rest))
    }
}

impl Grant {
    pub fn is_whole_kind(&self) -> bool {
        match self {
            Self::Read(paths) | Self::Write(paths) | Self::Mount { folder: paths, .. } => {
                paths.is_any()
            }
            Self::Run(prefix) => prefix.is_empty(),
            Self::Net(name, _) | Self::Env(name) | Self::Mcp(name, _) => name == "*",
            Self::Agent => false,
            Self::All => true,
        }
    }

    fn covers(&self, need: &Self, project: &Path) -> bool {
        match (self, need) {
            (Self::Read(given), Self::Read(need)) | (Self::Write(given), Self::Write(need)) => {
                given.includes(need, project)
            }
            (
                Self::Mount { folder, writable },
                Self::Mount { folder: need, writable: needs_write },
            ) => (*writable || !needs_write) && folder.contains(&need.base(project), project),
            (Self::Run(prefix), Self::Run(argv)) => argv.starts_with(prefix),
            (Self::Net(hosts, port), Self::Net(host, needed_port)) => {
                let matches =
                    hosts.strip_prefix('*').map_or(hosts == host, |domain| host.ends_with(domain));
                matches && (port.is_none() || port == needed_port)
            }
            (Self::Env(names), Self::Env(name)) => names == "*" || names == name,
            (Self::Mcp(servers, tool), Self::Mcp(server, needed_tool)) => {
                (servers == "*" || servers == server) && (tool.is_none() || tool == needed_tool)
            }
            (Self::Agent, Self::Agent) => true,
            _ => false,
        }
    }

    /// As a request or in a task's `allow`, a whole kind lets through whatever the user gives.
    fn admits(&self, need: &Self, project: &Path) -> bool {
        let is_same_kind = std::mem::discriminant(self) == std::mem::discriminant(need);
        *self == Self::All || (is_same_kind && self.is_whole_kind()) || self.covers(need, project)
    }

    /// The grant to suggest for this need.
    fn generalised(&self) -> Self {
        match self {
            Self::Run(argv) => Self::Run(argv.iter().take(1).cloned().collect()),
            Self::Net(host, _) => Self::Net(host.clone(), None),
            other => other.clone(),
        }
    }

    /// What giving it means, for the user who is asked.
    pub fn consequence(&self) -> &'static str {
        match self {
            Self::Read(_) => "it can read those files",
            Self::Write(_) => "it can change or remove those files",
            Self::Mount { .. } => "it can open anything in that folder, secrets included",
            Self::Run(_) => {
                "it can start that program, and many programs (git, cargo) can run any code"
            }
            Self::Net(..) => "it can send whatever it has read to that host",
            Self::Env(_) => "it can read that variable",
            Self::Mcp(..) => "it can do whatever that MCP server does for it, outside the sandbox",
            Self::Agent => "it can send what it has read to your models, at your cost",
            Self::All => "it can do whatever it requests",
        }
    }

    /// For example `--allow 'write:src/**'`.
    pub fn as_flag(&self) -> String {
        format!("--allow {}", text::shell_word(&self.to_string()))
    }
}

/// Whether `given` covers `need`, where no plugin is involved, so that `all` covers anything.
pub fn is_within(need: &Grant, given: &[Grant]) -> bool {
    Grants::new(Arc::default(), given.to_vec(), std::slice::from_ref(need)).allows(need)
}

/// The project that grants are about.
#[derive(Debug, Default)]
pub struct Project {
    pub root: PathBuf,
    /// Where plugins and prompts are found. Writing there changes what later runs execute.
    pub plugin_folders: Vec<PathBuf>,
}

/// A request that the host refused.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Denial {
    /// What was asked, written as a grant.
    pub request: String,
    pub message: String,
    /// The grant that would allow it, if any would.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<String>,
}

impl Denial {
    /// For something that no grant can allow.
    pub fn outright(need: &Grant, why: &str) -> Self {
        let request = text::clip(&need.to_string(), 400).into_owned();
        Self { message: format!("denied {request}: {why}"), request, grant: None }
    }
}

/// One list that a need must be on.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Bound {
    grants: Arc<[Grant]>,
    /// Why a need that is not on it is denied.
    refusal: Arc<str>,
    /// Whether it is read as the user's own grants are, so that it must name a secret to reach it.
    is_ceiling: bool,
}

/// All that decides what one plugin call may do.
#[derive(Debug, Clone)]
pub struct Grants {
    project: Arc<Project>,
    given: Arc<[Grant]>,
    bounds: Vec<Bound>,
}

/// [`Grants`] as plain data, whose relative paths start at no root yet.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Permissions {
    given: Arc<[Grant]>,
    bounds: Vec<Bound>,
}

impl Permissions {
    /// Leaves only what the owner of the machine has given too.
    pub fn put_under(&mut self, ceiling: &Arc<[Grant]>, refusal: &str) {
        self.bounds.push(Bound {
            grants: Arc::clone(ceiling),
            refusal: refusal.into(),
            is_ceiling: true,
        });
    }

    pub fn at(self, project: Arc<Project>) -> Grants {
        Grants { project, given: self.given, bounds: self.bounds }
    }
}

impl Grants {
    /// What `given` means for a plugin that makes these `requests`.
    pub fn new(project: Arc<Project>, mut given: Vec<Grant>, requests: &[Grant]) -> Self {
        if given.contains(&Grant::All) {
            given.extend_from_slice(requests);
        }
        Self { project, given: given.into(), bounds: Vec::new() }
    }

    pub fn permissions(&self) -> Permissions {
        Permissions { given: Arc::clone(&self.given), bounds: self.bounds.clone() }
    }

    /// Leaves only what is also in `grants`.
    #[must_use]
    pub fn within(mut self, grants: impl Into<Arc<[Grant]>>, refusal: impl Into<Arc<str>>) -> Self {
        self.bounds.push(Bound {
            grants: grants.into(),
            refusal: refusal.into(),
            is_ceiling: false,
        });
        self
    }

    pub fn allows(&self, need: &Grant) -> bool {
        self.refusing(need).is_none() && self.is_given(need)
    }

    pub fn check(&self, need: &Grant) -> Result<(), Denial> {
        if let Some(bound) = self.refusing(need) {
            return Err(Denial::outright(need, &bound.refusal));
        }
        if self.is_given(need) {
            return Ok(());
        }
        let grant = need.generalised();
        let denial = Denial::outright(need, &format!("it needs {}", grant.as_flag()));
        Err(Denial { grant: Some(grant.to_string()), ..denial })
    }

    /// Whether a denial of an earlier run would not happen now.
    pub fn lifts(&self, denial: &Denial) -> bool {
        denial.grant.is_some() && denial.request.parse().is_ok_and(|need| self.allows(&need))
    }

    /// Whether a grant that starts within `folder` lets `path` be read or listed.
    pub fn names_for_reading(&self, folder: &Path, path: &Path) -> bool {
        let root = &self.project.root;
        self.held().any(|grant| {
            matches!(grant, Grant::Read(paths) if paths.base(root).starts_with(folder)
                && (paths.contains(path, root) || (path.starts_with(paths.base(root)) && path.is_dir())))
        })
    }

    /// Whether `folder` may be listed on the way to files that a `read:` grant covers.
    pub fn reaches_into(&self, folder: &Path) -> bool {
        self.held().any(|grant| matches!(grant, Grant::Read(paths) if folder.starts_with(paths.base(&self.project.root))))
    }

    /// A held grant such as `run:git diff`, where `need` is `run:git` and that is not held.
    pub fn with_arguments(&self, need: &Grant) -> Option<&Grant> {
        let Grant::Run(program) = need else { return None };
        let extends = |held: &&Grant| matches!(held, Grant::Run(argv) if argv.starts_with(program));
        self.held().find(extends).filter(|_| !self.allows(need))
    }

    /// The grants that hold in full, for whatever cannot ask about each effect.
    pub fn held(&self) -> impl Iterator<Item = &Grant> {
        let mut candidates: Vec<&Grant> = Vec::new();
        for grant in
            self.given.iter().chain(self.bounds.iter().flat_map(|bound| bound.grants.iter()))
        {
            if !candidates.contains(&grant) {
                candidates.push(grant);
            }
        }
        candidates.into_iter().filter(|grant| self.allows(grant))
    }

    fn refusing(&self, need: &Grant) -> Option<&Bound> {
        let admits = |Bound { grants, is_ceiling, .. }: &Bound| match is_ceiling {
            true => grants.contains(&Grant::All) || self.is_among(grants, need),
            false => grants.iter().any(|grant| grant.admits(need, &self.project.root)),
        };
        self.bounds.iter().find(|bound| !admits(bound))
    }

    fn is_given(&self, need: &Grant) -> bool {
        self.is_among(&self.given, need)
    }

    fn is_among(&self, given: &[Grant], need: &Grant) -> bool {
        let covers = |given: &&Grant| given.covers(need, &self.project.root);
        given.iter().filter(covers).any(|given| match (given, need) {
            (Grant::Read(given), Grant::Read(need)) => {
                guard::names_secrets(given, need, &self.project)
            }
            (Grant::Write(given), Grant::Write(need)) => {
                guard::names_secrets(given, need, &self.project)
                    && guard::names_plugin_folders(given, need, &self.project)
            }
            _ => true,
        })
    }
}
