//! `implement`: a fresh agent writes a task's tests, then its code.

use coding_text::one_line;
use coding_text::reply::{self, Status};
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Error, Outcome, Result, Skill, agent, context, human, json};

use super::{Brief, progress};
use crate::git::{self, Place, State};
use crate::wording::{self, or_none};
use crate::{artefact, builder, prompt};

/// In one attempt.
const MAX_QUESTIONS: usize = 5;

/// These back ends run git themselves, with all of the user's environment. What planbox's git can
/// sign says nothing of theirs.
const COMMIT_UNCONFINED: [&str; 2] = ["claude-code", "command"];

pub struct Implement;

impl Skill for Implement {
    type Input = Brief;

    fn run(brief: Brief) -> Result<Outcome> {
        if let Some(start) = brief.git_start.clone() {
            return Work { brief, start, answers: Vec::new() }.carry_out();
        }
        let begin = |place| own_start(&brief.title, place).map(|start| (place, start));
        let (place, start) = match git::place().and_then(begin) {
            Ok(begun) => begun,
            Err(error) => return Ok(Outcome::blocked(error.message)),
        };
        let mut work = Work { brief, start, answers: Vec::new() };
        let outcome = work.carry_out();
        if place != Place::Project {
            progress::save(&work.brief.title, &work.start, &State::now()?, place)?;
        }
        outcome
    }
}

/// With no orchestrator. Later attempts must not take what the first one left for the user's.
fn own_start(title: &str, place: Place) -> Result<State> {
    let note = artefact::own("start");
    let earlier: Option<State> = if context::attempt() > 1 { artefact::load(&note)? } else { None };
    let known = match earlier {
        Some(start) if place == Place::Project => return Ok(start),
        earlier => earlier.map(|start| start.uncommitted).unwrap_or_default(),
    };
    git::require_repository()?;
    git::require_identity()?;
    let start = match place {
        Place::Project => State::agreed(&known)?,
        // A later attempt may get a new copy, with other tasks' commits.
        Place::SamePath | Place::OwnPath => progress::start(title, &known, place)?,
    };
    artefact::save(&note, &start)?;
    Ok(start)
}

struct Work {
    brief: Brief,
    start: State,
    answers: Vec<String>,
}

enum Ended {
    Done(String),
    Blocked(String),
}

impl Work {
    fn carry_out(&mut self) -> Result<Outcome> {
        let backend = agent::describe(&context::tier())?;
        if !COMMIT_UNCONFINED.contains(&backend.backend.as_str())
            && let Err(error) = git::require_signing()
        {
            return Ok(Outcome::blocked(error.message));
        }
        let ended = match backend.read_only_paths.iter().any(|path| path == ".git") {
            true => self.commit_for_the_agent()?,
            false => self.call(&prompt!("implement-commits")?)?,
        };
        match ended {
            Ended::Done(summary) => Outcome::json(&json!({ "summary": summary })),
            Ended::Blocked(reason) => Ok(Outcome::blocked(reason)),
        }
    }

    /// For a back end that cannot write `.git`: one agent for the tests, and one for the code.
    fn commit_for_the_agent(&mut self) -> Result<Ended> {
        let has_feature = git::commits_since(&self.start.head)?.iter().any(|it| it.is("feat"));
        let mut summaries = Vec::new();
        for (kind, steps) in [
            ("test", prompt!("implement-tests")?),
            (if has_feature { "fix" } else { "feat" }, prompt!("implement-code")?),
        ] {
            match self.call(&steps)? {
                Ended::Done(summary) => summaries.push(summary),
                blocked @ Ended::Blocked(_) => return Ok(blocked),
            }
            let now = State::now()?;
            let mut changes = git::changes(&now.head, &now.tree)?;
            changes.retain(|change| !self.start.uncommitted.contains(&change.path));
            let message = format!("{kind}: {}", one_line(&self.brief.title));
            if let Err(error) = git::commit(&changes, &message) {
                return Ok(Ended::Blocked(error.message));
            }
        }
        Ok(Ended::Done(summaries.join("\n\n")))
    }

    /// Starts a fresh agent, and another after each answer.
    fn call(&mut self, steps: &Prompt) -> Result<Ended> {
        loop {
            let reply = builder().run(&self.prompt(steps)?)?.text;
            let Some((summary, status)) = reply::status(&reply) else {
                context::log(format!(
                    "A reply with no status:\n{reply}\nThat was the whole reply."
                ));
                return Err(Error::failed(
                    "the implementer gave no status: its reply needs `**Status:**` and one of \
                     DONE, DONE_WITH_CONCERNS, NEEDS_CONTEXT or BLOCKED, outside any code block",
                ));
            };
            match status {
                Status::Done(concerns) => {
                    concerns.into_iter().for_each(context::concern);
                    return Ok(Ended::Done(summary.to_owned()));
                }
                Status::Blocked(blockers) => return Ok(Ended::Blocked(blockers)),
                Status::NeedsContext(questions) if self.answers.len() == MAX_QUESTIONS => {
                    return Ok(Ended::Blocked(format!(
                        "after {MAX_QUESTIONS} answers the implementer still asks: {questions}"
                    )));
                }
                Status::NeedsContext(questions) => {
                    self.answers.push(wording::answered(&questions, &human::ask(&questions)?));
                }
            }
        }
    }

    fn prompt(&self, steps: &Prompt) -> Result<String> {
        let brief = self.brief.placeholders();
        let fixes: Vec<_> =
            self.brief.feedback.iter().cloned().chain(context::feedback()).collect();
        let commits = wording::bullets(git::commits_since(&self.start.head)?);
        let situation = [
            ("steps", steps.render(&brief)),
            ("project_root", context::project_root()),
            ("required_fixes", fixes.join("\n\n")),
            ("commits", commits),
            ("answers", self.answers.join("\n\n")),
            ("user_files", wording::names(&self.start.uncommitted)),
        ];
        let situation = situation.each_ref().map(|(name, text)| (*name, or_none(text.trim_end())));
        Ok(prompt!("implement")?.render(&[&brief[..], &situation].concat()))
    }
}
