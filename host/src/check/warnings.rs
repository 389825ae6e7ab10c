//! Warns before the run of what is allowed, but is most likely a mistake.

use std::collections::BTreeMap;

use super::{Needs, TaskPlugins};
use crate::grant::Grant;
use crate::plan::{self, Code, Diagnostics, Plan, Task};
use crate::project::Project;

/// A task's field that is indented too far becomes an input, and silently does nothing.
pub fn misplaced_fields(task: &Task, plugins: &TaskPlugins, out: &mut Diagnostics) {
    let (skill, (inputs, _)) = (&plugins.skill.plugin, task.inputs.outline());
    let is_declared = |key| skill.input_schema.as_ref().is_some_and(|schema| schema.declares(key));
    for (key, value) in inputs.as_object().into_iter().flatten() {
        if plan::is_optional_task_field(key, value) && !is_declared(key) {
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
    let required = needs.grants.values().map(|need| (need.grant.clone(), need.place.clone()));
    let allowed = plan.tasks.iter().flat_map(|task| {
        task.allow.iter().flatten().enumerate().filter_map(|(index, grant)| {
            Some((grant.parse().ok()?, task.place.key("allow").index(index)))
        })
    });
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

/// What the project holds, but the run leaves out.
pub fn left_out(project: &Project, out: &mut Diagnostics) {
    if let Some(path) = &project.config.untrusted {
        out.general(
            Code::UntrustedConfig,
            format!(
                "{} is not trusted, so its grants, models and higher limits do not count",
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
