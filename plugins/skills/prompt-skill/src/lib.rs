//! The plugins that hand their work to an agent: any `SKILL.md`, `prompt`, `write-plan`, `judge`.

mod bundle;
#[cfg(test)]
mod invariants;
mod judge;
mod reply;
mod skill_file;
mod tag;
mod task;
mod write_plan;

use planbox_sdk::{Bundle, BundleItem, Outcome, Result, Skill, context};

use crate::task::{Inputs, Source, Task};

struct PromptSkill;

impl Skill for PromptSkill {
    type Input = Inputs;

    fn run(inputs: Inputs) -> Result<Outcome> {
        let task = Task { id: context::task_id(), inputs, feedback: context::feedback() };
        if writes_plans() { write_plan::run(&task) } else { task.run(&Source::find()?) }
    }
}

impl Bundle for PromptSkill {
    fn run_bundle(_key: &str, items: Vec<BundleItem<Inputs>>) -> Result<Vec<Result<Outcome>>> {
        let tasks = items.into_iter().map(|item| Task {
            id: item.task_id,
            inputs: item.inputs,
            feedback: item.feedback,
        });
        if writes_plans() {
            return Ok(tasks.map(|task| write_plan::run(&task)).collect());
        }
        bundle::run(&Source::find()?, &tasks.collect::<Vec<_>>())
    }
}

/// A project's `SKILL.md` of that name is a prompt skill like any other.
fn writes_plans() -> bool {
    context::name() == write_plan::NAME && context::home().is_none()
}

planbox_sdk::export_skill!(PromptSkill);
planbox_sdk::export_bundle!(PromptSkill);
planbox_sdk::export_validator!(judge::Judge);
planbox_sdk::embed_manifest!();
