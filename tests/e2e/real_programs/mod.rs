//! The real Claude Code, Codex, opencode and reference MCP server, against a scripted model.

mod claude;
mod codex;
mod mcp;
mod opencode;
mod workflows;

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Reply, Request};
use crate::support::real_agents::Agents;
use crate::support::{Project, Ran};

/// A plan for the task `ask`, whose schema needs a whole number `n`.
const WITH_SCHEMA: &str = "prompt: Count, expected_output_schema: json_schema, schema_context: \
    {schema: {type: object, properties: {n: {type: integer}}, required: [n], additionalProperties: false}}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Program {
    Claude,
    Codex,
    Opencode,
}

impl Program {
    fn tier(self) -> &'static str {
        match self {
            Self::Claude => "backend = 'claude-code'",
            Self::Codex => "backend = 'codex'",
            Self::Opencode => "backend = 'acp'\ncommand = ['opencode', 'acp']",
        }
    }

    /// Has the program run a command.
    fn sh(self, command: &str) -> Reply {
        match self {
            Self::Claude => Reply::call("Bash", json!({ "command": command })),
            Self::Codex => exec("exec_command", &json!({ "cmd": command })),
            Self::Opencode => {
                Reply::call("bash", json!({ "command": command, "description": "Go" }))
            }
        }
    }
}

/// Codex takes its tool calls as JavaScript.
fn exec(tool: &str, arguments: &Value) -> Reply {
    Reply::custom_call("exec", &format!("text(await tools.{tool}({arguments}))"))
}

/// A project whose tiers are one real program, and whose plan is one prompt.
struct Setup {
    project: Project,
    server: ModelServer,
    program: Program,
}

impl Deref for Setup {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl DerefMut for Setup {
    fn deref_mut(&mut self) -> &mut Project {
        &mut self.project
    }
}

/// opencode has a model name each conversation.
fn asks_for_title(request: &Request) -> bool {
    request.system.contains("title generator")
}

impl Setup {
    /// The model gives these replies in order, and the last one from then on.
    fn new(agents: &Agents, program: Program, replies: impl IntoIterator<Item = Reply>) -> Self {
        let (replies, next) = (Vec::from_iter(replies), AtomicUsize::new(0));
        Self::scripted(agents, program, move |_| {
            replies[next.fetch_add(1, Ordering::Relaxed).min(replies.len() - 1)].clone()
        })
    }

    fn scripted(
        agents: &Agents,
        program: Program,
        script: impl Fn(&Request) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let script =
            move |it: &Request| if asks_for_title(it) { Reply::text("Title") } else { script(it) };
        let (mut project, server) = (Project::new(), ModelServer::start(script).lenient());
        match program {
            Program::Claude => agents.claude(&mut project, &server.url()),
            Program::Codex => agents.codex(&mut project, &server.url()),
            Program::Opencode => agents.opencode(&mut project, &server.url()),
        }
        let identity =
            "[user]\nname = Test\nemail = test@example.com\n[maintenance]\nauto = false\n";
        project.write(project.home.join(".gitconfig"), identity);
        let setup = Self { project, server, program };
        setup.settings("").task("prompt: Say hello");
        setup
    }

    /// `more` continues the table of the tier `sonnet`.
    fn settings(&self, more: &str) -> &Self {
        let table = |name| format!("[models.{name}]\n{}\n", self.program.tier());
        let tiers = ["haiku", "opus", "sonnet"].map(table).concat();
        self.configure(&format!("allow = ['agent']\n{tiers}{more}"));
        self
    }

    fn task(&self, fields: &str) -> &Self {
        self.write("plan.yaml", format!("version: 2\ntasks: [{{id: ask, {fields}}}]"));
        self
    }

    fn run_with(&self, grants: &[&str]) -> Ran {
        self.run(&Vec::from_iter(grants.iter().flat_map(|grant| ["--allow", grant])))
    }

    fn requests(&self) -> Vec<Request> {
        self.server.requests().into_iter().filter(|it| !asks_for_title(it)).collect()
    }

    /// Whether `text`, which JSON must not escape, has reached the model.
    fn has_sent(&self, text: &str) -> bool {
        self.server.requests().iter().any(|request| request.body.to_string().contains(text))
    }

    /// What came of each tool call.
    fn results(&self) -> Vec<String> {
        self.requests().into_iter().flat_map(|it| it.results).map(|it| it.content).collect()
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        let child = self.program("/bin/sh").args(["-ec", script]).spawn().unwrap();
        self.wait(child).exits(0).stdout.trim_end().to_owned()
    }
}

fn hello() -> Reply {
    Reply::text("hello")
}

#[track_caller]
fn answer(ran: Ran) -> String {
    ran.exits(0).read("artefacts/ask.txt")
}

#[track_caller]
fn reason(ran: Ran) -> String {
    ran.exits(1).task("ask")["reason"].as_str().unwrap().to_owned()
}
