//! Lists the components in `plugins/dist`, so that adding a built-in needs no change to the host.

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=plugins/dist");
    let mut components = Vec::new();
    for entry in fs::read_dir("plugins/dist")? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if name.ends_with(".wasm") {
            components.push(format!(
                r#"include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/plugins/dist/{name}"))"#
            ));
        }
    }
    components.sort();
    fs::write(
        PathBuf::from(env::var("OUT_DIR")?).join("built_ins.rs"),
        format!("[{}]", components.join(",")),
    )?;
    Ok(())
}
