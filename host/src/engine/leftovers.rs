//! The files of a run's earlier sessions, when it is resumed with a plan that may have changed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use crate::capability::Services;
use crate::halt::Stop;
use crate::plan::Plan;
use crate::sync::Mutex;
use crate::workspace::journal::Kind;

/// Each task's output files as the last session left them.
#[derive(Default)]
pub struct Leftovers(Mutex<HashMap<String, Vec<PathBuf>>>);

impl Leftovers {
    /// Also gives plugins' artefacts back to their owners, and clears away removed tasks' outputs.
    pub fn gather(services: &Services, plan: &Plan) -> Result<Self, Stop> {
        let Some(history) = services.history.as_ref().filter(|_| !services.replaying) else {
            return Ok(Self::default());
        };
        let mut outputs: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for past in history.instances(None) {
            let effects = history.footprint(past).effects.into_iter();
            for (_, write) in effects.filter(|(_, effect)| {
                effect.request.kind == Kind::Write && effect.notes.denials.is_empty()
            }) {
                let request = services.load(history, &write.request.request)?;
                let artefact = request["path"]
                    .as_str()
                    .and_then(|path| services.artefact_at(&services.absolute(path)));
                artefact
                    .into_iter()
                    .for_each(|artefact| services.guard.inherit_claim(artefact, &past.started.key));
            }
        }
        for (task, files) in history.output_files() {
            outputs.entry(task.to_owned()).or_default().extend_from_slice(files);
        }
        let removed: Vec<_> =
            outputs.keys().filter(|task| plan.find(task).is_none()).cloned().collect();
        let leftovers = Self(Mutex::new(outputs));
        removed.iter().try_for_each(|task| leftovers.sweep(services, task, std::iter::empty()))?;
        Ok(leftovers)
    }

    /// Moves aside the task's earlier outputs that are not among its `current` ones.
    pub fn sweep<'a>(
        &self,
        services: &Services,
        task: &str,
        current: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<(), Stop> {
        let Some(earlier) = self.0.lock().remove(task) else { return Ok(()) };
        let current: HashSet<_> = current.collect();
        services.stored(
            earlier
                .iter()
                .filter(|path| !current.contains(path))
                .try_for_each(|path| services.workspace.move_aside(path)),
        )
    }
}
