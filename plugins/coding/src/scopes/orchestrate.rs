//! `plan-and-execute`: a plan, the user's approval, the chain of workers, and the commits.

use coding_text::one_line;
use planbox_sdk::process::Command;
use planbox_sdk::{Error, Outcome, Result, Skill, Value, files, human};
use serde::Deserialize;

use super::chain::Chain;
use super::ledger::{Commits, Ledger};
use super::papers::Papers;
use super::planner::{self, Plan};
use crate::git::{self, Place, State};
use crate::test_command::TestCommand;
use crate::{blocked_on_error, input, trial, wording};

pub struct PlanAndExecute;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    arguments: Option<String>,
    goal: Option<String>,
    /// A path, or an issue's number.
    source: Value,
    commit: Option<Commits>,
    test_command: String,
    #[serde(deserialize_with = "input::count")]
    target_tokens: u64,
    #[serde(deserialize_with = "input::count")]
    ceiling_tokens: u64,
    #[serde(deserialize_with = "input::count")]
    fix_rounds: u64,
}

impl Default for Input {
    fn default() -> Self {
        Self {
            arguments: None,
            goal: None,
            source: Value::Null,
            commit: None,
            test_command: String::new(),
            target_tokens: 50_000,
            ceiling_tokens: 80_000,
            fix_rounds: 2,
        }
    }
}

impl Skill for PlanAndExecute {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        blocked_on_error(orchestrate(input))
    }
}

fn orchestrate(input: Input) -> Result<Outcome> {
    let tests = TestCommand::parse(&input.test_command)?;
    input.check()?;
    let request = input.planning_request()?;
    let known = State::agreed(&[])?.uncommitted;
    input.check_commits(git::require_signing)?;
    tests.as_ref().map(trial::run_in_place).transpose()?;

    let Plan { strategy, decisions } = request.send()?;
    let papers = Papers::claim(request.source.as_deref())?;
    if !human::approve(&papers.write_plan(&strategy, &decisions)?)? {
        return Ok(Outcome::blocked(format!("the plan was not approved: {}", papers.plan_path())));
    }
    let question = "Commit the work once the verifier is clean?";
    let commits = match input.commit {
        None if human::choose(question, &["yes", "no"])? == "no" => Some(Commits::None),
        commits => commits,
    };

    let mut chain = Chain {
        strategy,
        handovers: Vec::new(),
        ledger: Ledger::open(State::agreed(&known)?),
        papers,
        request: planner::Request { decisions, ..request },
        test_command: input.test_command,
    };
    let ended = carry_out(&mut chain, input.fix_rounds as usize, commits);
    let baton = format!("**Baton:** {}\n", chain.papers.baton_path());
    Ok(match ended {
        Ok(summary) => Outcome::text(wording::tidy(&(summary + &baton))),
        Err(error) => {
            let work = match git::place()? {
                Place::Project => "The work is left in the tree.",
                Place::SamePath | Place::OwnPath => "`planbox diff` shows the work so far.",
            };
            let reason = format!("{error}\n\n{work}\n{baton}");
            Outcome::blocked(wording::tidy(&reason))
        }
    })
}

/// Gives the summary.
fn carry_out(chain: &mut Chain, fix_rounds: usize, commits: Option<Commits>) -> Result<String> {
    let approved = chain.strategy.scopes.clone();
    chain.work()?;
    let rounds = chain.verify(&approved, fix_rounds)?;
    let changed = wording::names(&chain.ledger.changed_files()?);
    let committed = chain.ledger.commit(commits, &chain.strategy.goal)?;

    let scopes = chain.strategy.scopes.iter().zip(&chain.handovers).map(|(scope, handover)| {
        let first_line = handover.summary.lines().next().unwrap_or("done");
        format!("{}: {}", scope.slug, one_line(first_line))
    });
    Ok(format!(
        "## {}\n\n{}\n\n**Verifier:** PASS after {}\n**Changed files:** {changed}\n\
         **Commits:** {committed}\n",
        chain.strategy.goal,
        wording::bullets(scopes),
        wording::count(rounds, "fix round"),
    ))
}

impl Input {
    fn check(&self) -> Result<()> {
        if self.target_tokens > self.ceiling_tokens {
            return Err(Error::invalid(format!(
                "target_tokens ({}) is above ceiling_tokens ({}); set both",
                self.target_tokens, self.ceiling_tokens
            )));
        }
        git::require_repository()?;
        self.check_commits(git::require_identity)
    }

    /// Makes a check that only a run with commits must pass.
    fn check_commits(&self, check: fn() -> Result<()>) -> Result<()> {
        if self.commit == Some(Commits::None) {
            return Ok(());
        }
        check().map_err(|error| Error::invalid(format!("{error}, or add -i commit=none")))
    }

    fn planning_request(&self) -> Result<planner::Request> {
        let source = match &self.source {
            Value::Null => None,
            Value::String(name) => input::unless_blank(Some(name.clone())),
            number => Some(number.to_string()),
        };
        let goal = input::unless_blank(self.goal.clone())
            .or(input::unless_blank(self.arguments.clone()))
            .or(source.as_ref().map(|_| "Carry out the document below.".to_owned()));
        let source = source.as_deref().map(read_source).transpose()?;
        let mut goal = input::or_ask(goal, "What is the goal?")?;
        goal.extend(input::feedback().map(|feedback| format!("\n\n{feedback}")));
        Ok(planner::Request {
            source,
            goal,
            target_tokens: self.target_tokens,
            ceiling_tokens: self.ceiling_tokens,
            decisions: Vec::new(),
            revision: None,
        })
    }
}

fn read_source(name: &str) -> Result<String> {
    let number = name.strip_prefix('#').unwrap_or(name);
    let text =
        if number.parse::<u64>().is_ok() { fetch_issue(number) } else { files::read_text(name) };
    match text {
        Ok(text) if !text.trim().is_empty() => Ok(text.replace("\r\n", "\n")),
        Ok(_) => Err(Error::invalid(format!("the source {name} is empty; write the work in it"))),
        Err(error) => Err(Error::invalid(format!(
            "cannot read the source {name}: {error}; -i source= takes a file, or an issue's number \
             with --allow run:gh --allow net:api.github.com"
        ))),
    }
}

fn fetch_issue(number: &str) -> Result<String> {
    let finished = Command::new(["gh", "issue", "view", number]).run()?;
    match finished.success() {
        true => Ok(finished.stdout_text()),
        false => Err(Error::failed(format!("gh failed: {}", finished.stderr_text().trim()))),
    }
}
