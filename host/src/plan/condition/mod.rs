//! The conditions of `when` and `until`.
//!
//! ```text
//! condition = all ("or" all)*
//! all       = not ("and" not)*
//! not       = "not" not | operand [comparison operand]
//! operand   = ref | number | quoted text | "true" | "false" | "null" | list | "(" condition ")"
//! ```
//!
//! It is parsed before any ref has a value, so no value can change what it means.

mod evaluate;
mod parse;

use std::fmt;

use serde_json::Value;

pub use evaluate::Undecided;

use super::{Code, Diagnostics, Names, Ref};
use crate::text;
use crate::yaml::Place;

#[derive(Debug, Clone)]
pub struct Condition {
    /// As written.
    text: String,
    /// In the order written.
    pub refs: Vec<Ref>,
    expression: Expression,
}

#[derive(Debug, Clone, PartialEq)]
enum Expression {
    Literal(Value),
    /// A position in [`Condition::refs`].
    Ref(usize),
    List(Vec<Expression>),
    Not(Box<Expression>),
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Compare(Comparison, Box<[Expression; 2]>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

impl Condition {
    /// `written` is text, or a YAML boolean.
    pub(super) fn read(
        written: &Value,
        place: &Place,
        names: &Names<'_>,
        out: &mut Diagnostics,
    ) -> Option<Self> {
        let text = match written {
            Value::String(text) => text.trim().to_owned(),
            Value::Bool(constant) => constant.to_string(),
            other => {
                let message = format!("a condition is text, but this is {}", super::kind_of(other));
                out.error(Code::InvalidCondition, place, message)
                    .help("put the whole of it in quotes, as in `\"${test.exit_code} == 0\"`");
                return None;
            }
        };
        let (expression, refs) = parse::parse(&text, place, names, out)?;
        let condition = Self { text, refs, expression };
        if let Some(fault) = condition.certain_fault() {
            out.error(Code::InvalidCondition, place, format!("`{condition}` can never be decided"))
                .help(fault);
        }
        Some(condition)
    }

    pub fn reads_item(&self) -> bool {
        self.refs.iter().any(Ref::reads_item)
    }

    /// Each ref that is tested for being, or for holding, a text that is written here.
    pub fn compared_texts(&self) -> Vec<(&Ref, &str)> {
        let mut found = Vec::new();
        self.expression.visit(&mut |expression| {
            let Expression::Compare(_, sides) = expression else { return };
            let ([Expression::Ref(at), other] | [other, Expression::Ref(at)]) = &**sides else {
                return;
            };
            other.visit(&mut |part| {
                if let Expression::Literal(Value::String(text)) = part {
                    found.push((&self.refs[*at], text.trim()));
                }
            });
        });
        found
    }
}

impl Expression {
    /// Shows `see` this expression, and each within it.
    fn visit<'a>(&'a self, see: &mut impl FnMut(&'a Self)) {
        see(self);
        let parts = match self {
            Self::Literal(_) | Self::Ref(_) => &[][..],
            Self::Not(part) => std::slice::from_ref(&**part),
            Self::List(parts) | Self::All(parts) | Self::Any(parts) => parts,
            Self::Compare(_, sides) => &sides[..],
        };
        parts.iter().for_each(|part| part.visit(see));
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::clip(&self.text, 200))
    }
}
