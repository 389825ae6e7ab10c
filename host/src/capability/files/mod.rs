//! The `files` interface.

mod disk;
mod guard;
mod mount;
mod quota;
mod walk;

use std::io::{self, ErrorKind};
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use guard::{Guard, OWN_FILES, View};

use super::{Call, Content, Fault, Problem, to_value};
use crate::paths;
use crate::workspace::journal::{Kind, Secrecy};
use crate::workspace::report::Notes;
use guard::{Refusal, Target, Zone};
use walk::Listing;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub is_dir: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    pub is_dir: bool,
    pub size: u64,
}

/// A `write` as the journal holds it.
#[derive(Debug, Serialize, Deserialize)]
pub struct WriteRequest {
    pub path: String,
    pub content: Content,
}

impl View {
    /// What an effect that only looks would give now, in the journal's terms.
    pub fn answer(&self, kind: Kind, path: &str) -> serde_json::Value {
        let answer = match kind {
            Kind::Read => self.read(path).map(to_value),
            Kind::Stat => self.stat(path).map(to_value),
            Kind::List => self.list_dir(path).map(|it| to_value(it.entries)),
            _ => self.glob(path).map(|it| to_value(it.entries)),
        };
        to_value(answer.map_err(|refusal| refusal.into_problem(path)))
    }
}

impl Call {
    pub(super) fn view(&self) -> View {
        View::new(
            &self.services,
            self.grants.clone(),
            self.home.clone(),
            self.attempt.scratch_folder(),
            self.limits(),
        )
    }

    pub async fn read(&self, path: &str) -> Result<Vec<u8>, Fault> {
        let view = self.view();
        let is_secret = view.readable(path).is_ok_and(|target| target.zone == Zone::Secret);
        let content =
            self.effect(if is_secret { Kind::Secret } else { Kind::Read }, path, |_| async {
                let content = self.allowed(path, view.read(path))?;
                if is_secret {
                    self.hide_lines(path, &content.0);
                }
                Ok(content)
            });
        Ok(content.await?.0)
    }

    pub async fn stat(&self, path: &str) -> Result<Option<Metadata>, Fault> {
        self.effect(Kind::Stat, path, |_| async { self.allowed(path, self.view().stat(path)) })
            .await
    }

    pub async fn list_dir(&self, path: &str) -> Result<Vec<Entry>, Fault> {
        self.effect(Kind::List, path, |_| async { self.listed(path, self.view().list_dir(path)) })
            .await
    }

    pub async fn glob(&self, pattern: &str) -> Result<Vec<Entry>, Fault> {
        self.effect(Kind::Glob, pattern, |_| async {
            let (view, owned) = (self.view(), pattern.to_owned());
            let found = tokio::task::spawn_blocking(move || view.glob(&owned)).await;
            self.listed(pattern, found.unwrap_or_else(|error| Err(io::Error::other(error).into())))
        })
        .await
    }

    pub async fn write(&self, path: &str, content: Vec<u8>) -> Result<(), Fault> {
        let (size, limits) = (content.len() as u64, self.limits());
        if size > limits.file_size.0 {
            return Err(Problem::limit(
                format_args!("{path} would be larger than {}", limits.file_size),
                "file_size",
            )
            .into());
        }
        self.charge_new_file(size)?;
        let request = WriteRequest { path: path.to_owned(), content: Content(content) };
        self.effect(Kind::Write, &request, |_| async {
            let target =
                self.allowed(path, self.view().writable(path, &self.attempt.identity.lineage))?;
            let is_artefact = target.zone == Zone::Artefact;
            let masked =
                is_artefact.then(|| self.services.portable.mask_bytes(request.content.0.clone()));
            self.changed(
                path,
                &target,
                disk::write(&target, masked.as_ref().unwrap_or(&request.content.0)),
            )
        })
        .await
    }

    pub async fn remove(&self, path: &str) -> Result<(), Fault> {
        self.effect(Kind::Remove, path, |_| async {
            let target =
                self.allowed(path, self.view().removable(path, &self.attempt.identity.lineage))?;
            self.changed(path, &target, disk::remove(&target))
        })
        .await
    }

    /// The folder that `path` leads to, if the plugin may read there.
    pub(super) fn folder(&self, path: &str) -> Result<std::path::PathBuf, Fault> {
        let target = self.allowed(path, self.view().readable(path))?;
        if !target.path.is_dir() {
            return Err(Problem::new(Problem::NOT_FOUND, format!("{path} is not a folder")).into());
        }
        Ok(target.path)
    }

    fn listed(&self, path: &str, listing: Result<Listing, Refusal>) -> Result<Vec<Entry>, Fault> {
        let Listing { entries, gaps } = self.allowed(path, listing)?;
        let concerns = gaps.into_iter().map(|gap| self.presentable(gap)).collect();
        self.note(Notes { concerns, ..Notes::default() });
        Ok(entries)
    }

    fn allowed<T>(&self, path: &str, result: Result<T, Refusal>) -> Result<T, Fault> {
        result.map_err(|refusal| match refusal {
            Refusal::Denied(denial) => self.deny(denial).into(),
            Refusal::Storage(error) => self.services.halt.storage_fault(&error).into(),
            other => other.into_problem(path).into(),
        })
    }

    /// A full disk, or a failing workspace, is not the plugin's to handle.
    fn changed(&self, path: &str, target: &Target, result: io::Result<()>) -> Result<(), Fault> {
        let is_storage_fault = |error: &io::Error| match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => true,
            ErrorKind::ReadOnlyFilesystem => {
                target.path.starts_with(self.services.workspace.path())
            }
            _ => error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error()),
        };
        match result {
            Err(error) if is_storage_fault(&error) => {
                Err(self.services.halt.storage_fault(&format_args!("{path}: {error}")).into())
            }
            result => self.allowed(path, result.map_err(Refusal::from)),
        }
    }

    /// Keeps a secret file's values out of the effects that follow, such as a model's next turn.
    fn hide_lines(&self, path: &str, content: &[u8]) {
        let name = paths::shorten(Path::new(path), &self.services.project).display().to_string();
        for (number, line) in
            String::from_utf8_lossy(content).lines().enumerate().take(MAX_SECRET_LINES)
        {
            let value = line
                .split_once('=')
                .map(|(_, value)| value)
                .filter(|value| value.len() > 2)
                .unwrap_or(line);
            let value = value.trim().trim_matches(['"', '\'']);
            self.services.portable.hide(&format!("{name}:{}", number + 1), value, Secrecy::File);
        }
    }
}

/// Each is looked for in every later effect, and no key or `.env` is this long.
const MAX_SECRET_LINES: usize = 500;
