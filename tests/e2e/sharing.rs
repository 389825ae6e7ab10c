//! `plugin add` from a file or a URL, `plugin remove`, and `planbox.lock`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::hand_made::{HandMade, with_embedded};
use crate::support::listener::{Listener, response};
use crate::support::probe::link;
use crate::support::{Project, Ran, Terminal, assert_has};

const LOCK: &str = "planbox.lock";
const PLAN: &str = "tasks: [{id: a, skill: mine, inputs: {}}]";

/// The skill `mine`, which outputs `hand-made`.
fn mine(version: &str, requests: &[&str]) -> Vec<u8> {
    let manifest = format!("version = '{version}'\n[skills.mine]\nrequests = {requests:?}");
    with_embedded(&HandMade::USUAL.bytes(), &manifest)
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

pub fn add(project: &Project, source: &str) -> Ran {
    project.planbox(&["plugin", "add", source, "--yes"])
}

/// Puts `bytes` beside the project, and gives their path.
fn offer(project: &Project, bytes: &[u8]) -> &'static str {
    project.write("../outside/mine.wasm", bytes);
    "../outside/mine.wasm"
}

/// Every file and folder below `folder`.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut found = BTreeMap::new();
    for path in paths {
        found.extend(path.is_dir().then(|| contents(&path)).into_iter().flatten());
        found.insert(path.clone(), fs::read(path).ok());
    }
    found
}

fn copies(project: &Project) -> Vec<PathBuf> {
    contents(&project.root.join(".planbox/plugins")).into_keys().collect()
}

/// The project's files on another machine, where nothing was fetched yet.
pub fn clone_of(project: &Project) -> Project {
    let clone = Project::new();
    for (path, bytes) in contents(&project.root) {
        bytes.map(|bytes| clone.write(path.strip_prefix(&project.root).unwrap(), bytes));
    }
    clone
}

#[track_caller]
fn assert_runs_mine(project: &Project) -> Ran {
    let ran = project.run(&[]).exits(0);
    assert_eq!(ran.read("artefacts/a.txt"), "hand-made");
    ran
}

#[test]
fn a_file_is_copied_pinned_and_used_in_a_clone() {
    let (project, bytes) = (Project::with_plan(PLAN), mine("1.0", &["run:git"]));
    let added = add(&project, offer(&project, &bytes)).exits(0).says(&digest(&bytes));
    let [copy] = &copies(&project)[..] else { panic!("{:?}", copies(&project)) };
    assert_has(added.stdout, copy.strip_prefix(&project.root).unwrap().to_str().unwrap());

    let pin = json!({
        "source": "local",
        "digest": digest(&bytes),
        "version": "1.0",
        "serves": {"skill/mine": ["run:git"]},
    });
    let lock: serde_json::Value = toml::from_str(&project.read(LOCK)).unwrap();
    assert_eq!(lock, json!({"lock_version": 1, "plugins": {"mine": pin}}));
    assert_runs_mine(&clone_of(&project));

    project.write(copy, mine("1.1", &["run:git"]));
    project.run(&[]).exits(2).says("has changed").says(&digest(&bytes));
    fs::remove_file(copy).unwrap();
    project.run(&[]).exits(2).says("is missing; commit it");
}

#[test]
fn a_clone_fetches_the_pinned_bytes_once_and_refuses_others() {
    let served = Arc::new(Mutex::new(mine("1.0", &[])));
    let file = Arc::clone(&served);
    let server = Listener::responding(move |path| match path {
        "/latest.wasm" => response("302 Found\r\nLocation: /1.wasm", b""),
        _ => response("200 OK", &file.lock().unwrap()),
    });
    let project = Project::with_plan(PLAN);
    add(&project, &format!("{}latest.wasm", server.url())).exits(0);
    assert!(!project.root.join(".planbox").exists());
    let [early, late] = [clone_of(&project), clone_of(&project)];
    assert_runs_mine(&early).says("fetching `mine`");

    *served.lock().unwrap() = mine("1.1", &[]);
    let requests = server.heads().len();
    assert_runs_mine(&project);
    assert_runs_mine(&early);
    assert_eq!(server.heads().len(), requests);
    late.run(&[]).exits(2).says("has changed").says(&digest(&mine("1.0", &[])));
    assert_eq!(late.read(LOCK), project.read(LOCK));

    // What was fetched is checked at each use, too.
    let store = contents(&early.home.join(".local/state/planbox/plugins"));
    early.write(store.keys().next().unwrap(), mine("1.1", &[]));
    early.run(&[]).exits(2).says("has changed");
}

#[test]
fn the_requests_are_shown_before_anything_is_added() {
    let project = Project::new();
    let args = ["plugin", "add", offer(&project, &mine("1.0", &["net:a.example"]))];
    project.planbox(&args).exits(2).says("requests net:a.example").says("pass --yes");
    for (answer, code) in [("no", 2), ("yes", 0)] {
        let mut terminal = Terminal::start(&project, &args);
        terminal.wait_for("requests net:a.example: it can send").wait_for("Add `mine`?");
        assert_eq!(contents(&project.root), BTreeMap::new());
        terminal.press(answer).press("\n");
        terminal.finish().exits(code);
    }
    assert_has(project.read(LOCK), "net:a.example");
}

#[test]
fn an_update_asks_again_only_if_it_requests_or_serves_more() {
    let project = Project::new();
    let update = |bytes: &[u8]| project.planbox(&["plugin", "add", offer(&project, bytes)]);
    add(&project, offer(&project, &mine("1.0", &["run:git", "env:A"]))).exits(0);
    let less = mine("1.1", &["run:git"]);
    assert_has(update(&less).exits(0).stdout, "Updated `mine`");
    assert_has(update(&less).exits(0).stdout, "up to date");
    assert_eq!(fs::read(&copies(&project)[0]).unwrap(), less);
    assert_eq!(copies(&project).len(), 1);

    let before = contents(&project.root);
    let more = mine("2.0", &["run:git", "env:A"]);
    let wider = with_embedded(&less, "[skills.mine]\n[skills.glob]");
    update(&wider).exits(2).says("replaces the built-in").says("This version adds skill/glob.");
    update(&more).exits(2).says("This version adds env:A for skill/mine.");
    assert_eq!(contents(&project.root), before);
    add(&project, offer(&project, &more)).exits(0);
    assert_has(project.read(LOCK), &digest(&more));
}

#[test]
fn bad_input_leaves_the_project_as_it_was() {
    let good = mine("1.0", &[]);
    let skill = |export, result| HandMade { export, result, ..HandMade::USUAL }.bytes();
    let future = r#"(import "planbox:plugin/future@1.9.0" (instance (export "f" (func))))"#;
    let usual = HandMade::USUAL.export;
    let no_run = format!(r#"(component (instance $empty) (export "{usual}" (instance $empty)))"#);
    let files = [
        (wat::parse_str("(module)").unwrap(), "a core WebAssembly module"),
        (good[..good.len() - 1].to_vec(), "cut short or damaged"),
        (b"<html>Sign in</html>".to_vec(), "not a WebAssembly component"),
        (wat::parse_str("(component)").unwrap(), "`skill-plugin`"),
        (wat::parse_str(no_run).unwrap(), "this planbox's WIT"),
        (skill(usual, "string"), "this planbox's WIT"),
        (HandMade { imports: future, ..HandMade::USUAL }.bytes(), "upgrade planbox"),
        (skill("planbox:plugin/skill@2.0.0", HandMade::USUAL.result), "upgrade planbox"),
        (with_embedded(&good, "[validators.mine]"), "does not export `planbox:plugin/validator"),
        (with_embedded(&good, "[skills.'../mine']"), "a name may hold only"),
    ];
    let whole = response("200 OK", &good);
    let server = Listener::responding(move |path| match path {
        "/cut.wasm" => whole[..whole.len() - 1].to_vec(),
        "/loop.wasm" => response("302 Found\r\nLocation: /loop.wasm", b""),
        "/large.wasm" => response("200 OK", &[0; 100_001]),
        "/silent.wasm" => Vec::new(),
        _ => response("404 Not Found", b""),
    });
    let url = |name: &str| format!("{}{name}.wasm", server.url());
    let sources = [
        (url("gone"), "answered 404"),
        (url("cut"), "the download is incomplete"),
        (url("loop"), "redirects more than"),
        (url("large"), "limits.component_size"),
        (url("silent"), "cannot fetch"),
        (url("gone").replace("http:", "ftp:"), "starts with https://"),
        (url("gone").replace("//", "//me:secret@"), "user name or password"),
        ("nowhere.wasm".to_owned(), "does not exist"),
        ("../outside".to_owned(), "has no plugin.toml"),
    ];

    let project = Project::with_plan(PLAN);
    project.configure("limits.component_size = '100 kB'");
    add(&project, offer(&project, &good)).exits(0);
    let before = contents(&project.root);
    for (bytes, cause) in files {
        add(&project, offer(&project, &bytes)).exits(2).says(cause);
    }
    for (source, cause) in sources {
        add(&project, &source).exits(2).says(cause);
    }
    for (name, cause) in [("../../x", "letters, digits"), ("other", "already serves skill/mine")] {
        let args = ["plugin", "add", offer(&project, &good), "--yes", "--name", name];
        project.planbox(&args).exits(2).says(cause);
    }
    assert_eq!(contents(&project.root), before);
}

#[test]
fn a_folder_is_added_only_if_its_component_holds_its_manifest() {
    let (project, manifest) = (Project::with_plan(PLAN), "[skills.mine]\n");
    let bare = HandMade::USUAL.bytes();
    project.write("../outside/plugin.toml", format!("manifest_version = 1\n{manifest}"));
    add(project.write("../outside/plugin.wasm", &bare), "../outside").exits(2).says("plugin build");
    project.write("../outside/plugin.wasm", with_embedded(&bare, manifest));
    add(&project, "../outside").exits(0);
    assert_runs_mine(&project);
}

#[test]
fn a_component_with_no_manifest_serves_the_name_that_it_is_given() {
    let project = Project::with_plan(PLAN);
    project.write("../outside/v1.2.wasm", HandMade::USUAL.bytes());
    add(&project, "../outside/v1.2.wasm").exits(2).says("--name");
    let args = ["plugin", "add", "../outside/v1.2.wasm", "--yes", "--name", "mine"];
    project.planbox(&args).exits(0).says("requests no grant");
    assert_runs_mine(&project);
}

#[test]
fn removing_takes_out_the_pin_and_the_copy() {
    let project = Project::with_plan(PLAN);
    add(&project, offer(&project, &mine("1.0", &[]))).exits(0);
    project.planbox(&["plugin", "remove", "mien"]).exits(2).says("`mine`");
    project.planbox(&["plugin", "remove", "mine"]).exits(0);
    assert!(copies(&project).is_empty());
    project.planbox(&["check", "plan.yaml"]).exits(2).says("unknown skill `mine`");
}

#[test]
fn a_lock_file_is_read_as_it_was_saved_or_its_fault_is_named() {
    let project = Project::with_plan(PLAN);
    let source = offer(&project, &mine("1.0", &["run:git"]));
    add(&project, source).exits(0);
    let lock = project.read(LOCK);
    assert_runs_mine(project.write(LOCK, format!("\u{feff}{}", lock.replace('\n', "\r\n"))));

    project.write(LOCK, lock.replace("\"run:git\"", ""));
    project.run(&[]).exits(2).says("leaves out run:git for skill/mine");
    for (damaged, cause) in [
        (format!("<<<<<<< HEAD\n{lock}"), "merge conflict"),
        (lock.replace("lock_version = 1", "lock_version = 2\nnew = 1"), "upgrade planbox"),
        (lock.replace("plugins.mine", "plugins.'../mine'"), "letters, digits"),
        (lock.replace("\"local\"", "\"../outside/mine.wasm\""), "starts with https://"),
    ] {
        project.write(LOCK, &damaged).run(&[]).exits(2).says(LOCK).says(cause);
        add(&project, source).exits(2).says(cause);
        assert_eq!(project.read(LOCK), damaged);
    }
}

#[test]
fn a_link_in_the_project_cannot_send_a_write_elsewhere() {
    for (path, target) in [(".planbox", "../outside"), (LOCK, "../outside/mine.wasm")] {
        let project = Project::new();
        let source = offer(&project, &mine("1.0", &[]));
        link(&project, path, target);
        let before = contents(&project.outside);
        add(&project, source).exits(2).says("leads out of the project");
        assert_eq!(contents(&project.outside), before);
    }
}

#[test]
fn adding_at_the_same_time_loses_nothing() {
    let (project, names) = (Project::new(), ["a", "b", "c", "d"]);
    let source = offer(&project, &HandMade::USUAL.bytes());
    let start = |name| project.command(&["plugin", "add", source, "--yes", "--name", name]).spawn();
    for child in names.map(start) {
        project.wait(child.unwrap()).exits(0);
    }
    names.iter().for_each(|name| assert_has(project.read(LOCK), &format!("[plugins.{name}]")));
}

#[test]
fn what_a_manifest_says_cannot_steer_the_terminal() {
    let project = Project::new();
    add(&project, offer(&project, &mine("1.0", &[]))).exits(0);
    let manifest = r#"version = "\u001b[2J"
        skills.mine = { description = "a\n  requests no grant", requests = ["read:\u001b[2K\rA]"] }"#;
    let args = ["plugin", "add", offer(&project, &with_embedded(&mine("1.0", &[]), manifest))];
    let mut terminal = Terminal::start(&project, &args);
    terminal.answer("Update `mine`?", "no");
    let shown = terminal.finish().exits(2).stderr;
    assert_has(&shown, r"read:\u{1b}[2K\rA]");
    for part in ["\x1b[2J", "\x1b[2K\rA", "  requests no grant\n"] {
        assert!(!shown.contains(part), "{shown:?}");
    }
}
