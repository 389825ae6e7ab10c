//! The approved work: one fresh worker for each scope, then the verifier and its fix rounds.

use coding_text::handover::{Ending, Handover, Size};
use coding_text::scopes::{MAX_SCOPES, Scope, Strategy};
use coding_text::{baton, means_none};
use planbox_sdk::{Error, Result, context, files, human};

use super::ledger::Ledger;
use super::papers::Papers;
use super::planner::{self, Revision};
use super::verifier::{self, Finding};
use super::worker::{Assignment, Progress};
use crate::{child, wording};

/// How often the planner may be called back.
const MAX_REVISIONS: usize = 5;
/// How many remainders may follow one another before that counts as blocked.
const MAX_REMAINDERS: usize = 3;

/// All that the orchestrator holds. Each handover has a bounded size.
pub struct Chain {
    pub strategy: Strategy,
    pub handovers: Vec<Handover>,
    pub ledger: Ledger,
    pub papers: Papers,
    /// What the planner was asked, with the user's decisions so far.
    pub request: planner::Request,
    pub test_command: String,
}

impl Chain {
    pub fn work(&mut self) -> Result<()> {
        let mut revisions = 0;
        self.write_papers()?;
        while let Some(scope) = self.strategy.scopes.get(self.handovers.len()).cloned() {
            let handover = self.finish(&scope)?;
            let done = self.handovers.len();
            if handover.status == Ending::Incomplete {
                self.strategy.scopes.insert(done, remainder(&scope, &handover.detail));
            }
            if let Some(reason) =
                self.drift(&handover).filter(|_| done < self.strategy.scopes.len())
            {
                revisions += 1;
                if revisions <= MAX_REVISIONS {
                    self.revise(format!("Scope {done} {reason}"))?;
                } else {
                    context::concern(format!(
                        "scopes still overran after {MAX_REVISIONS} new plans"
                    ));
                }
            }
            self.write_papers()?;
        }
        Ok(())
    }

    /// Runs the next scope's worker, and fixers for as long as it is blocked and the user wants.
    fn finish(&mut self, scope: &Scope) -> Result<Handover> {
        let number = self.handovers.len() + 1;
        let mut handover = self.send("scope-worker", number, scope, None)?;
        loop {
            let before = self.handovers.iter().rev();
            let remainders = before.take_while(|it| it.status == Ending::Incomplete).count();
            let cannot_split =
                remainders >= MAX_REMAINDERS || self.strategy.scopes.len() >= MAX_SCOPES;
            let problem = match handover.status {
                Ending::Blocked => handover.detail.clone(),
                Ending::Incomplete if cannot_split => {
                    format!("it has been split too often, and still lacks: {}", handover.detail)
                }
                _ => break,
            };
            self.handovers.push(handover.clone().noting(&format!("Blocked: {problem}")));
            self.write_papers()?;
            let blocked = format!("scope {number} ({}) is blocked: {problem}", scope.slug);
            let question = format!("{blocked}\nSend a fixer, or halt?");
            if human::choose(&question, &["fix", "halt"])? == "halt" {
                return Err(Error::failed(blocked));
            }
            self.ledger.book_wait()?;
            handover = self.send("scope-fixer", number, scope, Some(problem))?.after(&handover);
            self.handovers.pop();
        }

        let ceiling = self.request.ceiling_tokens;
        if let Some(used) = handover.context_tokens.filter(|&used| used > ceiling) {
            let flag = format!("used {used} tokens of context, above the ceiling of {ceiling}");
            handover = handover.noting(&flag);
        }
        if !means_none(&handover.concerns) {
            context::concern(format!("scope {number}: {}", handover.concerns));
        }
        self.handovers.push(handover.clone());
        Ok(handover)
    }

    /// An agent that gives no handover is blocked.
    fn send(
        &mut self,
        skill: &str,
        number: usize,
        scope: &Scope,
        problem: Option<String>,
    ) -> Result<Handover> {
        let anchors: Vec<_> = self.handovers.iter().map(|it| it.anchors.as_str()).collect();
        let assignment = Assignment {
            progress: self.progress(),
            anchors: anchors.join("\n"),
            decisions: self.request.decisions.clone(),
            ceiling_tokens: self.request.ceiling_tokens,
            number,
            scope: scope.clone(),
            problem,
        };
        let id = format!("{}_{number}", skill.trim_start_matches("scope-"));
        let handover = child::call(&id, skill, &assignment)
            .unwrap_or_else(|error| Handover::blocked(&error.message));
        let summary = if means_none(&handover.summary) { &scope.task } else { &handover.summary };
        self.ledger.book_work(summary)?;
        Ok(handover)
    }

    /// What a finished scope says about the size of those that remain.
    fn drift(&self, handover: &Handover) -> Option<String> {
        const SPLIT: &str = "Split every remaining scope into smaller ones.";
        let planner::Request { target_tokens, ceiling_tokens, .. } = self.request;
        match handover.context_tokens.unwrap_or_default() {
            used if used > ceiling_tokens => {
                Some(format!("used {used} tokens, which is above the ceiling. {SPLIT}"))
            }
            _ if handover.size_vs_plan == Some(Size::Larger) => {
                Some(format!("was larger than planned. {SPLIT}"))
            }
            used if used > target_tokens => Some(format!(
                "used {used} tokens, which is above the target. Look at the remaining scopes \
                 again, and split those that would drift in the same way."
            )),
            _ => None,
        }
    }

    /// A planner that fails is no reason to give up the work so far: the scopes then stand.
    fn revise(&mut self, reason: String) -> Result<()> {
        self.write_papers()?;
        let done = self.handovers.len();
        let remaining = self.strategy.scopes[done..].to_vec();
        let revision = Some(Revision { reason, baton: self.baton(), remaining });
        match (planner::Request { revision, ..self.request.clone() }).send() {
            Ok(plan) => {
                self.strategy.scopes.splice(done.., plan.strategy.scopes);
                self.request.decisions = plan.decisions;
            }
            Err(error) => context::concern(format!("the later scopes were not split: {error}")),
        }
        self.ledger.book_wait()
    }

    /// Gives the number of fix rounds that it took.
    pub fn verify(&mut self, approved: &[Scope], fix_rounds: usize) -> Result<usize> {
        let mut round = 0;
        while let Finding::Fail { required_fixes } = self.finding(approved)? {
            if round == fix_rounds {
                return Err(Error::failed(format!(
                    "the verifier still fails after {}:\n{required_fixes}",
                    wording::count(round, "fix round")
                )));
            }
            round += 1;
            let fixes = Scope {
                slug: "fixes".to_owned(),
                task: "Make the fixes that the verifier requires".to_owned(),
                acceptance: "Each fix is made, and each acceptance in the baton holds.".to_owned(),
                tokens: self.request.target_tokens,
            };
            // Whatever the fixer says of its work, the verifier has the last word.
            self.send("scope-fixer", self.handovers.len() + round, &fixes, Some(required_fixes))?;
            self.write_papers()?;
        }
        Ok(round)
    }

    fn finding(&mut self, approved: &[Scope]) -> Result<Finding> {
        loop {
            let approved_acceptance = approved.iter().map(|it| it.acceptance.clone()).collect();
            let request = verifier::Request { progress: self.progress(), approved_acceptance };
            let found = child::call("verifier", "scope-verifier", &request);
            self.ledger.book_checks()?;
            self.write_papers()?;
            let Err(error) = &found else { return found };
            let question = format!("The work could not be verified: {error}\nRetry, or halt?");
            if human::choose(&question, &["retry", "halt"])? == "halt" {
                return found;
            }
            self.ledger.book_wait()?;
        }
    }

    fn progress(&self) -> Progress {
        Progress {
            baton: self.baton(),
            from: self.ledger.start.tree.clone(),
            to: self.ledger.now.tree.clone(),
            user_files: self.ledger.user_files.iter().cloned().collect(),
            test_command: self.test_command.clone(),
        }
    }

    fn baton(&self) -> String {
        baton::render(&self.papers.plan_path(), &self.strategy, &self.handovers)
    }

    /// Follows every agent, which may have written to these files.
    fn write_papers(&self) -> Result<()> {
        self.papers.write_plan(&self.strategy, &self.request.decisions)?;
        files::write(&self.papers.baton_path(), self.baton())
    }
}

fn remainder(scope: &Scope, left: &str) -> Scope {
    Scope {
        slug: format!("{}-rest", scope.slug.trim_end_matches("-rest")),
        task: format!("Finish what is left: {left}\n\nOf this work: {}", scope.task),
        ..scope.clone()
    }
}
