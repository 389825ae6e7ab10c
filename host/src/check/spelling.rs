//! Says so where a plugin gets `3.1` for what was written `3.10`.

use std::collections::HashSet;

use super::TaskPlugins;
use crate::plan::{Code, Diagnostics, Path, Plan, Root, Task, Template};
use crate::plugin::Plugin;
use crate::yaml::{Place, Respelled, Spellings};

/// Warns of what the plan itself holds: literals, the inputs' defaults and `foreach` items.
/// `plan` is that of the task's file.
pub fn warn(plan: &Plan, task: &Task, plugins: &TaskPlugins, out: &mut Diagnostics) {
    let known = |template: &Template, place: &Place, list: &Spellings| {
        template.spellings(
            plan.spellings_at(place),
            &|Path { root, fields, .. }| match (root, list) {
                (Root::Inputs, _) => plan.input_spellings.follow(fields).clone(),
                (Root::Item, Spellings::List(items)) => (items.iter())
                    .map(|item| item.follow(fields))
                    .find(|spellings| !spellings.is_none())
                    .cloned()
                    .unwrap_or_default(),
                (Root::Item, Spellings::Lost(_)) => list.clone(),
                _ => Spellings::None,
            },
        )
    };
    let list = task.foreach.as_ref();
    let list = list.map(|list| known(list, &task.place.key("foreach"), &Spellings::None));
    let list = list.unwrap_or_default();
    let mut report = |plugin: &Plugin, template, root: &Place, is_risk: fn(&Respelled) -> bool| {
        for (place, scalar) in at_risk(plugin, &known(template, root, &list)) {
            if is_risk(scalar) {
                let place = root.steps().iter().chain(place.steps()).cloned().collect();
                let message = format!("{scalar}, and `{}` gets that", plugin.name);
                out.error(Code::SpellingLost, &place, message).as_warning().help(advice(scalar));
            }
        }
    };
    if let Some(skill) = &plugins.skill {
        report(&skill.plugin, &task.inputs, &task.place.key("inputs"), |_| true);
    }
    for (rule, validator) in task.rules.iter().zip(&plugins.validators) {
        // A validator's decimals are bounds, as in `minimum: 0.50`.
        let (config, place) = (&rule.validator.config, &rule.validator.config_place);
        report(&validator.plugin, config, place, |scalar| !scalar.value.is_f64());
    }
}

/// For the report, if `skill` gets a respelled scalar in its input `name`.
pub fn concern(skill: &Plugin, name: &str, spellings: Spellings) -> Option<String> {
    let inputs = Spellings::mapping([(name, spellings)].into_iter());
    let at_risk = at_risk(skill, &inputs);
    let ((place, scalar), others) = at_risk.split_first()?;
    let more = if others.is_empty() { "" } else { &format!(" (and {} more)", others.len()) };
    Some(format!("input `{place}`: {scalar}{more}; {}", advice(scalar)))
}

fn advice(scalar: &Respelled) -> String {
    format!("where it is written, put it in quotes if it is text, or else write {}", scalar.value)
}

/// Leaves out the places where the plugin's schema refuses text, since a number is meant there.
fn at_risk<'a>(plugin: &Plugin, given: &'a Spellings) -> Vec<(Place, &'a Respelled)> {
    let mut all = given.all(&Place::root());
    if let Some(schema) = plugin.input_schema.as_ref().filter(|_| !all.is_empty()) {
        let mismatches = schema.check(&given.to_value(), &[]);
        let refused: HashSet<_> = mismatches.into_iter().map(|found| found.pointer).collect();
        all.retain(|(place, _)| !refused.contains(&place.pointer()));
    }
    all
}
