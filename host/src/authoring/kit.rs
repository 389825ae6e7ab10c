//! The WIT, SDKs and templates that the binary carries, so that a plugin builds with nothing of
//! planbox's to fetch.

use std::fs;
use std::path::Path;

use anyhow::Context;

/// By their paths in the repository.
const FILES: &[(&str, &str)] = &include!(concat!(env!("OUT_DIR"), "/kit.rs"));

/// The files in one of the repository's folders, by their paths from there. `.in` is taken off:
/// it keeps the repository's own tools from acting on a file.
pub fn files(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    FILES.iter().filter_map(move |&(path, text)| {
        let path = path.strip_prefix(folder)?.strip_prefix('/')?;
        Some((path.strip_suffix(".in").unwrap_or(path), text))
    })
}

pub fn unpack(folder: &str, to: &Path) -> anyhow::Result<()> {
    files(folder).try_for_each(|(path, text)| write(&to.join(path), text))
}

/// Leaves a file alone if it is already so, since toolchains rebuild whatever looks new.
pub fn write(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    if fs::read(path).is_ok_and(|present| present == content.as_ref()) {
        return Ok(());
    }
    (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| fs::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_carried_rust_sdk_has_the_dependencies_of_the_real_one() {
        let table = |text: &str| text.parse::<toml::Table>().unwrap();
        let read = |path| {
            table(&fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap())
        };
        let (root, mut real) = (read("Cargo.toml"), read("plugins/sdk/Cargo.toml"));
        for (name, dependency) in real["dependencies"].as_table_mut().unwrap() {
            if dependency.get("workspace").is_some() {
                *dependency = root["workspace"]["dependencies"][name].clone();
            }
        }
        let (_, carried) = files("plugins/sdk-rust").find(|file| file.0 == "Cargo.toml").unwrap();
        assert_eq!(table(carried)["dependencies"], real["dependencies"]);
    }
}
