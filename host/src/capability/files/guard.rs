//! Decides where a path leads, and whether a plugin may go there.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytesize::ByteSize;

use crate::capability::{Host, Problem};
use crate::config::{self, Limits};
use crate::grant::{self, Denial, Grant, Grants, Paths};
use crate::ids::ErrorCode;
use crate::paths;
use crate::workspace::{self, ARTEFACTS, RUNS, SCRATCH, runs};

/// Never written by a plugin, in any folder.
pub const OWN_FILES: [&str; 2] = [config::FILE_NAME, config::LOCK_FILE];

/// A path with its links followed.
#[derive(Debug)]
pub struct Target {
    pub path: PathBuf,
    /// The folder that opening it may not leave, should a link appear meanwhile.
    pub anchor: PathBuf,
    /// Where this process finds that folder.
    pub anchor_at: PathBuf,
    pub zone: Zone,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Ordinary,
    Secret,
    Scratch,
    Artefact,
}

#[derive(Debug)]
pub enum Refusal {
    Denied(Denial),
    Problem(Problem),
    Io(io::Error),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Denial> for Refusal {
    fn from(denial: Denial) -> Self {
        Self::Denied(denial)
    }
}

impl Refusal {
    /// Gives the system's refusal to read `path` a code of its own, so that a search can go on.
    pub(super) fn of_reading(self, path: &str) -> Self {
        match self {
            Self::Io(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                Self::Problem(Problem::new(ErrorCode::Unreadable, format!("{path}: {error}")))
            }
            other => other,
        }
    }

    pub fn into_problem(self, path: &str) -> Problem {
        match self {
            Self::Denied(denial) => Problem::new(ErrorCode::Denied, denial.message),
            Self::Problem(problem) => problem,
            Self::Io(error) if paths::is_missing(&error) => {
                Problem::new(ErrorCode::NotFound, format!("{path} does not exist"))
            }
            Self::Io(error) => Problem::failed(format!("{path}: {error}")),
        }
    }
}

/// The file system as one plugin call sees it.
pub struct View {
    pub(super) host: Arc<Host>,
    pub(super) grants: Grants,
    home: Option<PathBuf>,
    scratch: PathBuf,
    pub(super) file_size: ByteSize,
}

impl View {
    /// For looking at files outside any attempt.
    pub fn without_scratch(
        host: &Arc<Host>,
        grants: Grants,
        home: Option<PathBuf>,
        limits: &Limits,
    ) -> Self {
        Self::new(host, grants, home, Path::new(SCRATCH).join("none"), limits)
    }

    /// `scratch` is from the workspace.
    pub(super) fn new(
        host: &Arc<Host>,
        grants: Grants,
        home: Option<PathBuf>,
        scratch: PathBuf,
        limits: &Limits,
    ) -> Self {
        let scratch = host.workspace.path().join(scratch);
        Self { host: Arc::clone(host), grants, home, scratch, file_size: limits.file_size }
    }

    pub(super) fn readable(&self, path: &str) -> Result<Target, Refusal> {
        let (named, real) = self.follow(path, Grant::Read)?;
        let is_in_own_run = real.starts_with(self.host.workspace.path());
        if !is_in_own_run && real.ancestors().any(|folder| self.hides_run(folder, &real)) {
            return Err(io::Error::from(io::ErrorKind::NotFound).into());
        }
        let mut target = self.may_read(real)?;
        // A secret stays one when its name is a link to an ordinary file.
        if named != target.path && self.is_secret(&named) {
            self.grants.check(&self.need(Grant::Read, &named))?;
            target.zone = Zone::Secret;
        }
        Ok(target)
    }

    /// Whether `folder` holds other runs, and no grant names it so as to reach `path`.
    pub(super) fn hides_run(&self, folder: &Path, path: &Path) -> bool {
        let all_runs = self.host.tree.root().join(runs::FOLDER);
        let named = if folder.starts_with(&all_runs) { &all_runs } else { folder };
        (folder == all_runs || workspace::is_workspace(folder))
            && !self.grants.names_for_reading(named, path)
    }

    /// The rules for a path that has no link in it and lies in no other run.
    pub(super) fn may_read(&self, path: PathBuf) -> Result<Target, Refusal> {
        let (host, need) = (&self.host, || self.need(Grant::Read, &path));
        if let Ok(inside) = path.strip_prefix(host.workspace.path()) {
            let is_output = inside.iter().next().is_none_or(|top| top == ARTEFACTS || top == RUNS);
            if !is_output && !path.starts_with(&self.scratch) {
                return Err(Denial::outright(
                    &need(),
                    "of the workspace, only artefacts/ and runs/ can be read",
                )
                .into());
            }
            return Ok(self.target(path, Zone::Ordinary));
        }
        let open = self.open_folder(&path);
        let hides = |private: &PathBuf| {
            path.starts_with(private) && open.is_none_or(|open| !open.starts_with(private))
        };
        if host.private.iter().any(hides) {
            return Err(Denial::outright(&need(), "it is planbox's own").into());
        }
        let is_secret = self.is_secret(&path);
        if (open.is_none() || is_secret)
            && !(!is_secret && self.grants.reaches_into(&path) && host.tree.locate(&path).is_dir())
        {
            self.grants.check(&need())?;
        }
        Ok(self.target(path, if is_secret { Zone::Secret } else { Zone::Ordinary }))
    }

    pub(super) fn writable(&self, path: &str) -> Result<Target, Refusal> {
        let (named, real) = self.follow(path, Grant::Write)?;
        let is_guarded = self.is_secret(&named) || is_own_file(&named);
        if named != real && is_guarded {
            self.may_write(named)?;
        }
        self.may_write(real)
    }

    /// Removing a link removes the link, not what it leads to.
    pub(super) fn removable(&self, path: &str) -> Result<Target, Refusal> {
        let path = Path::new(path);
        let name = path.file_name().ok_or_else(|| {
            Refusal::Problem(Problem::invalid(format!("{} names no file", path.display())))
        })?;
        let (_, folder) =
            self.follow(&path.parent().unwrap_or(path).to_string_lossy(), Grant::Write)?;
        self.may_write(folder.join(name))
    }

    /// Whether the plugin could have written `path` itself, which has no link in it.
    pub fn may_change(&self, path: &Path) -> Result<(), Denial> {
        match self.may_write(path.to_owned()) {
            Err(Refusal::Denied(denial)) => Err(denial),
            _ => Ok(()),
        }
    }

    pub fn refusal_to_read(&self, path: &str) -> Option<Refusal> {
        self.readable(path).err()
    }

    pub fn refusal_to_write(&self, path: &str) -> Option<Refusal> {
        self.writable(path).err()
    }

    /// Whether `path` is one that no grant reaches, or only one that names it.
    pub fn is_protected(&self, path: &Path) -> bool {
        let is_plugin =
            self.host.tree.plugin_folders().iter().any(|folder| path.starts_with(folder));
        is_plugin || is_own_file(path) || self.is_secret(path)
    }

    fn may_write(&self, path: PathBuf) -> Result<Target, Refusal> {
        let (host, need) = (&self.host, self.need(Grant::Write, &path));
        let refuse = |why| Err(Denial::outright(&need, why).into());
        if path.starts_with(&self.scratch) {
            return Ok(self.target(path, Zone::Scratch));
        }
        if let Ok(inside) = path.strip_prefix(host.workspace.path()) {
            return match inside
                .strip_prefix(ARTEFACTS)
                .ok()
                .filter(|name| name.file_name().is_some())
            {
                None => refuse("in the workspace, only new files under artefacts/ can be written"),
                Some(_) => Ok(self.target(path, Zone::Artefact)),
            };
        }
        if host.tree.original().is_some_and(|project| path.starts_with(project)) {
            return refuse(
                "it lies in the real project, and this task works in a copy; give its path from the root",
            );
        }
        let is_private = host.private.iter().any(|private| path.starts_with(private));
        if is_own_file(&path) || (is_private && !host.tree.is_in_copy(&path)) {
            return refuse("planbox's own configuration, lock file and caches are never writable");
        }
        if path.starts_with(host.tree.root().join(runs::FOLDER))
            || path.ancestors().any(workspace::is_workspace)
        {
            return refuse("other runs are never writable");
        }
        self.grants.check(&need)?;
        Ok(self.target(path, Zone::Ordinary))
    }

    /// The path as it was named, and where it leads.
    fn follow(
        &self,
        path: &str,
        access: fn(Paths) -> Grant,
    ) -> Result<(PathBuf, PathBuf), Refusal> {
        if path.len() > paths::MAX_BYTES {
            let message = format!("a path may have at most {} bytes", paths::MAX_BYTES);
            return Err(Refusal::Problem(Problem::invalid(message)));
        }
        let joined = self.host.tree.root().join(path);
        let named = paths::normalise(&joined);
        match self.host.tree.resolve(&joined) {
            Ok(real) => Ok((named, real)),
            // Even the kind of error would say something about a place that is not granted.
            Err(error) if self.open_folder(&named).is_none() => {
                self.grants.check(&self.need(access, &named))?;
                Err(error.into())
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The innermost folder around `path` that needs no grant to read.
    fn open_folder(&self, path: &Path) -> Option<&Path> {
        let folders = self
            .host
            .open_folders
            .iter()
            .chain(&self.home)
            .map(PathBuf::as_path)
            .chain([self.host.tree.root()]);
        folders
            .filter(|folder| path.starts_with(folder))
            .max_by_key(|folder| folder.as_os_str().len())
    }

    fn is_secret(&self, path: &Path) -> bool {
        // From the project where possible: a plugin's folder may itself be a link into a secret.
        let outermost = Some(self.host.tree.root()).filter(|project| path.starts_with(project));
        grant::is_secret(paths::shorten(path, outermost.unwrap_or(Path::new("/"))))
    }

    pub(super) fn need(&self, access: fn(Paths) -> Grant, path: &Path) -> Grant {
        access(Paths::exactly(path, self.host.tree.root()))
    }

    fn target(&self, path: PathBuf, zone: Zone) -> Target {
        let workspace =
            Some(self.host.workspace.path()).filter(|workspace| path.starts_with(workspace));
        let anchor =
            workspace.or_else(|| self.open_folder(&path)).unwrap_or(Path::new("/")).to_owned();
        Target { path, anchor_at: self.host.tree.locate(&anchor).into(), anchor, zone }
    }
}

fn is_own_file(path: &Path) -> bool {
    path.iter().any(|part| OWN_FILES.iter().any(|name| part.eq_ignore_ascii_case(name)))
}
