//! Writing to the terminal. Text from plans, plugins and models must stay text there.

use std::borrow::Cow;
use std::io::{self, ErrorKind, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::yaml;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const ODD: Style = AnsiColor::Yellow.on_default().bold();
pub const STRONG: Style = Style::new().bold();

/// Whether a terminal would act on `c` rather than show it.
fn is_control(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with every control character written out, apart from line breaks and tabs.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return text.into();
    }
    let shown =
        |c: char| if is_control(c) { c.escape_default().to_string() } else { c.to_string() };
    text.replace("\r\n", "\n").chars().map(shown).collect::<String>().into()
}

/// `text` on one line of at most about `max_bytes`.
pub fn one_line(text: &str, max_bytes: usize) -> String {
    plain(&crate::text::clip(&text.split_whitespace().collect::<Vec<_>>().join(" "), max_bytes))
        .into_owned()
}

/// Writes to standard error, in colour where that is wanted. Nothing can be done if it is closed.
pub fn say(styled: &str) {
    _ = writeln!(anstream::stderr().lock(), "{styled}");
}

/// Further lines are indented, so that they cannot pass for planbox's own.
pub fn labelled(style: Style, label: &str, text: &str) -> String {
    format!("{style}{label}{style:#} {}", plain(text.trim_end()).replace('\n', "\n    "))
}

pub fn error(text: &str) {
    say(&labelled(BAD, "error:", text));
}

/// Writes text for people to standard output.
pub fn print(text: &str) -> anyhow::Result<()> {
    to_stdout(|stdout| writeln!(stdout, "{}", plain(text.trim_end())))
}

/// Writes a command's result to standard output, as YAML or JSON.
pub fn result(value: &impl Serialize, json: bool) -> anyhow::Result<()> {
    if !json {
        return to_stdout(|stdout| yaml::write(stdout, value));
    }
    // JSON must escape only the first 32 control characters.
    let escaped =
        |c: char| if is_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    print(&serde_json::to_string_pretty(value)?.chars().map(escaped).collect::<String>())
}

/// A reader that has seen enough, such as `head`, is no error.
fn to_stdout(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> anyhow::Result<()> {
    let mut bytes = Vec::new();
    write(&mut bytes)?;
    match io::stdout().lock().write_all(&bytes) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Rows with their columns lined up.
pub fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        row.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}
