//! The values in a secret file, such as a `.env` or a key.

use std::path::Path;

use crate::text;

/// Each value is looked for in all that is recorded, and no key or `.env` is this long.
const MAX_LINES: usize = 500;
const MAX_BYTES: u64 = 1 << 20;

/// Each value with the number of its line. A line that sets nothing is a value as a whole.
pub fn values(content: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..=MAX_LINES).zip(content.lines()).filter_map(|(number, line)| {
        // Base64 ends in up to two `=`.
        let value = match line.split_once('=') {
            Some((_, value)) if value.len() > 2 => unquote(value.trim()),
            _ if line.trim_start().starts_with('#') => return None,
            _ => line.trim().trim_matches(['"', '\'']),
        };
        Some((number, value))
    })
}

/// The values of the file at `path`. There are none unless it is a small regular file.
pub fn read(path: &Path) -> Vec<String> {
    let content = path.is_file().then(|| text::read_bytes(path, MAX_BYTES, "").ok()).flatten();
    let content = content.unwrap_or_default();
    values(&String::from_utf8_lossy(&content)).map(|(_, value)| value.to_owned()).collect()
}

/// Leaves out quotes, and a comment that follows.
fn unquote(value: &str) -> &str {
    let quoted = |quote| value.strip_prefix(quote).map(|it| it.split(quote).next().unwrap_or(it));
    quoted('"')
        .or_else(|| quoted('\''))
        .unwrap_or_else(|| value.split(" #").next().unwrap_or(value).trim_end())
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_found_as_people_write_them() {
        let file =
            "# Database\r\nA=plain\r\nexport B=\"two words\" # why\nC = bare # why\nMIIB9w==\n";
        let found: Vec<_> = super::values(file).collect();
        assert_eq!(found, [(2, "plain"), (3, "two words"), (4, "bare"), (5, "MIIB9w==")]);
    }
}
