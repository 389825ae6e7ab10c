//! Calling one plugin outside any plan, in a project that is thrown away.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use tempfile::TempDir;

use super::launch::{Intent, Launch};
use super::{Machine, Project};
use crate::capability::{self, Attempt, Call, Fault, Identity, Problem, Script, Services, Trace};
use crate::digest::Digest;
use crate::event::Audience;
use crate::grant::{Grant, Grants};
use crate::jobs::{Priority, Seat, Slots};
use crate::plan::Plan;
use crate::plugin::{Plugin, Plugins};
use crate::workspace::Workspace;
use crate::workspace::journal::{Authority, Flags, Line};

/// Serves one case after another, so that each component is loaded once.
pub struct Trial {
    pub project: Project,
    pub workspace: PathBuf,
    machine: Machine,
    audience: Arc<dyn Audience>,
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
    expected_schemas: Vec<(String, Value)>,
    env: BTreeMap<String, String>,
}

impl Trial {
    pub async fn open(
        machine: &Machine,
        plugin_folder: &Path,
        config: Option<PathBuf>,
        audience: Arc<dyn Audience>,
    ) -> anyhow::Result<Arc<Self>> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        let base = folder.path().canonicalize()?;
        let (root, workspace) = (base.join("project"), base.join("run"));
        std::fs::create_dir(&root)?;
        let authority =
            Authority { skills: vec![plugin_folder.to_owned()], config, ..Authority::default() };
        let project = Project::open(machine, root, None, &authority, &*audience).await?;
        Ok(Arc::new(Self {
            project,
            workspace,
            machine: machine.clone(),
            audience,
            _folder: folder,
        }))
    }

    /// Empties the project and the workspace, and gives a call in them. With no `allow`, the
    /// plugin has what it requests.
    pub async fn begin(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        inputs: &Value,
        circumstances: Circumstances,
        allow: Option<&[Grant]>,
        script: Script,
    ) -> anyhow::Result<Arc<Call>> {
        let Circumstances { task_id, attempt, tier, feedback, expected_schemas, env } =
            circumstances;
        for folder in [&self.project.root, &self.workspace] {
            _ = std::fs::remove_dir_all(folder);
            std::fs::create_dir(folder)?;
        }
        let launch = Launch {
            machine: &self.machine,
            flags: Flags::default(),
            workspace: Workspace::create(&self.workspace)?,
            intent: Intent::Run,
            audience: Arc::clone(&self.audience),
            halt: Arc::default(),
        };
        let services = launch.services(&self.project, &Plan::default(), None)?;
        let services = Arc::new(Services { script: Some(script), environment: env, ..services });

        let (task_id, slots) = (task_id.unwrap_or_else(|| "case".to_owned()), Slots::new(1));
        let slot = slots.take(Priority::New).await;
        let schemas = expected_schemas.into_iter().map(|(name, config)| (name, config.to_string()));
        let attempt = Arc::new(Attempt {
            identity: Arc::new(Identity {
                label: task_id.clone(),
                lineage: task_id.clone(),
                task_id,
                ..Identity::default()
            }),
            number: attempt.unwrap_or(1),
            line: 0,
            // A case draws the same random numbers every time.
            seed: Digest::of("case"),
            tier: tier.unwrap_or_else(|| crate::config::Config::default().default_model),
            feedback,
            inputs: inputs.to_string().into(),
            schemas: schemas.collect(),
            seat: Arc::new(Seat::new(slots, slot, plugin.limits.timeout.0)),
            engine: self.clone(),
            processes: Arc::new(services.supervisor.processes()),
            trace: Trace::default(),
        });
        attempt.seat.restart_clock();
        let grants = self.grants(plugin, allow);
        // A mount of a missing folder would fail every case that has no use for it.
        for grant in grants.held() {
            if let Grant::Mount { folder, .. } = grant {
                std::fs::create_dir_all(folder.base(&self.project.root))?;
            }
        }
        Ok(Arc::new(Call::new(&services, &attempt, plugin, grants, plugin.role.to_string())))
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

/// The script answers every effect that would come here.
#[async_trait]
impl capability::Engine for Trial {
    fn plugins(&self) -> &Plugins {
        &self.project.plugins
    }

    async fn run_children(&self, _: &Call, _: Value, _: Line, _: String) -> Result<Value, Fault> {
        Err(Problem::failed(NO_CHILDREN).into())
    }

    async fn check_children(&self, _: &Call, _: Value) -> Vec<String> {
        vec![NO_CHILDREN.to_owned()]
    }

    async fn leave_lane(&self) {}

    async fn return_to_lane(&self) {}
}

const NO_CHILDREN: &str = "a test case runs no child tasks";
