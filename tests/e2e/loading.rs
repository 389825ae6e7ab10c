//! Finding plugins, reading their manifests, and refusing what is no plugin.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::hand_made::HandMade;
use crate::support::probe::{component_bytes, install_with, link};
use crate::support::{Project, assert_has};

fn inspect(project: &Project, name: &str, args: &[&str]) -> Value {
    project.planbox(&[&["plugin", "inspect", name], args].concat()).exits(0).result()[0].take()
}

#[test]
fn the_first_folder_that_has_a_name_wins() {
    let project =
        Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {output: built-in}}]");
    let folders = ["z", "a", "plugins", "skills", ".agents/skills", ".claude/skills"];
    let files = folders.map(|folder| project.root.join(folder).join("mock-emit.wasm"));
    files.iter().for_each(|file| _ = project.write(file, HandMade::USUAL.bytes()));
    let args = ["--skills", "z", "--skills", "a"];

    let found = inspect(&project, "mock-emit", &args);
    assert_eq!(found["origin"], json!(files[0]));
    assert_eq!(found["hides"], json!([&files[1..], &["built-in".into()]].concat()));
    project.planbox(&[&["check", "plan.yaml"], &args[..]].concat()).exits(0).says("hides another");
    assert_eq!(project.run(&args).exits(0).read("artefacts/a.txt"), "hand-made");
}

#[test]
fn a_plugin_that_is_found_twice_does_not_hide_itself() {
    let project = Project::new();
    project.write(".agents/skills/mine.wasm", HandMade::USUAL.bytes());
    link(&project, ".claude/skills", "../.agents/skills");
    assert_eq!(inspect(&project, "mine", &["--skills", ".agents/skills"])["hides"], json!([]));
}

#[test]
fn a_component_that_implements_a_skill_md_wins_wherever_that_lies() {
    for (implements, winner) in [(false, "first/review"), (true, "skills/compiled")] {
        let project = Project::new();
        project.write("first/review/SKILL.md", "Review it.");
        let manifest = format!("[skills.review]\nimplements_skill_md = {implements}");
        install_with(&project, "skills/compiled", "unruly", &manifest);
        let origin = inspect(&project, "review", &["--skills", "first"])["origin"].take();
        assert_eq!(origin, json!(project.root.join(winner)));
    }
}

#[test]
fn a_lone_component_with_no_manifest_serves_its_name_and_requests_nothing() {
    let project = Project::new();
    project.write("plugins/mine.wasm", HandMade::USUAL.bytes());
    assert_eq!(project.planbox(&["call", "mine"]).exits(0).result()["output"], "hand-made");
    assert_eq!(inspect(&project, "mine", &[])["requests"], json!([]));
}

#[test]
fn a_component_built_for_a_later_minor_version_runs() {
    let project = Project::new();
    let imports = r#"(import "planbox:plugin/context@1.4.0" (instance (export "attempt" (func (result u32)))))"#;
    project.write(
        "plugins/mine.wasm",
        HandMade { imports, export: "planbox:plugin/skill@1.4.0", ..HandMade::USUAL }.bytes(),
    );
    assert_eq!(project.planbox(&["call", "mine"]).exits(0).result()["output"], "hand-made");
}

#[test]
fn what_is_no_plugin_is_refused_with_the_cause_and_the_fix() {
    let import = |name: &str| {
        let imports = &format!(r#"(import "{name}" (instance (export "f" (func))))"#);
        HandMade { imports, ..HandMade::USUAL }.bytes()
    };
    let export = |export| HandMade { export, ..HandMade::USUAL }.bytes();
    let mistyped = HandMade { result: "string", ..HandMade::USUAL }.bytes();
    let precompiled = fs::read(cached().1).unwrap();
    let whole = component_bytes("unruly");
    for (bytes, cause, fix) in [
        (Vec::new(), "not a WebAssembly component", "build the plugin"),
        (b"version https://git-lfs".to_vec(), "not a WebAssembly component", "build the plugin"),
        (precompiled, "not a WebAssembly component", "build the plugin"),
        (wat::parse_str("(module)").unwrap(), "a core WebAssembly module", "wasm32-wasip2"),
        (whole[..whole.len() / 2].to_vec(), "cut short or damaged", "fetch it again"),
        (export("other:world/run@1.0.0"), "another world", "`skill-plugin`"),
        (import("other:world/api"), "imports `other:world/api`", "`skill-plugin`"),
        (import("planbox:plugin/future@1.9.0"), "planbox:plugin/future@1.9.0", "upgrade planbox"),
        (import("planbox:plugin/files@1.10.0"), "version 1.10.0 of the WIT", "planbox has 1.1.0"),
        (export("planbox:plugin/skill@2.1.0"), "skill@2.1.0", "planbox has version 1.1.0"),
        (mistyped, "is not planbox's", "this planbox's WIT"),
        (export("planbox:plugin/skill@2.0.0"), "skill@2.0.0", "upgrade planbox"),
    ] {
        let project = Project::with_plan("tasks: [{id: a, skill: mine, inputs: {}}]");
        project.write("plugins/mine.wasm", bytes);
        project.planbox(&["check", "plan.yaml"]).exits(2).says(cause);
        let ran = project.run(&[]).exits(2).says("mine.wasm").says(cause).says(fix);
        assert_eq!(ran.report()["status"], "aborted");
    }
}

#[test]
fn a_broken_plugin_stops_only_the_plans_that_name_it() {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {output: x}}]");
    project.write("plugins/other.wasm", "text").run(&[]).exits(0).says("`other` is left out");
    // The built-in of that name must not stand in for it unnoticed.
    project.write("plugins/mock-emit.wasm", "text").run(&[]).exits(2).says("cannot be used");
}

fn with_manifest(manifest: impl AsRef<[u8]>) -> Project {
    let project = Project::new();
    project.write("plugins/mine/plugin.wasm", HandMade::USUAL.bytes());
    project.write("plugins/mine/plugin.toml", manifest);
    project
}

#[test]
fn a_manifest_may_be_saved_in_any_usual_way() {
    let clean =
        "manifest_version = 1\n\n[skills.mine]\ndescription = 'Café'\nrequests = ['run:git']\n";
    let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("# Mine\n\n{}", clean.trim()),
    ];
    for manifest in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let found = inspect(&with_manifest(manifest), "mine", &[]);
        assert_eq!(
            (&found["description"], &found["requests"]),
            (&json!("Café"), &json!(["run:git"]))
        );
    }
}

#[test]
fn a_mistake_in_a_manifest_is_named() {
    let v1 = |rest| format!("manifest_version = 1\n{rest}");
    for (manifest, said) in [
        ("[skills.mine]".to_owned(), "needs `manifest_version = 1`"),
        ("manifest_version = 2\nnew = true".to_owned(), "manifest_version 2; upgrade planbox"),
        (v1(""), "it serves nothing"),
        (v1("[skill.mine]"), "unknown field `skill`"),
        (v1("[skills.mine]\nrequests = ['all']"), "cannot request `all`"),
        (v1("[skills.mine]\nrequires = ['exec:git']"), "`exec:git` is not a grant"),
        (v1("[skills.mine]\n[skills.'../a']"), "a name may hold only"),
        (v1("[skills.mine]\n[validators.v]\nextension = '../a'"), "write `extension` as letters"),
        (v1("[skills.mine]\ninput_schema = {type = 7}"), "its input_schema is not valid"),
        (
            v1("component = 'out/mine.wasm'\n[skills.mine]"),
            "mine.wasm is missing; run `planbox plugin build`",
        ),
        (v1("[validators.mine]"), "does not export `planbox:plugin/validator`"),
    ] {
        with_manifest(manifest).planbox(&["plugin", "inspect", "mine"]).exits(2).says(said);
    }
}

#[test]
fn a_folder_that_lacks_its_manifest_says_so() {
    let project = Project::new();
    project.write("plugins/mine/plugin.wasm", HandMade::USUAL.bytes());
    project.planbox(&["call", "mine"]).exits(2).says("has no plugin.toml");
    project.write("plugins/mine/Plugin.TOML", "");
    project.planbox(&["call", "mine"]).exits(2).says("must be a file named plugin.toml");
}

#[test]
fn an_input_schema_is_checked_before_the_run() {
    let schema =
        "input_schema = {properties = {path = {type = 'string'}}, additionalProperties = false}";
    let project = with_manifest(format!("manifest_version = 1\n[skills.mine]\n{schema}"));
    project.planbox(&["call", "mine", "-i", "path=a"]).exits(0);
    project.planbox(&["call", "mine", "-i", "paht=a"]).exits(2).says("did you mean `path`?");
}

/// A project with a cache of its own, and the one entry that loading its plugin made.
fn cached() -> (Project, PathBuf) {
    let mut project = Project::new();
    let cache = project.home.join("cache");
    project.set_variable("XDG_CACHE_HOME", cache.to_str().unwrap());
    project.write("plugins/mine.wasm", HandMade::USUAL.bytes());
    project.planbox(&["plugin", "list"]).exits(0);
    assert!(!cache.exists(), "nothing is compiled before it is used");
    inspect(&project, "mine", &[]);
    let mut entries = cache.join("planbox/components").read_dir().unwrap();
    let entry = entries.next().unwrap().unwrap().path();
    assert!(entries.next().is_none());
    (project, entry)
}

#[test]
fn compiled_code_is_kept_for_its_owner_alone_and_used_again() {
    let (project, entry) = cached();
    for path in entry.ancestors().take(3) {
        assert_eq!(path.metadata().unwrap().mode() & 0o077, 0, "{}", path.display());
    }
    let before = entry.metadata().unwrap().ino();
    inspect(&project, "mine", &[]);
    assert_eq!(entry.metadata().unwrap().ino(), before);
}

#[test]
fn a_damaged_cache_entry_is_compiled_again() {
    let (project, entry) = cached();
    let good = fs::read(&entry).unwrap();
    let mut altered = good.clone();
    let text_in = |code: &[u8]| code.windows(9).position(|bytes| bytes == b"hand-made");
    altered[text_in(&good).unwrap()] ^= 1;
    for damaged in [&[][..], &good[..good.len() / 2], &altered] {
        fs::write(&entry, damaged).unwrap();
        inspect(&project, "mine", &[]);
        // The compiler does not give the same bytes each time.
        let mended = fs::read(&entry).unwrap();
        assert!(mended.len() == good.len() && text_in(&mended).is_some());
    }
}

#[test]
fn a_cache_that_others_could_write_is_not_used() {
    let (project, entry) = cached();
    let folder = entry.ancestors().nth(2).unwrap();
    // Valid code of another component, as someone else might put there.
    let other = HandMade { body: "unreachable", ..HandMade::USUAL };
    project.write("plugins/other.wasm", other.bytes());
    inspect(&project, "other", &[]);
    let entries = entry.parent().unwrap().read_dir().unwrap().map(|it| it.unwrap().path());
    fs::copy(entries.filter(|other| *other != entry).last().unwrap(), &entry).unwrap();
    fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();

    let output = project.planbox(&["call", "mine"]).exits(0).result()["output"].take();
    assert_eq!(output, "hand-made");
    assert_has(&project.planbox(&["doctor"]).result()["problems"], "chmod 700");
}
