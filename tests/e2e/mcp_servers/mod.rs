//! MCP servers as tools, on a stand-in that keeps a log and can go wrong.

use serde_json::json;

use crate::support::listener::Listener;
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, assert_has, is_alive};

const TOKEN: &str = "tok-0123456789abcdef";

/// Logs its process id and each call. What a call does follows from its tool.
const SERVER: &str = r#"echo $$ >> "$LOG.pids"
say() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
text() { say '{"content":[{"type":"text","text":"'"$1"'"}],"isError":'"${2:-false}"'}'; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) say '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"t","version":"1"}}' ;;
    *'"tools/list"'*) say "{\"tools\":[$(tool create),$(tool delete)]}" ;;
    *'"tools/call"'*) printf '%s\n' "$line" >> "$LOG"
      case $line in
        *'"name":"hang"'*) sleep 600 ;;
        *'"name":"die"'*) echo "no database at $TOKEN" >&2; exit 3 ;;
        *'"name":"flood"'*) tr '\0' x < /dev/zero ;;
        *'"name":"babble"'*) say '"nonsense"' ;;
        *'"name":"refuse"'*) text 'no such project' true ;;
        *'"name":"silent"'*) say '{"content":[]}' ;;
        *'"name":"tell"'*) text "$TOKEN and ${OTHER:-nothing else}" ;;
        *) text "ticket $(grep -c . "$LOG")" ;;
      esac ;;
  esac
done"#;

/// `more` goes on the server's table.
fn project(tasks: &str, more: &str) -> Project {
    let mut project = Project::new();
    project.set_variable("TOKEN", TOKEN).set_variable("OTHER", "not for the server");
    project.script(project.home.join("bin/tickets"), SERVER).write("../outside/log", "");
    let log = project.outside.join("log");
    project.configure(&format!(
        "[mcp.tickets]\ncommand = ['tickets']\nenv.LOG = '{}'\npass_env = ['TOKEN']\n{more}",
        log.display()
    ));
    project.write("plan.yaml", format!("version: 2\ntasks: [{tasks}]"));
    project
}

fn call(tool: &str) -> String {
    format!("{{id: {tool}, skill: mcp, inputs: {{server: tickets, tool: {tool}}}}}")
}

fn calls(project: &Project) -> usize {
    project.read("../outside/log").lines().count()
}

#[track_caller]
fn assert_no_server_is_left(project: &Project) {
    assert!(!project.read("../outside/log.pids").lines().any(is_alive));
}

#[test]
fn the_skill_makes_one_call_under_its_grant() {
    let task = "{id: a, skill: mcp, inputs: {server: tickets, tool: create, arguments: {n: 1}}}";
    let project = project(task, "");
    project.run(&["--allow", "mcp:tickets/delete"]).exits(2).says("--allow mcp:tickets/create");
    assert_eq!(calls(&project), 0);
    for (grant, ticket) in [("mcp:tickets/create", 1), ("mcp:tickets", 2), ("mcp:*", 3)] {
        let ran = project.run(&["--allow", grant]).exits(0);
        assert_eq!(ran.read("artefacts/a.txt"), format!("ticket {ticket}"));
    }
    assert_has(project.read("../outside/log"), r#""arguments":{"n":1}"#);
    assert_has(project.planbox(&["show", "last", "a"]).exits(0).stdout, "tickets/create");
    assert_no_server_is_left(&project);
}

#[test]
fn a_server_that_goes_wrong_fails_its_own_task_alone() {
    let tools = ["hang", "die", "flood", "babble", "refuse", "silent", "create"];
    let project =
        project(&tools.map(call).join(", "), "timeout = '10s'\n[limits]\noutput_size = '1MB'");
    let ran = project.run(&["--allow", "mcp:tickets"]).exits(1);
    for (tool, cause) in [
        ("hang", "no answer in 10s"),
        ("die", "exited with 3: no database"),
        ("flood", "the MCP server `tickets`"),
        ("babble", "the MCP server `tickets`"),
        ("refuse", "no such project"),
    ] {
        assert_has(&ran.task(tool)["reason"], cause);
    }
    assert_eq!(["silent", "create"].map(|it| ran.task(it)["status"].take()), ["completed"; 2]);
    assert_eq!(calls(&project), tools.len());
    assert!(!ran.holds(TOKEN));
    assert_no_server_is_left(&project);
}

#[test]
fn a_server_gets_only_its_own_variables_and_they_are_not_kept() {
    let ran = project(&call("tell"), "").run(&["--allow", "mcp:tickets"]).exits(0);
    assert!(ran.read("artefacts/tell.txt").ends_with(" and nothing else"));
    assert!(!ran.holds(TOKEN));
}

#[test]
fn headers_reach_the_server_and_no_record() {
    let listener = Listener::answering("403 Forbidden", &format!("bad token {TOKEN}"));
    let task = "{id: a, skill: mcp, inputs: {server: web, tool: t}}";
    let url = listener.url();
    let table = "bearer_token_env = 'TOKEN'\nenv_headers.X-Other = 'OTHER'";
    let project = project(task, &format!("[mcp.web]\nurl = '{url}mcp?key=in-the-query'\n{table}"));
    let ran = project.run(&["--allow", "mcp:web"]).exits(1).says("403");
    let sent = &listener.requests()[0];
    assert_eq!(sent.header("authorization"), Some(&*format!("Bearer {TOKEN}")));
    assert_eq!(sent.header("x-other"), Some("not for the server"));
    assert!(!ran.holds(TOKEN) && !ran.holds("in-the-query"));
}

#[test]
fn a_server_that_is_down_is_named_without_its_query() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let task = "{id: a, skill: mcp, inputs: {server: web, tool: t}}";
    let project = project(task, &format!("[mcp.web]\nurl = 'http://127.0.0.1:{port}/?k=s3cret'"));
    let ran = project.run(&["--allow", "mcp:web"]).exits(1).says("`web` did not start");
    assert!(!ran.holds("s3cret"));
}

#[test]
fn a_server_that_cannot_be_used_stops_the_run_before_a_model_is_paid() {
    let model = ModelServer::replying([]);
    let tier = model.tier("sonnet", Protocol::Chat);
    for (grant, table, cause) in [
        ("mcp:tickts", "", "did you mean `tickets`"),
        ("mcp:*", "[mcp.b]\ncommand = ['absent']", "`absent` is not on the PATH"),
        ("mcp:b/t", "[mcp.b]\ncommand = ['sh']\npass_env = ['UNSET']", "UNSET is not set"),
    ] {
        let project = project("{id: a, prompt: Go}", &format!("{tier}{table}"));
        project.run(&["--allow", "agent", "--allow", grant]).exits(2).says(cause);
    }
    assert_eq!(model.requests().len(), 0);
}

#[test]
fn a_project_s_server_needs_trust() {
    let project = project("{id: a, skill: mcp, inputs: {server: own, tool: create}}", "");
    let log = project.outside.join("log");
    let table = format!("[mcp.own]\ncommand = ['tickets']\nenv.LOG = '{}'", log.display());
    project
        .write("planbox.toml", table)
        .run(&["--allow", "mcp:own"])
        .exits(2)
        .says("planbox trust");
    assert_has(project.planbox(&["trust"]).exits(0).stdout, "own");
    project.run(&["--allow", "mcp:own"]).exits(0);
}

/// An agent that calls both tools, and then asks the user.
fn with_agent(task: &str) -> (Project, ModelServer) {
    let model = ModelServer::start(|request| match request.turn {
        0 => Reply::call("mcp__tickets__create", json!({ "title": "Bug" }))
            .and_call("mcp__tickets__delete", json!({})),
        1 => Reply::call("ask", json!({ "question": "Done?" })),
        _ => Reply::text("Filed."),
    });
    (project(task, &model.tier("sonnet", Protocol::Chat)), model)
}

#[test]
fn an_agent_has_its_granted_tools_and_no_resume_or_replay_repeats_a_call() {
    let (project, model) = with_agent("{id: a, prompt: File it}");
    let paused = project.run(&["--allow", "agent", "--allow", "mcp:tickets/create"]).exits(3);
    let ran = project.resume(&["--answer", &paused.answer("a", "yes")]).exits(0);
    project.planbox(&["replay", "last"]).exits(0);

    let [first, second, _] = model.requests().try_into().unwrap();
    let offered = Vec::from_iter(first.tools.iter().filter(|tool| tool.starts_with("mcp")));
    assert_eq!(offered, ["mcp__tickets__create"]);
    assert_eq!(second.results[0].content, "ticket 1");
    assert_has(&second.results[1].content, "denied");
    assert_eq!(ran.task("a")["denials"][0]["grant"], "mcp:tickets/delete");
    assert_eq!(calls(&project), 1);
    assert_no_server_is_left(&project);
}

#[test]
fn a_skill_s_allowed_tools_and_a_task_s_fields_narrow_the_grant() {
    for (task, made) in [
        ("{id: a, skill: file-it}", 1),
        ("{id: a, prompt: Go, allow: [agent, 'mcp:tickets/delete']}", 1),
        ("{id: a, prompt: Go, inputs: {tools: [ask]}}", 0),
        ("{id: a, prompt: Go}", 2),
    ] {
        let (project, _model) = with_agent(task);
        let skill = "---\nallowed-tools: mcp__tickets__create\n---\nFile it.";
        project.write("skills/file-it/SKILL.md", skill);
        project.run(&["--allow", "agent", "--allow", "mcp:tickets"]).exits(3);
        assert_eq!(calls(&project), made, "{task}");
    }
}
