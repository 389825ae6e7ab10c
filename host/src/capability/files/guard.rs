//! Decides where a path leads, and whether a plugin may go there.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytesize::ByteSize;

use crate::capability::{Problem, Services};
use crate::config::{self, Limits};
use crate::grant::{self, Denial, Grant, Grants, Paths};
use crate::sync::Mutex;
use crate::workspace::{self, ARTEFACTS, RUNS, runs};
use crate::{paths, registry};

/// Never written by a plugin, in any folder.
pub const OWN_FILES: [&str; 2] = [config::FILE_NAME, registry::LOCK_FILE];

/// The places of one run that have rules of their own.
#[derive(Debug, Default)]
pub struct Guard {
    /// The `--skills` folders, which any plugin may read.
    pub open_folders: Vec<PathBuf>,
    /// planbox's own folders and the `--config` file.
    pub private: Vec<PathBuf>,
    pub plugin_folders: Vec<PathBuf>,
    /// The names in `artefacts/` that tasks' outputs take, in lower case: `a.json`, `b/*.txt`.
    pub reserved: HashSet<String>,
    /// Whose each file in `artefacts/` is.
    claims: Mutex<HashMap<PathBuf, Claim>>,
}

#[derive(Debug)]
struct Claim {
    /// The key of an instance of the top plan, which shares its files with its children.
    owner: String,
    /// Made before this resume, by an instance that an edit may since have replaced.
    is_inherited: bool,
}

/// A path with its links followed.
#[derive(Debug)]
pub struct Target {
    pub path: PathBuf,
    /// The folder that opening it may not leave, should a link appear meanwhile.
    pub anchor: PathBuf,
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
    Storage(io::Error),
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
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
                Self::Problem(Problem::new("unreadable", format!("{path}: {error}")))
            }
            other => other,
        }
    }

    pub fn into_problem(self, path: &str) -> Problem {
        match self {
            Self::Denied(denial) => Problem::new(Problem::DENIED, denial.message),
            Self::Problem(problem) => problem,
            Self::Io(error) if paths::is_missing(&error) => {
                Problem::new(Problem::NOT_FOUND, format!("{path} does not exist"))
            }
            Self::Io(error) | Self::Storage(error) => Problem::failed(format!("{path}: {error}")),
        }
    }
}

impl Guard {
    /// Notes that an instance of an earlier launch wrote `path`, from the workspace.
    pub fn inherit_claim(&self, path: PathBuf, lineage: &str) {
        self.claims
            .lock()
            .entry(path)
            .or_insert(Claim { owner: family(lineage).to_owned(), is_inherited: true });
    }

    fn is_reserved(&self, below_artefacts: &Path) -> bool {
        let name = below_artefacts.to_string_lossy().to_lowercase();
        let mut parts = name.split('/');
        let first = parts.next().unwrap_or_default();
        let Some(second) = parts.next() else {
            return self.reserved.contains(first) || self.reserved.contains(&format!("{first}/"));
        };
        let numbered = second.split_once('.').filter(|(index, _)| index.parse::<usize>().is_ok());
        self.reserved.contains(first)
            || numbered.is_some_and(|(_, extension)| {
                self.reserved.contains(&format!("{first}/*.{extension}"))
            })
    }
}

fn family(lineage: &str) -> &str {
    lineage.split('/').next().unwrap_or_default()
}

/// The file system as one plugin call sees it.
pub struct View {
    pub(super) services: Arc<Services>,
    pub(super) grants: Grants,
    home: Option<PathBuf>,
    scratch: PathBuf,
    pub(super) file_size: ByteSize,
}

impl View {
    /// `scratch` is from the workspace.
    pub fn new(
        services: &Arc<Services>,
        grants: Grants,
        home: Option<PathBuf>,
        scratch: PathBuf,
        limits: &Limits,
    ) -> Self {
        let scratch = services.workspace.path().join(scratch);
        Self { services: Arc::clone(services), grants, home, scratch, file_size: limits.file_size }
    }

    pub(super) fn readable(&self, path: &str) -> Result<Target, Refusal> {
        let (named, real) = self.follow(path, Grant::Read)?;
        let is_in_own_run = real.starts_with(self.services.workspace.path());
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
        let all_runs = self.services.project.join(runs::FOLDER);
        let named = if folder.starts_with(&all_runs) { &all_runs } else { folder };
        (folder == all_runs || workspace::is_workspace(folder))
            && !self.grants.names_for_reading(named, path)
    }

    /// The rules for a path that has no link in it and lies in no other run.
    pub(super) fn may_read(&self, path: PathBuf) -> Result<Target, Refusal> {
        let (services, need) = (&self.services, || self.need(Grant::Read, &path));
        if let Ok(inside) = path.strip_prefix(services.workspace.path()) {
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
        if services.guard.private.iter().any(hides) {
            return Err(Denial::outright(&need(), "it is planbox's own").into());
        }
        let is_secret = self.is_secret(&path);
        if (open.is_none() || is_secret)
            && !(!is_secret && self.grants.reaches_into(&path) && path.is_dir())
        {
            self.grants.check(&need())?;
        }
        Ok(self.target(path, if is_secret { Zone::Secret } else { Zone::Ordinary }))
    }

    pub(super) fn writable(&self, path: &str, lineage: &str) -> Result<Target, Refusal> {
        let (named, real) = self.follow(path, Grant::Write)?;
        let is_guarded = self.is_secret(&named) || is_own_file(&named);
        if named != real && is_guarded {
            self.may_write(named, lineage)?;
        }
        self.may_write(real, lineage)
    }

    /// Removing a link removes the link, not what it leads to.
    pub(super) fn removable(&self, path: &str, lineage: &str) -> Result<Target, Refusal> {
        let path = Path::new(path);
        let name = path.file_name().ok_or_else(|| {
            Refusal::Problem(Problem::invalid(format!("{} names no file", path.display())))
        })?;
        let (_, folder) =
            self.follow(&path.parent().unwrap_or(path).to_string_lossy(), Grant::Write)?;
        self.may_write(folder.join(name), lineage)
    }

    fn may_write(&self, path: PathBuf, lineage: &str) -> Result<Target, Refusal> {
        let (services, need) = (&self.services, self.need(Grant::Write, &path));
        let refuse = |why| Err(Denial::outright(&need, why).into());
        if path.starts_with(&self.scratch) {
            return Ok(self.target(path, Zone::Scratch));
        }
        if let Ok(inside) = path.strip_prefix(services.workspace.path()) {
            return match inside
                .strip_prefix(ARTEFACTS)
                .ok()
                .filter(|name| name.file_name().is_some())
            {
                None => refuse("in the workspace, only new files under artefacts/ can be written"),
                Some(name) if services.guard.is_reserved(name) => {
                    refuse("that name is reserved for a task's output")
                }
                Some(_) if !self.claim(inside, lineage)? => {
                    refuse("that artefact belongs to another instance")
                }
                Some(_) => Ok(self.target(path, Zone::Artefact)),
            };
        }
        if is_own_file(&path)
            || services.guard.private.iter().any(|private| path.starts_with(private))
        {
            return refuse("planbox's own configuration, lock file and caches are never writable");
        }
        if path.starts_with(services.project.join(runs::FOLDER))
            || path.ancestors().any(workspace::is_workspace)
        {
            return refuse("other runs are never writable");
        }
        self.grants.check(&need)?;
        Ok(self.target(path, Zone::Ordinary))
    }

    /// Whether a reused instance may have its file at `artefact`, from the workspace, again.
    pub fn may_take_artefact(&self, artefact: &Path, lineage: &str) -> bool {
        self.may_write(self.services.workspace.path().join(artefact), lineage).is_ok()
    }

    /// Makes an artefact the instance's own if it can be. What an earlier launch left is kept.
    fn claim(&self, artefact: &Path, lineage: &str) -> Result<bool, Refusal> {
        let (services, owner) = (&self.services, family(lineage));
        let task = |key: &str| key.split('[').next().map(str::to_owned);
        let found = services.workspace.path().join(artefact).symlink_metadata().ok();
        let mut claims = services.guard.claims.lock();
        let is_free = match claims.get(artefact) {
            Some(claim) if !claim.is_inherited => return Ok(claim.owner == owner),
            _ if found.as_ref().is_some_and(|found| !found.is_file()) => false,
            Some(claim) => task(&claim.owner) == task(owner),
            None => found.is_none() || services.history.is_some(),
        };
        if is_free {
            found
                .map_or(Ok(()), |_| services.workspace.keep_aside(artefact))
                .map_err(Refusal::Storage)?;
            claims.insert(
                artefact.to_owned(),
                Claim { owner: owner.to_owned(), is_inherited: false },
            );
        }
        Ok(is_free)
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
        let joined = self.services.project.join(path);
        let named = paths::normalise(&joined);
        match paths::resolve(&joined) {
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
            .services
            .guard
            .open_folders
            .iter()
            .chain(&self.home)
            .chain([&self.services.project]);
        folders
            .map(PathBuf::as_path)
            .filter(|folder| path.starts_with(folder))
            .max_by_key(|folder| folder.as_os_str().len())
    }

    fn is_secret(&self, path: &Path) -> bool {
        // From the project where possible: a plugin's folder may itself be a link into a secret.
        let outermost =
            Some(self.services.project.as_path()).filter(|project| path.starts_with(project));
        grant::is_secret(paths::shorten(path, outermost.unwrap_or(Path::new("/"))))
    }

    fn need(&self, access: fn(Paths) -> Grant, path: &Path) -> Grant {
        access(Paths::exactly(path, &self.services.project))
    }

    fn target(&self, path: PathBuf, zone: Zone) -> Target {
        let workspace =
            Some(self.services.workspace.path()).filter(|workspace| path.starts_with(workspace));
        let anchor =
            workspace.or_else(|| self.open_folder(&path)).unwrap_or(Path::new("/")).to_owned();
        Target { path, anchor, zone }
    }
}

fn is_own_file(path: &Path) -> bool {
    path.iter().any(|part| OWN_FILES.iter().any(|name| part.eq_ignore_ascii_case(name)))
}
