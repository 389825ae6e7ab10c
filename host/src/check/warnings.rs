//! Warns before the run of what is allowed, but is most likely a mistake.

use std::collections::BTreeMap;

use super::{Needs, TaskPlugins, overlap, spelling, unchecked};
use crate::grant::Grant;
use crate::plan::{self, Code, Condition, Diagnostics, Path, Plan, Root, Task, Version};
use crate::project::Project;
use crate::subprocess;

/// A plan with its plugins, after those of the groups around it.
type Levels<'a> = [(&'a Plan, &'a [TaskPlugins])];

/// Of all tasks, at any depth.
pub fn of_tasks(plan: &Plan, plugins: &[TaskPlugins], out: &mut Diagnostics) {
    of_level(&[(plan, plugins)], out);
}

fn of_level(levels: &Levels<'_>, out: &mut Diagnostics) {
    let (Some(&(file, _)), Some(&(plan, plugins))) = (levels.first(), levels.last()) else {
        return;
    };
    if plan.version == Version::Two {
        overlap::warn(plan, plugins, out);
        unchecked::check(plan, plugins, out);
    }
    plan.repeat.iter().for_each(|repeat| compared_prose(&repeat.until, levels, out));
    for (task, plugins) in plan.tasks.iter().zip(plugins) {
        misplaced_fields(task, plugins, plan.version, out);
        spelling::warn(file, task, plugins, out);
        task.when.iter().for_each(|when| compared_prose(when, levels, out));
        if let Some(body) = &task.body {
            let outer = if body.sees_outside() { levels } else { &[] };
            of_level(&[outer, &[(&body.plan, &plugins.inner)]].concat(), out);
        }
    }
}

/// A model may add a full stop, or say the word in passing.
fn compared_prose(condition: &Condition, levels: &Levels<'_>, out: &mut Diagnostics) {
    for (found, _) in condition.compared_texts() {
        let Some(Path { root: Root::Task(index), fields, up }) = found.as_path() else { continue };
        let Some((plan, plugins)) = levels.iter().rev().nth(*up) else { continue };
        let (task, skill) = (&plan.tasks[*index], plugins[*index].skill.as_ref());
        let is_model = skill.is_some_and(|it| it.plugin.entry.requests.contains(&Grant::Agent));
        if is_model && task.rules.is_empty() && fields.iter().all(|field| field == "output") {
            let message =
                format!("`{found}` is a model's whole reply, which may be worded in any way");
            out.error(Code::ComparesProse, &found.place, message).as_warning().help(format!(
                "give `{}` an `expected_output_schema`, and compare one of its fields",
                task.id
            ));
        }
    }
}

/// A task's field that is indented too far becomes an input, and silently does nothing.
fn misplaced_fields(task: &Task, plugins: &TaskPlugins, version: Version, out: &mut Diagnostics) {
    let Some(skill) = plugins.skill.as_ref().map(|skill| &skill.plugin) else { return };
    let (inputs, _) = task.inputs.outline();
    let is_declared = |key| skill.input_schema.as_ref().is_some_and(|schema| schema.declares(key));
    for (key, value) in inputs.as_object().into_iter().flatten() {
        if plan::is_optional_task_field(key, value, version) && !is_declared(key) {
            let message =
                format!("`{key}` is an input of `{}` here, not the task's field", skill.name);
            out.error(Code::MisplacedField, &task.place.key("inputs").key(key), message)
                .as_warning()
                .on_key()
                .help("if you mean the field, move it out of `inputs`, to the level of `skill`");
        }
    }
}

/// Each variable that a plugin requires or a task's `allow` names, and that `environment` lacks.
pub fn unset_variables(
    plan: &Plan,
    needs: &Needs,
    environment: &BTreeMap<String, String>,
    out: &mut Diagnostics,
) {
    let required = needs.local_grants().map(|need| (need.grant.clone(), need.place.clone()));
    let allowed = plan.all_tasks().into_iter().flat_map(|task| task.allow.iter().flatten());
    let allowed = allowed.filter_map(|it| Some((it.name.parse().ok()?, it.place.clone())));
    let mut unset = BTreeMap::new();
    for (grant, place) in required.chain(allowed) {
        if let Grant::Env(name) = grant
            && name != "*"
            && !environment.contains_key(&name)
        {
            unset.entry(name).or_insert(place);
        }
    }
    for (name, place) in unset {
        out.error(Code::UnsetVariable, &place, format!("the variable {name} is not set"))
            .as_warning()
            .help(format!("set it before the run, as in `export {name}=…`"));
    }
}

/// Each program that a plugin requires, and that is not on `PATH`. A task may yet install it.
pub fn missing_programs(
    plan: &Plan,
    needs: &Needs,
    environment: &BTreeMap<String, String>,
    out: &mut Diagnostics,
) {
    for need in needs.local_grants().filter(|_| plan.version == Version::Two) {
        if let Grant::Run(argv) = &need.grant
            && let Some(name) = argv.first().filter(|name| !name.contains(['/', '*']))
            && subprocess::find_program(name, environment, "".as_ref()).is_err()
        {
            out.error(Code::MissingProgram, &need.place, format!("`{name}` is not on PATH"))
                .as_warning()
                .help("install it, or give its path, as in `.venv/bin/pytest`");
        }
    }
}

/// What the project holds, but the run leaves out.
pub fn left_out(project: &Project, out: &mut Diagnostics) {
    if let Some(path) = &project.config.untrusted {
        out.general(
            Code::UntrustedConfig,
            format!(
                "{} is not trusted, so its grants, models, servers and higher limits do not count",
                path.display()
            ),
        )
        .as_warning()
        .help("read it, then run `planbox trust`");
    }
    for broken in project.plugins.catalog.broken() {
        out.general(
            Code::PluginInvalid,
            format!("the plugin `{}` is left out: {}", broken.name, broken.error),
        )
        .as_warning();
    }
}
