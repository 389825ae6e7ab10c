//! The `agent` interface: an agent program, or for a model API the `agent-loop` skill.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::agent_options::{Options, Tool};
use super::call::Briefing;
use super::effect::{Live, Server};
use super::files::Instructions;
use super::metering::usage_for_plugin;
use super::tape::Tape;
use super::{Call, Fatal, Fault, Problem, RecordedEffect, agent_access, from_json};
use crate::backend::{self, ReplyFormat, Usage};
use crate::grant::Grant;
use crate::ids::CallId;
use crate::journal::Kind;
use crate::json::to_value;
use crate::plugin::AGENT_LOOP;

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

impl Call {
    pub async fn run_agent(&self, prompt: &str, options: &str) -> Result<Said, Fault> {
        if self.briefing.is_some() {
            return Err(
                Problem::invalid("an agent loop cannot start an agent; it uses `model`").into()
            );
        }
        let options: Options = from_json("options", options)?;
        let tier = options.tier.as_deref().unwrap_or(&self.tier);
        let request = json!({ "tier": tier, "prompt": prompt, "options": options });
        self.give_keys(tier, &request);
        // An agent that can touch no file does not work on the project.
        let is_told = self.has_instructions()
            && options.tools().iter().any(|tool| ![Tool::Ask, Tool::Mcp].contains(tool));
        let found = is_told.then(|| self.view().instructions());
        let instructions = found.as_ref().map(Instructions::digest);
        let briefing = || self.brief(found.unwrap_or_default(), &options);
        if self.uses_program(tier) {
            self.give_granted_variables();
            let server = Server { via: self.host().via(tier), plugin: None, instructions };
            let run = |_| async {
                let (text, usage) = self.run_program(prompt, tier, &options, briefing()).await?;
                Ok(Said { text, usage })
            };
            self.effect_via(Kind::AgentProgram, server, request, run).await
        } else {
            let plugin = self.host().skills.find(AGENT_LOOP).await;
            let plugin = plugin.ok().map(|it| it.version.current());
            let run = |effect| self.run_loop(prompt, tier, &options, briefing(), effect);
            let server = Server { via: None, plugin, instructions };
            self.effect_via(Kind::AgentLoop, server, request, run).await
        }
    }

    fn brief(&self, Instructions { text, concerns }: Instructions, options: &Options) -> Briefing {
        self.note_concerns(concerns);
        let reply_format = options.reply_schema.as_ref().and_then(ReplyFormat::new);
        Briefing { instructions: text, reply_format }
    }

    pub async fn describe(&self, tier: &str) -> Result<Value, Fault> {
        self.effect(Kind::Describe, tier, |_| async {
            let mut description = self.tier_named(tier)?.describe();
            if agent_access::may_change_git(&self.grants) {
                description.read_only_paths.retain(|path| path != ".git");
            }
            Ok(to_value(description))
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
        briefing: Briefing,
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
        // A recorded conversation goes on with the tools that it began with.
        let lists_tools = |past: &RecordedEffect| past.asked.kind == Kind::McpTools;
        let tape = Tape::new(id.clone(), recorded);
        let has_mcp = match tape.recorded.is_empty() {
            true => !self.mcp_access(&grants).is_empty(),
            false => tape.recorded.iter().any(lists_tools),
        };
        let tools = options.tools().iter().filter(|&&tool| tool != Tool::Mcp || has_mcp);
        let inner = Arc::new(Self {
            tape: Mutex::new(tape),
            tier: tier.to_owned(),
            home: self.home.clone(),
            briefing: Some(briefing),
            ..Self::new(&self.attempt, &plugin, grants, id)
        });
        // The other tools offered do not depend on the grants, so that a further grant leaves the
        // recorded conversation valid, and so that the report names what the agent was denied.
        let mut inputs = json!({ "prompt": prompt, "tools": Vec::from_iter(tools) });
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
}
