//! The page: as one file that needs no network, and as `planbox ui` serves it.
//!
//! A run reaches the page only as JSON, and the script puts it on screen only as text. Should either
//! fail, the Content-Security-Policy lets nothing run or load but this script and this style sheet.

mod data;

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

pub use data::Cursor;

use super::{Allowance, Run};
use crate::digest::Digest;

/// How every page starts.
pub const OPENING: &str = "<!doctype html>\n<!-- planbox -->";

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
/// Each after those that it imports.
const MODULES: [&str; 24] = [
    include_str!("address.js"),
    include_str!("units.js"),
    include_str!("memory.js"),
    include_str!("dom.js"),
    include_str!("patch.js"),
    include_str!("data.js"),
    include_str!("selection.js"),
    include_str!("server.js"),
    include_str!("actions.js"),
    include_str!("summary.js"),
    include_str!("layout.js"),
    include_str!("graph.js"),
    include_str!("timeline.js"),
    include_str!("cost.js"),
    include_str!("roster.js"),
    include_str!("lists.js"),
    include_str!("diff.js"),
    include_str!("steps.js"),
    include_str!("attempts.js"),
    include_str!("inspector.js"),
    include_str!("runs.js"),
    include_str!("focus.js"),
    include_str!("live.js"),
    include_str!("main.js"),
];
/// For the texts of all instances that completed, and as much again for those of the rest.
const TEXTS: Allowance = Allowance { bytes: 16 << 20 };
const MAX_BYTES_FOR_INSTANCE: usize = 1 << 20;

pub fn write(run: &Run, out: &mut impl Write) -> anyhow::Result<()> {
    let instances = data::instances(run);
    let completed = instances.iter().filter(|it| it.instance.past.is_completed()).count();
    let (before, after) = frame("'none'");
    // One line for each row, which is parsed only when it is opened.
    write!(out, r#"{before}<script id="details" type="application/x-ndjson">"#)?;
    for data::Placed { instance, .. } in &instances {
        let peers =
            if instance.past.is_completed() { completed } else { instances.len() - completed };
        let bytes = TEXTS.shared_by(peers).bytes.min(MAX_BYTES_FOR_INSTANCE);
        write_json(out, &instance.detail(Allowance { bytes })?)?;
    }
    write!(out, r#"</script><script id="data" type="application/json">"#)?;
    write_json(out, &run.page_data(None))?;
    Ok(write!(out, "</script>{after}")?)
}

/// With no run in it. It asks the server that it came from.
pub fn served() -> String {
    let (before, after) = frame("'self'");
    before + &after
}

/// What stands before the data, and after.
fn frame(may_ask: &str) -> (String, String) {
    let (before, after) = TEMPLATE.split_once("<!--data-->").unwrap_or_default();
    let script = script();
    let policy = format!(
        "default-src 'none'; connect-src {may_ask}; script-src {}; style-src {}; img-src data:; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
        hash(&script),
        hash(STYLE)
    );
    let style = format!("<style>{STYLE}</style>");
    (
        before.replace("{policy}", &policy).replace("<!--style-->", &style),
        format!(r#"<script type="module">{script}</script>{after}"#),
    )
}

/// The modules as one: they share no name, and each import is one line.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    lines.filter(|line| !line.starts_with("import ")).flat_map(|line| [line, "\n"]).collect()
}

fn hash(source: &str) -> String {
    // HTML parsers do the same to a checkout's CRLF before the hash is compared.
    let digest = Digest::of(source.replace("\r\n", "\n"));
    format!("'sha256-{}'", STANDARD.encode(digest.to_bytes()))
}

/// With no `<`, nothing in it can end its element or open a comment.
fn write_json(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    writeln!(out, "{}", serde_json::to_string(value)?.replace('<', "\\u003c"))
}
