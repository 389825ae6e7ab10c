//! The `files` interface.

mod disk;
mod guard;
mod instructions;
mod mount;
mod quota;
mod search;
mod secret;
mod walk;

use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

pub use guard::{OWN_FILES, Refusal, View};
pub use instructions::Instructions;
pub use search::{Line as MatchingLine, Matches, searched_path};

use super::{Call, Content, Fault, Problem};
use crate::grant::{Denial, Grant};
use crate::halt::Stop;
use crate::ids::ErrorCode;
use crate::journal::Kind;
use crate::json::to_value;
use guard::{Target, Zone};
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
            self.host(),
            self.grants.clone(),
            self.home.clone(),
            self.context().scratch_folder(),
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
                    view.hide(path, &content.0);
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
        let content = match String::from_utf8(content) {
            Ok(text) if self.is_artefact(path) => self.passed_on(path, text).into_bytes(),
            Ok(text) => text.into_bytes(),
            Err(binary) => binary.into_bytes(),
        };
        let request = WriteRequest { path: path.to_owned(), content: Content(content) };
        self.effect(Kind::Write, &request, |_| async {
            let target = self.claimed(path, self.view().writable(path))?;
            self.changed(path, &target, disk::write(&target, &request.content.0))
        })
        .await
    }

    pub async fn remove(&self, path: &str) -> Result<(), Fault> {
        self.effect(Kind::Remove, path, |_| async {
            let target = self.claimed(path, self.view().removable(path))?;
            self.changed(path, &target, disk::remove(&target))
        })
        .await
    }

    /// The folder that `path` leads to, if the plugin may read there.
    pub(super) fn folder(&self, path: &str) -> Result<std::path::PathBuf, Fault> {
        let target = self.allowed(path, self.view().readable(path))?;
        if !self.host().tree.locate(&target.path).is_dir() {
            return Err(Problem::new(ErrorCode::NotFound, format!("{path} is not a folder")).into());
        }
        Ok(target.path)
    }

    fn listed(&self, path: &str, listing: Result<Listing, Refusal>) -> Result<Vec<Entry>, Fault> {
        let Listing { entries, gaps } = self.allowed(path, listing)?;
        self.note_concerns(gaps);
        Ok(entries)
    }

    /// An artefact can be changed only by the instance that it belongs to.
    fn claimed(&self, path: &str, target: Result<Target, Refusal>) -> Result<Target, Fault> {
        let target = self.allowed(path, target)?;
        if let Some(artefact) = self.host().workspace.artefact_at(&target.path)
            && let Err(why) = self.attempt.port.claim(artefact.to_owned())?
        {
            let need = self.view().need(Grant::Write, &target.path);
            return Err(self.deny(Denial::outright(&need, &why)).into());
        }
        Ok(target)
    }

    fn allowed<T>(&self, path: &str, result: Result<T, Refusal>) -> Result<T, Fault> {
        result.map_err(|refusal| match refusal {
            Refusal::Denied(denial) => self.deny(denial).into(),
            other => other.into_problem(path).into(),
        })
    }

    /// A full disk, or a failing workspace, is not the plugin's to handle.
    fn changed(&self, path: &str, target: &Target, result: io::Result<()>) -> Result<(), Fault> {
        let is_storage_fault = |error: &io::Error| match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::FileTooLarge => true,
            ErrorKind::ReadOnlyFilesystem => target.path.starts_with(self.host().workspace.path()),
            _ => error.raw_os_error() == Some(rustix::io::Errno::IO.raw_os_error()),
        };
        match result {
            Err(error) if is_storage_fault(&error) => {
                Err(Stop::storage_fault(format_args!("{path}: {error}")).into())
            }
            result => self.allowed(path, result.map_err(Refusal::from)),
        }
    }

    fn is_artefact(&self, path: &str) -> bool {
        let real = self.host().tree.resolve(&self.host().tree.root().join(path));
        real.is_ok_and(|real| self.host().workspace.artefact_at(&real).is_some())
    }
}
