//! How `pharaoh-req-from-code` should split a source file.

use planbox_sdk::{Error, Helper, Result, files};

pub struct SplitStrategy;

impl Helper for SplitStrategy {
    type Value = String;
    type Argument = ();
    type Output = &'static str;

    fn apply(path: String, (): ()) -> Result<&'static str> {
        match files::read(&path) {
            Err(error) if error.is_not_found() && !path.starts_with('/') => {
                below_source_root(&path)?.ok_or(error)
            }
            source => Ok(strategy(&source?)),
        }
    }
}

/// `pharaoh-feat-file-map` gives paths relative to a source root that a ref does not pass on.
fn below_source_root(path: &str) -> Result<Option<&'static str>> {
    let name: String = path.chars().map(|c| if r"*?[]{}\".contains(c) { '?' } else { c }).collect();
    let mut found = files::glob(&format!("**/{name}"))?;
    found.retain(|entry| !entry.is_dir && entry.path.ends_with(path));
    let strategies = found.iter().map(|entry| Ok(strategy(&files::read(&entry.path)?)));
    let strategies = strategies.collect::<Result<Vec<_>>>()?;
    match strategies.iter().position(|it| *it != strategies[0]) {
        None => Ok(strategies.first().copied()),
        Some(other) => Err(Error::invalid(format!(
            "`{path}` could be `{}` or `{}`; give its path from the project root, as \
             `to_files_flat(\"src\")` does",
            found[0].path, found[other].path
        ))),
    }
}

fn strategy(source: &[u8]) -> &'static str {
    let source = String::from_utf8_lossy(source);
    let mut lines = source.trim_start_matches('\u{feff}').lines();
    match lines.clone().count() {
        ..=500 => "single",
        501..=2000 if lines.any(is_section_marker) => "sections",
        _ => "top_level_symbols",
    }
}

fn is_section_marker(line: &str) -> bool {
    let comment = line.strip_prefix('#').or_else(|| line.strip_prefix("//"));
    comment.is_some_and(|comment| comment.trim_start().starts_with("==="))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn length_and_markers_decide() {
        for (first_line, lines, expected) in [
            (&b"# ==="[..], 500, "single"),
            (b"# ===", 501, "sections"),
            (b"\xef\xbb\xbf//===== caf\xe9", 2000, "sections"),
            (b"# ===", 2001, "top_level_symbols"),
            (b"# ==", 501, "top_level_symbols"),
            (b"  # ===", 501, "top_level_symbols"),
        ] {
            let source = [first_line, b"\r\n", &b"x\r\n".repeat(lines - 1)].concat();
            assert_eq!(strategy(&source), expected, "{first_line:?} of {lines}");
        }
    }
}
