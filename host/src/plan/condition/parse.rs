//! From a condition's text to its expression.

use serde_json::Value;

use super::{Comparison, Expression};
use crate::plan::template::{Scanner, split_at_close};
use crate::plan::{Code, Diagnostics, Names, Ref};
use crate::text;
use crate::yaml::Place;

/// Of parentheses, lists and `not`.
const MAX_DEPTH: usize = 32;
const MAX_REFS: usize = 100;

/// The longer sign comes before the one that it starts with.
const SIGNS: [(&str, Comparison); 6] = [
    ("==", Comparison::Equal),
    ("!=", Comparison::NotEqual),
    ("<=", Comparison::AtMost),
    (">=", Comparison::AtLeast),
    ("<", Comparison::Less),
    (">", Comparison::Greater),
];

/// What other languages write, and what this one does.
const SLIPS: [(&str, &str); 6] =
    [("&&", "and"), ("||", "or"), ("=", "=="), ("!", "not"), ("contains", "in"), ("is", "==")];

enum Mistake {
    Syntax {
        cause: String,
        help: String,
    },
    /// The ref has reported it.
    InRef,
}

struct Parser<'a> {
    rest: &'a str,
    scanner: Scanner<'a>,
    refs: Vec<Ref>,
    depth: usize,
}

type Parsed = Result<Expression, Mistake>;

pub fn parse(
    text: &str,
    place: &Place,
    names: &Names<'_>,
    out: &mut Diagnostics,
) -> Option<(Expression, Vec<Ref>)> {
    let scanner = Scanner { place, names, out };
    let mut parser = Parser { rest: text, scanner, refs: Vec::new(), depth: 0 };
    let whole = parser.any().and_then(|expression| match parser.rest.trim() {
        "" => Ok(expression),
        _ => Err(parser.expected("`and`, `or` or the end")),
    });
    match whole {
        Ok(expression) => return Some((expression, parser.refs)),
        Err(Mistake::Syntax { cause, help }) => {
            let message = format!("`{}` is not a valid condition: {cause}", text::clip(text, 200));
            out.error(Code::InvalidCondition, place, message).help(help);
        }
        Err(Mistake::InRef) => {}
    }
    None
}

fn mistake(cause: impl Into<String>, help: impl Into<String>) -> Mistake {
    Mistake::Syntax { cause: cause.into(), help: help.into() }
}

impl<'a> Parser<'a> {
    fn any(&mut self) -> Parsed {
        self.series("or", Self::all, Expression::Any)
    }

    fn all(&mut self) -> Parsed {
        self.series("and", Self::not, Expression::All)
    }

    fn series(
        &mut self,
        word: &str,
        part: fn(&mut Self) -> Parsed,
        join: fn(Vec<Expression>) -> Expression,
    ) -> Parsed {
        let mut parts = vec![part(self)?];
        while self.eat_word(word) {
            parts.push(part(self)?);
        }
        Ok(<[_; 1]>::try_from(parts).map_or_else(join, |[only]| only))
    }

    fn not(&mut self) -> Parsed {
        if self.eat_word("not") {
            return Ok(Expression::Not(self.deeper(Self::not)?.into()));
        }
        let left = self.operand()?;
        let Some(comparison) = self.comparison()? else { return Ok(left) };
        Ok(Expression::Compare(comparison, [left, self.operand()?].into()))
    }

    fn comparison(&mut self) -> Result<Option<Comparison>, Mistake> {
        if self.eat_word("not") {
            let is_whole = self.eat_word("in");
            return is_whole
                .then_some(Some(Comparison::NotIn))
                .ok_or_else(|| self.expected("`in`"));
        }
        if self.eat_word("in") {
            return Ok(Some(Comparison::In));
        }
        Ok(SIGNS.into_iter().find(|(sign, _)| self.eat(sign)).map(|(_, comparison)| comparison))
    }

    fn operand(&mut self) -> Parsed {
        if self.eat("${") {
            self.reference()
        } else if self.eat("(") {
            let inside = self.deeper(Self::any)?;
            self.eat(")").then_some(inside).ok_or_else(|| self.expected("`)`"))
        } else if self.eat("[") {
            self.deeper(Self::list)
        } else if self.rest.starts_with(['"', '\'']) {
            self.quoted()
        } else {
            self.constant()
        }
    }

    fn reference(&mut self) -> Parsed {
        let (inside, rest) = split_at_close(self.rest)
            .ok_or_else(|| mistake("a ref has no closing `}`", "add it"))?;
        if self.refs.len() == MAX_REFS {
            let cause = format!("it holds more than {MAX_REFS} refs");
            return Err(mistake(cause, "work it out in an earlier task"));
        }
        self.rest = rest;
        self.refs.push(self.scanner.parse(inside).ok_or(Mistake::InRef)?);
        Ok(Expression::Ref(self.refs.len() - 1))
    }

    fn list(&mut self) -> Parsed {
        let mut entries = Vec::new();
        while !self.eat("]") {
            if !entries.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `]`"));
            }
            entries.push(self.operand()?);
        }
        Ok(Expression::List(entries))
    }

    /// Double quotes are JSON's. Within single ones nothing is escaped.
    fn quoted(&mut self) -> Parsed {
        let read = match self.rest.strip_prefix('\'') {
            Some(inside) => inside.split_once('\'').map(|(text, rest)| (text.to_owned(), rest)),
            None => {
                let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
                let text = strings.next().and_then(Result::ok);
                text.map(|text| (text, &self.rest[strings.byte_offset()..]))
            }
        };
        let (text, rest) = read.ok_or_else(|| {
            mistake(
                "a text is not closed, or has a stray `\\`",
                "close it, and write `\\\\` for `\\`",
            )
        })?;
        if text.replace("$${", "").contains("${") {
            let help = "take the quotes away: a ref is passed as a value, never pasted";
            return Err(mistake("a ref stands within quotes", help));
        }
        self.rest = rest;
        Ok(Expression::Literal(text.replace("$${", "${").into()))
    }

    fn constant(&mut self) -> Parsed {
        let word = self.word();
        match serde_json::from_str::<Value>(&word.to_lowercase()) {
            Ok(value) => {
                self.rest = &self.rest[word.len()..];
                Ok(Expression::Literal(value))
            }
            Err(_) if word.is_empty() => Err(self.expected("a ref or a value")),
            Err(_) => Err(mistake(
                format!("`{word}` is no value"),
                format!("write `\"{word}\"` for text, or `${{{word}}}` for a ref"),
            )),
        }
    }

    fn deeper(&mut self, part: fn(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_DEPTH {
            let cause = format!("it is nested more than {MAX_DEPTH} deep");
            return Err(mistake(cause, "work it out in an earlier task"));
        }
        self.depth += 1;
        let parsed = part(self);
        self.depth -= 1;
        parsed
    }

    /// The word or number that comes next.
    fn word(&mut self) -> &'a str {
        self.rest = self.rest.trim_start();
        let end = self.rest.find(|c: char| !(c.is_alphanumeric() || "_.+-".contains(c)));
        &self.rest[..end.unwrap_or(self.rest.len())]
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.word().eq_ignore_ascii_case(word);
        if is_next {
            self.rest = &self.rest[word.len()..];
        }
        is_next
    }

    fn eat(&mut self, sign: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn expected(&self, what: &str) -> Mistake {
        let rest = self.rest.trim();
        let help = match SLIPS.iter().find(|(slip, _)| rest.starts_with(slip)) {
            Some((slip, word)) => format!("a condition has `{word}`, not `{slip}`"),
            None => "write it like `${test.exit_code} != 0 and \"api\" in ${triage.areas}`".into(),
        };
        match rest {
            "" => mistake(format!("expected {what} at the end"), help),
            _ => mistake(format!("expected {what} at `{}`", text::clip(rest, 40)), help),
        }
    }
}
