//! The grants and tiers that a plan needs from the user.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};

use crate::grant::Grant;
use crate::plan::{Code, Diagnostics};
use crate::plugin::Role;
use crate::project::Project;
use crate::remote::wire::ByLabel;
use crate::sandbox::Loaded;
use crate::text;
use crate::yaml::Place;

#[derive(Default)]
pub struct Needs {
    /// Every plugin that the plan names.
    pub plugins: IndexMap<(Role, String), Arc<Loaded>>,
    /// By the grant's text.
    pub grants: IndexMap<String, Need>,
    /// Each with the first place that uses it.
    pub tiers: IndexMap<String, Place>,
    /// What workers must have. Their tiers are not among `tiers`.
    pub labels: ByLabel,
}

pub struct Need {
    pub grant: Grant,
    pub place: Place,
    pub plugins: IndexSet<(Role, String)>,
    pub is_granted: bool,
    /// Whether anything needs it on this machine.
    pub is_local: bool,
}

impl Needs {
    pub fn local_grants(&self) -> impl Iterator<Item = &Need> {
        self.grants.values().filter(|need| need.is_local)
    }

    pub fn missing_grants(&self) -> impl Iterator<Item = &Need> {
        self.grants.values().filter(|need| !need.is_granted)
    }

    /// Reports each grant and tier that is missing.
    pub fn report(&self, project: &Project, out: &mut Diagnostics) {
        let trust = project
            .config
            .untrusted
            .as_ref()
            .map_or("", |_| ", or run `planbox trust` if the project's planbox.toml has it");
        let flags =
            self.missing_grants().map(|need| need.grant.as_flag()).collect::<Vec<_>>().join(" ");
        for need in self.missing_grants() {
            let plugins = text::quoted(need.plugins.iter().map(|(_, name)| name));
            out.error(
                Code::MissingGrant,
                &need.place,
                format!("{plugins} needs the grant `{}`", need.grant),
            )
            .help(format!("add {flags}{trust}"));
        }
        for (tier, place) in &self.tiers {
            if let Err(missing) = project.models.tier(tier) {
                out.error(Code::MissingTier, place, missing.to_string())
                    .help(format!("`planbox doctor` shows each tier{trust}"));
            }
        }
    }
}
