//! What an instance's recorded writes and removals left behind.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::recover::into_text;
use crate::capability::{Given, Services, WriteRequest};
use crate::halt::Stop;
use crate::workspace::history::{History, PastInstance};
use crate::workspace::journal::{Effect, Kind, Stored};

/// The last content of each path, which is absolute. `None` where it was removed.
#[derive(Default)]
pub struct Changes {
    left: HashMap<PathBuf, Option<Vec<u8>>>,
    /// The first release recorded an artefact's content before it was masked.
    given: Given,
}

impl Changes {
    pub fn of(services: &Services, history: &History, past: &PastInstance) -> Result<Self, Stop> {
        let mut changes = Self::default();
        for (_, effect) in history.footprint(past).effects {
            changes.note(services, history, effect)?;
        }
        Ok(changes)
    }

    /// Gives whether `effect` changed a file.
    pub fn note(
        &mut self,
        services: &Services,
        history: &History,
        effect: &Effect,
    ) -> Result<bool, Stop> {
        if let Stored::Value(request) = &effect.request.request
            && let Some(name) = request["variable"].as_str()
            && let Some(value) = services.environment.get(name)
            && effect.result.is_none()
        {
            self.given.add(name, value);
        }
        let is_change = matches!(effect.request.kind, Kind::Write | Kind::Remove);
        if !is_change || effect.problem_code().is_some() {
            return Ok(false);
        }
        let (path, content) = match services.load(history, &effect.request.request)? {
            removed @ serde_json::Value::String(_) => (into_text(removed), None),
            written => {
                let write = serde_json::from_value::<WriteRequest>(written).map_err(Into::into);
                services.stored(write).map(|write| (write.path, Some(write.content.0)))?
            }
        };
        self.left.insert(services.absolute(&path), content);
        Ok(true)
    }

    pub fn touches(&self, path: &Path) -> bool {
        self.left.contains_key(path)
    }

    /// A path outside the workspace that is no longer as the instance left it.
    pub fn disturbed(&self, services: &Services) -> Option<&Path> {
        let mut outside =
            self.left.iter().filter(|(path, _)| !path.starts_with(services.workspace.path()));
        outside.find(|(path, left)| !holds(path, left.as_deref())).map(|(path, _)| path.as_path())
    }

    /// The files that it left in `artefacts/`, by their path from the workspace.
    pub fn into_artefacts(self, services: &Services) -> Vec<(PathBuf, Vec<u8>)> {
        let artefact = |(path, content): (PathBuf, Option<Vec<u8>>)| {
            let mask = |text| self.given.mask(text).0.into_bytes();
            let content = String::from_utf8(content?).map_or_else(|it| it.into_bytes(), mask);
            Some((services.artefact_at(&path)?, content))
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
