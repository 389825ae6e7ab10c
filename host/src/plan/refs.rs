//! The grammar of what stands between `${` and `}`.
//!
//! ```text
//! ref     = (path | "heuristics." name "(" operand ")") ("|" name ["(" operand ")"])*
//! operand = path | JSON string
//! path    = name ("." name)*
//! ```

use std::fmt;

use super::names::{Link, Names};
use super::{TaskIndex, Version};
use crate::text;
use crate::yaml::Place;

const ENDING_FIELDS: [&str; 3] = ["status", "reason", "results"];
const RUN_FIELDS: [&str; 3] = ["status", "failed", "usage"];

#[derive(Debug, Clone, PartialEq)]
pub struct Ref {
    /// As written, without the braces.
    text: String,
    pub place: Place,
    pub head: Operand,
    pub calls: Vec<Call>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub helper: String,
    pub argument: Option<Operand>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    Path(Path),
    Text(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Path {
    pub root: Root,
    pub fields: Vec<String>,
    /// For a task: how many groups further out it stands.
    pub up: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "they are named as plans write them")]
pub enum Root {
    Task(TaskIndex),
    /// `tasks.ID`.
    Ending(TaskIndex),
    Item,
    Index,
    Round,
    Previous,
    Run,
    Inputs,
    Workspace,
    ProjectRoot,
}

#[derive(Debug, PartialEq, Eq)]
pub enum RefError {
    Syntax(String),
    UnknownTask(String),
}

impl Ref {
    pub fn parse(text: &str, place: &Place, names: &Names<'_>) -> Result<Self, RefError> {
        let mut parser = Parser { rest: text, names };
        let mut calls = Vec::new();
        let head = if leading_name(text) == "heuristics" {
            parser.name("`heuristics`")?;
            parser.expect('.')?;
            let helper = parser.name("a helper's name")?.to_owned();
            calls.push(Call { helper, argument: None });
            parser.expect('(')?;
            parser.argument()?
        } else {
            Operand::Path(parser.path()?)
        };
        while parser.eat('|') {
            let helper = parser.name("a helper's name")?.to_owned();
            let argument = parser.eat('(').then(|| parser.argument()).transpose()?;
            calls.push(Call { helper, argument });
        }
        if !parser.rest.trim().is_empty() {
            return Err(parser.expected("`.`, `|` or the closing `}`"));
        }
        Ok(Self { text: text.trim().to_owned(), place: place.clone(), head, calls })
    }

    /// Its path, if it is nothing more.
    pub fn as_path(&self) -> Option<&Path> {
        match &self.head {
            Operand::Path(path) if self.calls.is_empty() => Some(path),
            _ => None,
        }
    }

    pub fn reads_item(&self) -> bool {
        self.paths().any(|path| matches!(path.root, Root::Item | Root::Index))
    }

    /// The head's path and the arguments' paths.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let arguments = self.calls.iter().flat_map(|call| &call.argument);
        std::iter::once(&self.head).chain(arguments).filter_map(|operand| match operand {
            Operand::Path(path) => Some(path),
            Operand::Text(_) => None,
        })
    }
}

impl fmt::Display for Ref {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "${{{}}}", self.text)
    }
}

/// The name that `text` starts with, after any spaces.
pub fn leading_name(text: &str) -> &str {
    let text = text.trim_start();
    let end = text.find(|c: char| !(c.is_alphanumeric() || c == '_' || c == '-'));
    &text[..end.unwrap_or(text.len())]
}

struct Parser<'a> {
    rest: &'a str,
    names: &'a Names<'a>,
}

impl<'a> Parser<'a> {
    fn path(&mut self) -> Result<Path, RefError> {
        let name = self.name("a task id, `item` or `inputs`")?;
        let mut fields = Vec::new();
        while self.eat('.') {
            fields.push(self.name("a field's name")?.to_owned());
        }
        let mut path = Path { root: Root::Item, fields, up: 0 };
        match Some(name).filter(|name| self.names.is_reserved(name)) {
            Some("item") => {}
            Some("inputs") => path.root = Root::Inputs,
            Some("workspace") => path.root = Root::Workspace,
            Some("project_root") => path.root = Root::ProjectRoot,
            Some("index") => path.root = Root::Index,
            Some("round") => path.root = Root::Round,
            Some("previous") => path.root = Root::Previous,
            Some("run") => path.root = Root::Run,
            Some("tasks") if path.fields.is_empty() => {
                return Err(RefError::Syntax("name a task, as in `tasks.ID.status`".to_owned()));
            }
            Some("tasks") => {
                let Link { up, index } = self.task(&path.fields.remove(0))?;
                (path.root, path.up) = (Root::Ending(index), up);
            }
            _ => {
                let Link { up, index } = self.task(name)?;
                (path.root, path.up) = (Root::Task(index), up);
            }
        }
        self.check_fields(name, &path).map_err(RefError::Syntax)?;
        Ok(path)
    }

    fn task(&self, id: &str) -> Result<Link, RefError> {
        self.names.find(id).ok_or_else(|| RefError::UnknownTask(id.to_owned()))
    }

    fn check_fields(&self, name: &str, Path { root, fields, .. }: &Path) -> Result<(), String> {
        // The value of a group within a group lies deeper.
        let max_depth = if self.names.version == Version::One { 4 } else { 12 };
        let one_of = |what: &str, known: &[&str]| match fields.first() {
            Some(field) if known.contains(&field.as_str()) => Ok(()),
            _ => Err(format!("`{what}` must be followed by one of {}", text::quoted(known))),
        };
        match root {
            _ if fields.len() > max_depth => {
                Err(format!("a ref may be at most {max_depth} fields deep"))
            }
            Root::Workspace | Root::ProjectRoot if !fields.is_empty() => {
                Err(format!("`{name}` is a path and has no fields"))
            }
            Root::Index | Root::Round if !fields.is_empty() => {
                Err(format!("`{name}` is a number and has no fields"))
            }
            Root::Ending(_) => one_of("tasks.ID", &ENDING_FIELDS),
            Root::Run => one_of("run", &RUN_FIELDS),
            _ => Ok(()),
        }
    }

    /// What follows a `(`, through the `)`.
    fn argument(&mut self) -> Result<Operand, RefError> {
        self.rest = self.rest.trim_start();
        let operand = if self.rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
            let text = strings.next().and_then(Result::ok);
            let text =
                text.ok_or_else(|| self.expected("a string in double quotes, as in JSON"))?;
            self.rest = &self.rest[strings.byte_offset()..];
            Operand::Text(text)
        } else if leading_name(self.rest) == "heuristics" {
            let cause = "a helper's result cannot be an argument; work it out in an earlier task";
            return Err(RefError::Syntax(cause.to_owned()));
        } else if leading_name(self.rest).is_empty() {
            return Err(self.expected("a path such as `item.file`, or a string in double quotes"));
        } else {
            Operand::Path(self.path()?)
        };
        self.expect(')')?;
        Ok(operand)
    }

    fn name(&mut self, what: &str) -> Result<&'a str, RefError> {
        let name = leading_name(self.rest);
        if name.is_empty() {
            return Err(self.expected(what));
        }
        self.rest = &self.rest.trim_start()[name.len()..];
        Ok(name)
    }

    fn eat(&mut self, mark: char) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), RefError> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    fn expected(&self, what: &str) -> RefError {
        RefError::Syntax(match self.rest.trim() {
            "" => format!("expected {what} at the end"),
            rest => format!("expected {what} at `{rest}`"),
        })
    }
}
