//! Small jobs on text that several modules share.

use std::borrow::Cow;
use std::fmt::Display;
use std::path::Path;

use anyhow::{Context, ensure};

/// Reads a text file that a person wrote, of at most `max_size` bytes as set by `setting`.
pub fn read_file(path: &Path, max_size: u64, setting: &str) -> anyhow::Result<String> {
    decode(&read_bytes(path, max_size, setting)?)
        .with_context(|| format!("cannot read {}", path.display()))
}

/// Reads a file of at most `max_size` bytes as set by `setting`.
pub fn read_bytes(path: &Path, max_size: u64, setting: &str) -> anyhow::Result<Vec<u8>> {
    use std::io::Read;

    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(max_size.saturating_add(1)).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let limit = bytesize::ByteSize(max_size);
    ensure!(
        bytes.len() as u64 <= max_size,
        "{} is larger than {limit} ({setting})",
        path.display()
    );
    Ok(bytes)
}

/// UTF-8, or whatever a byte order mark says.
pub fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}

/// Reads TOML, which alone would keep a file's CRLF within its multi-line strings.
pub fn from_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, toml::de::Error> {
    toml::from_str(&text.replace("\r\n", "\n"))
}

/// The known name that `name` is most likely a slip for.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    known
        .into_iter()
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, candidate)| {
            distance <= (name.len() / 3).max(1) || (name.len() >= 4 && candidate.contains(&name))
        })
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// Advice for an unknown name: the nearest known one, else the first of them.
pub fn suggest<'a>(name: &str, known: impl IntoIterator<Item = &'a str> + Clone) -> String {
    const LISTED: usize = 24;
    if let Some(nearest) = nearest(name, known.clone()) {
        return format!("did you mean `{nearest}`?");
    }
    let mut known = known.into_iter();
    let listed = quoted(known.by_ref().take(LISTED));
    match known.next() {
        _ if listed.is_empty() => "none is defined".to_owned(),
        Some(_) => format!("use one of {listed}, …"),
        None => format!("use one of {listed}"),
    }
}

/// For example `` `a`, `b` ``.
pub fn quoted(names: impl IntoIterator<Item = impl Display>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}

/// For example `1 task` or `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// At most `max_bytes` of `text`, with a mark where it was cut.
pub fn clip(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)]).into()
}

/// Keeps both ends, and says how much is left out between two `gap`s.
pub fn without_middle<'a>(text: &'a str, max_bytes: usize, gap: &str) -> Cow<'a, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}{gap}[… {} bytes left out …]{gap}{}", &text[..head], tail - head, &text[tail..])
        .into()
}

/// `word` as a POSIX shell reads it back.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:=@+,".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''")).into()
}
