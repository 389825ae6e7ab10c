//! `template`: renders a Jinja template.

mod markdown;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment, UndefinedBehavior};
use planbox_sdk::{Error, Map, Outcome, Result, Skill, Value, files};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Template {
    template: Option<String>,
    file: Option<String>,
    #[serde(default)]
    values: Map<String, Value>,
}

impl Skill for Template {
    type Input = Self;

    fn run(Self { template, file, values }: Self) -> Result<Outcome> {
        let (name, source) = match (template, &file) {
            (Some(template), None) => ("template", template),
            (None, Some(file)) => (file.as_str(), files::read_text(file)?),
            _ => return Err(Error::invalid("give exactly one of `template` and `file`")),
        };
        let text = render(name, &source, &values);
        text.map(Outcome::text).map_err(|error| Error::invalid(error.to_string()))
    }
}

fn render(
    name: &str,
    source: &str,
    values: &Map<String, Value>,
) -> Result<String, minijinja::Error> {
    let mut syntax = SyntaxConfig::builder();
    syntax.trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true);

    let mut jinja = Environment::new();
    jinja.set_syntax(syntax.build()?);
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    // Without this, an error does not say which variable is undefined.
    jinja.set_debug(true);
    // The default would depend on the file's extension.
    jinja.set_auto_escape_callback(|_| AutoEscape::None);
    jinja.add_filter("code_span", markdown::code_span);
    jinja.render_named_str(name, source, Serde(values))
}

planbox_sdk::export_skill!(Template);
planbox_sdk::embed_manifest!();

#[cfg(test)]
mod tests {
    use planbox_sdk::json;

    use super::*;

    fn rendered(source: &str) -> Result<String, String> {
        let values = json!({ "tag": "<b>", "list": [1, 2], "map": { "z": 1, "a": "{{ tag }}" } });
        render("page.html", source, values.as_object().unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn values_are_rendered_as_they_are() {
        for (source, text) in [
            ("{{ tag }}\n", "<b>\n"),
            ("{{ tag | escape }}", "&lt;b&gt;"),
            ("{{ tag | code_span }} {{ 1 | code_span }}", "`<b>` `1`"),
            ("{{ map.a }}", "{{ tag }}"),
            ("{{ map | tojson }}", r#"{"z": 1, "a": "{{ tag }}"}"#),
            ("{{ absent | default('x') }}{% if absent is defined %}!{% endif %}", "x"),
            ("  {% for n in list %}\n- {{ n }}\n  {% endfor %}\n", "- 1\n- 2\n"),
            ("{% for n in list %}\r\n- {{ n }}\r\n{% endfor %}\r\n", "- 1\r\n- 2\r\n"),
        ] {
            assert_eq!(rendered(source).as_deref(), Ok(text), "{source:?}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (source, cause) in [
            ("\n{{ absent }}", "`absent`"),
            ("\n{{ map.absent }}", "absent`"),
            ("\n{% if absent %}{% endif %}", "`absent`"),
            ("\n{{ absent | code_span }}", "`absent`"),
            ("\n{{ tag | shout }}", "shout"),
            ("\n{% for %}", "syntax error"),
        ] {
            let error = rendered(source).unwrap_err();
            assert!(error.contains(cause) && error.contains("page.html:2"), "{source:?}: {error}");
        }
    }
}
