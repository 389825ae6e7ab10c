//! The plugins that hand their work to an agent: any `SKILL.md`, `prompt` and `judge`.

mod bundle;
mod judge;
mod reply;
mod skill_file;
mod tag;
mod task;

use planbox_sdk::{Bundle, BundleItem, Outcome, Result, Skill, context};

use crate::task::{Inputs, Source, Task};

struct PromptSkill;

impl Skill for PromptSkill {
    type Input = Inputs;

    fn run(inputs: Inputs) -> Result<Outcome> {
        Task { id: context::task_id(), inputs, feedback: context::feedback() }.run(&Source::find()?)
    }
}

impl Bundle for PromptSkill {
    fn run_bundle(_key: &str, items: Vec<BundleItem<Inputs>>) -> Result<Vec<Result<Outcome>>> {
        let tasks = items.into_iter().map(|item| Task {
            id: item.task_id,
            inputs: item.inputs,
            feedback: item.feedback,
        });
        bundle::run(&Source::find()?, &tasks.collect::<Vec<_>>())
    }
}

planbox_sdk::export_skill!(PromptSkill);
planbox_sdk::export_bundle!(PromptSkill);
planbox_sdk::export_validator!(judge::Judge);
planbox_sdk::embed_manifest!();
