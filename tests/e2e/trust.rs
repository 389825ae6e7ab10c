//! A project's `planbox.toml` counts only once the user has trusted it.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::listener::Listener;
use crate::support::{Project, assert_has};

const GREETING: &str = "tasks: [{id: a, skill: command, inputs: {argv: [echo, hello]}}]";
const ALLOWS_ECHO: &str = "allow = ['run:echo']\n";

fn cloned(config: &str) -> Project {
    let project = Project::with_plan(GREETING);
    project.write("planbox.toml", config);
    project
}

#[test]
fn a_cloned_project_starts_nothing_and_sends_no_key_until_it_is_trusted() {
    let reply = json!({ "choices": [{ "message": { "role": "assistant", "content": "hi" }, "finish_reason": "stop" }], "usage": { "prompt_tokens": 1, "completion_tokens": 1 } });
    let server = Listener::answering("200 OK", &reply.to_string());
    let mut project = cloned(&format!(
        "allow = ['agent']
         [models.sonnet]
         backend = 'command'
         command = ['./agent']
         [models.haiku]
         backend = 'openai-compatible'
         base_url = '{}v1'
         model = 'any'
         api_key_env = 'USERS_KEY'",
        server.url()
    ));
    project.set_variable("USERS_KEY", "sk-users-key").script("agent", "touch started; cat").plan(
        "tasks:
  - {id: a, skill: prompt, model: sonnet, inputs: {prompt: hello}}
  - {id: b, skill: prompt, model: haiku, inputs: {prompt: hello}}",
    );
    project.run(&[]).exits(2).says("is not trusted").says("planbox trust");
    project.run(&["--allow", "all", "--yes"]).exits(2).says("tier `sonnet` cannot be used");
    project.planbox(&["check", "plan.yaml"]).exits(0).says("is not trusted");
    project.planbox(&["doctor"]).exits(1);
    project.planbox(&["plugin", "list"]).exits(0);
    assert_has(project.planbox(&["trust"]).exits(0).stdout, "command = ['./agent']");
    assert!(!project.root.join("started").exists());
    assert_eq!(server.heads(), [""; 0]);

    project.run(&[]).exits(0);
    assert!(project.root.join("started").exists());
    assert_has(&server.heads()[0], "Bearer sk-users-key");
}

#[test]
fn trust_ends_with_a_change_or_a_revocation() {
    let project = cloned(ALLOWS_ECHO);
    project.run(&[]).exits(2).says("or run `planbox trust`");
    project.planbox(&["trust"]).exits(0);
    project.run(&[]).exits(0);

    project.write("planbox.toml", "allow = ['run:echo', 'run:sh']").run(&[]).exits(2);
    project.planbox(&["trust"]).exits(0);
    project.run(&[]).exits(0);

    project.planbox(&["trust", "--revoke"]).exits(0);
    project.run(&[]).exits(2);
}

#[test]
fn trust_is_for_one_folder() {
    let project = cloned(ALLOWS_ECHO);
    project
        .write("copy/planbox.toml", ALLOWS_ECHO)
        .write("copy/plan.yaml", project.read("plan.yaml"));
    project.planbox(&["trust"]).exits(0);
    project.planbox(&["run", "copy/plan.yaml"]).exits(2).says("copy/planbox.toml is not trusted");
    project.planbox(&["trust", "--project-root", "copy"]).exits(0);
    project.planbox(&["run", "copy/plan.yaml"]).exits(0);
}

#[test]
fn the_users_file_and_one_named_with_config_need_no_trust() {
    cloned(ALLOWS_ECHO).run(&["--config", "planbox.toml"]).exits(0);
    cloned("").configure(ALLOWS_ECHO).run(&[]).exits(0);
}

#[test]
fn an_untrusted_file_can_lower_a_limit_but_not_raise_one() {
    let project = cloned("[limits]\nmemory = '8 GiB'\noutput_size = '1 KiB'");
    let limits = || {
        project.planbox(&["plugin", "inspect", "mock-emit"]).exits(0).result()[0]["limits"].take()
    };
    assert_eq!([&limits()["memory"], &limits()["output_size"]], ["512.0 MiB", "1.0 KiB"]);
    project.planbox(&["trust"]).exits(0);
    assert_eq!(limits()["memory"], "8.0 GiB");
}

#[test]
fn a_file_saved_on_windows_is_read_and_trusted_alike() {
    let project = cloned("\u{feff}# Ours\r\n\r\nallow = [\r\n  'Run: echo',\r\n]");
    project.planbox(&["trust"]).exits(0);
    project.run(&[]).exits(0);
}

#[test]
fn a_missing_or_mistaken_file_cannot_be_trusted() {
    Project::new().planbox(&["trust"]).exits(2).says("run this in the project");
    for (config, said) in [
        ("alow = []", "unknown field `alow`"),
        ("allow = ['exec:git']", "`exec:git` is not a grant"),
        ("allow = [", "is not a valid configuration"),
    ] {
        cloned(config).planbox(&["trust"]).exits(2).says("planbox.toml").says(said);
        cloned(config).run(&[]).exits(2).says(said);
    }
}

#[test]
fn a_record_that_others_could_have_written_trusts_nothing() {
    let project = cloned(ALLOWS_ECHO);
    project.planbox(&["trust"]).exits(0);
    let state = project.home.join(".local/state/planbox");
    fs::set_permissions(state, Permissions::from_mode(0o777)).unwrap();
    project.run(&[]).exits(2).says("is not trusted");
    project.planbox(&["trust"]).exits(2).says("chmod 700");
    assert_has(&project.planbox(&["doctor"]).result()["problems"], "chmod 700");
}

#[test]
fn doctor_says_what_each_tier_resolves_to_or_lacks() {
    let tiers = ["haiku", "sonnet", "opus"]
        .map(|tier| format!("[models.{tier}]\nbackend = 'command'\ncommand = ['cat']\n"));
    let project = cloned(&format!("{ALLOWS_ECHO}{}", tiers.concat()));
    let found = project.planbox(&["doctor", "--json"]).exits(1).result();
    assert_has(&found["project_config"], "not trusted");
    assert_has(&found["tiers"]["sonnet"]["missing"], "ANTHROPIC_API_KEY");
    assert_eq!(found["grants"], json!([]));

    project.planbox(&["trust"]).exits(0);
    let found = project.planbox(&["doctor"]).exits(0).result();
    assert_eq!(
        (&found["project_config"], &found["grants"]),
        (&json!("in use"), &json!(["run:echo"]))
    );
    assert_has(&found["tiers"]["sonnet"]["resolves_to"], "cat");
}
