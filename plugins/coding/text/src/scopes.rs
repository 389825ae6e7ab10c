//! What a planner answers.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::one_line;

/// In one plan.
pub const MAX_SCOPES: usize = 100;
const MAX_SLUG_BYTES: usize = 40;

/// How a goal is to be reached.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Strategy {
    /// One line.
    pub goal: String,
    /// One line.
    pub approach: String,
    /// In the order to do them.
    pub scopes: Vec<Scope>,
}

/// The work of one worker.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// A short name.
    pub slug: String,
    /// What to do.
    #[serde(deserialize_with = "lines")]
    pub task: String,
    /// How to tell that it is done.
    #[serde(deserialize_with = "lines")]
    pub acceptance: String,
    /// All that its worker is expected to hold.
    #[serde(deserialize_with = "amount")]
    pub tokens: u64,
}

/// A planner's reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Planned {
    /// What it must know first.
    Questions(Vec<String>),
    /// Its plan.
    Strategy(Strategy),
}

/// Reads the last JSON object of a reply that has `scopes` or `questions`, or says what is wrong.
pub fn planned(reply: &str) -> Result<Planned, String> {
    let object =
        last_object(reply).ok_or("it holds no JSON object with `scopes` or `questions`")?;
    let questions = object["questions"].as_array().into_iter().flatten();
    let questions = questions.filter_map(Value::as_str).filter(|it| !it.trim().is_empty());
    let questions: Vec<_> = questions.map(str::to_owned).collect();
    if questions.is_empty() {
        let strategy: Strategy =
            serde_json::from_value(object).map_err(|error| error.to_string())?;
        strategy.checked().map(Planned::Strategy)
    } else {
        Ok(Planned::Questions(questions))
    }
}

/// A fence is the usual place for the object, but one in inline code or in a block quote counts
/// only if there is no other.
fn last_object(reply: &str) -> Option<Value> {
    let (mut own, mut quoted, mut end) = (None, None, 0);
    while let Some(start) = reply[end..].find('{').map(|found| end + found) {
        let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        end = start + value.as_ref().map_or(1, |_| values.byte_offset());
        if let Some(object) = value.filter(|it| it.get("scopes").or(it.get("questions")).is_some())
        {
            let before = reply[..start].rsplit('\n').next().unwrap_or_default().trim_start();
            let is_quoted = before.starts_with('>') || before.ends_with('`');
            *(if is_quoted { &mut quoted } else { &mut own }) = Some(object);
        }
    }
    own.or(quoted)
}

impl Strategy {
    /// Checks it, and makes each slug fit for the name of an XML element.
    pub fn checked(self) -> Result<Self, String> {
        let Self { goal, approach, mut scopes } = self;
        if goal.trim().is_empty() {
            return Err("`goal` is empty".to_owned());
        }
        if !(1..=MAX_SCOPES).contains(&scopes.len()) {
            return Err(format!("`scopes` must hold from 1 to {MAX_SCOPES} scopes"));
        }
        for scope in &mut scopes {
            scope.slug = slug(&scope.slug);
            if scope.task.trim().is_empty() || scope.acceptance.trim().is_empty() {
                return Err(format!(
                    "the scope `{}` needs a `task` and an `acceptance`",
                    scope.slug
                ));
            }
        }
        Ok(Self { goal: one_line(&goal), approach: one_line(&approach), scopes })
    }
}

/// Lower-case ASCII words joined by hyphens. Never empty.
pub fn slug(name: &str) -> String {
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    slug.truncate(MAX_SLUG_BYTES);
    if slug.is_empty() { "scope" } else { slug.trim_end_matches('-') }.to_owned()
}

/// The first number of tokens in `text`, such as `~30K` or `45,000`. A percentage is none.
pub fn tokens(text: &str) -> Option<u64> {
    let text = text.trim_start_matches(|c: char| !c.is_ascii_digit());
    let end = text.find(|c: char| !c.is_ascii_digit() && !".,_".contains(c)).unwrap_or(text.len());
    let number: f64 = text[..end].replace([',', '_'], "").trim_end_matches('.').parse().ok()?;
    // In a range such as `30-40K`, the unit comes after the second number.
    let unit = text[end..].trim_start_matches(|c: char| c.is_ascii_digit() || " -–".contains(c));
    let factor = match unit.chars().next() {
        Some('%') => return None,
        Some('k' | 'K') => 1e3,
        Some('M') => 1e6,
        _ => 1.0,
    };
    Some((number * factor).round() as u64)
}

/// Text, or a list of it.
fn lines<'de, D: Deserializer<'de>>(reader: D) -> Result<String, D::Error> {
    let lines = match Value::deserialize(reader)? {
        Value::Array(lines) => lines,
        line => vec![line],
    };
    let lines: Option<Vec<_>> = lines.iter().map(Value::as_str).collect();
    lines
        .map(|lines| lines.join("\n"))
        .ok_or_else(|| serde::de::Error::custom("`task` and `acceptance` must be text"))
}

fn amount<'de, D: Deserializer<'de>>(reader: D) -> Result<u64, D::Error> {
    let value = Value::deserialize(reader)?;
    (value.as_f64().filter(|number| *number >= 0.0).map(|number| number as u64))
        .or_else(|| tokens(value.as_str()?))
        .ok_or_else(|| serde::de::Error::custom("`tokens` must be a number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_is_read_from_among_prose() {
        let reply = r#"I read {a} and {"questions": ["old"]}.
            ```json
            {"goal": "Ship\nit", "approach": "Small", "questions": [], "scopes":
              [{"slug": "<Data> Model", "task": "Do", "acceptance": ["a", "b"], "tokens": "~30K"}]}
            ```
            It leaves `{"scopes": ["read"]}` as it is, and also
            > {"questions": ["in the survey"]}"#;
        let Ok(Planned::Strategy(Strategy { goal, scopes, .. })) = planned(reply) else { panic!() };
        let Scope { slug, acceptance, tokens, .. } = &scopes[0];
        assert_eq!(
            (&*goal, &**slug, &**acceptance, *tokens),
            ("Ship it", "data-model", "a\nb", 30_000)
        );
    }

    #[test]
    fn what_is_wrong_with_a_plan_is_named() {
        let with =
            |scopes: &str| format!(r#"{{"goal": "g", "approach": "a", "scopes": [{scopes}]}}"#);
        for (reply, error) in [
            ("Sure!".to_owned(), "no JSON object"),
            (with(""), "from 1 to 100"),
            (with(r#"{"slug": "s", "task": "t", "acceptance": "a"}"#), "missing field `tokens`"),
            (with(r#"{"slug": "s", "task": "t", "acceptance": " ", "tokens": 1}"#), "`acceptance`"),
        ] {
            assert!(planned(&reply).unwrap_err().contains(error), "{reply}");
        }
    }

    #[test]
    fn token_counts_are_absolute() {
        for (text, expected) in [
            ("~30K", Some(30_000)),
            ("about 45,000 tokens", Some(45_000)),
            ("1.5 k.", Some(1_500)),
            ("85-90K", Some(85_000)),
            ("40%", None),
            ("lots", None),
        ] {
            assert_eq!(tokens(text), expected, "{text}");
        }
    }
}
