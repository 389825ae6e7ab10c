//! A project with its configuration, plugins and models.

mod machine;
pub mod own_runs;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;
use parking_lot::Mutex;

pub use machine::{Machine, work_tree_around};

use crate::backend::{McpServer, Models};
use crate::capability::Host;
use crate::config::{self, Config, Trust};
use crate::event::Observer;
use crate::grant::{self, Grants};
use crate::journal::Portable;
use crate::journal::{Authority, Secrecy};
use crate::paths;
use crate::plugin::{self, Plugin, Role};
use crate::registry::Shelf;
use crate::sandbox::Plugins;
use crate::tree::{self, Tree};
use crate::workspace::Workspace;

/// Holds a project's replacement prompts and added plugins.
pub const OWN_FOLDER: &str = ".planbox";

pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    pub plugins: Arc<Plugins>,
    pub models: Arc<Models>,
    pub trust: Mutex<Trust>,
    /// The `--skills` folders.
    pub skill_folders: Vec<PathBuf>,
    /// What no plugin may touch.
    pub private: Vec<PathBuf>,
    pub scope: Arc<grant::Project>,
    /// Whether `runs_on` only isolates a task, as with `--local`.
    pub is_local: bool,
}

impl Project {
    /// `root` has no link in it. Plugins are also found in `plan_folder`, after the project's.
    /// Fetches what the lock file pins and this machine lacks.
    pub async fn open(
        machine: &Machine,
        root: PathBuf,
        plan_folder: Option<&Path>,
        authority: &Authority,
        observer: &dyn Observer,
    ) -> anyhow::Result<Self> {
        Self::open_keeping(&[], machine, root, plan_folder, authority, observer).await
    }

    /// As [`open`](Self::open), but no plugin replaces a built-in in one of these roles.
    pub async fn open_keeping(
        built_in_roles: &[Role],
        machine: &Machine,
        root: PathBuf,
        plan_folder: Option<&Path>,
        authority: &Authority,
        observer: &dyn Observer,
    ) -> anyhow::Result<Self> {
        let named_config = authority.config.as_ref().map(|path| machine.current_dir.join(path));
        let mut config = Config::load(&machine.user, Some(&root), named_config.as_deref())?;
        config.allow.extend(authority.allow.iter().cloned());

        let skill_folders =
            authority.skills.iter().map(|folder| machine.folder(folder, "--skills"));
        let skill_folders = skill_folders.collect::<anyhow::Result<Vec<_>>>()?;
        let homes =
            std::iter::once(root.as_path()).chain(plan_folder.filter(|&folder| folder != root));
        let mut searched = skill_folders.clone();
        searched.extend(homes.flat_map(|home| plugin::FOLDERS.map(|folder| home.join(folder))));

        let mut plugin_folders = searched.clone();
        plugin_folders.push(root.join(OWN_FOLDER));
        let added = Shelf::new(&root, &machine.user, config.limits).packages(observer).await?;
        let mut plugins =
            Plugins::with_added(&searched, added, config.limits, machine.user.cache.clone())?;
        plugins.catalog.restore_built_ins(built_in_roles);
        // A plugin's folder may be a link, and what it leads to needs the same guard.
        let linked: Vec<_> =
            plugin_folders.iter().filter_map(|folder| paths::resolve(folder).ok()).collect();
        plugin_folders.extend(linked);
        plugin_folders.sort();
        plugin_folders.dedup();
        for path in plugins.catalog.paths().filter_map(|path| paths::resolve(path).ok()) {
            if !plugin_folders.iter().any(|folder| path.starts_with(folder)) {
                plugin_folders.push(path);
            }
        }

        let own_files = [
            machine.user.config.join(config::FILE_NAME),
            root.join(config::FILE_NAME),
            root.join(config::LOCK_FILE),
        ];
        // These are guarded by name, which says nothing of where a link leads.
        let linked = own_files.iter().filter(|file| file.is_symlink()).chain(&named_config);
        let linked = linked.filter_map(|file| file.canonicalize().ok());
        let private = machine.user.all().map(Path::to_owned).into_iter();
        Ok(Self {
            private: private.chain(linked).collect(),
            models: Arc::new(Models::new(config.models.clone(), &machine.environment, &root)),
            trust: Mutex::new(Trust::of(&machine.user, &root)),
            scope: Arc::new(grant::Project { root: root.clone(), plugin_folders }),
            root,
            config,
            plugins: plugins.into(),
            skill_folders,
            is_local: false,
        })
    }

    /// For attempts that work in the project itself.
    pub fn host(&self, machine: &Machine, workspace: &Arc<Workspace>) -> Host {
        let portable = machine.portable(&self.root, workspace.path(), &self.config.allow);
        hide_keys(&portable, &self.config, &self.models, &machine.environment);
        let settings = tree::Settings {
            root: self.root.clone(),
            workspace: workspace.path().to_owned(),
            cache: machine.user.cache.clone(),
            environment: machine.environment.clone(),
            isolation: self.config.isolation.clone(),
            lacks_secrets: false,
        };
        Host {
            tree: Tree::in_place(Arc::clone(&self.scope), settings, self.config.allow.clone()),
            workspace: Arc::clone(workspace),
            open_folders: self.skill_folders.clone(),
            private: self.private.clone(),
            environment: machine.environment.clone(),
            portable: portable.into(),
            shown_to_models: None,
            models: Arc::clone(&self.models),
            mcp: self.config.mcp.clone().into(),
            http: Default::default(),
            skills: self.plugins.clone(),
            script: None,
        }
    }

    /// What the user has given `plugin`, before its requests narrow that.
    pub fn given_to(&self, plugin: &Plugin) -> Grants {
        let mut given = self.config.allow.clone();
        given.extend_from_slice(self.trust.lock().grants(plugin.digest, &plugin.name));
        Grants::new(Arc::clone(&self.scope), given, &plugin.entry.requests)
    }

    /// Refuses a place where a run's files would be taken for plugins or configuration.
    pub fn admit_workspace(&self, path: &Path) -> anyhow::Result<()> {
        let real = paths::resolve(path).unwrap_or_else(|_| path.to_owned());
        let is_taken = self
            .scope
            .plugin_folders
            .iter()
            .chain(&self.private)
            .any(|folder| real.starts_with(folder));
        ensure!(
            !is_taken && !self.root.starts_with(&real),
            "{} is the project itself, or lies among plugins or configuration; choose another folder with --workspace",
            path.display()
        );
        Ok(())
    }
}

/// Those of the tiers, the MCP servers and `[workers]`.
pub fn hide_keys(
    portable: &Portable,
    config: &Config,
    models: &Models,
    environment: &BTreeMap<String, String>,
) {
    for (name, key) in models.key_variables() {
        portable.hide(name, key, Secrecy::Key);
    }
    let hide = |name: &str| {
        portable.hide(name, environment.get(name).map_or("", |it| it.trim()), Secrecy::Key)
    };
    config.mcp.values().flat_map(McpServer::variables).for_each(&hide);
    config.workers.iter().flat_map(|workers| workers.key_variables()).for_each(hide);
}
