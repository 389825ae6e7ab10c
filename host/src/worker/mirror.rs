//! A project on a worker: the objects that it has been sent, and a pool of copies.
//!
//! Its own work tree stays empty.

use std::fs;
use std::path::PathBuf;

use super::fetch::Unready;
use crate::config::{Isolation, PrivateDir};
use crate::digest::Digest;
use crate::grant::{self, Grant};
use crate::journal::Snapshot;
use crate::json::to_value;
use crate::plugin;
use crate::project::{Machine, OWN_FOLDER};
use crate::remote::Objects;
use crate::remote::wire::{Files, Lacked, Project};
use crate::tree::{self, Tree};

/// The snapshots whose objects are all here.
const BASES: &str = "bases";

pub struct Mirror {
    tree: Tree,
    own: PrivateDir,
    /// Held while a base is fetched, so that it is fetched once.
    fetching: tokio::sync::Mutex<()>,
}

impl Mirror {
    /// `given` are the grants for `setup` that both sides allow.
    pub async fn open(
        folder: PathBuf,
        project: &Project,
        machine: &Machine,
        given: Vec<Grant>,
    ) -> anyhow::Result<Self> {
        let own = PrivateDir::at(folder);
        let (folder, workspace) = (own.folder("project")?, own.folder("run")?);
        // An earlier worker in this folder may have been killed.
        tree::end_stray_processes(&workspace).await;
        crate::paths::remove_folder(&folder);
        let root =
            tokio::task::block_in_place(|| project.outline.make_in(&folder, &machine.environment))?;
        let plugin_folders =
            plugin::FOLDERS.into_iter().chain([OWN_FOLDER]).map(|it| root.join(it)).collect();
        let settings = tree::Settings {
            root: root.clone(),
            workspace,
            cache: own.clone(),
            environment: machine.environment.clone(),
            // With a path of its own, a copy keeps what `setup` has made for the next job.
            isolation: Isolation {
                carry: None,
                same_path: Some(false),
                ..project.isolation.clone()
            },
            lacks_secrets: true,
        };
        let tree = Tree::in_place(grant::Project { root, plugin_folders }.into(), settings, given);
        Ok(Self { tree, own, fetching: Default::default() })
    }

    /// `setup` has not run in it yet.
    pub async fn copy(
        &self,
        Files { base, now, branch, pack }: Files,
        objects: &Objects,
    ) -> Result<Tree, Unready> {
        self.fetch(base, objects).await?;
        let copy = self
            .tree
            .with(move |place| place.unpack(pack.0).and_then(|()| place.copy_of(now, branch)));
        Ok(self.tree.in_copy(copy.await?))
    }

    async fn fetch(&self, wanted: Snapshot, objects: &Objects) -> Result<(), Unready> {
        let (_turn, json) = (self.fetching.lock().await, to_value(&wanted).to_string());
        let (key, latest) = (Digest::of(&json), Digest::of("latest"));
        let has_files = |snapshot: Snapshot| {
            self.tree.with(move |place| Ok(place.folder().store.has(&snapshot.files)))
        };
        // A restart of the machine may have cost the store its newest objects.
        if self.own.read(BASES, key).is_some() && has_files(wanted.clone()).await? {
            return Ok(());
        }
        let mut known: Option<Snapshot> =
            self.own.read(BASES, latest).and_then(|it| serde_json::from_slice(&it).ok());
        if let Some(snapshot) = known.clone()
            && !has_files(snapshot).await?
        {
            known = None;
        }
        let base = Lacked::Base { wanted: wanted.clone(), known };
        let pack = objects.base(&base).await?.ok_or(Unready::Lacks(vec![base]))?;
        let unpacked = self
            .tree
            .with(move |place| place.unpack(pack).and_then(|()| place.require_files(&wanted)))
            .await;
        if unpacked.is_err() {
            // So that the next try asks for all of it.
            _ = self.own.path(BASES, latest).and_then(fs::remove_file);
        }
        unpacked?;
        Ok([key, latest]
            .into_iter()
            .try_for_each(|key| self.own.write(BASES, key, json.as_bytes()))?)
    }
}
