//! Calling one plugin outside any plan, in a project that is thrown away.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context as _;
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::no_run::NoRun;
use crate::capability::{Attempt, Call, Context, Host, Script, Trace};
use crate::digest::Digest;
use crate::event::Observer;
use crate::grant::{Grant, Grants};
use crate::ids::{CallId, InstanceName, InstancePath};
use crate::journal::Authority;
use crate::plugin::Plugin;
use crate::project::{Machine, Project};
use crate::workspace::Workspace;

/// Serves one case after another, so that each component is loaded once.
pub struct Trial {
    pub project: Project,
    pub workspace: PathBuf,
    machine: Machine,
    _folder: TempDir,
}

/// What the `context` interface tells the plugin.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Circumstances {
    task_id: Option<String>,
    attempt: Option<u32>,
    tier: Option<String>,
    feedback: Option<String>,
    is_recheck: bool,
    expected_schemas: Vec<(String, Value)>,
    env: BTreeMap<String, String>,
}

impl Trial {
    pub async fn open(
        machine: &Machine,
        plugin_folder: &Path,
        config: Option<PathBuf>,
        observer: &dyn Observer,
    ) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        let base = folder.path().canonicalize()?;
        let (root, workspace) = (base.join("project"), base.join("run"));
        std::fs::create_dir(&root)?;
        let authority =
            Authority { skills: vec![plugin_folder.to_owned()], config, ..Authority::default() };
        let project = Project::open(machine, root, None, &authority, observer).await?;
        Ok(Self { project, workspace, machine: machine.clone(), _folder: folder })
    }

    /// Empties the project and the workspace, and gives a call in them. With no `allow`, the
    /// plugin has what it requests.
    pub async fn begin(
        &self,
        plugin: &Arc<Plugin>,
        inputs: &Value,
        circumstances: Circumstances,
        allow: Option<&[Grant]>,
        script: Script,
    ) -> anyhow::Result<Arc<Call>> {
        let Circumstances { task_id, attempt, tier, feedback, is_recheck, expected_schemas, env } =
            circumstances;
        for folder in [&self.project.root, &self.workspace] {
            _ = std::fs::remove_dir_all(folder);
            std::fs::create_dir(folder)?;
        }
        let workspace = Arc::new(Workspace::create(&self.workspace)?);
        let host = self.project.host(&self.machine, &workspace);
        let host = Arc::new(Host { script: Some(script), environment: env, ..host });

        let key = task_id.unwrap_or_else(|| "case".to_owned());
        let schemas = expected_schemas.into_iter().map(|(name, config)| (name, config.to_string()));
        let context = Context {
            instance: InstancePath { plan: None, name: InstanceName::new(&key, None), key }.into(),
            number: attempt.unwrap_or(1),
            // A case draws the same random numbers every time.
            seed: Digest::of("case"),
            tier: tier.unwrap_or_else(|| crate::config::Config::default().default_model),
            feedback,
            is_recheck,
            has_instructions: false,
            inputs: inputs.to_string().into(),
            schemas: schemas.collect(),
            timeout: plugin.limits.timeout.0,
        };
        let (port, recording) = (Arc::new(NoRun), Arc::default());
        let attempt = Attempt::start(&host, port, context.into(), recording, Trace::default());
        let grants = self.grants(plugin, allow);
        // A mount of a missing folder would fail every case that has no use for it.
        for grant in grants.held() {
            if let Grant::Mount { folder, .. } = grant {
                std::fs::create_dir_all(folder.base(&self.project.root))?;
            }
        }
        Ok(Arc::new(Call::new(&attempt, plugin, grants, CallId::Other(plugin.role.to_string()))))
    }

    /// Files are real, so neither a manifest nor a case can give any outside the project.
    fn grants(&self, plugin: &Plugin, allow: Option<&[Grant]>) -> Grants {
        let (root, requests) = (&self.project.root, &plugin.entry.requests);
        let allow = allow.filter(|allow| !allow.contains(&Grant::All)).unwrap_or(requests);
        let given = allow.iter().filter(|grant| match grant {
            Grant::Read(paths) | Grant::Write(paths) | Grant::Mount { folder: paths, .. } => {
                paths.base(root).starts_with(root)
            }
            _ => true,
        });
        let refusal = format!("the {} `{}` does not request it", plugin.role, plugin.name);
        Grants::new(Arc::clone(&self.project.scope), given.cloned().collect(), requests)
            .within(requests.clone(), refusal)
    }
}
