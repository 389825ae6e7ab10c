//! The plan format as a JSON Schema, for editors.

use schemars::Schema;
use schemars::generate::SchemaSettings;

use super::spec::PlanSpec;

/// In draft 7, which every YAML editor reads.
pub fn json_schema() -> Schema {
    SchemaSettings::draft07().into_generator().into_root_schema_for::<PlanSpec>()
}
