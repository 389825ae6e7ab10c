//! One small real call, which shows whether a tier works.

use std::path::Path;

use super::{Conversation, Job, Kind, Listener, Surroundings, Tier, UserTurn};
use crate::subprocess::Processes;

const PROMPT: &str = "Reply with the one word OK.";
/// Room for a model that thinks first.
const MAX_OUTPUT_TOKENS: u64 = 2000;

impl Tier {
    /// Gives the models that answered, where the back end names them. An agent gets no tool.
    pub async fn try_out(
        &self,
        name: &str,
        root: &Path,
        processes: &Processes,
    ) -> anyhow::Result<Vec<String>> {
        match &self.kind {
            Kind::Api(api) => {
                let mut conversation = Conversation::new(String::new(), Vec::new())?;
                conversation.push_user(UserTurn::Text(PROMPT.to_owned()))?;
                let listener = Listener { waiting: &|_| (), show: &|_| () };
                let turn = api.send(&conversation, Some(MAX_OUTPUT_TOKENS), &listener).await?;
                Ok(Vec::from_iter(turn.model))
            }
            Kind::Program(program) => {
                let (root, prompt, tier) = (root.to_owned(), PROMPT.to_owned(), name.to_owned());
                let job = Job { root, prompt, tier, attempt: 1, ..Job::default() };
                let outcome = program.run(&job, &Surroundings::bare(processes)).await?;
                outcome.answer?;
                Ok(outcome.models)
            }
        }
    }
}
