//! The files of a run's earlier launches, when it is resumed with a plan that may have changed.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use parking_lot::Mutex;

use super::Recovery;
use super::written::Written;
use crate::halt::Stop;
use crate::history::{History, PastInstance};
use crate::journal::Record;
use crate::plan::{Output, Plan};

/// Each task's output files as the last launch left them.
#[derive(Default)]
pub struct OldOutputs(Mutex<HashMap<String, Vec<PathBuf>>>);

impl OldOutputs {
    /// Also puts back what was lost, and clears away the outputs of tasks that were removed.
    pub fn gather(
        &self,
        recovery: Recovery<'_>,
        history: &History,
        plan: &Plan,
    ) -> Result<(), Stop> {
        history.instances(None).try_for_each(|past| restore(recovery, history, past))?;
        let mut outputs: HashMap<String, Vec<PathBuf>> = HashMap::new();
        for (task, files) in history.output_files() {
            outputs.entry(task.to_owned()).or_default().extend_from_slice(files);
        }
        let removed: Vec<_> =
            outputs.keys().filter(|it| plan.find(it).is_none()).cloned().collect();
        *self.0.lock() = outputs;
        removed.iter().try_for_each(|task| self.sweep(recovery.record, task, std::iter::empty()))
    }

    /// Moves aside the task's earlier outputs that are not among its `current` ones.
    pub fn sweep<'a>(
        &self,
        record: &Record,
        task: &str,
        current: impl Iterator<Item = &'a PathBuf>,
    ) -> Result<(), Stop> {
        let Some(earlier) = self.0.lock().remove(task) else { return Ok(()) };
        let current: HashSet<_> = current.collect();
        let mut replaced = earlier.iter().filter(|path| !current.contains(path));
        record.or_pause(replaced.try_for_each(|path| record.workspace.move_aside(path)))
    }
}

/// Only the journal is synced, so a power cut may have lost an instance's artefacts and the
/// outputs of its children. Its own outputs are checked when its turn comes.
fn restore(recovery: Recovery<'_>, history: &History, past: &PastInstance) -> Result<(), Stop> {
    let (record, workspace) = (recovery.record, &recovery.record.workspace);
    for (path, content) in Written::by(recovery, history, past)?.into_artefacts() {
        recovery.claims.inherit(path.clone(), &past.started.task);
        if workspace.has_lost(&path) {
            record.or_pause(workspace.place(path, &content))?;
        }
    }
    for ending in history.footprint(past).children.into_iter().flat_map(|child| &child.ended) {
        if let Some(files @ [artefact, result]) = &ending.files
            && files.iter().any(|file| workspace.has_lost(file))
            && let Some(folder) = result.parent()
            && let Some((text, parsed)) = recovery.output(history, ending)?
        {
            let output = Output::bind(&text, parsed);
            record.or_pause(workspace.write_outputs(
                artefact.clone(),
                &text,
                folder,
                &output.return_json(),
            ))?;
        }
    }
    Ok(())
}
