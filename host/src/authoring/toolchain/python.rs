//! Python, through componentize-py.

use std::fs;
use std::path::Path;

use super::exports::Exports;
use super::layout::{BUILT, WIT, WORLD, read_source};
use super::tool::Tool;
use crate::authoring::{Draft, kit};

pub const SOURCE: &str = "plugin.py";
const SDK: &str = ".sdk/python";
const PACKAGES: &str = ".sdk/packages";
const REQUIREMENTS: &str = "requirements.txt";
/// The module in which componentize-py looks for a class for each export.
const ENTRY: &str = "planbox_entry";

pub async fn compile(draft: &Draft) -> anyhow::Result<()> {
    let folder = &draft.folder;
    let source = read_source(folder, SOURCE)?;
    let exports = Exports::of(draft, |extra| {
        source.lines().any(|line| line.starts_with(&format!("def {}(", extra.python)))
    });
    exports.write_world(folder)?;
    kit::write(&folder.join(SDK).join(format!("{ENTRY}.py")), entry(&exports))?;
    install_packages(folder).await?;

    Tool::new("componentize-py", "pipx install componentize-py", folder)
        .args(["--quiet", "-d", WIT, "-w", WORLD, "componentize", ENTRY, "-o", BUILT])
        .args(["-p", SDK, "-p", ".", "-p", PACKAGES])
        .run()
        .await
}

fn entry(exports: &Exports) -> String {
    let classes = exports.interfaces.iter().map(|name| {
        format!("from planbox._exports.{name} import {}{}\n", name[..1].to_uppercase(), &name[1..])
    });
    let refusals = exports.left_out.iter().map(|extra| format!("refuse({:?})\n", extra.python));
    let head = "from planbox._exports import refuse\n".to_owned();
    std::iter::once(head).chain(classes).chain(refusals).collect()
}

/// Does nothing if the requirements are those that were last installed.
async fn install_packages(folder: &Path) -> anyhow::Result<()> {
    let packages = folder.join(PACKAGES);
    let has_any = folder.join(REQUIREMENTS).exists();
    let wanted = if has_any { read_source(folder, REQUIREMENTS)? } else { String::new() };
    let installed = packages.join(REQUIREMENTS);
    if fs::read_to_string(&installed).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    _ = fs::remove_dir_all(&packages);
    if has_any {
        Tool::new("python3", "apt install python3-pip, or brew install python", folder)
            .args([
                "-m",
                "pip",
                "install",
                "--quiet",
                "--disable-pip-version-check",
                "--no-compile",
            ])
            // Native code for this machine could not run in the component.
            .args(["--only-binary", ":all:", "--platform", "any"])
            .args(["--target", PACKAGES, "--requirement", REQUIREMENTS])
            .run()
            .await
            .map_err(|error| {
                error.context(format!(
                    "cannot install {REQUIREMENTS}, whose packages must be pure Python"
                ))
            })?;
    }
    kit::write(&installed, wanted)
}
