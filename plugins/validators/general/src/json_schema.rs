//! `json_schema`: JSON that satisfies a schema, given in the plan or in a file.

use boon::{CompileError, Compiler, ErrorKind, SchemaIndex, Schemas, UrlLoader, ValidationError};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use planbox_sdk::{Error, Result, Validator, Value, Verdict, context, files};
use serde::Deserialize;
use validator_common::{data, judge};

/// What has a meaning of its own in a URL, but not in a path.
const URL_SYNTAX: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'?').add(b'\\');

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JsonSchema {
    schema: Option<Value>,
    file: Option<String>,
}

impl Validator for JsonSchema {
    type Config = Self;

    fn check(output: &str, config: Self) -> Result<Verdict> {
        config.check_in(&context::project_root(), output)
    }
}

impl JsonSchema {
    fn check_in(self, project_root: &str, output: &str) -> Result<Verdict> {
        let mut schemas = Schemas::new();
        let schema = self.compile(project_root, &mut schemas)?;
        Ok(judge(output, |text| {
            let value = data::json_output(text)?;
            schemas.validate(&value, schema).map_err(|error| messages(&error))?;
            Ok(value)
        }))
    }

    fn compile(self, project_root: &str, schemas: &mut Schemas) -> Result<SchemaIndex> {
        let mut compiler = Compiler::new();
        compiler.enable_format_assertions();
        compiler.use_loader(Box::new(LocalFiles));
        let url = match (self.schema, self.file) {
            (Some(schema), None) => {
                // Its relative `$ref`s then start at the project root.
                let url = file_url(project_root, "schema_context");
                compiler.add_resource(&url, schema).map_err(unusable)?;
                url
            }
            (None, Some(file)) => file_url(project_root, &file),
            _ => return Err(Error::invalid("schema_context needs either `schema` or `file`")),
        };
        compiler.compile(&url, schemas).map_err(unusable)
    }
}

fn file_url(project_root: &str, path: &str) -> String {
    let path = std::path::Path::new(project_root).join(path);
    format!("file://{}", utf8_percent_encode(&path.to_string_lossy(), URL_SYNTAX))
}

struct LocalFiles;

impl UrlLoader for LocalFiles {
    fn load(&self, url: &str) -> Result<Value, Box<dyn std::error::Error>> {
        let Some(path) = url.strip_prefix("file://").filter(|path| path.starts_with('/')) else {
            return Err(format!("{url} is never fetched; refer to a copy in the project").into());
        };
        let path = percent_decode_str(path).decode_utf8()?;
        let text = files::read_text(&path).map_err(|error| error.message)?;
        let is_json = path.to_ascii_lowercase().ends_with(".json");
        let schema = if is_json { data::json(&text) } else { data::yaml(&text) };
        Ok(schema.map_err(|why| format!("{path}: {why}"))?)
    }
}

fn unusable(error: CompileError) -> Error {
    let why = match error {
        CompileError::LoadUrlError { src, .. } | CompileError::Bug(src) => src.to_string(),
        CompileError::ValidationError { src, .. } => messages(&src).join("; "),
        other => format!("{other:#}"),
    };
    Error::invalid(format!("the schema cannot be used: {why}"))
}

/// One message for each fault, with its place as a JSON pointer.
fn messages(error: &ValidationError<'_, '_>) -> Vec<String> {
    let causes: Vec<_> = error.causes.iter().flat_map(messages).collect();
    let place = match error.instance_location.to_string() {
        pointer if pointer.is_empty() => "the top".to_owned(),
        pointer => format!("`{pointer}`"),
    };
    match &error.kind {
        kind if causes.is_empty() => vec![format!("at {place}: {kind}")],
        ErrorKind::Group
        | ErrorKind::Schema { .. }
        | ErrorKind::Reference { .. }
        | ErrorKind::AllOf => causes,
        // The causes of an `anyOf` are alternatives: to mend one is enough.
        kind => vec![format!("at {place}: {kind} ({})", causes.join("; "))],
    }
}

#[cfg(test)]
mod tests {
    use planbox_sdk::json;
    use validator_common::testing::{fails, passes, refuses};

    use super::*;

    /// `json_schema` with no host to ask for the project root.
    struct Native;

    impl Validator for Native {
        type Config = JsonSchema;

        fn check(output: &str, config: JsonSchema) -> Result<Verdict> {
            config.check_in("/my project #1", output)
        }
    }

    #[test]
    fn any_json_value_can_pass() {
        passes::<Native>(
            json!({"schema": {"type": "array"}}),
            "```\r\n[\"é\"]\r\n```",
            json!(["é"]),
        );
        passes::<Native>(json!({"schema": true}), "7", json!(7));
        fails::<Native>(json!({"schema": true}), "7\nis the answer", &["line 2"]);
    }

    #[test]
    fn every_fault_is_given_with_its_place() {
        let schema = json!({
            "required": ["name"],
            "properties": {
                "days": {"items": {"$ref": "#/$defs/day"}},
                "size": {"anyOf": [{"type": "integer"}, {"const": "big"}]},
            },
            "$defs": {"day": {"type": "string", "format": "date"}},
        });
        fails::<Native>(
            json!({"schema": schema}),
            r#"{"days": ["2024-02-29", "2023-02-29", 3], "size": "x"}"#,
            &[
                "at the top: missing properties 'name'",
                "at `/days/1`: '2023-02-29' is not valid date",
                "at `/days/2`: want string, but got number",
                "at `/size`: anyOf failed (at `/size`: want integer",
            ],
        );
    }

    #[test]
    fn a_schema_that_refers_to_itself_for_ever_passes_nothing() {
        fails::<Native>(json!({"schema": {"$ref": "#"}}), "{}", &["reference cycle"]);
    }

    #[test]
    fn an_unusable_schema_is_the_plans_fault() {
        for (config, cause) in [
            (json!({}), "either `schema` or `file`"),
            (json!({"schema": {}, "file": "a.json"}), "either `schema` or `file`"),
            (json!({"schema": {"type": "text"}}), "at `/type`"),
            (json!({"schema": {"pattern": "("}}), "at `/pattern`"),
            (json!({"schema": {"$ref": "#/$defs/none"}}), "/$defs/none"),
            (json!({"schema": {"$ref": "https://schemas.invalid/a.json"}}), "never fetched"),
            (json!({"schema": {"$schema": "https://schemas.invalid/meta"}}), "never fetched"),
        ] {
            refuses::<Native>(config, cause);
        }
    }
}
