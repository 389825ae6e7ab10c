//! The plan that a task runs in place of a skill: a group, a sub-plan, or one task in a loop.

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::links::Links;
use super::list::{Handed, Level};
use super::spec::{MAX_ROUNDS, RepeatSpec, TaskSpec};
use super::task::{Builder, Written};
use super::{Body, BodyKind, Code, Condition, Names, Path, Plan, Repeat, Root, shape};
use crate::digest::Digest;
use crate::yaml::Place;

/// Of groups, sub-plans and loops together.
const MAX_NESTING: usize = 8;
/// These decide which instances there are and when they run, but not what one does.
const SCHEDULING_FIELDS: [&str; 6] =
    ["foreach", "when", "jobs", "max_failed", "depends_on", "after"];

impl Builder<'_, '_> {
    /// Takes from `task` the fields that belong to its body. Also gives the links that leave that.
    pub fn body(
        &mut self,
        task: &mut Written,
        handed: &Handed,
        has_allow: bool,
    ) -> Option<(Body, Links)> {
        let TaskSpec { tasks, plan, repeat, .. } = &task.spec;
        let kind = match (tasks, plan, repeat) {
            (None, None, None) => return None,
            (Some(_), _, _) => BodyKind::Group,
            (_, _, Some(_)) => BodyKind::Repeated,
            (_, Some(path), _) => BodyKind::SubPlan(path.clone()),
        };
        if self.reader.depth == MAX_NESTING {
            let message =
                format!("groups, sub-plans and loops are nested more than {MAX_NESTING} deep");
            self.reader
                .out
                .error(Code::PlanInvalid, &task.place, message)
                .help("move some further out");
            return None;
        }
        self.reader.depth += 1;
        let built = match &kind {
            BodyKind::SubPlan(path) => self
                .sub_plan(path, task, handed)
                .map(|(plan, written)| (plan, Links::default(), written)),
            _ => Some(self.within_file(task, handed, has_allow)),
        };
        self.reader.depth -= 1;

        let (plan, links, written) = built?;
        let mut own = task.value.take();
        if let Some(fields) = own.as_object_mut() {
            fields.retain(|field, _| !SCHEDULING_FIELDS.contains(&field.as_str()));
        }
        let inner = Vec::from_iter(plan.tasks.iter().flat_map(|it| &it.body).map(|it| it.digest));
        let digest = Digest::of(json!([own, written, inner]).to_string());
        let mut body = Body { kind, plan: plan.into(), digest, outer_paths: IndexMap::new() };
        if body.sees_outside() {
            body.outer_paths = outer_paths(&body.plan);
        }
        Some((body, links))
    }

    /// For a group or a repeated task. Also gives what else in the file bears on it.
    fn within_file(
        &mut self,
        task: &mut Written,
        handed: &Handed,
        has_allow: bool,
    ) -> (Plan, Links, Value) {
        let (tasks, repeat) = (task.spec.tasks.take(), task.spec.repeat.take());
        let mut level = Level::new(self.file, Some(self.names), handed.clone());
        if tasks.is_some() {
            if task.spec.inputs.take().is_some() {
                self.reader
                    .out
                    .error(
                        Code::SchemaViolation,
                        &task.place.key("inputs"),
                        "a group takes no `inputs`",
                    )
                    .on_key()
                    .help("its tasks can read the plan's inputs and the other tasks themselves");
            }
            level.read(self.reader, tasks.as_ref(), &task.place, "tasks");
        } else {
            level.add(one_round(task, has_allow));
        }
        let repeat =
            repeat.and_then(|it| self.repeat(&it, &task.place.key("repeat"), &level.names()));
        let (plan, mut links) = level.build(self.reader, &[]);
        let plan = Plan { repeat, ..plan };
        links.add_outer(&Links::of(
            Links::default(),
            &plan.closing_refs(),
            false,
            Links::default(),
        ));
        let spelled = plan.spellings_at(&task.place).to_value();
        (plan, links, json!([self.file.shared, spelled]))
    }

    fn repeat(&mut self, written: &Value, place: &Place, names: &Names<'_>) -> Option<Repeat> {
        let out = &mut *self.reader.out;
        let RepeatSpec { until, max } =
            shape::read(written, place, "`repeat`", &["until", "max"], out);
        let until =
            until.and_then(|until| Condition::read(&until, &place.key("until"), names, out));
        let max = max?.get();
        if max > MAX_ROUNDS {
            let message = format!("a loop may have at most {MAX_ROUNDS} rounds");
            out.error(Code::SchemaViolation, &place.key("max"), message).help("lower `max`");
        }
        Some(Repeat { until: until?, max })
    }
}

/// Takes from a repeated task what each of its rounds does. The loop keeps the rest.
fn one_round(task: &mut Written, has_allow: bool) -> Written {
    let outer = &mut task.spec;
    let spec = TaskSpec {
        id: outer.id.clone(),
        skill: outer.skill.take(),
        run: outer.run.take(),
        prompt: outer.prompt.take(),
        plan: outer.plan.take(),
        inputs: outer.inputs.take(),
        verify: outer.verify.take(),
        expected_output_schema: outer.expected_output_schema.take(),
        schema_context: outer.schema_context.take(),
        retry_on_crash: outer.retry_on_crash.take(),
        retry_on_validation_fail: outer.retry_on_validation_fail,
        outputs: outer.outputs.clone(),
        on_fail: outer.on_fail.clone(),
        isolate: Some(false),
        ..TaskSpec::default()
    };
    let (place, rules) = (task.place.clone(), std::mem::take(&mut task.rules));
    Written { spec, place, is_final: false, rules, value: task.value.clone(), has_allow }
}

/// A path that may be a task's own item or round counts too, which does no harm.
fn outer_paths(plan: &Plan) -> IndexMap<String, Path> {
    let refs = plan.tasks.iter().flat_map(|task| task.refs()).chain(plan.closing_refs());
    let own = refs.flat_map(|found| {
        let named = move |(position, path)| match position {
            0 => (found.to_string(), path),
            _ => (format!("{found} {position}"), path),
        };
        found.paths().enumerate().map(named)
    });
    let inner = plan.tasks.iter().flat_map(|task| &task.body).flat_map(|body| &body.outer_paths);
    let outward = |(name, path): (String, &Path)| {
        let up = match path.root {
            Root::Task(_) | Root::Ending(_) => path.up.checked_sub(1)?,
            Root::Workspace | Root::ProjectRoot => return None,
            _ => 0,
        };
        Some((name, Path { up, ..path.clone() }))
    };
    own.chain(inner.map(|(name, path)| (name.clone(), path))).filter_map(outward).collect()
}
