//! A project with its configuration, plugins and models.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::work_tree;
use crate::backend::Models;
use crate::config::{self, Config, Trust, UserDirs};
use crate::event::{Audience, Event};
use crate::grant::{self, Grants};
use crate::paths;
use crate::plugin::{self, Plugin, Plugins};
use crate::registry::{self, Shelf};
use crate::sync::Mutex;
use crate::workspace::journal::Authority;
use crate::workspace::runs::{self, Wanted};

/// Holds a project's replacement prompts and added plugins.
const OWN_FOLDER: &str = ".planbox";

/// What planbox takes from the process that it runs in.
#[derive(Debug, Clone)]
pub struct Machine {
    pub current_dir: PathBuf,
    pub environment: BTreeMap<String, String>,
    pub user: UserDirs,
    /// Whether the process is there for one run alone, so that a signal may stop it.
    pub owns_process: bool,
}

impl Machine {
    pub fn current() -> anyhow::Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Ok(Self {
            current_dir: std::env::current_dir()
                .and_then(|dir| dir.canonicalize())
                .context("the current folder is gone; change to another")?,
            environment: variables.collect(),
            user: UserDirs::find()?,
            owns_process: true,
        })
    }

    /// Whether `folder` lies in the current folder, or in the git work tree around it.
    pub fn is_near(&self, folder: &Path) -> bool {
        folder.starts_with(work_tree::around(&self.current_dir))
    }

    /// The workspace that the user means: a path, or `last` for a run of `project` or of the
    /// nearest project around the current folder.
    pub fn find_run(
        &self,
        run: &Path,
        project: Option<&Path>,
        wanted: Wanted,
    ) -> anyhow::Result<PathBuf> {
        if run != Path::new(runs::LAST) {
            return Ok(self.current_dir.join(run));
        }
        let found = match project {
            Some(project) => runs::last(&self.folder(project, "--project-root")?, wanted),
            None => self.current_dir.ancestors().find_map(|folder| runs::last(folder, wanted)),
        };
        found.with_context(|| {
            format!(
                "there is no run in {}; name the run's workspace, or pass --project-root",
                runs::FOLDER
            )
        })
    }

    /// Also tells `audience` which run `last` stands for.
    pub fn find_run_to_resume(
        &self,
        run: &Path,
        project: Option<&Path>,
        audience: &dyn Audience,
    ) -> anyhow::Result<PathBuf> {
        let found = self.find_run(run, project, Wanted::Unfinished)?;
        if run == Path::new(runs::LAST) {
            let text = runs::describe_resumed(&found, paths::shorten(&found, &self.current_dir));
            audience.observe(Event::Notice { text });
        }
        Ok(found)
    }

    /// An existing folder that the user named with `flag`.
    pub fn folder(&self, path: &Path, flag: &str) -> anyhow::Result<PathBuf> {
        let folder =
            self.current_dir.join(path).canonicalize().ok().filter(|folder| folder.is_dir());
        folder.with_context(|| {
            format!("{flag} {} is not a folder; correct it, or create the folder", path.display())
        })
    }
}

pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    pub plugins: Plugins,
    pub models: Arc<Models>,
    pub trust: Mutex<Trust>,
    /// The `--skills` folders.
    pub skill_folders: Vec<PathBuf>,
    /// What no plugin may touch.
    pub private: Vec<PathBuf>,
    pub scope: Arc<grant::Project>,
}

impl Project {
    /// `root` has no link in it. Plugins are also found in `plan_folder`, after the project's.
    /// Fetches what the lock file pins and this machine lacks.
    pub async fn open(
        machine: &Machine,
        root: PathBuf,
        plan_folder: Option<&Path>,
        authority: &Authority,
        audience: &dyn Audience,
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
        let added = Shelf::new(&root, &machine.user, config.limits).packages(audience).await?;
        let plugins =
            Plugins::with_added(&searched, added, config.limits, machine.user.cache.clone())?;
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
            root.join(registry::LOCK_FILE),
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
            plugins,
            skill_folders,
        })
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
