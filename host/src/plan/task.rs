//! Builds a [`Task`] from what the plan says about it, its rules and the defaults.

use serde_json::{Map, Value};

use super::spec::{DefaultsSpec, ModeSpec, PolicySpec, Reuse, RuleSpec, TaskSpec};
use super::template::{refuse_refs, whole_ref};
use super::{
    Code, Configured, Diagnostics, Dispatch, Mode, ModeSource, Named, Plan, Ref, Root, Rule,
};
use super::{Task, TaskIndex, Template, kind_of};
use crate::yaml::Place;

const DEFAULT_POLICY: &str = "retry";
const DEFAULT_RETRIES: u32 = 1;

pub struct Builder<'a> {
    plan: &'a Plan,
    defaults: DefaultsSpec,
    default_bundle_key: Option<Ref>,
    mode_override: Option<Mode>,
    out: &'a mut Diagnostics,
}

fn default_place(field: &str) -> Place {
    Place::root().key("defaults").key(field)
}

impl<'a> Builder<'a> {
    pub fn new(
        plan: &'a Plan,
        defaults: DefaultsSpec,
        mode_override: Option<Mode>,
        out: &'a mut Diagnostics,
    ) -> Self {
        refuse_refs(defaults.model.as_deref(), &default_place("model"), out);
        let (key, mode) = (defaults.bundle_key.clone(), defaults.execution_mode);
        let mut builder = Self { plan, defaults, default_bundle_key: None, mode_override, out };
        builder.default_bundle_key =
            builder.bundle_key(key.as_deref(), mode, &default_place("bundle_key"));
        builder
    }

    pub fn task(
        &mut self,
        mut spec: TaskSpec,
        place: Place,
        rules: Vec<(Place, RuleSpec)>,
    ) -> Task {
        let on_fail = match (spec.on_fail.take(), self.defaults.on_fail.clone()) {
            (None, default @ Some(_)) => self.policy(default, default_place("on_fail")),
            (own, _) => self.policy(own, place.key("on_fail")),
        };
        refuse_refs(spec.model.as_deref(), &place.key("model"), self.out);
        let allow_refs = self.allow_refs(spec.allow.as_deref_mut().unwrap_or_default(), &place);
        let own_model = spec.model.take().map(|name| Named { name, place: place.key("model") });
        let default_model =
            || Some(Named { name: self.defaults.model.clone()?, place: default_place("model") });
        let mut task = Task {
            model: own_model.or_else(default_model),
            dispatch: self.dispatch(&spec, &place),
            rules: self.rules(&mut spec, &place, &on_fail, rules),
            on_fail,
            id: spec.id.unwrap_or_default(),
            skill: spec.skill.map(|name| Named { name, place: place.key("skill") }),
            inputs: self.mapping(spec.inputs, &place.key("inputs")),
            foreach: spec.foreach.map(|list| self.foreach(list, &place.key("foreach"))),
            after: self.depends_on(&spec.depends_on.unwrap_or_default(), &place),
            reads: Vec::new(),
            wave: 0,
            parallel_group: spec.parallel_group,
            retries: spec
                .retry_on_validation_fail
                .or(self.defaults.retry_on_validation_fail)
                .unwrap_or(DEFAULT_RETRIES),
            timeout: spec.timeout.or(self.defaults.timeout).map(|period| period.0),
            max_failed: spec.max_failed.unwrap_or(0),
            jobs: spec.jobs.map(Into::into),
            watched: match &spec.reuse {
                Some(Reuse::While { files }) => Some(Template::new(
                    files.clone().into(),
                    &place.key("reuse").key("files"),
                    self.plan,
                    self.out,
                )),
                _ => None,
            },
            reuse: spec.reuse,
            allow: spec.allow,
            allow_refs,
            is_isolated: spec.isolate.or(self.defaults.isolate).unwrap_or(false),
            outputs: spec.outputs.map(|outputs| outputs.into_iter().map(|(key, _)| key).collect()),
            place,
        };
        let roots = task.refs().into_iter().flat_map(Ref::paths).map(|path| path.root);
        task.reads = sorted(
            roots.filter_map(|root| if let Root::Task(index) = root { Some(index) } else { None }),
        );
        task
    }

    /// Takes out the entries that hold refs, and leaves each one's whole kind in its place.
    fn allow_refs(&mut self, entries: &mut [String], task: &Place) -> Vec<(usize, Template)> {
        let mut templates = Vec::new();
        for (index, entry) in entries.iter_mut().enumerate().filter(|(_, it)| it.contains("${")) {
            let (place, written) = (task.key("allow").index(index), std::mem::take(entry));
            let kind = written.split(':').next().unwrap_or_default().trim().to_lowercase();
            let is_path = ["read", "write"].contains(&kind.as_str());
            *entry = format!("{}:*", if is_path { &kind } else { "read" });
            if !is_path {
                self.out
                    .error(Code::InvalidRef, &place, "this field cannot hold a ref, except in the path of a `read:` or a `write:`")
                    .help("write the value itself, or a grant such as `write:${item}`");
                continue;
            }
            match Template::new(written.into(), &place, self.plan, self.out) {
                Template::Literal(_) => {
                    self.out
                        .error(Code::InvalidRef, &place, "this `${…}` names no task, item or input")
                        .help("write a ref, such as `write:${item}`, or the path itself");
                }
                template => templates.push((index, template)),
            }
        }
        templates
    }

    fn mapping(&mut self, fields: Option<Map<String, Value>>, place: &Place) -> Template {
        Template::new(fields.unwrap_or_default().into(), place, self.plan, self.out)
    }

    fn foreach(&mut self, list: Value, place: &Place) -> Template {
        let kind = kind_of(&list);
        let template = Template::new(list, place, self.plan, self.out);
        if template != Template::FAULTY
            && !matches!(
                template,
                Template::Ref(_) | Template::List(_) | Template::Literal(Value::Array(_))
            )
        {
            self.out
                .error(
                    Code::SchemaViolation,
                    place,
                    format!("`foreach` must be a list or one ref, but this is {kind}"),
                )
                .help("write `foreach: ${task.field}` or `foreach: [a, b]`");
        }
        template
    }

    fn depends_on(&mut self, ids: &[String], task: &Place) -> Vec<TaskIndex> {
        sorted(ids.iter().enumerate().filter_map(|(position, id)| {
            let found = self.plan.find(id);
            if found.is_none() {
                let place = task.key("depends_on").index(position);
                self.out.unknown(Code::UnknownTask, &place, ("task", id), self.plan.ids());
            }
            found
        }))
    }

    fn policy(&mut self, spec: Option<PolicySpec>, place: Place) -> Configured {
        let (name, name_place, config) = match spec {
            Some(PolicySpec::Configured { policy, config }) => {
                (policy, place.key("policy"), Some(config))
            }
            Some(PolicySpec::Name(name)) => (name, place.clone(), None),
            None => (DEFAULT_POLICY.to_owned(), place.clone(), None),
        };
        Configured {
            plugin: Named { name, place: name_place },
            config: self.mapping(config, &place),
            config_place: place,
        }
    }

    /// `expected_output_schema` comes first. A rule that names the same validator takes its place,
    /// and adds to its configuration.
    fn rules(
        &mut self,
        spec: &mut TaskSpec,
        task: &Place,
        on_fail: &Configured,
        specs: Vec<(Place, RuleSpec)>,
    ) -> Vec<Rule> {
        let (expected, context) = (spec.expected_output_schema.take(), spec.schema_context.take());
        if expected.is_none() && context.is_some() {
            self.out
                .error(
                    Code::SchemaViolation,
                    &task.key("schema_context"),
                    "`schema_context` configures nothing here",
                )
                .help("add `expected_output_schema`, or move it to a validation rule");
        }
        let mut rules = Vec::new();
        if let Some(name) =
            expected.clone().filter(|_| specs.iter().all(|(_, rule)| rule.schema != expected))
        {
            let plugin = Named { name, place: task.key("expected_output_schema") };
            rules.push(Rule {
                validator: self.validator(plugin, context.clone(), task),
                on_fail: on_fail.clone(),
                recheck: None,
            });
        }
        for (place, rule) in specs {
            let mut config =
                context.clone().filter(|_| rule.schema == expected).unwrap_or_default();
            let owner =
                if rule.schema_context.is_none() && !config.is_empty() { task } else { &place };
            config.extend(rule.schema_context.unwrap_or_default());
            let Some(name) = rule.schema else { continue };
            rules.push(Rule {
                validator: self.validator(
                    Named { name, place: place.key("schema") },
                    Some(config),
                    owner,
                ),
                on_fail: self.policy(rule.on_fail, place.key("on_fail")),
                recheck: rule.recheck,
            });
        }
        rules
    }

    fn validator(
        &mut self,
        plugin: Named,
        config: Option<Map<String, Value>>,
        owner: &Place,
    ) -> Configured {
        let config_place = owner.key("schema_context");
        Configured { plugin, config: self.mapping(config, &config_place), config_place }
    }

    fn dispatch(&mut self, spec: &TaskSpec, place: &Place) -> Option<Dispatch> {
        let fans_out = spec.foreach.is_some();
        let (written, source) = match spec.execution_mode {
            Some(own) => (Some(own), ModeSource::TaskLevel),
            None => (self.defaults.execution_mode, ModeSource::PlanDefault),
        };
        let own_key =
            self.bundle_key(spec.bundle_key.as_deref(), written, &place.key("bundle_key"));
        let bundles = written == Some(ModeSpec::FamilyBundle);
        if bundles && !fans_out && (source == ModeSource::TaskLevel || spec.bundle_key.is_some()) {
            self.out
                .error(
                    Code::SchemaViolation,
                    &place.key("execution_mode"),
                    "`family-bundle` needs `foreach`",
                )
                .help("add `foreach`, or use `inline` or `subagents`");
        } else if bundles
            && fans_out
            && spec.bundle_key.is_none()
            && self.defaults.bundle_key.is_none()
        {
            self.out
                .error(
                    Code::SchemaViolation,
                    &place.key("execution_mode"),
                    "`family-bundle` needs a `bundle_key`",
                )
                .help("add one, such as `bundle_key: ${item.family}`");
        }

        let (mode, source) = match (self.mode_override, written.and_then(ModeSpec::concrete)) {
            (Some(mode), _) => (mode, ModeSource::Override),
            (None, Some(Mode::FamilyBundle)) if !fans_out => (Mode::Subagents, source),
            (None, Some(mode)) => (mode, source),
            (None, None) if fans_out => return None,
            (None, None) => (Mode::Inline, source),
        };
        let bundle_key = own_key
            .or_else(|| self.default_bundle_key.clone())
            .filter(|_| mode == Mode::FamilyBundle);
        Some(Dispatch { mode, source, bundle_key })
    }

    fn bundle_key(
        &mut self,
        key: Option<&str>,
        mode: Option<ModeSpec>,
        place: &Place,
    ) -> Option<Ref> {
        let key = key?;
        if mode != Some(ModeSpec::FamilyBundle) {
            self.out
                .error(Code::SchemaViolation, place, "`bundle_key` applies only to `family-bundle`")
                .help("remove it, or set `execution_mode: family-bundle`");
        }
        whole_ref(key, place, self.plan, self.out)
    }
}

fn sorted(indices: impl Iterator<Item = TaskIndex>) -> Vec<TaskIndex> {
    let mut indices: Vec<_> = indices.collect();
    indices.sort_unstable();
    indices.dedup();
    indices
}

impl Plan {
    /// Reads a `bundle_key` that the user typed at the gate. By then it can add no dependency.
    pub fn typed_bundle_key(&self, task: &Task, text: &str) -> Result<Ref, String> {
        let mut out = Diagnostics::default();
        let key = whole_ref(text.trim(), &Place::root(), self, &mut out);
        let key = key.ok_or_else(|| {
            out.locate(&Value::Null, None).iter().map(ToString::to_string).collect::<String>()
        })?;
        let is_known = |root| !matches!(root, Root::Task(read) if !task.reads.contains(&read));
        if key.paths().all(|path| is_known(path.root)) {
            Ok(key)
        } else {
            Err(format!("`{key}` reads a task that `{}` does not", task.id))
        }
    }
}
