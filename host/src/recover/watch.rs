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

/// The files that an entry names, as far as they can be listed.
pub fn files(view: &View, entry: &str) -> BTreeSet<String> {
    list(view, entry).0
}

/// A folder stands for all that it holds. Also gives what could not be listed.
fn list(view: &View, entry: &str) -> (BTreeSet<String>, Vec<String>) {
    let (mut files, mut gaps) = (BTreeSet::new(), Vec::new());
    let mut glob = |pattern: &str| match view.glob(pattern) {
        Ok(listing) => {
            gaps.extend(listing.gaps);
            listing.entries
        }
        Err(refusal) => {
            gaps.push(refusal.into_problem(pattern).message);
            Vec::new()
        }
    };
    let mut last_folder: Option<String> = None;
    for found in glob(entry) {
        if !found.is_dir {
            files.insert(found.path);
        } else if !last_folder.as_ref().is_some_and(|outer| found.path.starts_with(outer)) {
            let folder = format!("{}/", found.path.trim_end_matches('/'));
            let below = glob(&format!("{}**", crate::paths::escape(&folder)));
            files.extend(below.into_iter().filter(|it| !it.is_dir).map(|it| it.path));
            last_folder = Some(folder);
        }
    }
    (files, gaps)
}

/// One digest of all the files, or why there is none.
pub fn digest(portable: &Portable, view: &View, entries: &[String]) -> Result<Digest, String> {
    let (mut parts, mut seen) = (Vec::new(), BTreeSet::new());
    for entry in entries {
        let (files, gaps) = list(view, entry);
        if files.is_empty() {
            return Err(format!("`{entry}` under its task's `reuse` matches no file"));
        }
        if let [gap, ..] = &gaps[..] {
            return Err(format!(
                "`{entry}` under its task's `reuse` cannot be listed whole: {gap}"
            ));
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
