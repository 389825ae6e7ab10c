//! The links and anchors of a Markdown file, as GitHub renders it.

use std::collections::HashSet;
use std::ops::Range;

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};
use pulldown_cmark::{BrokenLink, Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::slug::Slugs;

#[derive(Default)]
pub struct Document {
    pub links: Vec<Link>,
    pub anchors: HashSet<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Link {
    pub line: usize,
    pub destination: Destination,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Destination {
    Url(String),
    /// The label of a `[text][label]` that has no definition.
    Undefined(String),
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let options = Options::ENABLE_TABLES
            | Options::ENABLE_FOOTNOTES
            | Options::ENABLE_STRIKETHROUGH
            | Options::ENABLE_TASKLISTS;
        // A lone `[word]` is ordinary prose, but `[text][label]` was meant as a link.
        let keep_undefined = |link: BrokenLink<'_>| {
            (link.link_type != LinkType::Shortcut).then(|| ("".into(), "".into()))
        };
        let (front_matter, body) = text.split_at(front_matter_length(text));
        let mut reader = Reader {
            first_line: 1 + front_matter.matches('\n').count(),
            line_ends: body.match_indices('\n').map(|(offset, _)| offset).collect(),
            ..Reader::default()
        };
        let parser = Parser::new_with_broken_link_callback(body, options, Some(keep_undefined));
        for (event, range) in parser.into_offset_iter() {
            reader.markdown(event, range);
        }
        reader.document
    }
}

/// The parser's own option would also hide text between two rules further down.
fn front_matter_length(text: &str) -> usize {
    let parser = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    match parser.into_offset_iter().next() {
        Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
        _ => 0,
    }
}

#[derive(Default)]
struct Reader {
    document: Document,
    first_line: usize,
    line_ends: Vec<usize>,
    slugs: Slugs,
    /// The text so far of the heading that is open.
    heading: Option<String>,
    /// How many images are open. Their descriptions are no part of a heading's text.
    images: usize,
    /// An HTML block comes line by line, and a tag may span several.
    html_block: String,
}

impl Reader {
    fn markdown(&mut self, event: Event<'_>, range: Range<usize>) {
        let line = self.first_line + self.line_ends.partition_point(|&end| end < range.start);
        match event {
            Event::Start(Tag::Link { link_type, dest_url, id, .. }) => {
                self.link(line, destination(link_type, &dest_url, &id));
            }
            Event::Start(Tag::Image { link_type, dest_url, id, .. }) => {
                self.link(line, destination(link_type, &dest_url, &id));
                self.images += 1;
            }
            Event::End(TagEnd::Image) => self.images -= 1,
            Event::Start(Tag::Heading { .. }) => self.heading = Some(String::new()),
            Event::End(TagEnd::Heading(_)) => self.end_heading(),
            Event::Text(text) | Event::Code(text) => self.text(&text),
            Event::InlineHtml(html) => self.html(line, &html),
            Event::Html(html) => self.html_block.push_str(&html),
            Event::End(TagEnd::HtmlBlock) => {
                let html = std::mem::take(&mut self.html_block);
                self.html(line, &html);
            }
            _ => {}
        }
    }

    fn html(&mut self, first_line: usize, html: &str) {
        let line_ends: Vec<_> = html.match_indices('\n').map(|(offset, _)| offset).collect();
        let emitter = DefaultEmitter::<usize>::new_with_span();
        for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
            match token {
                Token::StartTag(tag) => {
                    let line = first_line + line_ends.partition_point(|&end| end < tag.span.start);
                    self.start_tag(line, &tag);
                }
                Token::EndTag(tag) if is_heading(&tag.name) => self.end_heading(),
                Token::String(text) => self.text(&String::from_utf8_lossy(&text.value)),
                _ => {}
            }
        }
    }

    fn start_tag(&mut self, line: usize, tag: &StartTag<usize>) {
        if is_heading(&tag.name) {
            self.heading = Some(String::new());
        }
        for (name, value) in &tag.attributes {
            let value = String::from_utf8_lossy(&value.value).into_owned();
            match name.as_slice() {
                b"id" | b"name" => _ = self.document.anchors.insert(value),
                b"href" | b"src" => self.link(line, Destination::Url(value)),
                _ => {}
            }
        }
    }

    fn link(&mut self, line: usize, destination: Destination) {
        self.document.links.push(Link { line, destination });
    }

    fn text(&mut self, text: &str) {
        if let (Some(heading), 0) = (&mut self.heading, self.images) {
            heading.push_str(text);
        }
    }

    fn end_heading(&mut self) {
        if let Some(heading) = self.heading.take() {
            self.document.anchors.insert(self.slugs.next(&heading));
        }
    }
}

fn destination(link_type: LinkType, url: &str, label: &str) -> Destination {
    match link_type {
        LinkType::ReferenceUnknown | LinkType::CollapsedUnknown => {
            Destination::Undefined(label.to_owned())
        }
        LinkType::Email => Destination::Url(format!("mailto:{url}")),
        _ => Destination::Url(url.to_owned()),
    }
}

fn is_heading(tag: &[u8]) -> bool {
    matches!(tag, [b'h', b'1'..=b'6'])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Parses `text` with both kinds of line ending.
    fn documents(text: &str) -> [Document; 2] {
        [Document::parse(text), Document::parse(&text.replace('\n', "\r\n"))]
    }

    #[test]
    fn links_are_found_with_their_lines() {
        let url = |line, url: &str| Link { line, destination: Destination::Url(url.to_owned()) };
        let undefined = Link { line: 1, destination: Destination::Undefined("b".to_owned()) };
        for (text, links) in [
            ("[a](x)\n[![b](y 'title')](<z z>)", vec![url(1, "x"), url(2, "z z"), url(2, "y")]),
            ("[a][R] [r]\n\n[r]: x\n[unused]: y", vec![url(1, "x"), url(1, "x")]),
            ("[a][b] and [prose]", vec![undefined]),
            ("<a@example.com>", vec![url(1, "mailto:a@example.com")]),
            (
                "\n<p>\n<IMG\n SRC=x>\n</p>\n\nand <a href='a&amp;b'>",
                vec![url(3, "x"), url(7, "a&b")],
            ),
            ("`[a](x)`\n\n```\n[a](x)\n<a href=x>\n```\n\n    [a](x)", vec![]),
            ("<!--\n[a](x)\n\n<a href=x>\n-->", vec![]),
            ("- [x] done[^1]\n\n[^1]: note", vec![]),
            ("---\nsee: '[a](x)'\n---\n[b](y)\n\n---\n[c](z)\n---", vec![url(4, "y"), url(7, "z")]),
        ] {
            for document in documents(text) {
                assert_eq!(document.links, links, "{text:?}");
            }
        }
    }

    #[test]
    fn headings_and_html_give_anchors() {
        for (text, anchors) in [
            ("# A\nA\n---", vec!["a", "a-1"]),
            ("# The `run` *command* &amp; [more](x)", vec!["the-run-command--more"]),
            ("# Name ![badge](x)", vec!["name-"]),
            ("# <a name='Old'></a>New", vec!["Old", "new"]),
            ("<h1 id=x>My <b>Title</b></h1>", vec!["x", "my-title"]),
            ("---\ntitle: A\n---\n```\n# B\n```\n`<a id=c>`", vec![]),
        ] {
            for document in documents(text) {
                assert_eq!(
                    document.anchors,
                    anchors.iter().map(|&a| a.into()).collect(),
                    "{text:?}"
                );
            }
        }
    }
}
