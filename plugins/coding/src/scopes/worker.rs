//! `scope-worker` and `scope-fixer`: the agents that change the project. They read the diffs, so
//! that the orchestrator never has to.

use coding_text::handover::{self, Ending, Handover, Size};
use coding_text::scopes::Scope;
use planbox_sdk::agent::Reply;
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Error, Outcome, Result, Skill, context};
use serde::{Deserialize, Serialize};

use crate::wording::{self, or_none};
use crate::{builder, git, prompt};

/// The work so far, as each child task is told of it.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub baton: String,
    /// The git trees before the first worker and after the last one.
    pub from: String,
    pub to: String,
    pub user_files: Vec<String>,
    pub test_command: String,
}

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub progress: Progress,
    /// Those of all earlier workers.
    pub anchors: String,
    pub decisions: Vec<String>,
    pub ceiling_tokens: u64,
    /// Counts from 1.
    pub number: usize,
    pub scope: Scope,
    /// For a fixer: what blocked the scope, or what the verifier requires.
    pub problem: Option<String>,
}

pub struct Worker;

impl Skill for Worker {
    type Input = Assignment;

    fn run(assignment: Assignment) -> Result<Outcome> {
        assignment.carry_out(&prompt!("scope-worker")?)
    }
}

pub struct Fixer;

impl Skill for Fixer {
    type Input = Assignment;

    fn run(assignment: Assignment) -> Result<Outcome> {
        assignment.carry_out(&prompt!("scope-fixer")?)
    }
}

impl Assignment {
    fn carry_out(&self, role: &Prompt) -> Result<Outcome> {
        let handover = match builder().run(&self.prompt(role)?) {
            Ok(reply) => self.read(&reply)?,
            Err(error) if error.code == "limit" => Handover {
                status: Ending::Incomplete,
                size_vs_plan: Some(Size::Larger),
                ..Handover::blocked("the last worker ran out of room; find out from the diff")
            },
            Err(error) => return Err(error),
        };
        Outcome::json(&handover)
    }

    fn read(&self, Reply { text, usage, .. }: &Reply) -> Result<Handover> {
        let Some(handover) = Handover::parse(text, self.number) else {
            context::log(format!(
                "A reply with no acknowledgement:\n{text}\nThat was the whole reply."
            ));
            return Err(Error::failed(format!(
                "the agent did not end with `scope {} done`, `incomplete` or `blocked`",
                self.number
            )));
        };
        let context_tokens = usage.peak_context_tokens.or(handover.context_tokens);
        Ok(Handover { context_tokens, ..handover })
    }

    fn prompt(&self, role: &Prompt) -> Result<String> {
        let Progress { baton, from, to, user_files, test_command } = &self.progress;
        let changed = git::changed_paths(from, to)?;
        let anchored = changed.iter().filter(|path| handover::names_path(&self.anchors, path));
        let anchored: Vec<_> = anchored.map(String::as_str).collect();
        let diff =
            if anchored.is_empty() { String::new() } else { git::patch(from, to, &anchored)? };
        let values: [(&str, &str); 13] = [
            ("project_root", &context::project_root()),
            ("number", &self.number.to_string()),
            ("slug", &self.scope.slug),
            ("task", &self.scope.task),
            ("acceptance", &self.scope.acceptance),
            ("problem", self.problem.as_deref().unwrap_or_default()),
            ("decisions", &self.decisions.join("\n\n")),
            ("baton", baton.trim_end()),
            ("changed_files", &wording::names(&changed)),
            ("diff", &diff),
            ("user_files", &wording::names(user_files)),
            ("test_command", test_command),
            ("ceiling_tokens", &self.ceiling_tokens.to_string()),
        ];
        let values = values.map(|(name, value)| (name, or_none(value)));
        Ok(format!("{}\n{}", role.render(&values), prompt!("scope-handover")?.render(&values)))
    }
}
