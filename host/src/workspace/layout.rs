//! Where an instance's files lie, from the workspace. A child plan's lie in its caller's folder.

use std::path::PathBuf;

use super::{ARTEFACTS, RUNS};
use crate::ids::{ChildPlanId, InstanceName, InstancePath};

pub(super) const CHILDREN: &str = "children";

pub fn artefact(instance: &InstancePath, extension: &str) -> PathBuf {
    below(instance, ARTEFACTS, &format!(".{extension}"))
}

/// Holds the instance's `return.json`, logs and children.
pub fn folder(instance: &InstancePath) -> PathBuf {
    below(instance, RUNS, "")
}

fn below(instance: &InstancePath, top: &str, ending: &str) -> PathBuf {
    let own = match &instance.name {
        InstanceName { task, index: Some(index) } => format!("{top}/{task}/{index}{ending}"),
        InstanceName { task, index: None } => format!("{top}/{task}{ending}"),
    };
    match instance.plan.as_deref() {
        Some(ChildPlanId { caller, origin }) => {
            folder(caller).join(format!("{CHILDREN}/{origin}/{own}"))
        }
        None => own.into(),
    }
}
