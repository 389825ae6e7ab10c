//! Which files are this run's and which the user's, and the commits of the former.

use std::collections::BTreeSet;

use coding_text::{clip, one_line};
use planbox_sdk::{Result, context, human};
use serde::Deserialize;

use crate::git::{self, Change, State};
use crate::wording;

const MAX_SUBJECT_BYTES: usize = 72;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Commits {
    None,
    Single,
    PerScope,
}

/// It holds the names of trees and files, never what is in them.
pub struct Ledger {
    pub start: State,
    pub now: State,
    /// Changed before the run began, or while it waited.
    pub user_files: BTreeSet<String>,
    steps: Vec<Step>,
}

/// What one agent did.
struct Step {
    summary: String,
    from: String,
    to: String,
}

/// One commit to make.
struct Draft {
    message: String,
    changes: Vec<Change>,
}

impl Ledger {
    pub fn open(start: State) -> Self {
        let user_files = start.uncommitted.iter().cloned().collect();
        Self { now: start.clone(), start, user_files, steps: Vec::new() }
    }

    /// Books all that has changed since the last entry to an agent.
    pub fn book_work(&mut self, summary: &str) -> Result<()> {
        let mut before = self.advance()?;
        if before.head != self.now.head {
            context::concern("an agent made commits of its own, which were not verified first");
        }
        before.uncommitted.retain(|path| self.user_files.contains(path));
        before.harm_done_by(&self.now)?.into_iter().for_each(context::concern);
        let (from, to) = (before.tree, self.now.tree.clone());
        self.steps.push(Step { summary: summary.to_owned(), from, to });
        Ok(())
    }

    /// Books it to the user, who may have edited before answering a question.
    pub fn book_wait(&mut self) -> Result<()> {
        let before = self.advance()?;
        let edited = git::changed_paths(&before.tree, &self.now.tree)?.into_iter();
        self.user_files.extend(edited);
        Ok(())
    }

    /// Books it to nobody: builds and tests leave files that belong in no commit.
    pub fn book_checks(&mut self) -> Result<()> {
        self.advance().map(drop)
    }

    fn advance(&mut self) -> Result<State> {
        Ok(std::mem::replace(&mut self.now, State::now()?))
    }

    /// The files that agents have left different from how they found them.
    pub fn changed_files(&self) -> Result<Vec<String>> {
        let mut touched = BTreeSet::new();
        for Step { from, to, .. } in &self.steps {
            touched.extend(git::changed_paths(from, to)?);
        }
        let mut changed = git::changed_paths(&self.start.tree, &self.now.tree)?;
        changed.retain(|path| touched.contains(path));
        Ok(changed)
    }

    /// Commits as `wanted` says, or as the user then chooses. Says what came of it.
    pub fn commit(&mut self, wanted: Option<Commits>, goal: &str) -> Result<String> {
        let changed = self.changed_files()?;
        if wanted == Some(Commits::None) || changed.is_empty() {
            return Ok("None".to_owned());
        }
        let is_per_scope = match wanted {
            Some(wanted) => wanted == Commits::PerScope,
            None => {
                let question = format!(
                    "The verifier is clean, and {} changed. One commit, or one for each scope?",
                    wording::count(changed.len(), "file")
                );
                human::choose(&question, &["single", "per-scope"])? == "per-scope"
            }
        };
        self.book_wait()?;
        if !self.may_leave_out_user_files(&changed)? {
            return Ok("None".to_owned());
        }

        // On top of someone else's commits, an early scope's files could undo later work.
        let head = self.now.head.clone();
        if is_per_scope && head != self.start.head {
            context::concern("the head moved during the run, so the work is one commit");
        }
        let drafts = self.drafts(goal, is_per_scope && head == self.start.head)?;
        for Draft { message, changes } in drafts {
            if !commit_or_ask(&changes, &message)? {
                context::concern("git refused a commit, so work is left uncommitted");
                break;
            }
        }
        let made: Vec<_> = git::commits_since(&head)?.iter().map(ToString::to_string).collect();
        Ok(wording::names(&made))
    }

    fn may_leave_out_user_files(&mut self, changed: &[String]) -> Result<bool> {
        let is_mixed =
            |path: &&String| self.user_files.contains(*path) && self.now.uncommitted.contains(path);
        let mixed: Vec<_> = changed.iter().filter(is_mixed).cloned().collect();
        if mixed.is_empty() {
            return Ok(true);
        }
        let mixed = wording::names(&mixed);
        context::concern(format!("not committed, since they hold your changes too: {mixed}"));
        let question = format!(
            "These files hold your changes as well as this run's, so they stay uncommitted: \
             {mixed}\nCommit the others, or nothing?"
        );
        let commits_others = human::choose(&question, &["others", "nothing"])? == "others";
        self.book_wait()?;
        Ok(commits_others)
    }

    fn drafts(&self, goal: &str, is_per_scope: bool) -> Result<Vec<Draft>> {
        let mut drafts = Vec::new();
        for Step { summary, from, to } in &self.steps {
            let mut changes = git::changes(from, to)?;
            changes.retain(|change| !self.user_files.contains(&change.path));
            if !changes.is_empty() {
                drafts.push(Draft { message: summary.clone(), changes });
            }
        }
        if is_per_scope {
            drafts.iter_mut().for_each(|draft| draft.message = with_subject(&draft.message));
            return Ok(drafts);
        }
        let summaries = wording::bullets(drafts.iter().map(|draft| &draft.message));
        let message = format!("{}\n\n{summaries}", with_subject(goal));
        Ok(vec![Draft { message, changes: drafts.into_iter().flat_map(|it| it.changes).collect() }])
    }
}

/// A hook may refuse. All the work is paid for by now, so the user gets to mend that.
fn commit_or_ask(changes: &[Change], message: &str) -> Result<bool> {
    while let Err(error) = git::commit(changes, message) {
        let question = format!(
            "{}\nRetry the commit, or leave the work uncommitted?",
            clip(&error.message, 4_000)
        );
        if human::choose(&question, &["retry", "leave"])? == "leave" {
            return Ok(false);
        }
    }
    Ok(true)
}

/// `text` as a commit message: its first line, cut at a word if need be, then what that leaves out.
fn with_subject(text: &str) -> String {
    let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    if first.len() <= MAX_SUBJECT_BYTES {
        return format!("{}\n\n{rest}", one_line(first)).trim_end().to_owned();
    }
    let start = &first[..first.floor_char_boundary(MAX_SUBJECT_BYTES - 1)];
    format!("{}…\n\n{}", start.rsplit_once(' ').map_or(start, |(words, _)| words), text.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_has_a_short_subject_and_loses_nothing() {
        assert_eq!(with_subject("Add a\nBecause b"), "Add a\n\nBecause b");
        let long = "wörd ".repeat(20);
        assert_eq!(with_subject(&long), format!("{}…\n\n{}", long[..66].trim(), long.trim()));
    }
}
