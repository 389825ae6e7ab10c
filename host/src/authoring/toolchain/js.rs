//! JavaScript, through jco.

use super::exports::Exports;
use super::layout::{BUILT, WIT, WORLD, read_source};
use super::tool::Tool;
use crate::authoring::{Draft, kit};

pub const SOURCE: &str = "plugin.js";
/// Stack traces name this file, since the whole bundle takes its name.
const ENTRY: &str = ".sdk/bundle.js";

pub async fn compile(draft: &Draft) -> anyhow::Result<()> {
    let folder = &draft.folder;
    let source = read_source(folder, SOURCE)?;
    let exports = Exports::of(draft, |extra| {
        let starts =
            ["function", "async function"].map(|kind| format!("export {kind} {}(", extra.js));
        source.lines().any(|line| starts.iter().any(|start| line.starts_with(start)))
    });
    exports.write_world(folder)?;
    kit::write(&folder.join(ENTRY), entry(&exports))?;

    // As with an npm script, the project's own copy comes before the PATH's.
    let mut installed = folder.ancestors().map(|folder| folder.join("node_modules/.bin/jco"));
    let jco = installed.find(|jco| jco.is_file()).unwrap_or_else(|| "jco".into());
    Tool::new(jco, "npm install --global @bytecodealliance/jco", folder)
        .args(["componentize", ENTRY, "--wit", WIT, "--world-name", WORLD, "--out", BUILT])
        .args(["--bundle", "--bundle-config", ".sdk/js/bundle.config.js"])
        .args(["--disable", "fetch-event"])
        .run()
        .await
}

fn entry(exports: &Exports) -> String {
    let head = "import * as sdk from './js/exports.js';\nimport * as plugin from '../plugin.js';\n";
    let interfaces = exports
        .interfaces
        .iter()
        .map(|name| format!("export const {name} = sdk.{name}(plugin);\n"));
    let refusals =
        exports.left_out.iter().map(|extra| format!("sdk.refuse(plugin, {:?});\n", extra.js));
    std::iter::once(head.to_owned()).chain(interfaces).chain(refusals).collect()
}
