//! The `agent` interface: an agent program, or for a model API the `agent-loop` skill.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::metering::usage_for_plugin;
use super::tape::{Server, Tape};
use super::{Call, Fatal, Fault, Problem, from_json, to_value};
use crate::backend::{self, FailureKind, Job, Usage};
use crate::grant::{Denial, Grant, Grants, Paths, SECRET_GLOBS};
use crate::plugin::{AGENT_LOOP, Role};
use crate::sandbox::Outcome;
use crate::sync::Mutex;
use crate::workspace::journal::{Kind, Line};
use crate::workspace::report::Notes;
use crate::workspace::{ARTEFACTS, runs};

#[derive(Debug, Serialize, Deserialize)]
pub struct Said {
    pub text: String,
    usage: Usage,
}

impl Said {
    pub fn usage_json(&self) -> String {
        usage_for_plugin(&self.usage).to_string()
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    tier: Option<String>,
    tools: Option<Vec<Tool>>,
    max_turns: Option<u32>,
    max_context_tokens: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tool {
    Read,
    Glob,
    Grep,
    Write,
    Edit,
    Run,
    Ask,
}

impl Options {
    fn tools(&self) -> &[Tool] {
        use Tool::*;
        self.tools.as_deref().unwrap_or(&[Read, Glob, Grep, Write, Edit, Run, Ask])
    }

    fn has_any(&self, tools: &[Tool]) -> bool {
        tools.iter().any(|tool| self.tools().contains(tool))
    }

    /// What is left of `grants` with these tools.
    fn narrow(&self, grants: &Grants) -> Grants {
        let needs: [(&[Tool], &str); 5] = [
            (&[Tool::Read, Tool::Glob, Tool::Grep, Tool::Edit], "read:*"),
            (&[Tool::Write, Tool::Edit], "write:*"),
            (&[Tool::Run], "run:*"),
            (&[Tool::Run], "net:*"),
            (&[Tool::Run], "env:*"),
        ];
        let kinds = needs
            .into_iter()
            .filter(|(tools, _)| self.has_any(tools))
            .filter_map(|(_, kind)| kind.parse().ok());
        grants.clone().within(
            kinds.chain([Grant::Agent]).collect::<Vec<_>>(),
            "the agent was not given that tool",
        )
    }
}

impl Call {
    pub async fn run_agent(&self, prompt: &str, options: &str) -> Result<Said, Fault> {
        if self.is_agent_loop {
            return Err(
                Problem::invalid("an agent loop cannot start an agent; it uses `model`").into()
            );
        }
        let options: Options = from_json("options", options)?;
        let tier = options.tier.as_deref().unwrap_or(&self.tier);
        let request = json!({ "tier": tier, "prompt": prompt, "options": options });
        let name = {
            let tape = self.tape.lock();
            format!("{}/{}", tape.position().call, tape.position().ordinal)
        };
        if self.uses_program(tier) {
            self.give_secrets_of_tier(Kind::AgentProgram, tier, &request);
            let server = Server { via: self.via(tier), plugin: None };
            self.effect_via(Kind::AgentProgram, server, request, |_| {
                self.run_program(prompt, tier, &options)
            })
            .await
        } else {
            self.give_secrets_of_tier(Kind::AgentLoop, tier, &request);
            let plugin = self.attempt.engine.plugins().load(Role::Skill, AGENT_LOOP).await;
            let server = Server { via: None, plugin: plugin.ok().map(|it| it.version.current()) };
            self.effect_via(Kind::AgentLoop, server, request, |scope| {
                self.run_loop(prompt, tier, &options, scope, name)
            })
            .await
        }
    }

    pub async fn describe(&self, tier: &str) -> Result<Value, Fault> {
        self.effect(Kind::Describe, tier, |_| async {
            Ok(to_value(self.tier_named(tier)?.describe()))
        })
        .await
    }

    /// A finished call stands on its record, whatever the tier has become since.
    fn uses_program(&self, tier: &str) -> bool {
        let tape = self.tape.lock();
        match tape.recorded_next().filter(|past| past.ended.is_some()).map(|past| past.request.kind)
        {
            Some(kind @ (Kind::AgentProgram | Kind::AgentLoop)) => kind == Kind::AgentProgram,
            _ => self
                .services
                .models
                .tier(tier)
                .is_ok_and(|tier| matches!(tier.kind, backend::Kind::Program(_))),
        }
    }

    async fn run_loop(
        &self,
        prompt: &str,
        tier: &str,
        options: &Options,
        scope: Line,
        name: String,
    ) -> Result<Said, Fault> {
        if !self.services.replaying {
            self.tier_named(tier)?;
        }
        let plugin = self.attempt.engine.plugins().load(Role::Skill, AGENT_LOOP).await;
        let plugin = plugin.map_err(|error| Problem::failed(error.to_string()))?;
        let grants = options
            .narrow(&self.grants)
            .within(plugin.entry.requests.clone(), "`agent-loop` does not request it");
        let inner = Arc::new(Self {
            tape: Mutex::new(Tape::new(&self.services, &self.attempt, scope, name.clone())),
            tier: tier.to_owned(),
            home: self.home.clone(),
            is_agent_loop: true,
            ..Self::new(&self.services, &self.attempt, &plugin, grants, name)
        });
        // The tools offered do not depend on the grants, so that a further grant leaves the
        // recorded conversation valid, and so that the report names what the agent was denied.
        let mut inputs = json!({ "prompt": prompt, "tools": options.tools() });
        inputs["max_turns"] = options.max_turns.into();
        inputs["max_context_tokens"] = options.max_context_tokens.into();

        let outcome = plugin.component.run(&inner, &inputs.to_string()).await;
        let notes = inner.take_notes();
        let usage = notes.usage;
        self.note(notes);
        match outcome {
            Ok(Outcome::Done(text)) => Ok(Said { text, usage }),
            Ok(Outcome::Blocked(reason)) => Err(Problem::failed(reason).into()),
            Err(Fault::Fatal(Fatal::Crash(did))) => {
                Err(Problem::failed(format!("`{AGENT_LOOP}` {did}")).into())
            }
            Err(fault) => Err(fault),
        }
    }

    async fn run_program(
        &self,
        prompt: &str,
        tier_name: &str,
        options: &Options,
    ) -> Result<Said, Fault> {
        let tier = self.tier_named(tier_name)?;
        let backend::Kind::Program(program) = &tier.kind else {
            return Err(Problem::failed(format!(
                "tier `{tier_name}` is no longer an agent program"
            ))
            .into());
        };
        let (budget, mut job) = (&self.services.budget, self.job(prompt, tier_name, options));
        let estimate =
            || if tier.gives_tokens() { budget.program_estimate() } else { Some(Usage::default()) };
        loop {
            let reservation = self.reserve(estimate).await?;
            job.max_budget_usd = reservation.left.usd;
            self.show_activity(&format!("waiting for {tier_name}"));
            let finished = self.attempt.processes.run(program.invocation(&job)).await;
            let finished = finished
                .map_err(|error| Problem::failed(format!("tier `{tier_name}`: {error}")))?;
            let backend::Outcome { answer, usage, denials } = program.read(&finished);
            let denials = denials.into_iter().map(|call| self.program_denial(call)).collect();
            self.note(Notes { denials, ..Notes::default() });
            self.charge(tier_name, usage)?;
            if answer.is_ok() && tier.gives_tokens() {
                budget.note_program_call(usage);
            }
            // Other agents may hold the rest of the budget, and not have spent it yet.
            let used_its_share = reservation.left.less(&usage).is_spent();
            drop(reservation);
            match answer {
                Ok(text) => return Ok(Said { text, usage }),
                Err(failure) if failure.kind == FailureKind::CutOff && used_its_share => {
                    return Err(self.budget_reached().into());
                }
                Err(failure) => self.survive(tier_name, failure).await?,
            }
        }
    }

    fn program_denial(&self, call: String) -> Denial {
        let request = self.presentable(call);
        Denial { message: format!("the agent program denied {request}"), request, grant: None }
    }

    /// The grants in the terms that agent programs take.
    fn job(&self, prompt: &str, tier: &str, options: &Options) -> Job {
        let (services, grants) = (&self.services, options.narrow(&self.grants));
        let project = &services.project;
        let mut job = Job {
            prompt: prompt.to_owned(),
            task_id: self.attempt.identity.task_id.clone(),
            plugin: self.plugin.name.clone(),
            tier: tier.to_owned(),
            attempt: self.attempt.number,
            may_read: options.has_any(&[Tool::Read, Tool::Edit]),
            may_search: options.has_any(&[Tool::Glob, Tool::Grep]),
            max_turns: options.max_turns,
            ..Job::default()
        };
        let folders = self.home.iter().cloned().chain([services.workspace.path().join(ARTEFACTS)]);
        job.readable = folders.filter(|folder| !folder.starts_with(project)).collect();
        for grant in grants.held() {
            match grant {
                Grant::Write(paths) => job.writable.extend(paths.as_globs()),
                Grant::Run(prefix) => job.programs.push(prefix.clone()),
                _ => {}
            }
        }

        let is_granted = |kind: &str, glob: &str| {
            format!("{kind}:{glob}").parse().is_ok_and(|need| grants.allows(&need))
        };
        let below = |folder: &Path| format!("{}/**", Paths::exactly(folder, project).text());
        let guarded = SECRET_GLOBS.iter().chain(&[".git/**"]).map(|&glob| glob.to_owned());
        job.unreadable = SECRET_GLOBS
            .iter()
            .filter(|glob| !is_granted("read", glob))
            .map(|&glob| glob.to_owned())
            .collect();
        let guarded =
            guarded.chain(services.guard.plugin_folders.iter().map(|folder| below(folder)));
        job.unwritable = guarded.filter(|glob| !is_granted("write", glob)).collect();
        job.unwritable
            .extend([below(services.workspace.path()), below(&project.join(runs::FOLDER))]);
        job.unwritable.extend(super::files::OWN_FILES.map(|name| format!("**/{name}")));
        job
    }
}
