//! From a document to a [`Plan`] and all of its problems.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::files::{Files, SubPlans};
use super::list::{self, File, Handed, Level, OwnFields, Reader};
use super::spec::{DefaultsSpec, PlanSpec};
use super::template::{inside_whole_ref, refuse_refs};
use super::{Code, Diagnostics, Mode, Plan, ProjectRoot, Template, Version, check, shape};
use crate::config::Isolation;
use crate::yaml::{Document, Place, Spellings};
use crate::{paths, text};

/// For a plan that has neither a name nor a file.
const DEFAULT_NAME: &str = "plan";

/// What the user says about a plan from outside it.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub inputs: Map<String, Value>,
    pub mode: Option<Mode>,
    pub lenient: bool,
}

/// Parses and checks a whole plan that has no file, and so no sub-plans.
pub fn parse(document: &Document, settings: &Settings, out: &mut Diagnostics) -> Plan {
    parse_with(None, document, settings, out)
}

/// Parses and checks a whole plan, with the sub-plans that `files` gives.
pub fn parse_with(
    files: Option<&Files<'_>>,
    document: &Document,
    settings: &Settings,
    out: &mut Diagnostics,
) -> Plan {
    let root = Place::root();
    let (version, mut spec) = read_head(&document.value, &root, out);
    let (project_root, isolation) = (spec.project_root.take(), spec.isolation.take());
    spec.inputs = Some(bind_inputs(spec.inputs.unwrap_or_default(), settings, out));
    let stem = files.and_then(|files| files.top?.file_stem()?.to_str());
    spec.name.get_or_insert_with(|| stem.unwrap_or(DEFAULT_NAME).to_owned());

    let mut reader = Reader { settings, sub_plans: SubPlans::new(files), depth: 0, out };
    let mut plan = build(
        &mut reader,
        (version, spec),
        (root, &document.value, &document.spellings),
        Handed::default(),
    );
    plan.sub_plan_texts = reader.sub_plans.texts;
    plan.isolation = read_isolation(&isolation.unwrap_or(json!({})), out);
    let defaults = plan.inputs.keys().filter(|name| !settings.inputs.contains_key(*name));
    let written = document.spellings.field("inputs");
    plan.input_spellings =
        Spellings::mapping(defaults.map(|name| (&**name, written.field(name).clone())));
    plan.project_root =
        project_root.and_then(|written| read_project_root(written, &plan, settings, out));
    plan
}

/// Parses and checks the plan of a `tasks.run` call, which runs in its caller's project.
pub fn parse_child(document: &Value, out: &mut Diagnostics) -> Plan {
    let (root, settings) = (Place::root(), &Settings::default());
    let version = if document["version"] == 2 { Version::Two } else { Version::One };
    let mut spec: PlanSpec = shape::read_in(version, document, &root, ("a plan", &["tasks"]), out);
    if spec.isolation.is_some() {
        out.error(
            Code::SchemaViolation,
            &root.key("isolation"),
            "a child plan cannot set `isolation`",
        )
        .help("set it in the top plan, or in planbox.toml");
    }
    spec.inputs = Some(bind_inputs(spec.inputs.unwrap_or_default(), settings, out));
    let mut reader = Reader { settings, sub_plans: SubPlans::new(None), depth: 0, out };
    build(&mut reader, (version, spec), (root, document, &Spellings::None), Handed::default())
}

/// The top-level fields of a plan file.
pub(super) fn read_head(
    document: &Value,
    root: &Place,
    out: &mut Diagnostics,
) -> (Version, PlanSpec) {
    let (version, required): (_, &[_]) = match document["version"].as_u64() {
        Some(2..) => (Version::Two, &["tasks"]),
        _ => (Version::One, &["name", "version", "project_root", "tasks"]),
    };
    let spec: PlanSpec = shape::read_in(version, document, root, ("a plan", required), out);
    if let Some(written) = spec.version.filter(|&written| written != version as u64) {
        let message = format!("plan version {written} is not supported");
        out.error(Code::SchemaViolation, &root.key("version"), message)
            .help("this planbox reads `version: 1` and `version: 2`");
    }
    (version, spec)
}

/// The plan of one file, whose places start at `root`. Its `defaults` go before what is `handed`.
pub(super) fn build(
    reader: &mut Reader<'_>,
    (version, spec): (Version, PlanSpec),
    (root, document, spellings): (Place, &Value, &Spellings),
    handed: Handed,
) -> Plan {
    refuse_refs(spec.workspace_dir.as_deref(), &root.key("workspace_dir"), reader.out);
    // The lists are most of a plan, so `spec` holds no copy of them.
    let tasks = spec.tasks.and(document["tasks"].as_array());
    let finally = spec.finally.and(document["finally"].as_array());
    let place = root.key("defaults");
    let (written, rules) =
        (spec.defaults.unwrap_or(json!({})), spec.validation.unwrap_or_default());
    let defaults: DefaultsSpec =
        shape::read_in(version, &written, &place, ("`defaults`", &[]), reader.out);
    let file = File {
        version,
        grouped: list::grouped_ids(tasks.into_iter().chain(finally).flatten()),
        shared: json!([written, rules]),
        spellings: Arc::new(spellings.clone()),
        defaults,
        root: root.clone(),
    };
    let own = OwnFields {
        model: file.defaults.model.clone(),
        timeout: file.defaults.timeout,
        reuse: file.defaults.reuse.clone(),
        project_instructions: file.defaults.project_instructions,
    };
    let handed = Handed::new(own, &place, &handed, reader.out);

    let mut level = Level::new(&file, None, handed);
    level.read(reader, tasks, &root, "tasks");
    level.read(reader, finally, &root, "finally");
    let outputs = spec.outputs.map(|outputs| {
        Template::new(outputs.into(), &root.key("outputs"), &level.names(), reader.out)
    });
    let plan = Plan {
        name: spec.name.unwrap_or_default(),
        workspace_dir: spec.workspace_dir,
        inputs: spec.inputs.unwrap_or_default(),
        outputs,
        ..level.build(reader, &rules).0
    };
    check::all(&plan, reader.settings.lenient, reader.out);
    plan
}

fn read_isolation(written: &Value, out: &mut Diagnostics) -> Isolation {
    let place = Place::root().key("isolation");
    let isolation: Isolation = shape::read(written, &place, "`isolation`", &[], out);
    for (key, globs) in [("carry", &isolation.carry), ("setup_files", &isolation.setup_files)] {
        for (index, glob) in globs.iter().flatten().enumerate() {
            refuse_refs(Some(glob), &place.key(key).index(index), out);
            if let Err(error) = paths::compile_glob(glob) {
                out.error(
                    Code::SchemaViolation,
                    &place.key(key).index(index),
                    format!("`{glob}` is not a glob: {error}"),
                );
            }
        }
    }
    isolation
}

fn bind_inputs(
    mut inputs: Map<String, Value>,
    settings: &Settings,
    out: &mut Diagnostics,
) -> Map<String, Value> {
    let place = Place::root().key("inputs");
    for (name, default) in &mut inputs {
        match settings.inputs.get(name) {
            Some(given) => {
                default.clone_from(given);
                if let Some(number) = beyond_64_bits(given) {
                    let message =
                        format!("the input `{name}` holds {number}, which may be rounded");
                    out.error(Code::SpellingLost, &place.key(name), message)
                        .as_warning()
                        .help("give an id as text");
                }
            }
            None if default.is_null() => {
                out.error(
                    Code::MissingInput,
                    &place.key(name),
                    format!("the input `{name}` is required"),
                )
                .help(format!("set it with `-i {name}=VALUE`"));
            }
            None => {}
        }
    }
    for name in settings.inputs.keys().filter(|name| !inputs.contains_key(*name)) {
        out.general(Code::UnknownInput, format!("the plan has no input `{name}`"))
            .help(text::suggest(name, inputs.keys().map(String::as_str)));
    }
    inputs
}

/// MCP and the Rust API give values, not text, so a long id has been rounded before it arrives.
fn beyond_64_bits(value: &Value) -> Option<&Value> {
    match value {
        Value::Array(items) => items.iter().find_map(beyond_64_bits),
        Value::Object(fields) => fields.values().find_map(beyond_64_bits),
        _ => (value.is_f64() && value.as_f64()?.abs() >= i64::MAX as f64).then_some(value),
    }
}

/// `project_root` is a path, or wholly `${inputs.NAME}` so that one plan can serve any folder.
fn read_project_root(
    written: String,
    plan: &Plan,
    settings: &Settings,
    out: &mut Diagnostics,
) -> Option<ProjectRoot> {
    if !written.contains("${") {
        return Some(ProjectRoot::Declared(written));
    }
    let name = inside_whole_ref(&written).and_then(|inside| inside.trim().strip_prefix("inputs."));
    match name.and_then(|name| Some((settings.inputs.contains_key(name), plan.inputs.get(name)?))) {
        Some((true, Value::String(path))) => Some(ProjectRoot::Chosen(path.clone())),
        Some((false, Value::String(path))) => Some(ProjectRoot::Declared(path.clone())),
        Some((false, Value::Null)) => None,
        _ => {
            out.error(
                Code::InvalidRef,
                &Place::root().key("project_root"),
                format!("`{written}` gives no folder"),
            )
            .help("write a path, or `${inputs.NAME}` alone for an input that holds one");
            None
        }
    }
}
