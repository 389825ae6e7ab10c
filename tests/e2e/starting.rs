//! `init`, `schema` and `completions`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::languages::follow;
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, assert_has, readme_block, repository, yaml};

fn schema() -> jsonschema::Validator {
    let schema = Project::new().planbox(&["schema"]).exits(0).stdout;
    jsonschema::validator_for(&serde_json::from_str(&schema).unwrap()).unwrap()
}

#[test]
fn init_writes_a_plan_that_runs_at_once_without_a_warning() {
    let project = Project::new();
    assert_has(project.planbox(&["init"]).exits(0).stdout, "next: planbox run plan.yaml");
    let ran = project.run(&[]).exits(0);

    assert_eq!(
        ran.read("artefacts/greet.txt").trim_end(),
        "Hello, world! Your name has 5 letters.\nHello, planbox! Your name has 7 letters."
    );
    assert_eq!(ran.result()["outputs"]["greetings"], ran.read("artefacts/greet.txt"));
    assert_eq!(ran.report()["warnings"], json!([]));
}

#[test]
fn the_plan_in_the_readme_lands_only_what_passes_the_tests() {
    let server = ModelServer::start(|request| {
        let is_good = request.prompt.contains("every function in src/good.py");
        let (path, content) =
            if is_good { ("src/good.py", "typed") } else { ("src/bad.py", "broken") };
        if request.results.is_empty() {
            Reply::call("write", json!({ "path": path, "content": content }))
        } else {
            Reply::text("Done.")
        }
    });
    let project = Project::new();
    project.use_model(&server).write("plan.yaml", readme_block("yaml"));
    project.write("src/good.py", "plain").write("src/bad.py", "plain");
    project.script(project.home.join("bin/pytest"), "! grep broken src/good.py src/bad.py");
    let command = readme_block("sh").lines().last().unwrap().replace('\'', "");
    let args = Vec::from_iter(command.split_whitespace().skip(1));

    assert_eq!(project.planbox(&args).exits(1).report()["warnings"], json!([]));
    assert_eq!(["src/good.py", "src/bad.py"].map(|path| project.read(path)), ["typed", "plain"]);
    assert!(server.requests().iter().any(|it| it.prompt.contains("src/bad.py:broken")));
    project.script(project.home.join("bin/pytest"), "true").planbox(&args).exits(0);
}

#[test]
fn init_points_editors_at_the_schema() {
    let project = Project::new();
    let printed = project.planbox(&["init", "new/my project"]).exits(0).stdout;
    assert_has(printed, "planbox run 'new/my project/plan.yaml'");

    let plan = project.read("new/my project/plan.yaml");
    let path = plan.lines().next().unwrap().strip_prefix("# yaml-language-server: $schema=");
    let written = project.read(Path::new("new/my project").join(path.unwrap()));
    assert_eq!(written, project.planbox(&["schema"]).exits(0).stdout);
}

#[test]
fn what_init_comments_out_works_without_the_comment_marks() {
    let project = Project::new();
    project.planbox(&["init"]).exits(0);
    project.write("planbox.toml", project.read("planbox.toml").replace("\n# ", "\n"));
    let plan = project.read("plan.yaml");
    let (live, commented) = plan.split_at(plan.find("  # - id:").unwrap());
    project.write("plan.yaml", format!("{live}{}", commented.replace("# ", "")));

    let checked = project.planbox(&["check", "plan.yaml", "--config", "planbox.toml"]).exits(0);
    assert_eq!(checked.result()["waves"], json!([["measure"], ["greet"], ["poem"], ["count"]]));
    let grants = checked.result()["grants"].take();
    let agent = grants.as_array().unwrap().iter().find(|it| it["grant"] == "agent").unwrap();
    assert_eq!(agent["granted"], true);
}

#[test]
fn init_overwrites_nothing_and_follows_no_link() {
    let project = Project::new();
    project.write("plan.yaml", "mine");
    let link = |target: PathBuf, name| std::os::unix::fs::symlink(target, project.root.join(name));
    link(project.outside.join("config"), "planbox.toml").unwrap();
    link(project.outside.clone(), ".planbox").unwrap();

    let ran = project.planbox(&["init"]).exits(2).says("cannot write .planbox/plan.schema.json");
    assert_has(&ran.stdout, "kept  plan.yaml");
    assert_has(&ran.stdout, "kept  planbox.toml");
    assert_eq!(project.read("plan.yaml"), "mine");
    assert_eq!(fs::read_dir(&project.outside).unwrap().count(), 0);
}

/// The YAML in `path` or below it: whole files, and the blocks of Markdown files.
fn documents(path: &Path) -> Vec<(PathBuf, Value)> {
    let name = path.file_name().unwrap().to_string_lossy();
    if path.is_dir() {
        let is_source = !["target", "node_modules", ".git", ".pharaoh"].contains(&&*name);
        let entries = fs::read_dir(path).unwrap().filter(|_| is_source);
        return entries.flat_map(|entry| documents(&entry.unwrap().path())).collect();
    }
    let read = || fs::read_to_string(path).unwrap();
    let texts = match name.rsplit('.').next() {
        Some("yaml" | "yml") => vec![read()],
        Some("md") => (read().split("```yaml\n").skip(1))
            .map(|block| block.split("\n```").next().unwrap().to_owned())
            .collect(),
        _ => Vec::new(),
    };
    let is_plan = |text: &&String| {
        ["skill:", "- id:"].iter().any(|it| text.contains(it))
            && !["{plan_root}", "report_version"].iter().any(|it| text.contains(it))
    };
    texts.iter().filter(is_plan).map(|text| (path.to_owned(), yaml(text))).collect()
}

#[test]
fn the_schema_accepts_every_plan_in_the_repository() {
    let (schema, mut seen) = (schema(), Vec::new());
    for (path, document) in documents(repository()) {
        // The manual often shows tasks without the lines above them.
        let mut plan = json!({ "version": 2 });
        match document {
            Value::Array(tasks) if tasks[0].get("id").is_some() => plan["tasks"] = tasks.into(),
            Value::Object(fields) if fields.contains_key("tasks") => {
                plan.as_object_mut().unwrap().extend(fields);
            }
            _ => continue,
        }
        let errors: Vec<_> = schema.iter_errors(&plan).map(|error| error.to_string()).collect();
        assert!(errors.is_empty(), "{}: {errors:#?}", path.display());
        seen.push(path);
    }
    for known in [
        "examples/doc-audit/plan.yaml",
        "host/src/cli/init/plan.yaml",
        "docs/skills.md",
        "docs/flow.md",
    ] {
        assert!(seen.contains(&repository().join(known)), "{known} was not looked at");
    }
}

#[test]
fn the_schema_and_the_parser_agree_on_a_plan_s_form() {
    let (schema, project) = (schema(), Project::new());
    let sound = json!({
        "name": "a", "version": 1, "project_root": ".", "defaults": {},
        "tasks": [{ "id": "a", "skill": "mock-emit", "inputs": {} }],
        "validation": [{ "task_output": "${a}", "schema": "json_obj" }],
    });
    for (place, field, value, is_valid) in [
        ("", "nmae", json!("a"), false),
        ("/defaults", "mode", json!("inline"), false),
        ("/tasks/0", "depends", json!([]), false),
        ("/validation/0", "context", json!({}), false),
        ("", "version", json!(2), true),
        ("", "version", json!(3), false),
        ("", "tasks", json!([]), false),
        ("/tasks/0", "skill", Value::Null, false),
        ("/tasks/0", "id", json!("A b"), false),
        ("/tasks/0", "jobs", json!(0), false),
        ("/tasks/0", "execution_mode", json!("fast"), false),
        ("/tasks/0", "reuse", json!({ "file": [] }), false),
        ("/tasks/0", "inputs", Value::Null, true),
        ("/tasks/0", "foreach", Value::Null, true),
        ("/tasks/0", "on_fail", json!({ "policy": "backoff", "retries": 1 }), true),
    ] {
        let mut plan = sound.clone();
        plan.pointer_mut(place).unwrap()[field] = value;
        assert_eq!(schema.is_valid(&plan), is_valid, "{plan}");
        project.write("plan.yaml", plan.to_string());
        project.planbox(&["check", "plan.yaml"]).exits(if is_valid { 0 } else { 2 });
    }
}

#[test]
fn each_shell_s_completions_know_the_commands_and_flags() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish"] {
        let script = project.planbox(&["completions", shell]).exits(0).stdout;
        assert_has(&script, "resume");
        assert_has(&script, "budget-usd");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    let project = Project::new();
    for args in [&["completions", "bash"][..], &["schema"], &["init"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        project.wait(project.command(args).stdout(writer).spawn().unwrap()).exits(0);
    }
}

#[test]
fn the_manual_leads_from_init_to_a_checked_edit() {
    let server = ModelServer::start(|request| match request.turn {
        0 if request.prompt.contains("Mend") => {
            Reply::call("write", json!({ "path": "greet.sh", "content": "echo Hello, $1\n" }))
        }
        _ => Reply::text("Hello has two l."),
    });
    let mut project = Project::new();
    let planbox = Path::new(env!("CARGO_BIN_EXE_planbox")).parent().unwrap();
    project.set_variable("PATH", &format!("{}:/usr/bin:/bin", planbox.display()));
    project.configure(&server.tier("sonnet", Protocol::Chat));
    let printed = follow(&project, "docs/start.md", str::to_owned);
    assert_has(&printed, "Hello has two l.");
    assert_has(&printed, "+echo Hello, $1");
    assert_eq!(project.read("first/greet.sh"), "echo Hello, $1\n");
}
