//! A `SKILL.md`. The host reads its front matter; the agent gets the rest.

use planbox_sdk::{Error, Result, Value, context, files};

pub struct SkillFile {
    pub folder: String,
    body: String,
}

impl SkillFile {
    /// The one in the folder that this call came from, if there is one.
    pub fn in_home() -> Result<Option<Self>> {
        let Some(folder) = context::home() else { return Ok(None) };
        let path = format!("{folder}/SKILL.md");
        let body = match files::read_text(&path) {
            Err(error) if error.is_not_found() => return Ok(None),
            text => without_front_matter(&text?),
        };
        if body.is_empty() {
            let message = format!("{path} has no instructions; write them below the front matter");
            return Err(Error::invalid(message));
        }
        Ok(Some(Self { body: body.replace("${CLAUDE_SKILL_DIR}", &folder), folder }))
    }

    /// The instructions, with `$ARGUMENTS` filled in.
    pub fn body(&self, arguments: Option<&Value>) -> String {
        self.body.replace("$ARGUMENTS", &arguments.map(words).unwrap_or_default())
    }

    /// The instructions for several tasks at once, whose arguments may differ.
    pub fn shared_body(&self) -> String {
        self.body(Some(&"<the item's `arguments` input>".into()))
    }
}

/// Goes by the `---` lines alone, since published front matter is often not valid YAML.
pub fn without_front_matter(text: &str) -> String {
    let lines: Vec<&str> = text.trim_start().lines().collect();
    let mut rules = lines.iter().enumerate().filter(|(_, line)| line.trim_end() == "---");
    let start = match (rules.next(), rules.next()) {
        (Some((0, _)), Some((close, _))) => close + 1,
        _ => 0,
    };
    lines[start..].join("\n").trim().to_owned()
}

/// The arguments as a user would have typed them after the skill's name.
fn words(arguments: &Value) -> String {
    match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(" "),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use planbox_sdk::json;

    use super::*;

    #[test]
    fn only_front_matter_is_dropped() {
        for (text, body) in [
            ("---\nname: a\n---\n\nDo it.\n", "Do it."),
            ("\r\n--- \r\nname: a\r\n---\t\r\nDo\r\nit.\r\n", "Do\nit."),
            ("---\ndescription: Use when: x\nargument-hint: [a] [b]\n---\nDo it.", "Do it."),
            ("---\ndescription: |\n  ---\n  a\n---\nDo it.", "Do it."),
            ("---\n---\nOne\n---\nTwo", "One\n---\nTwo"),
            ("One\n---\nTwo\n---\nThree", "One\n---\nTwo\n---\nThree"),
            ("---\nDo it.", "---\nDo it."),
            ("---\nname: a\n---", ""),
        ] {
            assert_eq!(without_front_matter(text), body, "{text:?}");
        }
    }

    #[test]
    fn arguments_are_filled_once() {
        let skill = SkillFile { folder: String::new(), body: "<$ARGUMENTS|$ARGUMENTS>".into() };
        for (arguments, body) in [
            (None, "<|>"),
            (Some(json!(null)), "<|>"),
            (Some(json!("$ARGUMENTS!")), "<$ARGUMENTS!|$ARGUMENTS!>"),
            (Some(json!(["a", 2])), "<a 2|a 2>"),
        ] {
            assert_eq!(skill.body(arguments.as_ref()), body);
        }
    }
}
