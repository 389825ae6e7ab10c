//! From a document to a [`Plan`] and all of its problems.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::spec::{DefaultsSpec, PlanSpec, RuleSpec, TaskSpec};
use super::task::Builder;
use super::template::{inside_whole_ref, refuse_refs};
use super::{Code, Diagnostics, Mode, Plan, ProjectRoot, check, graph, refs, shape};
use crate::config::Isolation;
use crate::yaml::{self, Document, Place, Spellings};
use crate::{paths, text};

/// Ids name files, and this leaves room for an extension on every file system.
const MAX_ID_BYTES: usize = 128;

/// What the user says about a plan from outside it.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    pub inputs: Map<String, Value>,
    pub mode: Option<Mode>,
    pub lenient: bool,
}

/// Reads a plan file's text as a document.
pub fn read(text: &str, max_size: u64, out: &mut Diagnostics) -> Option<Document> {
    match yaml::read(text, max_size) {
        Ok(document) => {
            for place in &document.duplicate_keys {
                out.error(Code::PlanInvalid, place, "duplicate key")
                    .on_key()
                    .help("keep one of them");
            }
            Some(document)
        }
        Err(error) => {
            let help = syntax_help(text, error.offset);
            out.general(Code::PlanInvalid, error.message).at_offset(error.offset).help(help);
            None
        }
    }
}

/// How deep the lists and mappings of `document` lie within each other.
pub fn depth(document: &Value) -> usize {
    match document {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// A YAML parser says what it expected. This names the usual slips behind that.
fn syntax_help(text: &str, offset: usize) -> &'static str {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    let line = &text[before.rfind('\n').map_or(0, |at| at + 1)..];
    let indent = &line[..line.len() - line.trim_start().len()];
    if indent.contains('\t') {
        "indent with spaces, not tabs"
    } else if before.lines().chain([line]).any(shape::has_false_indent) {
        shape::FALSE_INDENT
    } else if text.contains(":\u{a0}") {
        "a colon is followed by a no-break space; replace it with an ordinary one"
    } else if after.starts_with("```") {
        "remove the code fence around the plan"
    } else if line.starts_with("---") {
        "a plan is one YAML document; remove this `---`"
    } else if before.ends_with('$') && after.starts_with('{') {
        "within `[…]` or `{…}` a ref needs quotes, as in `[\"${task}\"]`"
    } else {
        "correct the YAML here; text with `: ` or a leading `*`, `&` or `@` needs quotes"
    }
}

/// Parses and checks a whole plan.
pub fn parse(document: &Document, settings: &Settings, out: &mut Diagnostics) -> Plan {
    let root = Place::root();
    let required = ["name", "version", "project_root", "tasks"];
    let mut spec: PlanSpec = shape::read(&document.value, &root, "a plan", &required, out);
    if let Some(version) = spec.version.filter(|&version| version != 1) {
        out.error(
            Code::SchemaViolation,
            &root.key("version"),
            format!("plan version {version} is not supported"),
        )
        .help("this planbox reads `version: 1`");
    }
    let project_root = spec.project_root.take();
    let isolation = spec.isolation.take().unwrap_or(json!({}));
    let mut plan = build(spec, settings, out);
    plan.isolation = read_isolation(&isolation, out);
    let defaults = plan.inputs.keys().filter(|name| !settings.inputs.contains_key(*name));
    let written = document.spellings.field("inputs");
    plan.input_spellings =
        Spellings::mapping(defaults.map(|name| (&**name, written.field(name).clone())));
    plan.spellings = document.spellings.clone();
    plan.project_root =
        project_root.and_then(|written| read_project_root(written, &plan, settings, out));
    plan
}

/// Parses and checks the plan of a `tasks.run` call, which runs in its caller's project.
pub fn parse_child(document: &Value, out: &mut Diagnostics) -> Plan {
    let spec: PlanSpec = shape::read(document, &Place::root(), "a plan", &["tasks"], out);
    if spec.isolation.is_some() {
        out.error(
            Code::SchemaViolation,
            &Place::root().key("isolation"),
            "a child plan cannot set `isolation`",
        )
        .help("set it in the top plan, or in planbox.toml");
    }
    build(spec, &Settings::default(), out)
}

fn build(spec: PlanSpec, settings: &Settings, out: &mut Diagnostics) -> Plan {
    let root = Place::root();
    refuse_refs(spec.workspace_dir.as_deref(), &root.key("workspace_dir"), out);
    let mut plan = Plan {
        name: spec.name.unwrap_or_default(),
        workspace_dir: spec.workspace_dir,
        inputs: bind_inputs(spec.inputs.unwrap_or_default(), settings, out),
        ..Plan::default()
    };
    let defaults = spec.defaults.unwrap_or(json!({}));
    let defaults: DefaultsSpec =
        shape::read(&defaults, &root.key("defaults"), "`defaults`", &[], out);
    let tasks = read_tasks(spec.tasks, &mut plan, settings, out);
    let mut rules = read_rules(spec.validation.unwrap_or_default(), &plan, out);

    let mut builder = Builder::new(&plan, defaults, settings.mode, out);
    let tasks = (tasks.into_iter().enumerate())
        .map(|(index, (place, task))| {
            builder.task(task, place, rules.remove(&index).unwrap_or_default())
        })
        .collect();
    plan.tasks = tasks;
    graph::assign_waves(&mut plan, out);
    check::all(&plan, settings.lenient, out);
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

/// Reads the tasks and gives `plan` their ids. A task without a usable id is checked but unnamed.
fn read_tasks(
    tasks: Option<Vec<Value>>,
    plan: &mut Plan,
    settings: &Settings,
    out: &mut Diagnostics,
) -> Vec<(Place, TaskSpec)> {
    let list = Place::root().key("tasks");
    if tasks.as_ref().is_some_and(Vec::is_empty) {
        out.error(Code::SchemaViolation, &list, "the plan has no tasks").help("add at least one");
    }
    let mut folded_ids = HashMap::new();
    let read_task = |(index, task): (usize, Value)| {
        let place = list.index(index);
        let spec: TaskSpec = shape::read(&task, &place, "a task", &["id", "skill", "inputs"], out);
        if let Some(id) = &spec.id {
            check_id(id, &place, settings.lenient, out);
            if let Some(first) = folded_ids.insert(id.to_lowercase(), id.clone()) {
                out.error(
                    Code::SchemaViolation,
                    &place.key("id"),
                    format!("duplicate task id `{id}`"),
                )
                .help(format!(
                    "rename it or the earlier `{first}`; ids must differ in more than case"
                ));
            }
            plan.by_id.entry(id.clone()).or_insert(index);
        }
        (place, spec)
    };
    tasks.into_iter().flatten().enumerate().map(read_task).collect()
}

fn check_id(id: &str, task: &Place, lenient: bool, out: &mut Diagnostics) {
    let is_slug = id.starts_with(|c: char| c.is_ascii_lowercase())
        && id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
    // With a dot, one task's folder could take the name of another's output.
    let is_safe = !id.is_empty() && id.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c));
    let mut error = |fault: &str, help: &str, tolerated: bool| {
        let message = format!("the task id `{id}` {fault}");
        out.error(Code::SchemaViolation, &task.key("id"), message)
            .help(help)
            .tolerated_if(tolerated);
    };
    if refs::RESERVED.contains(&id) {
        error("is reserved for refs", "choose another", false);
    } else if !is_safe || id.len() > MAX_ID_BYTES {
        error("cannot name a file", "use at most 128 lower-case letters, digits and `_`", false);
    } else if !is_slug {
        error("does not match `^[a-z][a-z0-9_]*$`", "rename it, or pass --lenient", lenient);
    }
}

/// The `validation` rules, by the task that each one judges.
fn read_rules(
    rules: Vec<Value>,
    plan: &Plan,
    out: &mut Diagnostics,
) -> HashMap<usize, Vec<(Place, RuleSpec)>> {
    let mut by_task: HashMap<_, Vec<_>> = HashMap::new();
    for (index, rule) in rules.iter().enumerate() {
        let place = Place::root().key("validation").index(index);
        let spec: RuleSpec =
            shape::read(rule, &place, "a validation rule", &["task_output", "schema"], out);
        let target = spec
            .task_output
            .as_deref()
            .and_then(|text| rule_target(text, &place.key("task_output"), plan, out));
        if let Some(task) = target {
            by_task.entry(task).or_default().push((place, spec));
        }
    }
    by_task
}

fn rule_target(text: &str, place: &Place, plan: &Plan, out: &mut Diagnostics) -> Option<usize> {
    let inside = inside_whole_ref(text).unwrap_or_default().trim();
    let id = refs::leading_name(inside);
    if id.is_empty() || !["", ".*", ".output"].contains(&&inside[id.len()..]) {
        out.error(Code::InvalidRef, place, format!("`{text}` is not a task's whole output"))
            .help("write `${task}`, or `${task.*}` for each instance");
        return None;
    }
    let task = plan.find(id);
    if task.is_none() {
        out.unknown(Code::UnknownTask, place, ("task", id), plan.ids());
    }
    task
}
