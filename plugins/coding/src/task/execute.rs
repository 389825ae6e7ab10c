//! `execute-task`: gathers a task's brief, and runs its four parts as one child task.

use coding_text::task;
use planbox_sdk::{Outcome, Result, Skill, Value, context, json, tasks};
use serde::Deserialize;

use super::escalate::Exhausted;
use super::report::Report;
use super::{Brief, DEFAULT_LADDER, DEFAULT_RETRIES, progress, read_document};
use crate::added::Added;
use crate::git::{self, Place, State};
use crate::test_command::TestCommand;
use crate::{blocked_on_error, child, input, markdown, review, trial, wording};

pub struct ExecuteTask;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    arguments: String,
    title: Option<String>,
    text: Option<String>,
    plan: Option<String>,
    prd: Option<String>,
    approach: Option<String>,
    types: Option<String>,
    requirements: Option<String>,
    test_command: String,
    use_model_tag: bool,
    review_tier: String,
    ladder: Vec<String>,
    #[serde(deserialize_with = "input::count")]
    retries: u64,
    exhausted: Exhausted,
}

impl Default for Input {
    fn default() -> Self {
        Self {
            arguments: String::new(),
            title: None,
            text: None,
            plan: None,
            prd: None,
            approach: None,
            types: None,
            requirements: None,
            test_command: String::new(),
            use_model_tag: true,
            review_tier: review::DEFAULT_TIER.to_owned(),
            ladder: DEFAULT_LADDER.map(String::from).into(),
            retries: DEFAULT_RETRIES,
            exhausted: Exhausted::default(),
        }
    }
}

impl Skill for ExecuteTask {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        blocked_on_error(execute(&input))
    }
}

fn execute(input: &Input) -> Result<Outcome> {
    let tests = TestCommand::parse(&input.test_command)?;
    git::require_repository()?;
    git::require_identity()?;
    let (brief, place) = (input.brief()?, git::place()?);
    let known = markdown::approved_start()?.map(|start| start.uncommitted).unwrap_or_default();
    let start = progress::start(&brief.title, &known, place)?;
    let brief = Brief { git_start: Some(start.clone()), feedback: input::feedback(), ..brief };

    let tests = tests.filter(|_| Added::TestsFirst.applies());
    if let Some(tests) = &tests
        && !markdown::has_tried(tests)?
    {
        trial::run(tests, &start.head)?;
    }
    let tag = task::tier(&brief.text).filter(|_| input.use_model_tag);
    let tier = tag.unwrap_or_else(context::tier);
    let ran = child::run(&input.child_plan(&brief, &tier, tests.is_some())?)?;
    ran.concerns.iter().for_each(context::concern);

    let now = State::now()?;
    let report = Report::new(&brief.title, &ran, input.retries, &start, &now)?;
    let report = wording::tidy(&report.to_string());
    // Work in a copy is unfinished until it has landed.
    if !ran.completed() || place != Place::Project {
        progress::save(&brief.title, &start, &now, place)?;
    }
    Ok(if ran.completed() { Outcome::text(report) } else { Outcome::blocked(report) })
}

impl Input {
    /// Asks for what is missing, and reads the plan and the PRD unless their sections are given.
    fn brief(&self) -> Result<Brief> {
        let [title, text, plan, prd] = task::split_arguments(&self.arguments);
        let field = |named: &Option<String>, positional, question| {
            input::or_ask(input::unless_blank(named.clone()).or(positional), question)
        };
        let mut brief = Brief {
            title: field(&self.title, title, "What is the task's title?")?,
            text: field(&self.text, text, "What is the task? Give its full text.")?,
            plan: field(&self.plan, plan, "Where is the plan? Give its path, or `none`.")?,
            prd: field(&self.prd, prd, "Where is the PRD? Give its path, or `none`.")?,
            test_command: self.test_command.clone(),
            ..Brief::default()
        };
        (brief.approach, brief.types) = match (self.approach.clone(), self.types.clone()) {
            (Some(approach), Some(types)) => (approach, types),
            (approach, types) => {
                let plan = read_document("plan", &brief.plan)?;
                let types = types.or_else(|| plan.types().map(Into::into));
                (
                    approach.or_else(|| plan.approach()).unwrap_or_default(),
                    types.unwrap_or_default(),
                )
            }
        };
        brief.requirements = match &self.requirements {
            Some(requirements) => requirements.clone(),
            None => read_document("PRD", &brief.prd)?.requirements().unwrap_or_default().into(),
        };
        Ok(brief)
    }

    fn child_plan(&self, brief: &Brief, tier: &str, tests_first: bool) -> Result<Value> {
        // The host checks that each tier named here exists, so name only those within reach.
        let rungs = self.ladder.iter().skip_while(|rung| *rung != tier);
        let ladder: Vec<_> = rungs.take((self.retries as usize).saturating_add(1)).collect();
        let on_fail = tasks::literal(json!({
            "policy": "escalate",
            "ladder": ladder,
            "retries": self.retries,
            "exhausted": self.exhausted,
        }));
        // A project's own validator need not know a setting that the user has left alone.
        let rule = |schema, setting: &str, value: &str, default| {
            let config = if value == default { json!({}) } else { json!({ setting: value }) };
            json!({
                "task_output": "${implement}",
                "schema": schema,
                "schema_context": tasks::literal(config),
                "on_fail": on_fail,
            })
        };
        let review = rule("task_review", "tier", &self.review_tier, review::DEFAULT_TIER);
        let tests = rule("tdd_commits", "test_command", &self.test_command, "");
        Ok(json!({
            "defaults": { "model": tier },
            "tasks": [child::entry("implement", "implement", brief)?],
            "validation": if tests_first { [tests, review] } else { [review, tests] },
        }))
    }
}
