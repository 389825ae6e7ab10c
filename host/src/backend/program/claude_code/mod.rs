//! Claude Code, in print mode.

mod events;
mod rules;

use std::io;

pub(super) use events::read;
use serde_json::{Map, Value, json};

use super::job::{Job, Surroundings, option};
use super::watch;
use crate::backend::config::Settings;
use crate::backend::{Backend, Failure, McpAccess, McpTransport, ReplyFormat};
use crate::subprocess::{Finished, Spec};

/// The first that can be told to take a prompt as plain text.
const OLDEST_SAFE: [u64; 3] = [2, 1, 248];
/// A schema goes in an argument, which holds at most 128 KiB.
const MAX_SCHEMA_BYTES: usize = 100_000;

pub(super) fn check_version(version: &str) -> Result<(), String> {
    let numbers = version.split(['.', '-']).map_while(|number| number.parse::<u64>().ok());
    if numbers.lt(OLDEST_SAFE) {
        let oldest = OLDEST_SAFE.map(|number| number.to_string()).join(".");
        return Err(format!(
            "Claude Code {version} sends any file that a prompt names with `@` to the model; \
             upgrade it to {oldest} or later"
        ));
    }
    Ok(())
}

/// Runs it with the tightest limits that it accepts.
pub(super) async fn run(
    mut spec: Spec,
    settings: &Settings,
    job: &Job,
    around: &Surroundings<'_>,
) -> io::Result<Result<Finished, Failure>> {
    limit(&mut spec, job);
    option(&mut spec, "--model", &settings.model);
    option(&mut spec, "--effort", &settings.effort);

    let schema = job.reply_format.as_ref().map(|format| format.schema().to_string());
    let schema = schema.filter(|schema| schema.len() <= MAX_SCHEMA_BYTES);
    let note = schema.as_ref().map_or("", |_| ReplyFormat::NOTE);
    option(&mut spec, "--json-schema", schema);
    let servers = (!job.mcp.is_empty()).then(|| servers(&job.mcp).to_string());
    let texts = [
        ("--append-system-prompt-file", job.instructions.clone() + note),
        ("--mcp-config", servers.unwrap_or_default()),
    ];
    let mut files = Vec::new();
    for (flag, text) in texts.into_iter().filter(|(_, text)| !text.is_empty()) {
        let file = around.temporary_file(job, &text)?;
        option(&mut spec, flag, [file.path().display()]);
        files.push(file);
    }
    spec.argv.extend(settings.args.iter().flatten().cloned());

    // Without `client_composed`, `@path` attaches a file and `/name` runs a command.
    let message = json!({ "role": "user", "content": job.prompt });
    let event = json!({ "type": "user", "client_composed": true, "message": message });
    spec.stdin = format!("{event}\n").into();
    watch::run(spec, around, events::sign).await
}

fn limit(spec: &mut Spec, job: &Job) {
    // Set when planbox itself runs under Claude Code. This agent is no part of that one.
    spec.env.remove("CLAUDECODE");
    // A background command causes a turn after the answer, and a memory reaches later agents.
    for feature in ["BACKGROUND_TASKS", "AUTO_MEMORY"] {
        spec.env.insert(format!("CLAUDE_CODE_DISABLE_{feature}"), "1".into());
    }
    if let Some(timeout) = job.mcp.iter().map(|access| access.server.timeout).max() {
        spec.env.insert("MCP_TOOL_TIMEOUT".into(), timeout.as_millis().to_string());
    }
    let flags = ["-p", "--verbose", "--no-session-persistence", "--strict-mcp-config"];
    spec.argv.extend(flags.map(String::from));
    option(spec, "--input-format", ["stream-json"]);
    option(spec, "--output-format", ["stream-json"]);
    // A project's settings can hold hooks, which would run unasked.
    option(spec, "--setting-sources", ["user"]);
    option(spec, "--permission-mode", ["dontAsk"]);
    option(spec, "--tools", [rules::tools(job).join(",")]);
    let list = |rules: Vec<String>| (!rules.is_empty()).then(|| rules.join(","));
    option(spec, "--allowedTools", list(rules::allowed(job)));
    option(spec, "--disallowedTools", list(rules::denied(&job.access)));
    option(spec, "--add-dir", job.access.folders.iter().map(|folder| folder.display()));
    option(spec, "--max-turns", job.max_turns);
    option(spec, "--max-budget-usd", job.max_budget_usd);
}

/// It fills in each `${NAME}` itself, so the file holds no key.
fn servers(granted: &[McpAccess]) -> Value {
    let entry = |McpAccess { name, server, .. }: &McpAccess| {
        let entry = match &server.transport {
            McpTransport::Stdio { command, env, pass_env } => {
                // A server would otherwise inherit the model's key.
                let keys = Backend::ClaudeCode.key_variables().iter().map(|&key| key.to_owned());
                let mut all = Map::from_iter(
                    keys.filter(|key| !pass_env.contains(key)).map(|key| (key, "".into())),
                );
                all.extend(env.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
                json!({ "type": "stdio", "command": command[0], "args": command[1..], "env": all })
            }
            McpTransport::Http { url, .. } => {
                let headers = server.header_sources().into_iter().map(|(header, prefix, name)| {
                    (header.into(), format!("{prefix}${{{name}}}").into())
                });
                json!({ "type": "http", "url": url.as_str(), "headers": Map::from_iter(headers) })
            }
        };
        (name.clone(), entry)
    };
    json!({ "mcpServers": Map::from_iter(granted.iter().map(entry)) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_compared_by_their_numbers() {
        for (version, is_safe) in
            [("2.1.248", true), ("2.1.99", false), ("2.10.0-beta", true), ("1.9.999", false)]
        {
            assert_eq!(check_version(version).is_ok(), is_safe, "{version}");
        }
    }
}
