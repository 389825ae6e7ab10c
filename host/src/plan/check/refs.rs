//! Whether each ref has something to read where it stands.

use crate::plan::{Body, BodyKind, Code, Condition, Diagnostics, Path, Plan, Ref, Root, Task};
use crate::plan::{Template, Version};
use crate::text;

const TASK_STATUSES: [&str; 4] = ["completed", "failed", "blocked", "skipped"];
const RUN_STATUSES: [&str; 4] = ["completed", "partial", "aborted", "failed"];

/// A plan, and the groups and loops of its file that lie around it.
pub struct Level<'a> {
    pub plan: &'a Plan,
    pub outer: Option<(&'a Level<'a>, &'a Task)>,
}

/// What a ref's own task adds to what lies around it.
#[derive(Clone, Copy, Default)]
struct Own {
    has_item: bool,
    is_final: bool,
}

impl Level<'_> {
    pub fn check_task(&self, task: &Task, out: &mut Diagnostics) {
        let in_list = task.foreach.as_ref().map(Template::refs).unwrap_or_default();
        for found in task.refs() {
            let has_item =
                task.foreach.is_some() && !in_list.iter().any(|it| std::ptr::eq(*it, found));
            self.check_ref(found, Own { has_item, is_final: task.is_final }, out);
        }
        task.when.iter().for_each(|when| check_statuses(when, out));
        let mut in_text = Vec::new();
        task.templates().for_each(|template| template.collect_refs_in_text(&mut in_text));
        in_text.retain(|_| self.plan.version == Version::Two);
        for found in
            in_text.into_iter().filter(|it| it.as_path().is_some_and(|it| self.is_never_text(it)))
        {
            let message =
                format!("`{found}` gives a list or a mapping, which cannot stand within text");
            out.error(Code::InvalidRef, &found.place, message)
                .help("give it an input of its own, or let it stand alone as a command's argument");
        }
    }

    pub fn check_closing_refs(&self, out: &mut Diagnostics) {
        self.plan
            .closing_refs()
            .iter()
            .for_each(|found| self.check_ref(found, Own::default(), out));
        self.plan.repeat.iter().for_each(|repeat| check_statuses(&repeat.until, out));
    }

    fn check_ref(&self, found: &Ref, own: Own, out: &mut Diagnostics) {
        let around = || self.levels().filter_map(|level| Some(level.outer?.1));
        for path in found.paths() {
            let (lack, help) = match path.root {
                Root::Item | Root::Index
                    if !own.has_item && around().all(|it| it.foreach.is_none()) =>
                {
                    ("item", "`item` exists only in the other fields of a task with `foreach`")
                }
                Root::Round | Root::Previous
                    if self.levels().all(|it| it.plan.repeat.is_none()) =>
                {
                    (
                        "round",
                        "`round` and `previous` exist only in the work that a `repeat` repeats, and in its `until`",
                    )
                }
                Root::Run if !own.is_final && !around().any(|it| it.is_final) => (
                    "ended run",
                    "`run` exists only under `finally`; elsewhere read `${tasks.ID.status}`",
                ),
                _ => {
                    self.check_field(found, path, out);
                    continue;
                }
            };
            out.error(
                Code::InvalidRef,
                &found.place,
                format!("`{found}` has no {lack} to read here"),
            )
            .help(help);
        }
    }

    fn check_field(&self, found: &Ref, path: &Path, out: &mut Diagnostics) {
        let Some(field) = path.fields.first() else { return };
        let inputs = &self.levels().last().unwrap_or(self).plan.inputs;
        match (path.root, self.task(path)) {
            (Root::Inputs, _) if !inputs.contains_key(field) => {
                let known = inputs.keys().map(String::as_str);
                out.unknown(Code::UnknownInput, &found.place, ("input", field), known);
            }
            (Root::Ending(_), Some(task)) if field == "results" && task.foreach.is_none() => {
                let message = format!("`{}` has no `foreach`, and so no `results`", task.id);
                out.error(Code::InvalidRef, &found.place, message)
                    .help(format!("read `${{{0}}}` or `${{tasks.{0}.status}}`", task.id));
            }
            (Root::Task(_), Some(task)) if field != "output" => {
                if let Some(known) = fields_of(task).filter(|known| !known.contains(field)) {
                    out.error(
                        Code::InvalidRef,
                        &found.place,
                        format!("`{}` gives no `{field}`", task.id),
                    )
                    .help(text::suggest(field, known.iter().map(String::as_str)));
                } else if let Some(declared) =
                    task.outputs.as_ref().filter(|it| !it.contains(field))
                {
                    let message = format!("`{}` does not list `{field}` under `outputs`", task.id);
                    out.error(Code::UndeclaredOutput, &found.place, message)
                        .as_warning()
                        .help(text::suggest(field, declared.iter().map(String::as_str)));
                }
            }
            _ => {}
        }
    }

    fn is_never_text(&self, path: &Path) -> bool {
        match (path.root, self.task(path), &path.fields[..]) {
            (Root::Task(_), Some(task), fields) => {
                task.foreach.is_some() || (fields.is_empty() && fields_of(task).is_some())
            }
            (Root::Ending(_), _, [only]) => only == "results",
            (Root::Run, _, [only]) => only != "status",
            _ => false,
        }
    }

    fn task(&self, path: &Path) -> Option<&Task> {
        let (Root::Task(index) | Root::Ending(index)) = path.root else { return None };
        self.levels().nth(path.up)?.plan.tasks.get(index)
    }

    fn levels(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |level| Some(level.outer?.0))
    }
}

/// Of the value of a group or a sub-plan, unless a validator may give another.
fn fields_of(task: &Task) -> Option<Vec<String>> {
    let Body { kind, plan, .. } = task.body.as_deref().filter(|_| task.rules.is_empty())?;
    match (kind, &plan.outputs) {
        (BodyKind::Repeated, _) => fields_of(plan.tasks.first()?),
        (_, Some(outputs)) => Some(outputs.outline().0.as_object()?.keys().cloned().collect()),
        (_, None) => Some(plan.ids().map(str::to_owned).collect()),
    }
}

/// A status that does not exist would make a condition false for ever, in silence.
fn check_statuses(condition: &Condition, out: &mut Diagnostics) {
    for (found, compared) in condition.compared_texts() {
        let known = match found.as_path().filter(|path| path.fields == ["status"]).map(|it| it.root)
        {
            Some(Root::Ending(_)) => TASK_STATUSES,
            Some(Root::Run) => RUN_STATUSES,
            _ => continue,
        };
        if !known.contains(&compared) {
            out.error(
                Code::InvalidCondition,
                &found.place,
                format!("`{found}` is never `{compared}`"),
            )
            .help(format!("it is one of {}", text::quoted(known)));
        } else if known == RUN_STATUSES && compared == "failed" {
            let message = "a run in which a task has failed is `partial`, and not `failed`";
            out.error(Code::InvalidCondition, &found.place, message)
                .as_warning()
                .help(format!("write `{found} != \"completed\"`"));
        }
    }
}
