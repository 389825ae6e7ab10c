//! The plan format as a JSON Schema, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::spec::{DefaultsSpec, PlanSpec, TaskSpec, Versioned, WORK_FIELDS};

/// In draft 7, which every YAML editor reads.
pub fn json_schema() -> Schema {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<PlanSpec>();
    if let Some(task) = schema.pointer_mut("/definitions/TaskSpec") {
        let is_set = json!({ "not": { "type": "null" } });
        let has = |field: &str| json!({ "required": [field], "properties": { field: is_set } });
        task["oneOf"] = WORK_FIELDS.map(has).into();
    }
    let mut version_1 = refused::<PlanSpec>();
    version_1["defaults"] = json!({ "properties": refused::<DefaultsSpec>() });
    version_1["tasks"] = json!({ "items": { "required": ["skill", "inputs"], "properties": refused::<TaskSpec>() } });
    schema.insert("if".into(), json!({ "properties": { "version": { "const": 1 } } }));
    schema.insert(
        "then".into(),
        json!({ "required": ["name", "project_root"], "properties": version_1 }),
    );
    schema
}

/// The properties that version 1 lacks.
fn refused<T: Versioned>() -> Value {
    Map::from_iter(T::SINCE_2.iter().map(|&field| (field.to_owned(), false.into()))).into()
}
