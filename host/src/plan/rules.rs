//! A task's validators and policies.

use serde_json::{Map, Value};

use super::spec::{PolicySpec, RuleSpec, TaskSpec, VerifySpec};
use super::task::Builder;
use super::template::inside_whole_ref;
use super::{Code, Configured, Diagnostics, Named, Names, Rule, TaskIndex, command, refs, shape};
use crate::yaml::Place;

const DEFAULT_POLICY: &str = "retry";

/// The `validation` of the file at `root`. Each rule comes with the task that it judges.
pub fn read(
    rules: &[Value],
    root: &Place,
    names: &Names<'_>,
    out: &mut Diagnostics,
) -> Vec<(TaskIndex, (Place, RuleSpec))> {
    let read = |(index, rule)| {
        let place = root.key("validation").index(index);
        let spec: RuleSpec =
            shape::read(rule, &place, "a validation rule", &["task_output", "schema"], out);
        let task = target(spec.task_output.as_deref()?, &place.key("task_output"), names, out)?;
        Some((task, (place, spec)))
    };
    rules.iter().enumerate().filter_map(read).collect()
}

fn target(
    text: &str,
    place: &Place,
    names: &Names<'_>,
    out: &mut Diagnostics,
) -> Option<TaskIndex> {
    let inside = inside_whole_ref(text).unwrap_or_default().trim();
    let id = refs::leading_name(inside);
    if id.is_empty() || !["", ".*", ".output"].contains(&&inside[id.len()..]) {
        out.error(Code::InvalidRef, place, format!("`{text}` is not a task's whole output"))
            .help("write `${task}`, or `${task.*}` for each instance");
        return None;
    }
    let task = names.find(id);
    if task.is_none() {
        let unknown = out.unknown(Code::UnknownTask, place, ("task", id), names.ids());
        if names.advice(id).is_some() {
            unknown.help("it is in a group; give it `expected_output_schema` or `verify` there");
        }
    }
    task.map(|link| link.index)
}

impl Builder<'_, '_> {
    pub fn policy(&mut self, spec: Option<PolicySpec>, place: Place) -> Configured {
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
    /// and adds to its configuration. The commands of `verify` come last.
    pub fn rules(
        &mut self,
        spec: &mut TaskSpec,
        task: &Place,
        on_fail: &Configured,
        specs: Vec<(Place, RuleSpec)>,
    ) -> Vec<Rule> {
        let (expected, context) = (spec.expected_output_schema.take(), spec.schema_context.take());
        if expected.is_none() && context.is_some() {
            self.reader
                .out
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
        let place = task.key("verify");
        let entries = match spec.verify.take() {
            Some(Value::Array(list)) => {
                list.into_iter().enumerate().map(|(at, it)| (it, place.index(at))).collect()
            }
            one => Vec::from_iter(one.map(|entry| (entry, place))),
        };
        rules.extend(entries.into_iter().filter_map(|(entry, at)| self.verify(entry, at, on_fail)));
        rules.shrink_to_fit();
        rules
    }

    fn verify(&mut self, entry: Value, place: Place, on_fail: &Configured) -> Option<Rule> {
        let (text, recheck, mut config) = match serde_json::from_value(entry) {
            Ok(VerifySpec::Command(text)) if !text.starts_with('-') => (text, None, Map::new()),
            Ok(VerifySpec::Configured { run, recheck, config }) if !config.contains_key("argv") => {
                (run, recheck, config)
            }
            _ => {
                self.reader.out
                    .error(Code::SchemaViolation, &place, "`verify` takes a whole command as text")
                    .help("write `verify: pytest -q`, `verify: {run: pytest -q, timeout_s: 60}` or a list of such");
                return None;
            }
        };
        config.entry("stdin").or_insert(false.into());
        let argv = command::read(&text, &place, self.names, self.reader.out);
        let validator = Configured {
            plugin: Named { name: "command".to_owned(), place: place.clone() },
            config: self.mapping(Some(config), &place).with_field("argv", argv),
            config_place: place,
        };
        Some(Rule { validator, on_fail: on_fail.clone(), recheck })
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
}
