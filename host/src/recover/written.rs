//! What recorded writes and removals left behind.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Recovery;
use crate::capability::{Given, WriteRequest};
use crate::halt::Stop;
use crate::history::{History, PastInstance};
use crate::journal::{Effect, Kind, Stored};

/// Files in `artefacts/`, by their path from the workspace.
pub type Artefacts = Vec<(PathBuf, Vec<u8>)>;

pub struct Written<'a> {
    recovery: Recovery<'a>,
    /// The last content of each path, which is absolute. `None` where it was removed.
    left: HashMap<PathBuf, Option<Vec<u8>>>,
    /// The first release recorded an artefact's content before it was masked.
    given: Given,
}

impl<'a> Written<'a> {
    pub fn new(recovery: Recovery<'a>) -> Self {
        Self { recovery, left: HashMap::new(), given: Given::default() }
    }

    pub fn by(
        recovery: Recovery<'a>,
        history: &History,
        past: &PastInstance,
    ) -> Result<Self, Stop> {
        let mut written = Self::new(recovery);
        for (_, effect) in history.footprint(past).effects {
            written.note(history, effect)?;
        }
        Ok(written)
    }

    /// Gives whether `effect` changed a file.
    pub fn note(&mut self, history: &History, effect: &Effect) -> Result<bool, Stop> {
        let asked = &effect.request.asked;
        if let (Stored::Value(request), None) = (&asked.request, &effect.result)
            && let Some(variable) = request["variable"].as_str()
        {
            self.given.add(variable);
        }
        if !matches!(asked.kind, Kind::Write | Kind::Remove) || effect.problem_code().is_some() {
            return Ok(false);
        }
        let (path, content) = match self.recovery.load(history, &asked.request)? {
            Value::String(removed) => (removed, None),
            written => {
                let write = serde_json::from_value::<WriteRequest>(written).map_err(Into::into);
                self.recovery.record.or_pause(write).map(|it| (it.path, Some(it.content.0)))?
            }
        };
        self.left.insert(self.recovery.host.tree.absolute(&path), content);
        Ok(true)
    }

    pub fn touches(&self, path: &Path) -> bool {
        self.left.contains_key(path)
    }

    /// A path outside the workspace that is no longer as it was left.
    pub fn disturbed(&self) -> Option<&Path> {
        let workspace = self.recovery.host.workspace.path();
        let mut outside = self.left.iter().filter(|(path, _)| !path.starts_with(workspace));
        outside
            .find(|(path, left)| !holds(&self.recovery.host.tree.locate(path), left.as_deref()))
            .map(|(path, _)| path.as_path())
    }

    pub fn into_artefacts(self) -> Artefacts {
        let host = self.recovery.host;
        let artefact = |(path, content): (PathBuf, Option<Vec<u8>>)| {
            let mask = |text| self.given.mask(text, &host.environment).0.into_bytes();
            let content = String::from_utf8(content?).map_or_else(|it| it.into_bytes(), mask);
            Some((host.workspace.artefact_at(&path)?.to_owned(), content))
        };
        self.left.into_iter().filter_map(artefact).collect()
    }
}

fn holds(path: &Path, content: Option<&[u8]>) -> bool {
    let Some(content) = content else { return path.symlink_metadata().is_err() };
    let has_size =
        path.metadata().is_ok_and(|found| found.is_file() && found.len() == content.len() as u64);
    has_size && std::fs::read(path).is_ok_and(|found| found == content)
}
