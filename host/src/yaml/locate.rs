//! Finds where a value stands in YAML text. It parses again, so build one only for diagnostics.

use std::ops::Range;

use saphyr_parser::{Event, Parser, Span};

use super::{Place, Step};

/// The positions of a document's keys and values.
pub struct Locator {
    /// The first is the root.
    nodes: Vec<Node>,
}

struct Node {
    bytes: Range<usize>,
    /// A mapping's children alternate between key and value.
    children: Vec<usize>,
    kind: Kind,
}

#[derive(PartialEq)]
enum Kind {
    Scalar(String),
    Sequence,
    Mapping,
    Alias,
}

impl Locator {
    /// Indexes as much of `text` as can be parsed.
    pub fn new(text: &str) -> Self {
        // The parser counts characters.
        let offsets: Vec<usize> = text.char_indices().map(|(offset, _)| offset).collect();
        let offset = |index| offsets.get(index).copied().unwrap_or(text.len());
        let bytes = |span: Span| offset(span.start.index())..offset(span.end.index());

        let mut nodes: Vec<Node> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let kind = match event {
                Event::Scalar(value, ..) => Kind::Scalar(value.into_owned()),
                Event::Alias(_) => Kind::Alias,
                Event::SequenceStart(..) => Kind::Sequence,
                Event::MappingStart(..) => Kind::Mapping,
                Event::SequenceEnd | Event::MappingEnd => {
                    open.pop();
                    continue;
                }
                _ => continue,
            };
            let index = nodes.len();
            if let Some(&parent) = open.last() {
                nodes[parent].children.push(index);
            }
            if matches!(kind, Kind::Sequence | Kind::Mapping) {
                open.push(index);
            }
            nodes.push(Node { bytes: bytes(span), children: Vec::new(), kind });
        }
        Self { nodes }
    }

    /// The bytes of the scalar at `place`, or of its key if `on_key` or if it is no scalar.
    /// A place that came through an alias, or is missing, gives the nearest one above it.
    pub fn find(&self, place: &Place, on_key: bool) -> Range<usize> {
        let Some(mut node) = self.nodes.first() else { return 0..0 };
        let mut key = None;
        for step in place.steps() {
            let Some(child) = self.child(node, step) else { break };
            (key, node) = child;
        }
        let has_text = matches!(&node.kind, Kind::Scalar(text) if !text.is_empty());
        match (key, node.children.first()) {
            (Some(key), _) if on_key || !has_text => key.bytes.clone(),
            (_, Some(&first)) => self.nodes[first].bytes.clone(),
            _ => node.bytes.clone(),
        }
    }

    fn child(&self, parent: &Node, step: &Step) -> Option<(Option<&Node>, &Node)> {
        match (step, &parent.kind) {
            (Step::Index(index), Kind::Sequence) => {
                Some((None, &self.nodes[*parent.children.get(*index)?]))
            }
            // The last of a repeated key is the one to remove.
            (Step::Key(name), Kind::Mapping) => {
                parent.children.chunks_exact(2).rev().find_map(|pair| {
                    let key = &self.nodes[pair[0]];
                    matches!(&key.kind, Kind::Scalar(text) if text == name)
                        .then(|| (Some(key), &self.nodes[pair[1]]))
                })
            }
            _ => None,
        }
    }
}

/// Where `text` is not strictly YAML, in bytes, and why. It refuses deep nesting at once.
pub fn first_error(text: &str) -> Option<(usize, String)> {
    let error = Parser::new_from_str(text).find_map(Result::err)?;
    Some((byte_offset(text, error.marker().index()), error.info().to_owned()))
}

fn byte_offset(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(0, |(offset, _)| offset)
}

/// Where a second document starts, in bytes, or 0. The reader refuses one without saying where.
pub fn second_document(text: &str) -> usize {
    let events = Parser::new_from_str(text).map_while(Result::ok);
    let second = events.filter(|(event, _)| matches!(event, Event::DocumentStart(_))).nth(1);
    second.map_or(0, |(_, span)| byte_offset(text, span.start.index()))
}
