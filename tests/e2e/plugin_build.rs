//! `plugin new` and `plugin build`, with a script for a toolchain. languages.rs has the real ones.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use serde_json::json;

use crate::support::probe::component_bytes;
use crate::support::{Project, assert_has, repository};

const COMPONENT: &str = "plugins/mine/plugin.wasm";

/// A Python skill, whose toolchain gives `made.wasm`.
fn drafted() -> Project {
    let project = Project::new();
    project.plugin("new mine --role skill --lang python").exits(0);
    project
        .script(project.home.join("bin/componentize-py"), "cp ../../made.wasm .sdk/built.wasm")
        .write("made.wasm", component_bytes("unruly"))
        .plan("tasks: [{id: a, skill: mine, inputs: {path: a}}]");
    project
}

#[test]
fn a_new_plugin_has_its_source_manifest_cases_and_sdk() {
    let project = Project::new();
    for (language, source, sdk) in [
        ("rust", "src/lib.rs", "rust/planbox-sdk/src/lib.rs"),
        ("python", "plugin.py", "python/planbox/__init__.py"),
        ("JavaScript", "plugin.js", "js/index.js"),
    ] {
        for role in ["skill", "validator", "policy", "helper"] {
            let name = format!("{role}-in-{language}");
            let ran = project.plugin(&format!("new {name} --role {role} --lang {language}"));
            assert_has(ran.exits(0).stdout, &format!("planbox plugin build plugins/{name}"));
            let read = |file: &str| project.read(format!("plugins/{name}/{file}"));
            assert_has(read("plugin.toml"), &format!(".{name}]"));
            assert_has(read("README.md"), &format!("A planbox {role}. Its code is in `{source}`"));
            assert_has(read("tests/cases.yaml"), "expect:");
            assert_has(read(".gitignore"), "/.sdk");
            assert_has(read(".sdk/wit/plugin.wit"), "package planbox:plugin@");
            assert!(!read(source).is_empty() && !read(&format!(".sdk/{sdk}")).is_empty());
        }
    }
}

#[test]
fn a_name_that_is_taken_or_is_no_name_writes_nothing() {
    let project = Project::new();
    project.write("plugins/taken/notes.txt", "mine");
    project.plugin("new taken --role skill --lang js").exits(2).says("exists already");
    for name in ["../out", "/out", "a/b", ".", "a.b", "é"] {
        project.plugin(&format!("new {name} --role skill --lang js")).exits(2).says("letters");
    }
    let count = |folder: &str| fs::read_dir(project.root.join(folder)).unwrap().count();
    assert_eq!([count("."), count("plugins"), count("plugins/taken")], [1, 1, 1]);
}

#[test]
fn a_missing_toolchain_gets_the_command_that_installs_it() {
    let project = Project::new();
    for (language, command) in [
        ("rust", "rustup"),
        ("python", "pipx install componentize-py"),
        ("js", "npm install --global @bytecodealliance/jco"),
    ] {
        project.plugin(&format!("new {language} --role helper --lang {language}")).exits(0);
        project.plugin(&format!("build {language}")).exits(2).says(command);
    }
    project.script(project.home.join("bin/rustc"), "echo \"$HOME\"");
    project.plugin("build rust").exits(2).says("rustup target add wasm32-wasip2");
}

#[test]
fn a_build_embeds_the_manifest_and_warms_the_cache() {
    let mut project = drafted();
    let cache = project.home.join("cache");
    project.set_variable("XDG_CACHE_HOME", cache.to_str().unwrap());
    project.plugin("test mine").exits(2).says("planbox plugin build");
    assert_has(project.plugin("build mine").exits(0).stdout, "the skill `mine`");
    let cached = || fs::read_dir(cache.join("planbox/components")).unwrap().count();
    assert_eq!(cached(), 1);

    project.write("../outside/lone.wasm", fs::read(project.root.join(COMPONENT)).unwrap());
    let described = project.plugin("inspect ../outside/lone.wasm").exits(0).result();
    assert_eq!(described[0]["name"], "mine");
    assert_eq!(described[0]["input_schema"]["required"], json!(["path"]));
    assert_eq!(cached(), 1);
}

#[test]
fn a_build_that_gives_no_plugin_leaves_the_last_good_one() {
    let project = drafted();
    project.plugin("build mine").exits(0);
    let component = || fs::read(project.root.join(COMPONENT)).unwrap();
    let (good, whole) = (component(), component_bytes("unruly"));
    let newer =
        r#"(component (import "planbox:plugin/future@1.9.0" (instance (export "f" (func)))))"#;
    let helper = fs::read(repository().join("tests/kept/1.0/slug.wasm")).unwrap();
    for (made, cause) in [
        (wat::parse_str("(module)").unwrap(), "a core WebAssembly module"),
        (whole[..whole.len() / 2].to_vec(), "cut short or damaged"),
        (wat::parse_str(newer).unwrap(), "exports no planbox interface"),
        (helper, "does not export `planbox:plugin/skill`"),
    ] {
        project.write("made.wasm", made).plugin("build mine").exits(2).says(cause);
        assert_eq!(component(), good);
    }
    let toolchain = project.home.join("bin/componentize-py");
    for (script, cause) in [("echo no such name; exit 3", "no such name"), ("true", "wrote no")] {
        let ran = project.script(&toolchain, script).plugin("build mine").exits(2).says(cause);
        assert_eq!((component(), ran.stdout.as_str()), (good.clone(), ""));
    }
}

#[test]
fn a_folder_that_cannot_be_built_says_why() {
    let project = drafted();
    project.plugin("build").exits(2).says("there is no plugin.toml");
    project.plugin("build other").exits(2).says("planbox plugin new");
    project.write("plugins/mine/plugin.js", "").plugin("build mine").exits(2).says("keep the one");

    let manifest =
        |component| format!("manifest_version = 1\ncomponent = '{component}'\n[skills.a]");
    project.write("plugins/bare/plugin.toml", manifest("a.wasm"));
    project.plugin("build bare").exits(2).says("no source to build").says("Makefile");
    for component in ["../../made.wasm", "plugin.toml"] {
        project.write("plugins/bare/plugin.toml", manifest(component));
        project.plugin("build bare").exits(2).says("a .wasm file within the plugin's folder");
    }
}

#[test]
fn source_that_is_newer_than_its_component_gets_a_warning() {
    let project = drafted();
    project.plugin("build mine").exits(0);
    let date = |file: &str, minutes_ago: u64| {
        let file = File::open(project.root.join("plugins/mine").join(file)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(60 * minutes_ago)).unwrap();
    };
    let warnings = || project.planbox(&["check", "plan.yaml"]).exits(0).result()["warnings"].take();

    // The cases, the README and the SDK are newer, and need no build.
    date("plugin.py", 3);
    date("plugin.wasm", 2);
    assert_eq!(warnings(), json!([]));

    date("plugin.py", 1);
    assert_eq!(warnings()[0]["code"], "plugin_stale");
    for ran in [project.run(&[]), project.plugin("test mine")] {
        ran.says("plugin.py is newer than plugin.wasm").says("planbox plugin build");
    }
    project.plugin("build mine").exits(0);
    assert_eq!(warnings(), json!([]));
}
