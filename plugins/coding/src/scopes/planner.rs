//! `scope-planner`: an agent that only looks divides the work into scopes.

use coding_text::scopes::{self, Planned, Scope, Strategy};
use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::{Error, Outcome, Result, Skill, context, human};
use serde::{Deserialize, Serialize};

use crate::wording::{self, or_none};
use crate::{blocked_on_error, child, prompt};

const MAX_ROUNDS_OF_QUESTIONS: usize = 3;
const MAX_REJECTIONS: usize = 3;

pub struct Planner;

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub goal: String,
    /// The text of the document to carry out.
    pub source: Option<String>,
    pub target_tokens: u64,
    pub ceiling_tokens: u64,
    /// What the user has been asked, each with its answer.
    pub decisions: Vec<String>,
    pub revision: Option<Revision>,
}

/// Why the scopes that remain are planned again.
#[derive(Clone, Serialize, Deserialize)]
pub struct Revision {
    pub reason: String,
    pub baton: String,
    pub remaining: Vec<Scope>,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    #[serde(flatten)]
    pub strategy: Strategy,
    #[serde(default)]
    pub decisions: Vec<String>,
}

impl Skill for Planner {
    type Input = Request;

    fn run(request: Request) -> Result<Outcome> {
        blocked_on_error(request.plan().and_then(|plan| Outcome::json(&plan)))
    }
}

impl Request {
    /// Runs the planner as a child task. It may be a project's own, so its plan is checked again.
    pub fn send(&self) -> Result<Plan> {
        let Plan { strategy, decisions } = child::call("plan", "scope-planner", self)?;
        let strategy = strategy.checked().and_then(|strategy| self.within_ceiling(strategy));
        Ok(Plan { strategy: strategy.map_err(unusable)?, decisions })
    }

    fn plan(mut self) -> Result<Plan> {
        let (mut rounds, mut rejections, mut rejection) = (0, 0, String::new());
        loop {
            let reply =
                Agent::default().tools(Tool::READ_ONLY).run(&self.prompt(&rejection)?)?.text;
            let checked = match scopes::planned(&reply) {
                Ok(Planned::Questions(questions)) if rounds < MAX_ROUNDS_OF_QUESTIONS => {
                    for question in questions {
                        self.decisions.push(wording::answered(&question, &human::ask(&question)?));
                    }
                    rounds += 1;
                    continue;
                }
                Ok(Planned::Questions(_)) => Err("it asks more questions than it may".to_owned()),
                Ok(Planned::Strategy(strategy)) => self.within_ceiling(strategy),
                Err(fault) => Err(fault),
            };
            match checked {
                Ok(strategy) => return Ok(Plan { strategy, decisions: self.decisions }),
                Err(fault) if rejections == MAX_REJECTIONS => return Err(unusable(fault)),
                Err(fault) => {
                    rejections += 1;
                    let values = [("fault", fault.as_str()), ("reply", reply.trim())];
                    rejection = prompt!("scope-planner-rejected")?.render(&values);
                }
            }
        }
    }

    fn within_ceiling(&self, strategy: Strategy) -> Result<Strategy, String> {
        let large = strategy.scopes.iter().filter(|scope| scope.tokens > self.ceiling_tokens);
        let large: Vec<_> = large.map(|it| format!("`{}` ({})", it.slug, it.tokens)).collect();
        if large.is_empty() {
            return Ok(strategy);
        }
        Err(format!(
            "scopes above the ceiling of {} tokens must be split: {}",
            self.ceiling_tokens,
            large.join(", ")
        ))
    }

    fn prompt(&self, rejection: &str) -> Result<String> {
        let source = match &self.source {
            Some(source) => prompt!("scope-planner-source")?.render(&[("source", source.trim())]),
            None => String::new(),
        };
        let revision = match &self.revision {
            Some(Revision { reason, baton, remaining }) => prompt!("scope-planner-revision")?
                .render(&[
                    ("reason", reason),
                    ("baton", baton.trim_end()),
                    ("remaining", &serde_json::to_string_pretty(remaining)?),
                ]),
            None => String::new(),
        };
        let parts = [source.as_str(), &revision, rejection].into_iter().filter(|it| !it.is_empty());
        Ok(prompt!("scope-planner")?.render(&[
            ("project_root", &context::project_root()),
            ("goal", &self.goal),
            ("decisions", or_none(&self.decisions.join("\n\n"))),
            ("target_tokens", &self.target_tokens.to_string()),
            ("ceiling_tokens", &self.ceiling_tokens.to_string()),
            ("situation", &parts.flat_map(|part| ["\n", part]).collect::<String>()),
        ]))
    }
}

fn unusable(fault: String) -> Error {
    Error::failed(format!("the planner gave no plan that can be used: {fault}"))
}
