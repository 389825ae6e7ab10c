//! Builds a [`Task`] from what the plan says about it, its rules and the defaults.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::links::{self, Links};
use super::list::{File, Handed, OwnFields, Reader};
use super::names::Link;
use super::spec::label;
use super::spec::{Reuse, RuleSpec, TaskSpec, WORK_FIELDS};
use super::{Code, Condition, Diagnostics, Named, Names, Ref, Task, Template, Version};
use super::{command, kind_of, shape};
use crate::text;
use crate::yaml::Place;

const DEFAULT_RETRIES: u32 = 1;

/// A task as it was read.
pub struct Written {
    pub spec: TaskSpec,
    pub place: Place,
    pub is_final: bool,
    /// Those of `validation` that judge it.
    pub rules: Vec<(Place, RuleSpec)>,
    /// Its fields, if it has a body.
    pub value: Value,
    /// It is one round of a loop whose `allow` holds for it, in place of the default.
    pub has_allow: bool,
}

pub struct Builder<'a, 'r> {
    pub reader: &'a mut Reader<'r>,
    pub file: &'a File,
    pub names: &'a Names<'a>,
    handed: &'a Handed,
    pub default_bundle_key: Option<Ref>,
}

impl Written {
    pub fn read(
        value: &Value,
        place: Place,
        is_final: bool,
        version: Version,
        out: &mut Diagnostics,
    ) -> Self {
        let required: &[_] =
            if version == Version::One { &["id", "skill", "inputs"] } else { &["id"] };
        let spec: TaskSpec = shape::read_in(version, value, &place, ("a task", required), out);
        let given = Vec::from_iter(WORK_FIELDS.into_iter().filter(|&it| !value[it].is_null()));
        match given[..] {
            _ if version == Version::One || !value.is_object() => {}
            [] => {
                out.error(Code::SchemaViolation, &place, "a task needs something to do")
                    .help(format!("add one of {}", text::quoted(WORK_FIELDS)));
            }
            [_] => {}
            [first, second, ..] => {
                let message = format!("a task cannot have both `{first}` and `{second}`");
                out.error(Code::SchemaViolation, &place.key(second), message)
                    .on_key()
                    .help("make two tasks of it, or move an input under `inputs`");
            }
        }
        let is_blank = |it: &Value| it.is_null() || it.as_array().is_some_and(Vec::is_empty);
        for field in ["when", "verify"].into_iter().filter(|_| version == Version::Two) {
            if value.get(field).is_some_and(is_blank) {
                out.error(Code::SchemaViolation, &place.key(field), format!("`{field}` is empty"))
                    .on_key()
                    .help("give it a value, or remove it");
            }
        }
        let value = if spec.has_body() { value.clone() } else { Value::Null };
        Self { spec, place, is_final, rules: Vec::new(), value, has_allow: false }
    }
}

impl TaskSpec {
    fn has_body(&self) -> bool {
        self.tasks.is_some() || self.plan.is_some() || self.repeat.is_some()
    }
}

impl<'a, 'r> Builder<'a, 'r> {
    pub fn new(
        reader: &'a mut Reader<'r>,
        file: &'a File,
        names: &'a Names<'a>,
        handed: &'a Handed,
    ) -> Self {
        let mut builder = Self { reader, file, names, handed, default_bundle_key: None };
        let (key, mode) = (file.defaults.bundle_key.as_deref(), file.defaults.execution_mode);
        builder.default_bundle_key = builder.bundle_key(key, mode, &builder.default("bundle_key"));
        builder
    }

    /// `isolate: false` keeps a task from the default label.
    fn runs_on(&mut self, spec: &mut TaskSpec, place: &Place) -> Option<String> {
        let (text, place) = match (spec.runs_on.take(), spec.isolate) {
            (Some(_), Some(false)) => {
                let message =
                    "a task with `runs_on` is isolated, so it cannot have `isolate: false`";
                self.reader.out.error(Code::SchemaViolation, &place.key("isolate"), message);
                return None;
            }
            (Some(own), _) => (own, place.key("runs_on")),
            (None, Some(false)) => return None,
            (None, _) => (self.file.defaults.runs_on.clone()?, self.default("runs_on")),
        };
        label(&text)
            .map_err(|why| _ = self.reader.out.error(Code::SchemaViolation, &place, why))
            .ok()
    }

    /// Also gives its links, some of which may leave its group.
    pub fn task(&mut self, mut written: Written) -> (Task, Links) {
        let (defaults, version) = (&self.file.defaults, self.file.version);
        let own = OwnFields {
            model: written.spec.model.take(),
            timeout: written.spec.timeout,
            reuse: written.spec.reuse.take(),
            project_instructions: written.spec.project_instructions,
        };
        let handed = Handed::new(own, &written.place, self.handed, self.reader.out);
        // A default is for the tasks within a body, and would else count twice.
        let (has_body, is_sub_plan) = (written.spec.has_body(), written.spec.plan.is_some());
        let default_crashes = defaults.retry_on_crash.unwrap_or((version == Version::One).into());
        let allow = match (written.spec.allow.take(), &defaults.allow) {
            (Some(own), _) => Some((own, written.place.key("allow"))),
            (None, _) if written.has_allow || (has_body && !is_sub_plan) => None,
            (None, default) => default.clone().map(|it| (it, self.default("allow"))),
        };
        let (body, inner_links) = self.body(&mut written, &handed, allow.is_some()).unzip();

        let Written { mut spec, place, is_final, rules, .. } = written;
        let on_fail = match (spec.on_fail.take(), defaults.on_fail.clone()) {
            (None, default @ Some(_)) => self.policy(default, self.default("on_fail")),
            (own, _) => self.policy(own, place.key("on_fail")),
        };
        let (allow, allow_refs) = allow.map(|(list, place)| self.allow(list, &place)).unzip();
        let (skill, inputs) = self.skill(&mut spec, &place);
        let runs_on = self.runs_on(&mut spec, &place);
        let own_links = Links {
            depends_on: self.named(spec.depends_on.as_deref(), &place, "depends_on"),
            after: self.named(spec.after.as_deref(), &place, "after"),
            ..Links::default()
        };
        let mut task = Task {
            dispatch: self.dispatch(&spec, &place),
            rules: self.rules(&mut spec, &place, &on_fail, rules),
            on_fail,
            id: spec.id.unwrap_or_default(),
            skill,
            body: body.map(Box::new),
            inputs,
            foreach: spec.foreach.map(|list| self.foreach(list, &place.key("foreach"))),
            when: spec.when.and_then(|when| {
                Condition::read(&when, &place.key("when"), self.names, self.reader.out)
                    .map(Box::new)
            }),
            is_final,
            depends_on: Vec::new(),
            after: Vec::new(),
            reads: Vec::new(),
            wave: 0,
            overlaps: match version {
                Version::One => spec.parallel_group.is_some(),
                Version::Two => spec.jobs.is_none_or(|jobs| jobs.get() > 1),
            },
            parallel_group: spec.parallel_group,
            retries: (spec.retry_on_validation_fail.or(defaults.retry_on_validation_fail))
                .unwrap_or(DEFAULT_RETRIES),
            retries_on_crash: spec.retry_on_crash.unwrap_or(if has_body {
                0
            } else {
                default_crashes
            }),
            model: handed.model,
            timeout: handed.timeout,
            project_instructions: handed.project_instructions.unwrap_or(true),
            max_failed: spec.max_failed.unwrap_or(0),
            jobs: spec.jobs.map(Into::into),
            watched: match &handed.reuse {
                Some((Reuse::While { files }, place)) => {
                    Some(self.template(files.clone().into(), &place.key("files")))
                }
                _ => None,
            },
            reuse: handed.reuse.map(|(reuse, _)| reuse),
            allow,
            allow_refs: allow_refs.unwrap_or_default(),
            is_isolated: runs_on.is_some() || spec.isolate.or(defaults.isolate).unwrap_or(false),
            runs_on,
            outputs: spec.outputs.map(|outputs| outputs.into_iter().map(|(key, _)| key).collect()),
            place,
        };
        let links = Links::of(own_links, &task.refs(), is_final, inner_links.unwrap_or_default());
        task.depends_on = links::local(&links.depends_on);
        task.after = links::local(&links.after);
        task.reads = links::local(&links.reads);
        (task, links)
    }

    /// The place of a field of `defaults`.
    fn default(&self, field: &str) -> Place {
        self.file.root.key("defaults").key(field)
    }

    /// Its skill and inputs, with a short form written out.
    fn skill(&mut self, spec: &mut TaskSpec, task: &Place) -> (Option<Named>, Template) {
        let (field, skill, input, text) = match (spec.run.take(), spec.prompt.take()) {
            (Some(text), _) => ("run", "command", "argv", text),
            (_, Some(text)) => ("prompt", "prompt", "prompt", text),
            (None, None) => {
                let skill = spec.skill.take().map(|name| Named { name, place: task.key("skill") });
                return (skill, self.mapping(spec.inputs.take(), &task.key("inputs")));
            }
        };
        let (place, mut inputs) = (task.key(field), spec.inputs.take().unwrap_or_default());
        if inputs.shift_remove(input).is_some() {
            let message = format!("`{field}` already gives the input `{input}`");
            let place = task.key("inputs").key(input);
            self.reader
                .out
                .error(Code::SchemaViolation, &place, message)
                .on_key()
                .help("remove one of them");
        }
        let value = match field {
            "run" => {
                inputs.entry("allow_empty").or_insert(true.into());
                command::read(&text, &place, self.names, self.reader.out)
            }
            _ => self.template(text.into(), &place),
        };
        let inputs = self.mapping(Some(inputs), &task.key("inputs")).with_field(input, value);
        (Some(Named { name: skill.to_owned(), place }), inputs)
    }

    /// Takes out the entries that hold refs, and leaves each one's whole kind in its place.
    fn allow(
        &mut self,
        entries: Vec<String>,
        list: &Place,
    ) -> (Vec<Named>, Vec<(usize, Template)>) {
        let named = |(index, name)| Named { name, place: list.index(index) };
        let (mut entries, mut templates) =
            (Vec::from_iter(entries.into_iter().enumerate().map(named)), Vec::new());
        let with_refs = entries.iter_mut().enumerate().filter(|(_, it)| it.name.contains("${"));
        for (index, Named { name, place }) in with_refs {
            let written = std::mem::take(name);
            let kind = written.split(':').next().unwrap_or_default().trim().to_lowercase();
            let is_path = ["read", "write"].contains(&kind.as_str());
            *name = format!("{}:*", if is_path { &kind } else { "read" });
            match is_path.then(|| self.template(written.into(), place)) {
                None => {
                    self.reader.out
                        .error(Code::InvalidRef, place, "this field cannot hold a ref, except in the path of a `read:` or a `write:`")
                        .help("write the value itself, or a grant such as `write:${item}`");
                }
                Some(Template::Literal(_)) => {
                    self.reader
                        .out
                        .error(Code::InvalidRef, place, "this `${…}` names no task, item or input")
                        .help("write a ref, such as `write:${item}`, or the path itself");
                }
                Some(template) => templates.push((index, template)),
            }
        }
        (entries, templates)
    }

    fn template(&mut self, value: Value, place: &Place) -> Template {
        Template::new(value, place, self.names, self.reader.out)
    }

    pub fn mapping(&mut self, fields: Option<Map<String, Value>>, place: &Place) -> Template {
        self.template(fields.unwrap_or_default().into(), place)
    }

    fn foreach(&mut self, list: Value, place: &Place) -> Template {
        let kind = kind_of(&list);
        let template = self.template(list, place);
        if template != Template::FAULTY
            && !matches!(
                template,
                Template::Ref(_) | Template::List(_) | Template::Literal(Value::Array(_))
            )
        {
            self.reader
                .out
                .error(
                    Code::SchemaViolation,
                    place,
                    format!("`foreach` must be a list or one ref, but this is {kind}"),
                )
                .help("write `foreach: ${task.field}` or `foreach: [a, b]`");
        }
        template
    }

    /// The tasks that the field `list` names.
    fn named(&mut self, ids: Option<&[String]>, task: &Place, list: &str) -> BTreeSet<Link> {
        let find = |(position, id): (usize, &String)| {
            let found = self.names.find(id);
            if found.is_none() {
                let (place, known) = (task.key(list).index(position), self.names.ids());
                let unknown =
                    self.reader.out.unknown(Code::UnknownTask, &place, ("task", id), known);
                self.names.advice(id).map(|advice| unknown.help(advice));
            }
            found
        };
        ids.into_iter().flatten().enumerate().filter_map(find).collect()
    }
}
