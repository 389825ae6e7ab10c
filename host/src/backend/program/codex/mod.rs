//! Codex, through `codex exec`.

mod events;
mod mount_points;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

pub(super) use events::read;
use indexmap::IndexSet;
use mount_points::MountPoints;
use serde::Deserialize;
use toml::{Table, Value};

use super::job::{Job, Surroundings, option};
use super::watch;
use crate::backend::config::Settings;
use crate::backend::{Backend, Failure, McpAccess, McpTransport, ReplyFormat};
use crate::subprocess::{Finished, Spec};

/// A longer wait is the run's business, as it is with a model API.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(120);
const MAX_SKILL_NAME: usize = 64;
/// So many fit in one argument.
const MAX_NAMED_SKILLS: usize = 1400;
/// `--disable` would be refused by a version that lacks the feature.
const LIMITS: [&str; 9] = [
    r#"approval_policy="never""#,
    r#"web_search="disabled""#,
    "sandbox_workspace_write.network_access=false",
    "features.hooks=false",
    // It reports no subagent's tokens.
    "agents.enabled=false",
    // These two bring tools of their own.
    "features.apps=false",
    "features.plugins=false",
    "features.unbounded_connection_retries=false",
    // The job has the project's instructions, if it is to have them.
    "project_doc_max_bytes=0",
];
/// Each of these sets the sandbox, which it lets be set only once.
const SANDBOX_FLAGS: [&str; 4] =
    ["--sandbox", "-s", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox"];

/// Runs it with the tightest limits that it accepts.
pub(super) async fn run(
    mut spec: Spec,
    settings: &Settings,
    job: &Job,
    around: &Surroundings<'_>,
) -> io::Result<Result<Finished, Failure>> {
    let servers = servers(&spec, &job.mcp, around).await?;
    spec.argv.extend(["exec", "--json", "--ephemeral", "--skip-git-repo-check"].map(String::from));
    let own_arguments = settings.args.as_deref().unwrap_or_default();
    limit(&mut spec, job, own_arguments);
    let servers = (!servers.is_empty()).then(|| format!("mcp_servers={}", Value::from(servers)));
    let effort = settings.effort.as_deref().map(Value::from);
    let effort = effort.map(|effort| format!("model_reasoning_effort={effort}"));
    option(&mut spec, "--config", servers.into_iter().chain(effort));

    let mut prompt = job.briefed_prompt();
    let mut schema_file = None;
    if let Some(format) = &job.reply_format {
        let file = schema_file.insert(around.temporary_file(job, &format.schema().to_string())?);
        option(&mut spec, "--output-schema", [file.path().display()]);
        prompt = format!("{prompt}\n\n{}", ReplyFormat::NOTE);
    }
    option(&mut spec, "--config", without_named_skills(&prompt));
    option(&mut spec, "--model", &settings.model);
    spec.argv.extend(own_arguments.iter().cloned().chain(["-".to_owned()]));
    spec.stdin = prompt.into();

    let patience = settings.idle_timeout.map_or(DEFAULT_PATIENCE, |period| period.0);
    let temporary = ["/tmp"].into_iter().chain(spec.env.get("TMPDIR").map(String::as_str));
    let writable =
        temporary.chain(folders_elsewhere(job)).map(PathBuf::from).chain([job.root.clone()]);
    let mut mount_points =
        MountPoints::within(writable.filter(|_| !job.access.writable.is_empty()));
    let finished = watch::run(spec, around, |event| events::sign(event, patience)).await?;
    mount_points.has_exited =
        finished.as_ref().is_ok_and(|it| it.exit_code.is_some() && !it.timed_out);
    Ok(finished)
}

/// `$name` in a prompt runs the skill of that name. Nothing turns that off, but a skill can be.
fn without_named_skills(prompt: &str) -> Option<String> {
    let ends_name = |c: char| !c.is_ascii_alphanumeric() && !"_-:".contains(c);
    let names = prompt.split('$').skip(1).filter_map(|rest| rest.split(ends_name).next());
    let names =
        IndexSet::<_>::from_iter(names.filter(|it| (1..=MAX_SKILL_NAME).contains(&it.len())));
    let entry = |name| format!(r#"{{name="{name}",enabled=false}}"#);
    let entries = Vec::from_iter(names.into_iter().take(MAX_NAMED_SKILLS).map(entry));
    (!entries.is_empty()).then(|| format!("skills.config=[{}]", entries.join(",")))
}

/// Those outside the project that it may write as a whole.
fn folders_elsewhere(job: &Job) -> impl Iterator<Item = &str> {
    let folders = job.access.writable.iter().filter_map(|glob| glob.strip_suffix("/**"));
    folders.filter(|folder| folder.starts_with('/') && !folder.contains(['*', '?', '[', '{']))
}

fn limit(spec: &mut Spec, job: &Job, own_arguments: &[String]) {
    let access = &job.access;
    let mut flags = own_arguments.iter().filter_map(|argument| argument.split('=').next());
    if !flags.any(|flag| SANDBOX_FLAGS.contains(&flag)) {
        // Its sandbox knows folders, not globs or programs.
        let sandbox = if access.writable.is_empty() { "read-only" } else { "workspace-write" };
        option(spec, "--sandbox", [sandbox]);
    }
    option(spec, "--add-dir", folders_elsewhere(job));
    option(
        spec,
        "--add-dir",
        access.may_change_git.then(|| job.root.join(".git").display().to_string()),
    );

    // It reads files through its shell.
    let needs_shell = job.may_read || job.may_search || !access.programs.is_empty();
    let no_files = ["features.shell_tool=false", "features.view_image=false"];
    option(
        spec,
        "--config",
        LIMITS.into_iter().chain(no_files.into_iter().filter(|_| !needs_shell)),
    );
    // `exclude` would replace the user's own list.
    let of_servers = job.mcp.iter().flat_map(|access| access.server.variables());
    let keys = Backend::Codex.key_variables().iter().copied().chain(of_servers);
    let keys = Vec::from_iter(keys.filter(|key| spec.env.contains_key(*key)));
    option(
        spec,
        "--config",
        keys.iter().map(|key| format!(r#"shell_environment_policy.set.{key}="""#)),
    );
}

/// Those that are granted, and each of the user's own turned off, since one table adds to another.
async fn servers(
    program: &Spec,
    granted: &[McpAccess],
    around: &Surroundings<'_>,
) -> io::Result<Table> {
    #[derive(Deserialize)]
    struct Listed {
        name: String,
    }

    let arguments = ["mcp", "list", "--json", "--config", "features.plugins=false"];
    let listed = around.query(program, &arguments).await?;
    let listed: Vec<Listed> =
        listed.and_then(|json| serde_json::from_str(&json).ok()).ok_or_else(|| {
            io::Error::other(
                "cannot learn which MCP servers Codex has; see what `codex mcp list --json` says",
            )
        })?;
    let off = listed.into_iter().map(|it| (it.name, toml::toml! { enabled = false }.into()));
    Ok(off
        .chain(granted.iter().map(|access| (access.name.clone(), server(access).into())))
        .collect())
}

fn server(McpAccess { server, tools, .. }: &McpAccess) -> Table {
    let seconds = server.timeout.as_secs_f64();
    let mut table = toml::toml! {
        enabled = true
        required = true
        default_tools_approval_mode = "approve"
        startup_timeout_sec = seconds
        tool_timeout_sec = seconds
    };
    let mut set = |key: &str, value: Value| _ = table.insert(key.to_owned(), value);
    tools.iter().for_each(|tools| set("enabled_tools", tools.clone().into()));
    match server.transport.clone() {
        McpTransport::Stdio { mut command, env, pass_env } => {
            set("command", command.remove(0).into());
            set("args", command.into());
            set("env", env.into());
            set("env_vars", pass_env.into());
        }
        McpTransport::Http { url, bearer_token_env, env_headers } => {
            set("url", url.as_str().into());
            set("env_http_headers", env_headers.into());
            bearer_token_env.into_iter().for_each(|name| set("bearer_token_env_var", name.into()));
        }
    }
    table
}
