//! The grammar of what stands between `${` and `}`.
//!
//! ```text
//! ref     = (path | "heuristics." name "(" operand ")") ("|" name ["(" operand ")"])*
//! operand = path | JSON string
//! path    = name ("." name)*
//! ```

use std::fmt;

use super::TaskIndex;
use crate::yaml::Place;

/// How many fields may follow a path's root.
const MAX_DEPTH: usize = 4;

/// The roots that are not tasks.
pub const RESERVED: [&str; 5] = ["item", "inputs", "workspace", "project_root", "heuristics"];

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
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "they are named as plans write them")]
pub enum Root {
    Task(TaskIndex),
    Item,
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
    pub fn parse(
        text: &str,
        place: &Place,
        find_task: &dyn Fn(&str) -> Option<TaskIndex>,
    ) -> Result<Self, RefError> {
        let mut parser = Parser { rest: text, find_task };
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
    find_task: &'a dyn Fn(&str) -> Option<TaskIndex>,
}

impl<'a> Parser<'a> {
    fn path(&mut self) -> Result<Path, RefError> {
        let name = self.name("a task id, `item` or `inputs`")?;
        let mut fields = Vec::new();
        while self.eat('.') {
            fields.push(self.name("a field's name")?.to_owned());
        }
        let root = match name {
            "item" => Root::Item,
            "inputs" => Root::Inputs,
            "workspace" => Root::Workspace,
            "project_root" => Root::ProjectRoot,
            task => Root::Task(
                (self.find_task)(task).ok_or_else(|| RefError::UnknownTask(task.to_owned()))?,
            ),
        };
        if matches!(root, Root::Workspace | Root::ProjectRoot) && !fields.is_empty() {
            return Err(RefError::Syntax(format!("`{name}` is a path and has no fields")));
        }
        if fields.len() > MAX_DEPTH {
            return Err(RefError::Syntax(format!("a ref may be at most {MAX_DEPTH} fields deep")));
        }
        Ok(Path { root, fields })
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
