//! Checking a plugin's inputs against its JSON Schema before the run, when refs have no value yet.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use serde_json::Value;

use crate::text;

pub struct InputSchema {
    schema: Value,
    validator: jsonschema::Validator,
}

/// Something wrong with the inputs.
#[derive(Debug, PartialEq, Eq)]
pub struct Mismatch {
    /// A JSON pointer into the inputs.
    pub pointer: String,
    pub message: String,
    pub help: Option<String>,
}

impl InputSchema {
    pub fn new(schema: &Value) -> anyhow::Result<Self> {
        let validator = jsonschema::validator_for(schema)
            .map_err(|error| anyhow::anyhow!("its input_schema is not valid: {error}"))?;
        Ok(Self { schema: schema.clone(), validator })
    }

    /// Whether it describes an input of this name.
    pub fn declares(&self, name: &str) -> bool {
        self.schema["properties"].get(name).is_some()
    }

    /// `unknown` points at the values that only the run will give.
    pub fn check(&self, inputs: &Value, unknown: &[String]) -> Vec<Mismatch> {
        let errors = self.validator.iter_errors(inputs).filter(|error| is_certain(error, unknown));
        errors.flat_map(|error| self.explain(&error)).collect()
    }

    fn explain(&self, error: &ValidationError<'_>) -> Vec<Mismatch> {
        let pointer = error.instance_path().to_string();
        let known = self.schema["properties"].as_object().filter(|_| pointer.is_empty());
        let unknown_key = |key: &String| Mismatch {
            pointer: error.instance_path().join(key).to_string(),
            message: format!("it takes no `{key}`"),
            help: known.map(|known| text::suggest(key, known.keys().map(String::as_str))),
        };
        match error.kind() {
            Kind::AdditionalProperties { unexpected } => {
                unexpected.iter().map(unknown_key).collect()
            }
            _ => vec![Mismatch {
                pointer,
                message: text::clip(&error.to_string(), 300).into_owned(),
                help: None,
            }],
        }
    }
}

/// Whether the error holds whatever values the refs turn out to have.
fn is_certain(error: &ValidationError<'_>, unknown: &[String]) -> bool {
    let at = error.instance_path().as_str();
    let mut below = unknown.iter().filter_map(|pointer| pointer.strip_prefix(at));
    let holds_unknown = below.clone().any(|rest| rest.starts_with('/'));
    let is_about_shape = matches!(
        error.kind(),
        Kind::AdditionalProperties { .. }
            | Kind::Required { .. }
            | Kind::Type { .. }
            | Kind::MinItems { .. }
            | Kind::MaxItems { .. }
    );
    !below.any(str::is_empty) && (is_about_shape || !holds_unknown)
}
