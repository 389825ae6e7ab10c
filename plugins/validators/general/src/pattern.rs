//! `regex`: text that matches one pattern, and does not match another.

use planbox_sdk::{Error, Result, Validator, Verdict};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use validator_common::excerpt;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    pattern: String,
    forbidden: Option<String>,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    multiline: bool,
    #[serde(default)]
    dot_all: bool,
}

impl Validator for Pattern {
    type Config = Self;

    fn check(output: &str, config: Self) -> Result<Verdict> {
        // So that `^ok$` matches however the line ends.
        let text = output.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let text = text.trim_end_matches('\n');

        let mut errors = Vec::new();
        if !config.compile("pattern", &config.pattern)?.is_match(text) {
            errors.push(format!("the output must match the pattern `{}`", config.pattern));
        }
        if let Some(forbidden) = &config.forbidden
            && let Some(found) = config.compile("forbidden", forbidden)?.find(text)
        {
            let line = text[..found.start()].matches('\n').count() + 1;
            let found = excerpt(found.as_str());
            errors
                .push(format!("line {line}: {found} matches the forbidden pattern `{forbidden}`"));
        }
        Ok(Verdict::from_errors(errors))
    }
}

impl Pattern {
    fn compile(&self, key: &str, pattern: &str) -> Result<Regex> {
        RegexBuilder::new(pattern)
            .case_insensitive(self.ignore_case)
            .multi_line(self.multiline)
            .dot_matches_new_line(self.dot_all)
            .build()
            .map_err(|error| Error::invalid(format!("schema_context `{key}`: {error}")))
    }
}

#[cfg(test)]
mod tests {
    use planbox_sdk::{Value, json};
    use validator_common::testing::{fails, passes, refuses};

    use super::*;

    #[test]
    fn line_ends_and_a_byte_order_mark_do_not_matter() {
        passes::<Pattern>(json!({"pattern": r"^\w\nb$"}), "\u{feff}é\r\nb\r\n", Value::Null);
    }

    #[test]
    fn each_flag_widens_the_match() {
        for (flag, pattern) in [("ignore_case", "É"), ("multiline", "^b$"), ("dot_all", "é.b")] {
            fails::<Pattern>(json!({"pattern": pattern}), "é\nb\nc", &["must match"]);
            passes::<Pattern>(json!({"pattern": pattern, flag: true}), "é\nb\nc", Value::Null);
        }
    }

    #[test]
    fn a_forbidden_match_names_its_line() {
        let config = json!({"pattern": "ok", "forbidden": "TO ?DO"});
        passes::<Pattern>(config.clone(), "ok", Value::Null);
        fails::<Pattern>(config, "é\r\nx TODO", &["must match", "line 2: `TODO` matches"]);
    }

    #[test]
    fn a_broken_pattern_is_the_plans_fault() {
        refuses::<Pattern>(json!({"pattern": "("}), "`pattern`: regex parse error");
        refuses::<Pattern>(json!({"pattern": "a", "forbidden": "(?=a)"}), "`forbidden`");
    }
}
