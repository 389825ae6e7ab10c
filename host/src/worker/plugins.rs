//! A run's own plugins, fetched once and compiled here.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::fetch::{Fetcher, Unready};
use crate::config::Limits;
use crate::digest::Digest;
use crate::paths;
use crate::plugin::{Code, Package};
use crate::remote::parse;
use crate::remote::wire::{self, Lacked};
use crate::sandbox::Plugins;

pub struct PluginSet {
    pub folder: PathBuf,
    pub plugins: Arc<Plugins>,
}

impl PluginSet {
    pub async fn open(
        folder: PathBuf,
        digest: Digest,
        fetcher: Fetcher<'_>,
        limits: Limits,
    ) -> Result<Self, Unready> {
        let listed =
            fetcher.object(digest).await?.ok_or(Unready::Lacks(vec![Lacked::Object(digest)]))?;
        let wire::Plugins { packages, files } = parse(&listed)?;
        paths::remove_folder(&folder);
        fs::create_dir_all(&folder)?;
        fetcher.write(&folder, &files, |content| content).await?;
        let packages = packages
            .into_iter()
            .map(|it| package(&folder, it, &limits))
            .collect::<anyhow::Result<_>>()?;
        let plugins = Plugins::with_added(&[], packages, limits, fetcher.cache.own.clone())?;
        Ok(Self { folder, plugins: plugins.into() })
    }
}

fn package(folder: &Path, sent: wire::Package, limits: &Limits) -> anyhow::Result<Package> {
    // A plugin may read its own folder, so that must not be one of this machine's.
    let within = |path: &Path| {
        let whole = paths::normalise(&folder.join(path));
        ensure!(
            whole.starts_with(folder),
            "the plugin at {} lies outside those that were sent",
            path.display()
        );
        Ok(whole)
    };
    match sent {
        wire::Package::Added { name, origin, component } => {
            Package::added(fs::read(within(&component)?)?.into(), &name, origin)
        }
        wire::Package::OnDisk { location, component } => {
            let found = Package::at(&within(&location)?, limits)?;
            let package =
                found.with_context(|| format!("{} holds no plugin", location.display()))?;
            let code =
                component.map(|path| within(&path)).transpose()?.map_or(Code::Prompt, Code::File);
            Ok(Package { code, ..package })
        }
    }
}
