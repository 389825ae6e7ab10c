//! The world that is written for each build.

use std::path::Path;

use indexmap::IndexSet;

use super::layout::{WIT, WORLD};
use crate::authoring::{Draft, kit};
use crate::plugin::Role;

/// An interface that a plugin in `role` exports only if it has the function.
#[derive(Clone, Copy)]
pub struct Extra {
    role: Role,
    pub interface: &'static str,
    pub python: &'static str,
    pub js: &'static str,
}

const EXTRAS: [Extra; 2] = [
    Extra { role: Role::Skill, interface: "bundle", python: "run_bundle", js: "runBundle" },
    Extra { role: Role::Validator, interface: "baseline", python: "capture", js: "capture" },
];

/// What a component is to export.
pub struct Exports {
    pub interfaces: IndexSet<&'static str>,
    /// The SDK fails the build if the plugin has one of these after all.
    pub left_out: Vec<Extra>,
}

impl Exports {
    pub fn of(draft: &Draft, is_defined: impl Fn(&Extra) -> bool) -> Self {
        let mut interfaces: IndexSet<_> =
            draft.manifest.entries().map(|(role, ..)| role.name()).collect();
        let extras = EXTRAS.into_iter().filter(|extra| interfaces.contains(extra.role.name()));
        let (defined, left_out): (Vec<_>, _) = extras.partition(is_defined);
        interfaces.extend(defined.iter().map(|extra| extra.interface));
        Self { interfaces, left_out }
    }

    pub fn write_world(&self, folder: &Path) -> anyhow::Result<()> {
        let exports = self.interfaces.iter().map(|name| format!("    export {name};\n"));
        let exports = String::from_iter(exports);
        let world = format!(
            "package planbox:plugin@1.1.0;\n\nworld {WORLD} {{\n    include host;\n{exports}}}\n"
        );
        kit::write(&folder.join(WIT).join("world.wit"), world)
    }
}
