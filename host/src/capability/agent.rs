//! The `agent` interface: an agent program, or for a model API the `agent-loop` skill.

use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::effect::{Live, Server};
use super::metering::usage_for_plugin;
use super::port::{Bill, Wanted, budget_reached};
use super::tape::Tape;
use super::{Call, Fatal, Fault, Problem, from_json};
use crate::backend::{self, FailureKind, Job, Usage};
use crate::grant::{Denial, Grant, Grants, Paths, SECRET_GLOBS};
use crate::ids::CallId;
use crate::journal::Kind;
use crate::json::to_value;
use crate::plugin::AGENT_LOOP;
use crate::report::Notes;
use crate::workspace::{ARTEFACTS, runs};
use parking_lot::Mutex;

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
        self.give_keys(tier, &request);
        if self.uses_program(tier) {
            self.give_granted_variables();
            let server = Server { via: self.host().via(tier), plugin: None };
            let run = |_| self.run_program(prompt, tier, &options);
            self.effect_via(Kind::AgentProgram, server, request, run).await
        } else {
            let plugin = self.host().skills.find(AGENT_LOOP).await;
            let server = Server { via: None, plugin: plugin.ok().map(|it| it.version.current()) };
            let run = |effect| self.run_loop(prompt, tier, &options, effect);
            self.effect_via(Kind::AgentLoop, server, request, run).await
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
        match tape.recorded.front().filter(|past| past.ended.is_some()).map(|past| past.asked.kind)
        {
            Some(kind @ (Kind::AgentProgram | Kind::AgentLoop)) => kind == Kind::AgentProgram,
            _ => (self.host().models.tier(tier))
                .is_ok_and(|tier| matches!(tier.kind, backend::Kind::Program(_))),
        }
    }

    /// An agent program has the user's environment, and can print any of it.
    fn give_granted_variables(&self) {
        for grant in self.grants.held() {
            if let Grant::Env(name) = grant {
                self.attempt.trace.lock().given.add(name);
            }
        }
    }

    async fn run_loop(
        &self,
        prompt: &str,
        tier: &str,
        options: &Options,
        effect: Live,
    ) -> Result<Said, Fault> {
        let (skills, recording) = (&self.host().skills, &self.attempt.recording);
        if !recording.is_replay {
            self.tier_named(tier)?;
        }
        let plugin = skills.find(AGENT_LOOP).await?;
        let grants = options
            .narrow(&self.grants)
            .within(plugin.entry.requests.clone(), "`agent-loop` does not request it");
        let id = CallId::Within(effect.id.into());
        let recorded = recording.tape(&id).filter(|_| effect.is_continued);
        let inner = Arc::new(Self {
            tape: Mutex::new(Tape::new(id.clone(), recorded)),
            tier: tier.to_owned(),
            home: self.home.clone(),
            is_agent_loop: true,
            ..Self::new(&self.attempt, &plugin, grants, id)
        });
        // The tools offered do not depend on the grants, so that a further grant leaves the
        // recorded conversation valid, and so that the report names what the agent was denied.
        let mut inputs = json!({ "prompt": prompt, "tools": options.tools() });
        inputs["max_turns"] = options.max_turns.into();
        inputs["max_context_tokens"] = options.max_context_tokens.into();

        let answer = skills.run(&inner, &inputs.to_string()).await;
        let notes = inner.take_notes();
        let usage = notes.usage;
        self.note(notes);
        match answer {
            Ok(text) => Ok(Said { text, usage }),
            Err(Fault::Fatal(Fatal::Crash(did))) => {
                Err(Problem::failed(format!("`{AGENT_LOOP}` {did}")).into())
            }
            Err(fault) => Err(fault),
        }
    }

    async fn run_program(
        &self,
        prompt: &str,
        name: &str,
        options: &Options,
    ) -> Result<Said, Fault> {
        let tier = self.tier_named(name)?;
        let backend::Kind::Program(program) = &tier.kind else {
            let message = format!("tier `{name}` is no longer an agent program");
            return Err(Problem::failed(message).into());
        };
        let mut job = self.job(prompt, name, options);
        let (at_most, gives_cost) =
            ((!tier.gives_tokens()).then(Usage::default), tier.gives_cost());
        loop {
            let reservation =
                self.reserve(Wanted { tier: name.into(), gives_cost, at_most }).await?;
            let left = reservation.held.left;
            job.max_budget_usd = left.usd;
            self.show_activity(&format!("waiting for {name}"));
            let finished =
                self.attempt.processes.run(self.host().tree.admit(program.invocation(&job))).await;
            let finished =
                finished.map_err(|it| Problem::failed(format!("tier `{name}`: {it}")))?;
            let backend::Outcome { answer, usage, denials } = program.read(&finished);
            let denials = denials.into_iter().map(|call| self.program_denial(call)).collect();
            self.note(Notes { denials, ..Notes::default() });
            let is_whole_job = answer.is_ok() && tier.gives_tokens();
            let spent =
                self.charge(reservation, Bill { tier: name.into(), usage, is_whole_job })?;
            match answer {
                Ok(text) => return Ok(Said { text, usage }),
                // Other agents may hold the rest of the budget, and not have spent it yet.
                Err(it) if it.kind == FailureKind::CutOff && left.less(&usage).is_spent() => {
                    return Err(budget_reached(spent).into());
                }
                Err(failure) => self.survive(name, failure).await?,
            }
        }
    }

    fn program_denial(&self, call: String) -> Denial {
        let request = self.presentable(call);
        Denial { message: format!("the agent program denied {request}"), request, grant: None }
    }

    /// The grants in the terms that agent programs take.
    fn job(&self, prompt: &str, tier: &str, options: &Options) -> Job {
        let (host, grants) = (self.host(), options.narrow(&self.grants));
        let project = host.tree.root();
        let mut job = Job {
            root: project.to_owned(),
            prompt: prompt.to_owned(),
            task_id: self.context().instance.name.to_string(),
            plugin: self.plugin.name.clone(),
            tier: tier.to_owned(),
            attempt: self.context().number,
            may_read: options.has_any(&[Tool::Read, Tool::Edit]),
            may_search: options.has_any(&[Tool::Glob, Tool::Grep]),
            max_turns: options.max_turns,
            ..Job::default()
        };
        let folders = self.home.iter().cloned().chain([host.workspace.path().join(ARTEFACTS)]);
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
        let guarded = guarded.chain(host.tree.plugin_folders().iter().map(|folder| below(folder)));
        job.unwritable = guarded.filter(|glob| !is_granted("write", glob)).collect();
        job.unwritable.extend([below(host.workspace.path()), below(&project.join(runs::FOLDER))]);
        job.unwritable.extend(super::files::OWN_FILES.map(|name| format!("**/{name}")));
        job
    }
}
