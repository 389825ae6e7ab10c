//! `execute-task`: gathers a task's brief, and runs its four parts as one child task.

use coding_text::task;
use planbox_sdk::{Outcome, Result, Skill, Value, context, json, tasks};
use serde::{Deserialize, Serialize};

use super::escalate::Exhausted;
use super::report::Report;
use super::{Brief, DEFAULT_LADDER, DEFAULT_RETRIES, read_document};
use crate::git::{self, State};
use crate::test_command::TestCommand;
use crate::{artefact, blocked_on_error, child, input, markdown, review, wording};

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

/// Left by a task that did not complete, so that its commits still count when a resume starts it
/// afresh.
#[derive(Serialize, Deserialize)]
struct Unfinished {
    title: String,
    began_at: String,
    ended_at: String,
}

impl Skill for ExecuteTask {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        blocked_on_error(execute(&input))
    }
}

fn execute(input: &Input) -> Result<Outcome> {
    TestCommand::parse(&input.test_command)?;
    git::require_repository()?;
    git::require_identity()?;
    let brief = input.brief()?;
    let start = start(&brief.title)?;
    let brief = Brief { git_start: Some(start.clone()), ..brief };

    let tag = task::tier(&brief.text).filter(|_| input.use_model_tag);
    let ran = child::run(&input.child_plan(&brief, &tag.unwrap_or_else(context::tier))?)?;
    ran.concerns.iter().for_each(context::concern);

    let now = State::now()?;
    let report = Report::new(&brief.title, &ran, input.retries, &start, &now)?;
    let report = wording::tidy(&report.to_string());
    if ran.completed() {
        return Ok(Outcome::text(report));
    }
    let unfinished = Unfinished { title: brief.title, began_at: start.head, ended_at: now.head };
    artefact::save(&artefact::own("unfinished"), &unfinished)?;
    Ok(Outcome::blocked(report))
}

fn start(title: &str) -> Result<State> {
    let known = markdown::approved_start()?.map(|start| start.uncommitted).unwrap_or_default();
    let now = State::agreed(&known)?;
    let no_task_came_between = |earlier: &Unfinished| {
        git::commits_since(&earlier.ended_at)
            .is_ok_and(|commits| !commits.iter().any(|it| it.is("test") || it.is("feat")))
    };
    match artefact::load::<Unfinished>(&artefact::own("unfinished"))? {
        Some(earlier) if earlier.title == title && no_task_came_between(&earlier) => {
            now.back_to(earlier.began_at)
        }
        _ => Ok(now),
    }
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

    fn child_plan(&self, brief: &Brief, tier: &str) -> Result<Value> {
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
        Ok(json!({
            "defaults": { "model": tier },
            "tasks": [child::entry("implement", "implement", brief)?],
            "validation": [
                rule("task_review", "tier", &self.review_tier, review::DEFAULT_TIER),
                rule("tdd_commits", "test_command", &self.test_command, ""),
            ],
        }))
    }
}
