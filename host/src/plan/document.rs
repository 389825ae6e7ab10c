//! From a plan file's text to a document.

use serde_json::Value;

use super::{Code, Diagnostics, shape};
use crate::yaml::{self, Document, Place};

/// Reads a plan file's text as a document.
pub fn read(text: &str, max_size: u64, out: &mut Diagnostics) -> Option<Document> {
    read_at(&Place::root(), text, max_size, out)
}

/// For a file whose places start at `root`.
pub(super) fn read_at(
    root: &Place,
    text: &str,
    max_size: u64,
    out: &mut Diagnostics,
) -> Option<Document> {
    match yaml::read(text, max_size) {
        Ok(document) => {
            for place in &document.duplicate_keys {
                out.error(Code::PlanInvalid, &root.join(place), "duplicate key")
                    .on_key()
                    .help("keep one of them");
            }
            Some(document)
        }
        Err(error) => {
            let help = syntax_help(text, error.offset);
            out.general(Code::PlanInvalid, error.message).at_offset(root, error.offset).help(help);
            None
        }
    }
}

/// How deep the lists and mappings of `document` lie within each other.
pub fn depth(document: &Value) -> usize {
    match document {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A YAML parser says what it expected. This names the usual slips behind that.
fn syntax_help(text: &str, offset: usize) -> &'static str {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let line = &text[before.rfind('\n').map_or(0, |at| at + 1)..];
    let indent = &line[..line.len() - line.trim_start().len()];
    if indent.contains('\t') {
        "indent with spaces, not tabs"
    } else if before.lines().chain([line]).any(shape::has_false_indent) {
        shape::FALSE_INDENT
    } else if text.contains(":\u{a0}") {
        "a colon is followed by a no-break space; replace it with an ordinary one"
    } else if after.starts_with("```") {
        "remove the code fence around the plan"
    } else if line.starts_with("---") {
        "a plan is one YAML document; remove this `---`"
    } else if let Some(("when" | "until", _)) = line.trim_start_matches([' ', '-']).split_once(':')
    {
        "put the whole condition in single quotes, as in `when: '\"api\" in ${triage.areas}'`"
    } else if before.ends_with('$') && after.starts_with('{') {
        "within `[…]` or `{…}` a ref needs quotes, as in `[\"${task}\"]`"
    } else {
        "correct the YAML here; text with `: ` or a leading `*`, `&` or `@` needs quotes"
    }
}
