//! Where a link points, from its text alone.

use std::ops::RangeInclusive;

use percent_encoding::percent_decode_str;

#[derive(Debug, PartialEq, Eq)]
pub enum Target {
    /// It has a scheme or a host.
    External,
    /// It climbs above the project root.
    Outside,
    /// The path is from the project root, and an empty anchor means none.
    Local { path: String, anchor: String },
}

impl Target {
    /// The target of `url`, as written in the file `source`.
    pub fn of(url: &str, source: &str) -> Self {
        let url = url.trim();
        if url.starts_with("//") || has_scheme(url) {
            return Self::External;
        }
        let (url, anchor) = url.split_once('#').unwrap_or((url, ""));
        let path = decode(url.split_once('?').map_or(url, |(path, _query)| path));
        let from_root = match path.chars().next() {
            None => source.to_owned(),
            Some('/') => path,
            Some(_) => format!("{source}/../{path}"),
        };
        normalise(&from_root)
            .map_or(Self::Outside, |path| Self::Local { path, anchor: decode(anchor) })
    }
}

/// The lines that an anchor such as `L10`, `L10-L20` or `L10C2-L20C5` selects.
pub fn line_range(anchor: &str) -> Option<RangeInclusive<usize>> {
    let line = |position: &str| position.strip_prefix('L')?.split('C').next()?.parse().ok();
    let (first, last) = anchor.split_once('-').unwrap_or((anchor, anchor));
    Some(line(first)?..=line(last)?)
}

fn has_scheme(url: &str) -> bool {
    url.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

fn normalise(path: &str) -> Option<String> {
    let mut names = Vec::new();
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => _ = names.pop()?,
            _ => names.push(name),
        }
    }
    Some(if names.is_empty() { ".".to_owned() } else { names.join("/") })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn local(path: &str, anchor: &str) -> Target {
        Target::Local { path: path.to_owned(), anchor: anchor.to_owned() }
    }

    #[test]
    fn a_url_is_resolved_from_its_file() {
        for (url, target) in [
            ("b.md", local("docs/b.md", "")),
            ("#x", local("docs/a.md", "x")),
            ("./sub/", local("docs/sub", "")),
            ("..", local(".", "")),
            ("/src/lib.rs?plain=1#L3", local("src/lib.rs", "L3")),
            ("my%20file%23.md#%C3%BCber?", local("docs/my file#.md", "über?")),
            ("sub/a:b.md", local("docs/sub/a:b.md", "")),
            ("../../docs/a.md", Target::Outside),
            ("%2e%2e%2f%2e%2e/x", Target::Outside),
            ("/../x", Target::Outside),
            ("HTTPS://example.com/a.md", Target::External),
            ("//example.com", Target::External),
            ("mailto:a@example.com", Target::External),
        ] {
            assert_eq!(Target::of(url, "docs/a.md"), target, "{url}");
        }
    }

    #[test]
    fn line_anchors_are_read() {
        for (anchor, lines) in [
            ("L10", Some(10..=10)),
            ("L1-L3", Some(1..=3)),
            ("L1C2-L3C4", Some(1..=3)),
            ("License", None),
        ] {
            assert_eq!(line_range(anchor), lines, "{anchor}");
        }
    }
}
