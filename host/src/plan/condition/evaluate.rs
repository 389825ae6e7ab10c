//! Whether a condition holds. Nothing is converted, so no mistake passes for `false`.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::{Comparison, Condition, Expression};
use crate::plan::kind_of;
use crate::text;

#[derive(Debug, PartialEq, Eq)]
pub enum Undecided {
    /// The value of the ref at this position is needed next.
    Needs(usize),
    Fault(String),
}

/// The values of a condition's refs, as far as they are known.
type Known = [Option<Value>];

impl Condition {
    /// `and` and `or` stop once they are decided, so a ref after that is never asked for.
    pub fn holds(&self, known: &Known) -> Result<bool, Undecided> {
        self.expression.truth(known)
    }

    /// What is wrong whatever its refs give.
    pub(super) fn certain_fault(&self) -> Option<String> {
        let mut results = vec![self.holds(&[])];
        self.expression.visit(&mut |expression| match expression {
            Expression::All(parts) | Expression::Any(parts) => {
                results.extend(parts.iter().map(|part| part.truth(&[])));
            }
            _ => {}
        });
        results.into_iter().find_map(|result| match result {
            Err(Undecided::Fault(fault)) => Some(fault),
            _ => None,
        })
    }
}

impl Expression {
    fn truth(&self, known: &Known) -> Result<bool, Undecided> {
        let value = self.value(known)?;
        value.as_bool().ok_or_else(|| {
            Undecided::Fault(format!(
                "{} is not true or false; compare it with a value",
                shown(&value)
            ))
        })
    }

    fn value<'a>(&'a self, known: &'a Known) -> Result<Cow<'a, Value>, Undecided> {
        let holds = match self {
            Self::Literal(value) => return Ok(Cow::Borrowed(value)),
            Self::Ref(at) => {
                let value = known.get(*at).and_then(Option::as_ref);
                return value.map(Cow::Borrowed).ok_or(Undecided::Needs(*at));
            }
            Self::List(entries) => {
                let values = entries.iter().map(|entry| entry.value(known).map(Cow::into_owned));
                return values.collect::<Result<_, _>>().map(Cow::Owned);
            }
            Self::Not(part) => !part.truth(known)?,
            Self::All(parts) => !any(parts, |part| part.truth(known).map(|holds| !holds))?,
            Self::Any(parts) => any(parts, |part| part.truth(known))?,
            Self::Compare(comparison, sides) => {
                let (left, right) = (sides[0].value(known)?, sides[1].value(known)?);
                comparison.apply(&left, &right).map_err(Undecided::Fault)?
            }
        };
        Ok(Cow::Owned(holds.into()))
    }
}

impl Comparison {
    fn apply(self, left: &Value, right: &Value) -> Result<bool, String> {
        let is = |wanted: fn(Ordering) -> bool| Ok(order(left, right)?.is_some_and(wanted));
        match self {
            Self::Equal => are_equal(left, right),
            Self::NotEqual => are_equal(left, right).map(|equal| !equal),
            Self::Less => is(Ordering::is_lt),
            Self::AtMost => is(Ordering::is_le),
            Self::Greater => is(Ordering::is_gt),
            Self::AtLeast => is(Ordering::is_ge),
            Self::In => is_in(left, right),
            Self::NotIn => is_in(left, right).map(|found| !found),
        }
    }
}

fn any<T, E>(
    all: impl IntoIterator<Item = T>,
    test: impl FnMut(T) -> Result<bool, E>,
) -> Result<bool, E> {
    all.into_iter().map(test).find(|result| !matches!(result, Ok(false))).unwrap_or(Ok(false))
}

fn are_equal(left: &Value, right: &Value) -> Result<bool, String> {
    let differ = |(left, right)| are_equal(left, right).map(|equal| !equal);
    Ok(match (left, right) {
        (Value::Null, _) | (_, Value::Null) | (Value::Bool(_), Value::Bool(_)) => left == right,
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && !any(left.iter().zip(right), differ)?
        }
        (Value::Object(left), Value::Object(right)) => {
            let pairs = left.iter().filter_map(|(key, value)| Some((value, right.get(key)?)));
            let pairs = Vec::from_iter(pairs);
            [left.len(), right.len()] == [pairs.len(); 2] && !any(pairs, differ)?
        }
        _ => order(left, right)? == Some(Ordering::Equal),
    })
}

/// Null is neither less nor more than anything.
fn order(left: &Value, right: &Value) -> Result<Option<Ordering>, String> {
    match (left, right) {
        (Value::Null, _) | (_, Value::Null) => Ok(None),
        (Value::Number(left), Value::Number(right)) => Ok(order_numbers(left, right)),
        (Value::String(left), Value::String(right)) => Ok(Some(left.trim().cmp(right.trim()))),
        _ => Err(format!("{} cannot be compared with {}", shown(left), shown(right))),
    }
}

/// A float cannot tell large integers apart.
fn order_numbers(left: &Number, right: &Number) -> Option<Ordering> {
    match left.as_i128().zip(right.as_i128()) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => left.as_f64().partial_cmp(&right.as_f64()),
    }
}

fn is_in(part: &Value, whole: &Value) -> Result<bool, String> {
    match (part, whole) {
        (_, Value::Array(entries)) => any(entries, |entry| are_equal(part, entry)),
        (_, Value::Null) | (Value::Null, Value::String(_) | Value::Object(_)) => Ok(false),
        (Value::String(part), Value::String(whole)) => Ok(whole.contains(part.trim())),
        (Value::String(key), Value::Object(fields)) => Ok(fields.contains_key(key.trim())),
        _ => Err(format!("{} cannot be looked for in {}", shown(part), shown(whole))),
    }
}

fn shown(value: &Value) -> String {
    match value {
        Value::String(_) | Value::Number(_) => {
            format!("{} ({})", text::clip(&value.to_string(), 60), kind_of(value))
        }
        Value::Null | Value::Bool(_) => value.to_string(),
        Value::Array(_) | Value::Object(_) => kind_of(value).to_owned(),
    }
}
