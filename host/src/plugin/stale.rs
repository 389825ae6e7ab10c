//! Noticing that a plugin was edited and not built again.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::{paths, text};

/// A plugin may read other files of its folder as it runs, and those need no build.
const SOURCE_EXTENSIONS: [&str; 14] =
    ["rs", "py", "js", "mjs", "cjs", "ts", "c", "h", "cc", "cpp", "cs", "go", "zig", "wit"];
const SOURCE_FILES: [&str; 5] =
    ["Cargo.toml", "Makefile", "go.mod", "package.json", "requirements.txt"];
const OTHER_FOLDERS: [&str; 4] = ["node_modules", "target", "tests", "venv"];

/// A checkout or a copy writes a component and its source moments apart, in either order.
const SLACK: Duration = Duration::from_secs(1);

/// The warning and its remedy, if a source file in `folder` is newer than `component`.
pub fn warning(folder: &Path, component: &Path) -> Option<(String, String)> {
    let built = fs::metadata(component).ok()?.modified().ok()?;
    let source = newer_source(folder, built.checked_add(SLACK)?)?;
    Some((
        format!(
            "{} is newer than {}",
            source.display(),
            paths::shorten(component, folder).display()
        ),
        format!("run `planbox plugin build {}`", text::shell_word(&folder.to_string_lossy())),
    ))
}

fn newer_source(folder: &Path, than: SystemTime) -> Option<PathBuf> {
    fs::read_dir(folder).ok()?.flatten().find_map(|entry| {
        let (path, metadata) = (entry.path(), entry.metadata().ok()?);
        let name = path.file_name()?.to_str()?;
        if name.starts_with('.') || OTHER_FOLDERS.contains(&name) || name.ends_with("_test.go") {
            return None;
        }
        if metadata.is_dir() {
            return newer_source(&path, than);
        }
        let is_source = SOURCE_FILES.contains(&name)
            || name.rsplit_once('.').is_some_and(|(_, end)| SOURCE_EXTENSIONS.contains(&end));
        (is_source && metadata.modified().ok()? > than).then_some(path)
    })
}
