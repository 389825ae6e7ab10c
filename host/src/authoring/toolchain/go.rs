//! Go, through `go build`. That gives a module for WASI 0.1, which is made a component here.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding};
use wit_parser::Resolve;

use super::exports::Exports;
use super::layout::{BUILT, WIT, WORLD, read_source};
use super::tool::Tool;
use crate::authoring::{Draft, kit};

pub const MARK: &str = "go.mod";
const MODULE: &str = ".sdk/module.wasm";

/// A module that does not may have a Makefile of its own.
pub fn uses_sdk(folder: &Path) -> bool {
    read_source(folder, MARK).is_ok_and(|text| text.contains(".sdk/go"))
}

pub async fn compile(draft: &Draft) -> anyhow::Result<()> {
    let folder = &draft.folder;
    Tool::new("go", "brew install go, or the download at go.dev", folder)
        .args(["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s"])
        .args(["-o", MODULE])
        .env("GOOS", "wasip1")
        .env("GOARCH", "wasm")
        .env("GOWORK", "off")
        .run()
        .await?;

    let module = fs::read(folder.join(MODULE)).with_context(|| format!("cannot read {MODULE}"))?;
    // See `export` in the SDK's roles.go.
    let serves = |interface: &str| {
        memchr::memmem::find(&module, format!("planbox-export={interface}").as_bytes()).is_some()
    };
    let exports = Exports::of(draft, |extra| serves(extra.interface));
    for name in &exports.interfaces {
        let function = format!("planbox.{}{}", name[..1].to_uppercase(), &name[1..]);
        ensure!(serves(name), "the plugin must call `{function}` in `init`; see its plugin.toml");
    }
    exports.write_world(folder)?;
    let component = componentize(module, &folder.join(WIT));
    kit::write(&folder.join(BUILT), component.context("cannot make a component of the Go module")?)
}

fn componentize(mut module: Vec<u8>, wit: &Path) -> anyhow::Result<Vec<u8>> {
    let mut resolve = Resolve::default();
    let (package, _) = resolve.push_dir(wit)?;
    let world = resolve.select_world(&[package], Some(WORLD))?;
    wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
    ComponentEncoder::default()
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
}
