//! Lists what the binary embeds, so that adding a built-in or a template needs no change to the host.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// What `plugin new` and `plugin build` write out.
const KIT: [&str; 6] = [
    "wit",
    "plugins/sdk-go",
    "plugins/sdk-js",
    "plugins/sdk-python",
    "plugins/sdk-rust",
    "plugins/templates",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let write = |name: &str, items: Vec<String>| {
        let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
        fs::write(out.join(name), format!("[{}]", items.join(",")))
    };
    let absolute = |path: &str| format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/{path}")"#);

    let components = files(&["plugins/dist"])?.into_iter().filter(|path| path.ends_with(".wasm"));
    let components = components.map(|path| format!("include_bytes!({})", absolute(&path)));
    write("built_ins.rs", components.collect())?;

    let kit = files(&KIT)?.into_iter();
    let kit = kit.map(|path| format!("({path:?}, include_str!({}))", absolute(&path)));
    Ok(write("kit.rs", kit.collect())?)
}

/// Every file in `folders`, sorted.
fn files(folders: &[&str]) -> io::Result<Vec<String>> {
    let mut found = Vec::new();
    for folder in folders {
        println!("cargo::rerun-if-changed={folder}");
        walk(Path::new(folder), &mut found)?;
    }
    found.sort();
    Ok(found)
}

fn walk(folder: &Path, found: &mut Vec<String>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
        // Editors and interpreters leave these behind.
        if name.starts_with('.') && !name.ends_with(".in") || name == "__pycache__" {
            continue;
        }
        if path.is_dir() {
            walk(&path, found)?;
        } else {
            found.push(path.display().to_string());
        }
    }
    Ok(())
}
