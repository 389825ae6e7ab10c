//! Writing to the terminal. Text from plans, plugins and models must stay text there.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::ensure;
use serde::Serialize;

use crate::yaml;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const ODD: Style = AnsiColor::Yellow.on_default().bold();
pub const LIVE: Style = AnsiColor::Cyan.on_default();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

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

/// Writes lines to standard output, in colour where that is wanted. Their text is already plain.
pub fn print_styled(lines: &[String]) -> anyhow::Result<()> {
    let choice = anstream::AutoStream::choice(&io::stdout());
    to_stdout(|stdout| {
        writeln!(anstream::AutoStream::new(stdout, choice), "{}", lines.join("\n").trim_end())
    })
}

/// Writes exactly these bytes, for a program or a file.
pub fn print_bytes(bytes: &[u8]) -> anyhow::Result<()> {
    to_stdout(|stdout| stdout.write_all(bytes))
}

/// Refuses to let `flag` write to a file of some other kind, such as a plan named by mistake.
pub fn expect_own_file(path: &Path, opening: &str, flag: &str) -> anyhow::Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        // If it cannot be read, writing it will say why.
        _ = File::open(path).and_then(|it| it.take(opening.len() as u64).read_to_end(&mut start));
    }
    ensure!(
        opening.as_bytes().starts_with(&start),
        "{} exists, and was not written by {flag}; name another file, or remove it",
        path.display()
    );
    Ok(())
}

/// Writes a command's result to standard output, as YAML or JSON.
pub fn result(value: &impl Serialize, json: bool) -> anyhow::Result<()> {
    match (!json).then(|| yaml::to_text(value)).transpose()? {
        Some(yaml) if !yaml.contains(is_control) => to_stdout(|out| out.write_all(yaml.as_bytes())),
        // YAML leaves some control characters bare. JSON is YAML too, and can escape them all.
        _ => print(&plain_json(&serde_json::to_string_pretty(value)?)),
    }
}

/// The same JSON with every control character escaped, where JSON asks only for the first 32.
pub fn plain_json(json: &str) -> Cow<'_, str> {
    if !json.contains(is_control) {
        return json.into();
    }
    let escaped =
        |c: char| if is_control(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    json.chars().map(escaped).collect::<String>().into()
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
