//! Which plugin call of an attempt is meant, and which of its effects.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A validation rule of a task. Unlike a position, it stays the same when the plan gains a rule.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RuleId {
    pub validator: String,
    /// How many rules before it have the same validator.
    pub occurrence: usize,
}

/// It is written as the journal has it: `skill`, `validator.regex.0`, `skill/2`.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub enum CallId {
    Skill,
    Bundle,
    Baseline(RuleId),
    Validator(RuleId),
    /// That of a rule, or else of the task.
    Policy(Option<RuleId>),
    /// `asked` is a digest of what it was given.
    Helper {
        name: String,
        asked: String,
    },
    /// The agent loop that answers this effect.
    Within(Box<EffectId>),
    /// A call outside any attempt, or of a kind that this release does not know.
    Other(String),
}

/// Effects are numbered within their call, so they can be made far from the journal.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EffectId {
    pub call: CallId,
    /// From 0.
    pub ordinal: usize,
}

impl CallId {
    /// The attempt's own call that it happens within, which may be itself.
    pub fn outermost(&self) -> &Self {
        match self {
            Self::Within(effect) => effect.call.outermost(),
            call => call,
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let rule = |text: &str| {
            let (validator, occurrence) = text.rsplit_once('.')?;
            Some(RuleId { validator: validator.to_owned(), occurrence: occurrence.parse().ok()? })
        };
        // An agent loop starts no other, so a name has one level at most.
        if let Some((call, ordinal)) = text.split_once('/') {
            let effect = EffectId { call: Self::parse(call)?, ordinal: ordinal.parse().ok()? };
            return Some(Self::Within(effect.into()));
        }
        match text.split_once('.') {
            None if text == "skill" => Some(Self::Skill),
            None if text == "bundle" => Some(Self::Bundle),
            None if text == "policy" => Some(Self::Policy(None)),
            Some(("baseline", rest)) => rule(rest).map(Self::Baseline),
            Some(("validator", rest)) => rule(rest).map(Self::Validator),
            Some(("policy", rest)) => rule(rest).map(|rule| Self::Policy(Some(rule))),
            Some(("helper", rest)) => rest
                .rsplit_once('.')
                .map(|(name, asked)| Self::Helper { name: name.into(), asked: asked.into() }),
            _ => None,
        }
    }
}

impl From<String> for CallId {
    fn from(text: String) -> Self {
        Self::parse(&text).filter(|call| call.to_string() == text).unwrap_or(Self::Other(text))
    }
}

impl From<CallId> for String {
    fn from(call: CallId) -> Self {
        call.to_string()
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.validator, self.occurrence)
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skill => f.write_str("skill"),
            Self::Bundle => f.write_str("bundle"),
            Self::Baseline(rule) => write!(f, "baseline.{rule}"),
            Self::Validator(rule) => write!(f, "validator.{rule}"),
            Self::Policy(None) => f.write_str("policy"),
            Self::Policy(Some(rule)) => write!(f, "policy.{rule}"),
            Self::Helper { name, asked } => write!(f, "helper.{name}.{asked}"),
            Self::Within(effect) => write!(f, "{}/{}", effect.call, effect.ordinal),
            Self::Other(text) => f.write_str(text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_is_read_back_from_its_name() {
        let rule = RuleId { validator: "my.check".into(), occurrence: 1 };
        let judge = EffectId { call: CallId::Validator(rule.clone()), ordinal: 2 };
        for (call, name) in [
            (CallId::Skill, "skill"),
            (CallId::Bundle, "bundle"),
            (CallId::Baseline(rule.clone()), "baseline.my.check.1"),
            (CallId::Policy(None), "policy"),
            (CallId::Policy(Some(rule)), "policy.my.check.1"),
            (CallId::Helper { name: "keys".into(), asked: "ab".into() }, "helper.keys.ab"),
            (CallId::Within(judge.into()), "validator.my.check.1/2"),
            (CallId::Other("validator.a.01".into()), "validator.a.01"),
        ] {
            assert_eq!(call.to_string(), name);
            assert_eq!(CallId::from(name.to_owned()), call);
        }
    }
}
