//! The `human` interface.

use serde_json::json;

use super::port::Asking;
use super::{Call, Fault, Problem};
use crate::digest::Digest;
use crate::journal::Kind;
use crate::question::Question;

const MAX_QUESTION_BYTES: usize = 1 << 20;
const YES: &str = "yes";

impl Call {
    pub async fn ask(&self, text: String, choices: Vec<String>) -> Result<String, Fault> {
        self.question(text, choices, None).await
    }

    pub async fn approve(&self, summary: String) -> Result<bool, Fault> {
        let text = format!("{}\n\nGo ahead?", summary.trim_end());
        let choices = vec![YES.to_owned(), "no".to_owned()];
        Ok(self.question(text, choices, Some(YES.to_owned())).await? == YES)
    }

    async fn question(
        &self,
        text: String,
        choices: Vec<String>,
        approval: Option<String>,
    ) -> Result<String, Fault> {
        let bytes = text.len() + choices.iter().map(String::len).sum::<usize>();
        if text.trim().is_empty() || bytes > MAX_QUESTION_BYTES {
            let message = "a question must have text, and at most 1 MiB of it";
            return Err(Problem::invalid(message).into());
        }
        let mask = |text| self.host().portable.mask(text);
        let question = Question {
            id: self.question_id(),
            task: self.context().instance.to_string(),
            text: mask(text),
            choices: choices.iter().cloned().map(mask).collect(),
        };
        // The task is left out: its index changes when an item is added before this one.
        let request =
            json!({ "id": question.id, "text": question.text, "choices": question.choices });
        let answer = self.effect(Kind::Question, &request, |effect| {
            let asking = Asking { question: question.clone(), digest: effect.digest, approval };
            async { Ok(self.attempt.clock.standing_still(self.attempt.port.ask(asking)).await?) }
        });
        let answer = answer.await?;
        // The user chose among masked choices.
        let chosen = question.choices.iter().zip(choices).find(|(shown, _)| **shown == answer);
        Ok(chosen.map_or(answer, |(_, choice)| choice))
    }

    fn question_id(&self) -> String {
        let (context, effect) = (self.context(), &self.tape.lock().next);
        let place = format!("{}/{}/{}", context.number, effect.call, effect.ordinal);
        format!("q{}", Digest::of_parts([context.instance.lasting_name(), place]).short(10))
    }
}
