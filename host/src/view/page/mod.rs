//! A run as one HTML page that needs no network.
//!
//! The run is in the page only as JSON, and the script puts it on screen only as text. Should either
//! fail, the Content-Security-Policy lets nothing run or load but this script and this style sheet.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

use super::instance::Instance;
use super::{Allowance, InstanceView, Overview, Run, State};
use crate::digest::Digest;
use crate::journal::Line;

/// How every page starts.
pub const OPENING: &str = "<!doctype html>\n<!-- planbox -->";

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
/// Each after those that it imports.
const MODULES: [&str; 12] = [
    include_str!("data.js"),
    include_str!("dom.js"),
    include_str!("units.js"),
    include_str!("summary.js"),
    include_str!("layout.js"),
    include_str!("graph.js"),
    include_str!("timeline.js"),
    include_str!("cost.js"),
    include_str!("roster.js"),
    include_str!("attempts.js"),
    include_str!("inspector.js"),
    include_str!("main.js"),
];

/// For the texts of all instances that completed, and as much again for those of the rest.
const TEXTS: Allowance = Allowance { bytes: 16 << 20 };
const MAX_BYTES_FOR_INSTANCE: usize = 1 << 20;

#[derive(Serialize)]
struct Data {
    run: Overview,
    rows: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    /// The position of the task that it belongs to, or that its ancestor does.
    task: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Line>,
    #[serde(flatten)]
    instance: InstanceView,
}

pub fn write(run: &Run, out: &mut impl Write) -> anyhow::Result<()> {
    let (mut rows, mut instances) = (Vec::new(), Vec::new());
    for (position, task) in run.tasks().enumerate() {
        let mut stack: Vec<(_, Instance)> =
            task.instances.into_iter().rev().map(|instance| (None, instance)).collect();
        while let Some((parent, instance)) = stack.pop() {
            let children = instance.children().into_iter().rev();
            stack.extend(children.map(|child| (Some(instance.past.line), child)));
            rows.push(Row { task: position, parent, instance: instance.view() });
            instances.push(instance);
        }
    }
    let completed = rows.iter().filter(|row| row.instance.status == State::Completed).count();

    let (before, after) = TEMPLATE.split_once("<!--data-->").unwrap_or_default();
    let script = script();
    let policy = format!(
        "default-src 'none'; script-src {}; style-src {}; img-src data:; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
        hash(&script),
        hash(STYLE)
    );
    let style = format!("<style>{STYLE}</style>");
    write!(out, "{}", before.replace("{policy}", &policy).replace("<!--style-->", &style))?;

    // One line for each row, which is parsed only when it is opened.
    write!(out, r#"<script id="details" type="application/x-ndjson">"#)?;
    for instance in &instances {
        let peers = if instance.past.is_completed() { completed } else { rows.len() - completed };
        let bytes = TEXTS.shared_by(peers).bytes.min(MAX_BYTES_FOR_INSTANCE);
        write_json(out, &instance.detail(Allowance { bytes })?)?;
    }
    write!(out, r#"</script><script id="data" type="application/json">"#)?;
    write_json(out, &Data { run: run.overview(), rows })?;
    Ok(write!(out, r#"</script><script type="module">{script}</script>{after}"#)?)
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
