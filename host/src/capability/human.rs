//! The `human` interface.

use serde_json::{Value, json};

use super::tape::request_digest;
use super::{Call, Fault, Problem};
use crate::digest::Digest;
use crate::event::Question;
use crate::halt::Stop;
use crate::workspace::journal::Kind;

const MAX_QUESTION_BYTES: usize = 1 << 20;
const YES: &str = "yes";

impl Call {
    pub async fn ask(&self, text: String, choices: Vec<String>) -> Result<String, Fault> {
        self.question(text, choices, None).await
    }

    pub async fn approve(&self, summary: String) -> Result<bool, Fault> {
        let given = self.services.flags.authority.yes.then_some(YES);
        let text = format!("{}\n\nGo ahead?", summary.trim_end());
        Ok(self.question(text, vec![YES.to_owned(), "no".to_owned()], given).await? == YES)
    }

    async fn question(
        &self,
        text: String,
        choices: Vec<String>,
        given: Option<&str>,
    ) -> Result<String, Fault> {
        if text.trim().is_empty()
            || text.len() + choices.iter().map(String::len).sum::<usize>() > MAX_QUESTION_BYTES
        {
            return Err(
                Problem::invalid("a question must have text, and at most 1 MiB of it").into()
            );
        }
        let (identity, mask) = (&self.attempt.identity, |text| self.services.portable.mask(text));
        let question = Question {
            id: self.question_id(),
            task: identity.label.clone(),
            text: mask(text),
            choices: choices.iter().cloned().map(mask).collect(),
        };
        // The label is left out: it changes when an item is added before this one.
        let request =
            json!({ "id": question.id, "text": question.text, "choices": question.choices });
        let given = given.map(str::to_owned).or_else(|| self.answer_given(&request));
        let answer = self.effect(Kind::Question, &request, |_| async {
            let answer = match given {
                Some(given) => Some(given),
                None if self.services.audience.is_present() => {
                    self.wait_for_answer(&question).await?
                }
                None => None,
            };
            answer.ok_or_else(|| {
                self.services.questions.lock().push(question.clone());
                Stop::Unanswered.into()
            })
        });
        let answer = answer.await?;
        // The user chose among masked choices.
        let chosen = question.choices.iter().zip(choices).find(|(shown, _)| **shown == answer);
        Ok(chosen.map_or(answer, |(_, choice)| choice))
    }

    /// What `--answer` said to this question.
    fn answer_given(&self, request: &Value) -> Option<String> {
        let portable = &self.services.portable;
        let digest = request_digest(Kind::Question, &portable.encode(request.clone()).to_string());
        let answer = self.services.history.as_ref()?.answer(digest)?;
        portable.decode(answer.into()).as_str().map(str::to_owned)
    }

    fn question_id(&self) -> String {
        let tape = self.tape.lock();
        let place =
            format!("{}/{}/{}", self.attempt.number, tape.position().call, tape.position().ordinal);
        format!("q{}", Digest::of_parts([&self.attempt.identity.lineage, &place]).short(10))
    }

    async fn wait_for_answer(&self, question: &Question) -> Result<Option<String>, Stop> {
        let (engine, services) = (&self.attempt.engine, &self.services);
        let wait = async {
            engine.leave_lane().await;
            let answer = services.halt.unless_paused(services.audience.ask(question)).await;
            engine.return_to_lane().await;
            answer
        };
        self.attempt.seat.away(wait).await
    }
}
