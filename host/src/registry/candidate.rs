//! A component that is about to be added or pushed.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;

use super::{Name, Pin, Source};
use crate::config::{Limits, PrivateDir};
use crate::digest::Digest;
use crate::plugin::manifest::{self, Manifest};
use crate::plugin::{self, Code, Package, binary};
use crate::sandbox::Plugins;
use crate::text;

pub struct Candidate {
    pub name: Name,
    pub source: Source,
    pub bytes: Bytes,
    pub digest: Digest,
    pub manifest: Manifest,
    /// Its path or address, for messages.
    pub origin: String,
}

impl Candidate {
    /// `path` is a `.wasm` file, or a plugin's folder.
    pub fn read(path: &Path, name: Option<Name>, limits: &Limits) -> anyhow::Result<Self> {
        ensure!(
            path.exists(),
            "{} does not exist; check the path, or start an address with https:// or oci://",
            path.display()
        );
        let bytes = match path.is_dir() {
            true => component_in(path, limits)?,
            false => plugin::read_component(path, limits)?,
        };
        let origin = path.display().to_string();
        Self::new(Source::Local, bytes.into(), origin, &path.canonicalize()?, name)
    }

    pub async fn fetch(
        source: Source,
        name: Option<Name>,
        limits: &Limits,
    ) -> anyhow::Result<Self> {
        let bytes = source.fetch(None, limits).await?;
        Self::new(source.clone(), bytes, source.to_string(), source.path().as_ref(), name)
    }

    /// By default it is named after the one name that it serves, else after `path`.
    fn new(
        source: Source,
        bytes: Bytes,
        origin: String,
        path: &Path,
        name: Option<Name>,
    ) -> anyhow::Result<Self> {
        let stem = stem(path);
        let package = Package::added(
            bytes.clone(),
            name.as_ref().map_or(&stem, Name::as_str),
            origin.clone(),
        );
        let manifest = package.with_context(|| format!("cannot use {origin}"))?.manifest;
        let name = name.map_or_else(|| default_name(&manifest, &stem), Ok)?;
        Ok(Self { name, source, digest: Digest::of(&bytes), bytes, manifest, origin })
    }

    pub fn pin(&self) -> Pin {
        Pin::new(self.source.clone(), self.digest, &self.manifest)
    }

    /// Loads every name that it serves as a run would, and calls none.
    pub async fn check(&self, limits: Limits, cache: &PrivateDir) -> anyhow::Result<()> {
        let package = Package::added(self.bytes.clone(), self.name.as_str(), self.origin.clone())?;
        let plugins = Plugins::with_added(&[], vec![package], limits, cache.clone())?;
        for (role, name, _) in self.manifest.entries() {
            plugins.load(role, name).await?;
        }
        Ok(())
    }
}

fn default_name(manifest: &Manifest, stem: &str) -> anyhow::Result<Name> {
    let mut served = manifest.entries().map(|(_, name, _)| name);
    let only = served.next().filter(|&first| served.all(|name| name == first));
    let name = only.unwrap_or(stem);
    name.parse().with_context(|| format!("`{name}` cannot be its name, so pass --name"))
}

/// Every `plugin.wasm` would have the same name, so its folder's counts.
fn stem(path: &Path) -> String {
    let folder = path.parent().filter(|_| path.ends_with(plugin::DEFAULT_COMPONENT));
    let stem = folder.and_then(Path::file_name).or(path.file_stem());
    stem.unwrap_or_default().to_string_lossy().into_owned()
}

/// Only the component travels, so it must hold the manifest that its author sees.
fn component_in(folder: &Path, limits: &Limits) -> anyhow::Result<Vec<u8>> {
    let Some(Package { code: Code::File(file), description_digest, .. }) =
        Package::at(folder, limits)?
    else {
        bail!(
            "{} has no {}; only a component can be shared this way",
            folder.display(),
            manifest::FILE_NAME
        );
    };
    let bytes = plugin::read_component(&file, limits)?;
    let outline =
        binary::outline(&bytes).with_context(|| format!("cannot use {}", file.display()))?;
    let embedded = outline.manifest.map(text::decode).transpose()?;
    ensure!(
        embedded.map(Digest::of) == description_digest,
        "{} does not hold the {} that is beside it; run `planbox plugin build`",
        file.display(),
        manifest::FILE_NAME
    );
    Ok(bytes)
}
