//! The files of a run's earlier launches, when it is resumed with a plan that may have changed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use super::changes::Changes;
use super::recover::recorded_output;
use crate::capability::Services;
use crate::halt::Stop;
use crate::plan::{Output, Plan};
use crate::sync::Mutex;
use crate::workspace::history::{History, PastInstance};

/// Each task's output files as the last launch left them.
#[derive(Default)]
pub struct Leftovers(Mutex<HashMap<String, Vec<PathBuf>>>);

impl Leftovers {
    /// Also puts back what was lost, and clears away the outputs of tasks that were removed.
    pub fn gather(services: &Services, plan: &Plan) -> Result<Self, Stop> {
        let Some(history) = services.history.as_ref().filter(|_| !services.replaying) else {
            return Ok(Self::default());
        };
        let mut outputs: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for past in history.instances(None) {
            restore(services, history, past)?;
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

/// Only the journal is synced, so a power cut may have lost an instance's artefacts and the
/// outputs of its children. Its own outputs are checked when its turn comes.
fn restore(services: &Services, history: &History, past: &PastInstance) -> Result<(), Stop> {
    let workspace = &services.workspace;
    for (path, content) in Changes::of(services, history, past)?.into_artefacts(services) {
        services.guard.inherit_claim(path.clone(), &past.started.key);
        if workspace.has_lost(&path) {
            services.stored(workspace.place(path, &content))?;
        }
    }
    for ending in history.footprint(past).children.into_iter().flat_map(|child| &child.ended) {
        if let Some(files @ [artefact, result]) = &ending.files
            && files.iter().any(|file| workspace.has_lost(file))
            && let Some(folder) = result.parent()
            && let Some(passed) = recorded_output(services, history, ending)?
        {
            let output = Output::bind(&passed.text, passed.parsed);
            let written =
                workspace.write_outputs(artefact.clone(), &passed.text, folder, output.value());
            services.stored(written)?;
        }
    }
    Ok(())
}
