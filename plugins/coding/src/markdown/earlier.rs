//! What the importer is told of the run that is being resumed.

use coding_text::plan::{self, Earlier};
use planbox_sdk::{Value, tasks};
use serde::Deserialize;

use super::import::EXECUTE;

/// The inputs that come from sections for all tasks.
const SHARED: [&str; 3] = ["approach", "types", "requirements"];

/// Empty for a new run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Run {
    /// As the importer last gave it.
    plan: Value,
    /// Those that the user set.
    inputs: Value,
    tasks_with_work: Vec<String>,
}

impl Run {
    pub fn tasks(&self) -> Vec<Earlier> {
        let task = |entry: &Value| {
            let input = |name| Some(entry["inputs"][name].as_str()?.replace("$${", "${"));
            let (id, has_work) = (entry["id"].as_str()?.to_owned(), self.has_work(entry));
            Some(Earlier { id, title: input("title")?, text: input("text")?, has_work })
        };
        self.entries().filter(|entry| entry["skill"] == EXECUTE).filter_map(task).collect()
    }

    /// Gives a task back the shared sections that it worked from, where they were only ticked.
    pub fn restore_unedited(&self, entry: &mut Value) {
        let Some(before) = self.worked_on(entry) else { return };
        for name in SHARED {
            let texts = before["inputs"][name].as_str().zip(entry["inputs"][name].as_str());
            if let Some((text, _)) = texts.filter(|(before, now)| plan::is_unedited(before, now)) {
                entry["inputs"][name] = text.into();
            }
        }
    }

    /// Gives a task all that it had, so that no edit and no `-i` makes it run again.
    pub fn restore_all(&self, entry: &mut Value) {
        let Some(before) = self.worked_on(entry) else { return };
        entry["model"] = before["model"].clone();
        entry["inputs"] = before["inputs"].clone();
        for (name, value) in entry["inputs"].as_object_mut().into_iter().flatten() {
            if *value == format!("${{inputs.{name}}}") {
                let set = self.inputs.get(name).unwrap_or(&self.plan["inputs"][name]);
                *value = tasks::literal(set.clone());
            }
        }
    }

    fn worked_on(&self, entry: &Value) -> Option<&Value> {
        self.entries().find(|before| before["id"] == entry["id"] && self.has_work(before))
    }

    fn entries(&self) -> impl Iterator<Item = &Value> {
        self.plan["tasks"].as_array().into_iter().flatten()
    }

    fn has_work(&self, entry: &Value) -> bool {
        self.tasks_with_work.iter().any(|id| entry["id"] == id.as_str())
    }
}
