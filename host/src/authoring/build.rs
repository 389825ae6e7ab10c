//! From a plugin's source to a component that is known to load.

use std::time::SystemTime;

use anyhow::{Context, ensure};
use bytes::Bytes;

use super::{Draft, toolchain};
use crate::config::{Limits, PrivateDir};
use crate::plugin::{self, Package, binary, manifest};
use crate::sandbox::Plugins;
use crate::{paths, text};

/// Replaces the draft's component, unless anything fails. Gives the new one's size.
pub async fn build(draft: &Draft, limits: Limits, cache: &PrivateDir) -> anyhow::Result<u64> {
    let Draft { folder, component, .. } = draft;
    ensure!(
        paths::resolve(component)?.starts_with(folder)
            && component.extension().is_some_and(|extension| extension == "wasm"),
        "a build would write {}; make `component` in {} a .wasm file within the plugin's folder",
        component.display(),
        manifest::FILE_NAME
    );
    let began = SystemTime::now();
    let manifest = folder.join(manifest::FILE_NAME);
    let manifest = text::read_bytes(&manifest, limits.component_size.0, "limits.component_size")?;
    let built = toolchain::compile(draft).await?;

    let mut bytes = plugin::read_component(&built, &limits)?;
    let origin = paths::shorten(&built, folder).display().to_string();
    binary::outline(&bytes).with_context(|| format!("cannot use {origin}"))?;
    binary::embed_manifest(&mut bytes, &manifest);
    let bytes = Bytes::from(bytes);

    // Loading compares it with the WIT, and leaves it compiled in the cache.
    let package = Package::added(bytes.clone(), "", origin.clone());
    let package = package.with_context(|| format!("cannot use {origin}"))?;
    let plugins = Plugins::with_added(&[], vec![package], limits, cache.clone())?;
    for (role, name, _) in draft.manifest.entries() {
        plugins.load(role, name).await?;
    }
    // It is dated to the build's start, so that an edit during the build makes it stale.
    paths::replace_file(component, &bytes, began)
        .with_context(|| format!("cannot write {}", component.display()))?;
    Ok(bytes.len() as u64)
}
