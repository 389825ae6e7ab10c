//! The text of a `run` or a `verify`, split into words as a shell would split it.
//!
//! Refs are found first and stay whole, so no value can add a word or end a quotation.

use std::iter::Peekable;

use serde_json::Value;

use super::{Code, Diagnostics, Names, Part, Ref, Template};
use crate::text;
use crate::yaml::Place;

const SHELLS: [&str; 5] = ["sh", "bash", "dash", "zsh", "ksh"];

enum Piece {
    Char(char),
    Ref(Ref),
}

#[derive(Default)]
struct Word {
    parts: Vec<Part>,
    is_quoted: bool,
    /// A character that a shell would have expanded.
    unexpanded: Option<char>,
}

enum Mistake {
    /// This is for a shell to carry out.
    NeedsShell(String),
    UnclosedQuote(char),
    Assignment(String),
    Empty,
}

pub fn read(text: &str, place: &Place, names: &Names<'_>, out: &mut Diagnostics) -> Template {
    let parts = match Template::new(text.into(), place, names, out) {
        Template::Literal(Value::String(plain)) => vec![Part::Text(plain)],
        Template::Ref(whole) => vec![Part::Ref(*whole)],
        Template::Interpolated(parts) if !parts.is_empty() => parts,
        _ => return Template::FAULTY,
    };
    let words = match split(&parts) {
        Ok(words) => words,
        Err(mistake) => {
            let (message, help) = mistake.explain(&parts);
            out.error(Code::InvalidCommand, place, message).help(help);
            return Template::FAULTY;
        }
    };
    if let Some(mark) = words.iter().find_map(|word| word.unexpanded) {
        out.error(
            Code::InvalidCommand,
            place,
            format!("no shell runs this, so `{mark}` is not expanded"),
        )
        .as_warning()
        .help(format!(
            "put it in single quotes if the program reads it, or write `{}`",
            with_shell(&parts)
        ));
    }
    if let Some(found) = ref_in_script(&words) {
        out.error(
            Code::InvalidCommand,
            place,
            format!("the shell will read the value of `{found}` as code"),
        )
        .as_warning()
        .help(format!("pass it as an argument, as in `sh -c 'echo \"$1\"' sh {found}`"));
    }
    Template::Words(words.into_iter().map(Word::into_template).collect())
}

fn split(parts: &[Part]) -> Result<Vec<Word>, Mistake> {
    let pieces = parts.iter().flat_map(|part| match part {
        Part::Text(text) => text.chars().map(Piece::Char).collect(),
        Part::Ref(found) => vec![Piece::Ref(found.clone())],
    });
    let (mut pieces, mut words, mut has_ended_line) = (pieces.peekable(), Vec::new(), false);
    while let Some(next) = pieces.peek() {
        match next {
            Piece::Char(blank @ (' ' | '\t' | '\r' | '\n')) => {
                has_ended_line |= *blank == '\n' && !words.is_empty();
                pieces.next();
            }
            Piece::Char('#') => while pieces.next_if(|it| !it.is('\n')).is_some() {},
            _ if has_ended_line => return Err(Mistake::NeedsShell("a second line".to_owned())),
            _ => words.extend(Word::read(&mut pieces)?),
        }
    }
    let first = words.first().ok_or(Mistake::Empty)?;
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    match first.parts.first() {
        Some(Part::Text(text))
            if let Some((name, _)) = text.split_once('=')
                && is_name(name) =>
        {
            Err(Mistake::Assignment(name.to_owned()))
        }
        _ => Ok(words),
    }
}

impl Piece {
    fn is(&self, mark: char) -> bool {
        matches!(self, Self::Char(c) if *c == mark)
    }
}

impl Word {
    /// Gives none for a `\` that only joins two lines.
    fn read(pieces: &mut Peekable<impl Iterator<Item = Piece>>) -> Result<Option<Self>, Mistake> {
        let (mut word, mut quote) = (Self::default(), None);
        let ends = |piece: &Piece| matches!(piece, Piece::Char(' ' | '\t' | '\r' | '\n'));
        while let Some(piece) = pieces.next_if(|piece| quote.is_some() || !ends(piece)) {
            let c = match piece {
                Piece::Char(c) => c,
                Piece::Ref(found) => {
                    word.parts.push(Part::Ref(found));
                    continue;
                }
            };
            let next = match pieces.peek() {
                Some(Piece::Char(next)) => Some(*next),
                _ => None,
            };
            match (quote, c, next) {
                (Some(open), _, _) if c == open => quote = None,
                (Some('\''), _, _) => word.push(c),
                (None, '\'' | '"', _) => (quote, word.is_quoted) = (Some(c), true),
                (_, '\\', Some('\n')) => _ = pieces.next(),
                (None, '\\', Some(escaped))
                | (_, '\\', Some(escaped @ ('"' | '\\' | '$' | '`'))) => {
                    pieces.next();
                    word.push(escaped);
                }
                (None, '|' | '&' | ';' | '<' | '>' | '`', _) | (None, '$', Some('(')) => {
                    let doubled = next.filter(|&next| next == c || c == '$');
                    let operator = String::from_iter([c].into_iter().chain(doubled));
                    return Err(Mistake::NeedsShell(format!("`{operator}`")));
                }
                _ => {
                    let is_variable =
                        c == '$' && next.is_some_and(|it| it.is_alphabetic() || "_{(".contains(it));
                    let is_pattern = c == '*' || (c == '~' && word.parts.is_empty());
                    if is_variable || (is_pattern && quote.is_none()) {
                        word.unexpanded.get_or_insert(c);
                    }
                    word.push(c);
                }
            }
        }
        match quote {
            Some(open) => Err(Mistake::UnclosedQuote(open)),
            None => Ok(Some(word).filter(|word| word.is_quoted || !word.parts.is_empty())),
        }
    }

    fn push(&mut self, c: char) {
        match self.parts.last_mut() {
            Some(Part::Text(text)) => text.push(c),
            _ => self.parts.push(Part::Text(c.into())),
        }
    }

    fn text(&self) -> Option<&str> {
        match &self.parts[..] {
            [] => Some(""),
            [Part::Text(text)] => Some(text),
            _ => None,
        }
    }

    fn into_template(self) -> Template {
        match (self.text(), &self.parts[..]) {
            (Some(text), _) => Template::Literal(text.into()),
            (_, [Part::Ref(whole)]) if !self.is_quoted => Template::Ref(whole.clone().into()),
            _ => Template::Interpolated(self.parts),
        }
    }
}

/// A ref that is pasted into the script of `sh -c`.
fn ref_in_script(words: &[Word]) -> Option<&Ref> {
    let is_shell = |word: &Word| {
        word.text().and_then(|path| path.rsplit('/').next()).is_some_and(|it| SHELLS.contains(&it))
    };
    let is_script_flag = |word: &&Word| {
        word.text()
            .is_some_and(|it| it.starts_with('-') && !it.starts_with("--") && it.contains('c'))
    };
    let arguments = words.iter().skip_while(|word| !is_shell(word));
    let script = arguments.skip_while(|word| !is_script_flag(word)).nth(1)?;
    script.parts.iter().filter(|_| script.parts.len() > 1).find_map(|part| match part {
        Part::Ref(found) => Some(found),
        Part::Text(_) => None,
    })
}

/// The same command for a shell, which gets each ref as an argument.
fn with_shell(parts: &[Part]) -> String {
    let (mut script, mut arguments, mut quote) = (String::new(), Vec::new(), None);
    for part in parts {
        match part {
            Part::Text(text) => {
                for c in text.chars().filter(|c| ['\'', '"'].contains(c)) {
                    quote = quote.map_or(Some(c), |open| Some(open).filter(|&open| open != c));
                }
                script.push_str(text);
            }
            Part::Ref(found) => {
                arguments.push(format!(" {found}"));
                let number = arguments.len();
                script.push_str(&match quote {
                    Some('"') => format!("${number}"),
                    Some(_) => format!("'\"${number}\"'"),
                    None => format!("\"${number}\""),
                });
            }
        }
    }
    let (script, name) =
        (script.trim().replace('\n', "; "), arguments.first().map_or("", |_| " sh"));
    format!("sh -c {}{name}{}", text::shell_word(&script), arguments.concat())
}

impl Mistake {
    fn explain(self, parts: &[Part]) -> (String, String) {
        match self {
            Self::NeedsShell(what) => (
                format!("no shell runs this command, so it cannot hold {what}"),
                format!("quote it if it is an argument, or write `{}`", with_shell(parts)),
            ),
            Self::UnclosedQuote(mark) => (
                format!("a `{mark}` in the command is never closed"),
                format!("close it, or write `\\{mark}`"),
            ),
            Self::Assignment(name) => (
                format!("no shell runs this command, so it cannot start by setting {name}"),
                format!(
                    "give it as `env: {{{name}: …}}`, under the task's `inputs` or beside a `verify` entry's `run`"
                ),
            ),
            Self::Empty => ("the command is empty".to_owned(), "name a program".to_owned()),
        }
    }
}
