//! Plugins that are built outside the checkout with each language's real toolchain.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

use serde_json::{Value, json};

use crate::support::listener::Listener;
use crate::support::probe::output;
use crate::support::{Project, assert_has, repository};

pub fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| {
        panic!("{name} is not set; see .ci/toolchains, .ci/registry and .ci/servers")
    })
}

pub fn installed(path: &str) -> PathBuf {
    Path::new(&variable("PLANBOX_TOOLCHAINS")).join(path)
}

/// A project whose PATH has planbox and the toolchains, which fetch nothing.
pub fn equipped() -> Project {
    let mut project = Project::new();
    let planbox = Path::new(env!("CARGO_BIN_EXE_planbox")).parent().unwrap();
    let node = env::split_paths(&variable("PATH")).find(|folder| folder.join("node").is_file());
    std::os::unix::fs::symlink(node.unwrap().join("node"), project.home.join("node")).unwrap();
    let tools = ["python/bin", "node/node_modules/.bin", "cargo/bin", "conda/bin"].map(installed);
    let rust = Path::new(&variable("PLANBOX_WASM_RUST")).join("bin");
    let first = [planbox.to_owned(), rust, project.home.clone()].into_iter().chain(tools);
    let path = env::join_paths(first.chain(["/usr/bin".into(), "/bin".into()])).unwrap();
    let cargo_home = env::var("CARGO_HOME").unwrap_or_else(|_| variable("HOME") + "/.cargo");
    project
        .set_variable("PATH", path.to_str().unwrap())
        .set_variable("CARGO_HOME", &cargo_home)
        .set_variable("CARGO_NET_OFFLINE", "true")
        // Shared, so that the SDK's dependencies are compiled once.
        .set_variable("CARGO_TARGET_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/plugins"))
        .set_variable("GOPROXY", "off")
        .set_variable("GOCACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/go"))
        .set_variable("PIP_NO_INDEX", "1")
        .set_variable("PIP_FIND_LINKS", installed("wheels").to_str().unwrap());
    project
}

/// Runs the `sh` blocks of a page as one script, and gives all that it printed.
pub fn follow(project: &Project, page: &str, edit: impl Fn(&str) -> String) -> String {
    let page = fs::read_to_string(repository().join(page)).unwrap();
    let blocks = page.split("\n```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let script = edit(&String::from_iter(blocks));
    let ran = project.wait(project.program("sh").args(["-exc", &script]).spawn().unwrap()).exits(0);
    ran.stdout + &ran.stderr
}

fn every_role_works_with_no_edit(language: &str) {
    let project = equipped();
    for role in ["skill", "validator", "policy", "helper"] {
        project.plugin(&format!("new {role} --role {role} --lang {language}")).exits(0);
        let built = project.plugin(&format!("build {role}")).exits(0);
        assert!(!built.stderr.to_lowercase().contains("warning"), "{}", built.stderr);
        assert_eq!(project.plugin(&format!("test {role}")).exits(0).stdout, "2 passed, 0 failed\n");
    }
}

fn the_guide_leads_to_a_published_validator(language: &str, source: &str) {
    let (project, registry) = (equipped(), variable("PLANBOX_REGISTRY"));
    let printed = follow(&project, "docs/guide.md", |script| {
        script
            .replace("language=python", &format!("language={language}"))
            .replace("registry.example/team", &format!("{registry}/guide-{language}"))
    });
    assert_has(&printed, "3 passed, 0 failed");
    assert_has(&printed, "line 2 holds TODO");
    assert_has(project.read("elsewhere/planbox.lock"), &format!("{registry}/guide-{language}"));
    let guide = fs::read_to_string(repository().join("docs/guide.md")).unwrap();
    assert_has(guide, &project.read(format!("notes/plugins/no-todo/{source}")));
}

/// Builds `tour`, and holds it to the cases that all languages share, and to `more`.
fn tour(project: &Project, language: &str, source: &str, more: &[&str]) {
    let extension = source.rsplit('.').next().unwrap();
    project
        .describe_tour(&[&["wit-1.0", "wit-1.1", "sandbox"], more].concat())
        .copy_in(format!("tests/languages/tour.{extension}"), format!("plugins/tour/{source}"));
    fs::remove_file(project.root.join("plugins/tour/tests/cases.yaml")).unwrap();
    project.plugin("build tour").exits(0);
    project
        .plugin("test tour")
        .exits(0)
        .says(&format!("{}.yaml", more.last().unwrap_or(&"sandbox")));

    // In a real run too, and without harm to the task beside it.
    project.plan(
        "
        tasks:
          - {id: spin, skill: tour, inputs: {act: spin}}
          - {id: hoard, skill: tour, inputs: {act: hoard}}
          - {id: refused, skill: tour, inputs: {act: run, on: git}}
          - {id: granted, skill: tour, inputs: {act: write, on: out/a.txt}}
          - {id: logged, skill: tour, inputs: {act: note, on: odd}}",
    );
    let ran = project.run(&["--allow", "write:out/**"]).exits(1);
    assert_has(&ran.task("spin")["reason"], "limits.cpu_time");
    assert_has(&ran.task("hoard")["reason"], "limits.memory");
    assert_eq!(ran.task("refused")["denials"][0]["grant"], "run:git", "in {language}");
    assert_eq!(project.read("out/a.txt"), "é");
    assert_eq!(ran.read("runs/logged/attempt-1.log"), "odd\n");
}

fn with_new_tour(language: &str) -> Project {
    let project = equipped();
    project.plugin(&format!("new tour --role skill --lang {language}")).exits(0);
    project
}

/// An interpreter is started during the build, and must not keep that moment's time or seed.
fn has_a_live_clock_and_no_network(project: &Project, refusal: &str) {
    let (listener, now) = (Listener::answering("200 OK", ""), || {
        SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as f64
    });
    let task = |id, act| json!({ "id": id, "skill": "tour", "inputs": { "act": act, "on": listener.port.to_string() } });
    let tasks = json!([task("a", "sample"), task("b", "sample"), task("c", "connect")]);
    let before = now();
    let ran = project.plan(&format!("tasks: {tasks}")).run(&["--allow", "net:127.0.0.1"]).exits(1);
    let [a, b]: [Value; 2] = ["a", "b"].map(|id| output(&ran, id)["got"].take());
    assert!((before..=now() + 1.0).contains(&a[0].as_f64().unwrap()), "{a}");
    assert_ne!(a[1], b[1]);
    assert_has(&ran.task("c")["reason"], refusal);
    assert_eq!(listener.heads(), [""; 0]);
    project.planbox(&["replay", "last"]).exits(0);
}

mod rust {
    use super::*;

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn every_role() {
        every_role_works_with_no_edit("rust");
    }

    #[test]
    #[ignore = "needs .ci/toolchains and .ci/registry"]
    fn guide() {
        the_guide_leads_to_a_published_validator("rust", "src/lib.rs");
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn interfaces_limits_and_grants() {
        tour(&with_new_tour("rust"), "rust", "src/lib.rs", &[]);
    }
}

mod python {
    use super::*;

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn every_role() {
        every_role_works_with_no_edit("python");
    }

    #[test]
    #[ignore = "needs .ci/toolchains and .ci/registry"]
    fn guide() {
        the_guide_leads_to_a_published_validator("python", "plugin.py");
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn interfaces_limits_and_grants() {
        let project = with_new_tour("python");
        project.write("plugins/tour/requirements.txt", "semver\n");
        tour(&project, "python", "plugin.py", &["scripting", "python"]);
        has_a_live_clock_and_no_network(&project, "PermissionError");
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn a_missing_function_fails_the_build() {
        let project = with_new_tour("python");
        project.write("plugins/tour/plugin.py", "def rum(inputs): ...");
        project.plugin("build tour").exits(2).says("must define the function `run`");
    }
}

mod js {
    use super::*;

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn every_role() {
        every_role_works_with_no_edit("js");
    }

    #[test]
    #[ignore = "needs .ci/toolchains and .ci/registry"]
    fn guide() {
        the_guide_leads_to_a_published_validator("js", "plugin.js");
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn interfaces_limits_and_grants() {
        let project = with_new_tour("js");
        project.copy_in(installed("node/node_modules/semver"), "plugins/tour/node_modules/semver");
        tour(&project, "js", "plugin.js", &["scripting", "js"]);
        has_a_live_clock_and_no_network(&project, "denied `wasi:http/");
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn a_missing_function_fails_the_build() {
        let project = with_new_tour("js");
        project.write("plugins/tour/plugin.js", "export function rum() {}");
        project.plugin("build tour").exits(2).says("must export the function `run`");
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn a_source_that_imports_wit_1_0_by_name_still_builds() {
        let project = with_new_tour("js");
        let source = r##"
            import { read } from "planbox:plugin/files@1.0.0";
            import { files } from "#planbox";
            export const run = () => [read("a.txt").length, files.readText("a.txt")];"##;
        project.write("plugins/tour/plugin.js", source).write("a.txt", "abc");
        project.write("plugins/tour/plugin.toml", "manifest_version = 1\n[skills.tour]\n");
        project.plugin("build tour").exits(0);
        let ran = project.plan("tasks: [{id: a, skill: tour, inputs: {}}]").run(&[]).exits(0);
        assert_eq!(output(&ran, "a"), json!([3, "abc"]));
    }
}

mod go {
    use super::*;

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn every_role() {
        every_role_works_with_no_edit("go");
    }

    #[test]
    #[ignore = "needs .ci/toolchains and .ci/registry"]
    fn guide() {
        the_guide_leads_to_a_published_validator("go", "plugin.go");
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn interfaces_limits_and_grants() {
        let project = with_new_tour("go");
        tour(&project, "go", "plugin.go", &["go"]);
        has_a_live_clock_and_no_network(&project, "dial tcp");

        // More in all than its memory may hold, so the collector must run between the reads.
        let manifest = project.read("plugins/tour/plugin.toml").replace("\"2s\"", "\"1m\"");
        project
            .write("plugins/tour/plugin.toml", manifest)
            .write("large.txt", "x".repeat(1_000_000));
        project.plan("tasks: [{id: a, skill: tour, inputs: {act: reread, on: large.txt}}]");
        assert_eq!(output(&project.run(&[]).exits(0), "a")["got"], 150_000_000);
    }

    #[test]
    #[ignore = "needs .ci/toolchains"]
    fn a_missing_function_fails_the_build() {
        let project = with_new_tour("go");
        let source = project.read("plugins/tour/plugin.go").replace("func init", "func unused");
        project.write("plugins/tour/plugin.go", source);
        project.plugin("build tour").exits(2).says("must call `planbox.Skill` in `init`");
    }
}

#[test]
#[ignore = "needs .ci/toolchains"]
fn one_plan_runs_python_javascript_c_and_rust_together() {
    let project = equipped();
    project.copy_in("examples/polyglot", ".");
    let printed = follow(&project, "examples/polyglot/README.md", str::to_owned);
    let artefacts = printed.lines().find_map(|line| line.strip_prefix("artefacts_dir: ")).unwrap();
    assert_eq!(
        project.read(format!("{artefacts}/tides-why-twice-a-day.txt")),
        "The Moon pulls harder on the near side of the Earth than on the far side. \
         That difference stretches the oceans into two bulges."
    );
    let report = crate::support::yaml(&project.read(format!("{artefacts}/../report.yaml")));
    assert_eq!(report["tasks"]["teaser"]["retries"], 2);
}
