//! Rust, through cargo.

use std::path::{Path, PathBuf};

use anyhow::Context;
use serde::Deserialize;

use super::tool::Tool;

const INSTALL: &str = "curl --proto '=https' -sSf https://sh.rustup.rs | sh";

/// The first that is installed is used. Only the first has `println!`, clocks and randomness.
const TARGETS: [&str; 2] = ["wasm32-wasip2", "wasm32-unknown-unknown"];

/// A line of cargo's output.
#[derive(Deserialize)]
struct Artifact {
    manifest_path: PathBuf,
    filenames: Vec<PathBuf>,
}

pub async fn compile(folder: &Path) -> anyhow::Result<PathBuf> {
    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let sysroot = Tool::new(rustc, INSTALL, folder).args(["--print", "sysroot"]).read().await?;
    let libraries = Path::new(sysroot.trim()).join("lib/rustlib");
    let target = TARGETS.into_iter().find(|target| libraries.join(target).is_dir());
    let target = target.with_context(|| {
        format!("Rust has no WebAssembly target; install it with: rustup target add {}", TARGETS[0])
    })?;

    let messages = Tool::new("cargo", INSTALL, folder)
        .args(["build", "--release", "--lib", "--target", target])
        // It comes with Rust, and writes a component where the default linker writes a module.
        .args(["--config", &format!("target.{}.linker='wasm-component-ld'", TARGETS[1])])
        .args(["--message-format", "json-render-diagnostics"])
        .read()
        .await?;
    (messages.lines().filter_map(|line| serde_json::from_str::<Artifact>(line).ok()))
        .filter(|artifact| artifact.manifest_path.parent() == Some(folder))
        .flat_map(|artifact| artifact.filenames)
        .find(|file| file.extension().is_some_and(|extension| extension == "wasm"))
        .context(
            "cargo wrote no .wasm file; set `crate-type = [\"cdylib\"]` under [lib] in Cargo.toml",
        )
}
