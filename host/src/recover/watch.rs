//! The files that a task's `reuse: {files}` names.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::capability::View;
use crate::digest::Digest;
use crate::journal::Portable;

/// The entries of a resolved `reuse: {files}`, in which a ref may have given a list.
pub fn entries(resolved: &Value) -> Vec<String> {
    match resolved {
        Value::Array(items) => items.iter().flat_map(entries).collect(),
        Value::String(entry) => vec![entry.clone()],
        other => vec![other.to_string()],
    }
}

/// The files that an entry names. A folder stands for all that it holds.
pub fn files(view: &View, entry: &str) -> BTreeSet<String> {
    let mut files = BTreeSet::new();
    let mut last_folder: Option<String> = None;
    for found in view.glob(entry).into_iter().flat_map(|it| it.entries) {
        if !found.is_dir {
            files.insert(found.path);
        } else if !last_folder.as_ref().is_some_and(|outer| found.path.starts_with(outer)) {
            let folder = format!("{}/", found.path.trim_end_matches('/'));
            let below = view.glob(&format!("{}**", crate::paths::escape(&folder)));
            files.extend(
                below
                    .into_iter()
                    .flat_map(|it| it.entries)
                    .filter(|it| !it.is_dir)
                    .map(|it| it.path),
            );
            last_folder = Some(folder);
        }
    }
    files
}

/// One digest of all the files, or why there is none.
pub fn digest(portable: &Portable, view: &View, entries: &[String]) -> Result<Digest, String> {
    let (mut parts, mut seen) = (Vec::new(), BTreeSet::new());
    for entry in entries {
        let files = files(view, entry);
        if files.is_empty() {
            return Err(format!("`{entry}` under its task's `reuse` matches no file"));
        }
        for file in files.into_iter().filter(|file| seen.insert(file.clone())) {
            let unreadable = |_| format!("{file}, under its task's `reuse`, cannot be read");
            let content = view.read(&file).map_err(unreadable)?;
            let name = portable.fingerprint(file.as_str().into());
            parts.extend([Digest::of(name), Digest::of(content.0)]);
        }
    }
    Ok(Digest::of_parts(parts))
}
