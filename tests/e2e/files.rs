//! Where the `files` interface lets a plugin go.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::probe::{
    DONE, Expect, NOT_FOUND, allowing, assert_came_to, check, denied, gives, install_with, link,
    output,
};
use crate::support::{Project, assert_has};

const EVERYTHING: [&str; 4] = ["--allow", "read:/**", "--allow", "write:/**"];

fn read(path: impl AsRef<Path>) -> Value {
    json!({ "read": path.as_ref() })
}

fn write(path: impl AsRef<Path>) -> Value {
    json!({ "write": [path.as_ref(), "new"] })
}

fn remove(path: impl AsRef<Path>) -> Value {
    json!({ "remove": path.as_ref() })
}

#[test]
fn with_no_grant_it_reads_the_project_and_writes_only_its_own_files() {
    let project = Project::new();
    project.write("src/a.txt", "old");
    let cases = [
        (read("src/a.txt"), gives("old")),
        (read("src/../src/./a.txt"), gives("old")),
        (read(project.root.join("src/a.txt")), gives("old")),
        (read("src/missing.txt"), NOT_FOUND),
        (json!({ "stat": "src/missing.txt" }), gives(Value::Null)),
        (json!({ "list": "src" }), gives(["src/a.txt"])),
        (write("src/a.txt"), denied("it needs --allow write:src/a.txt")),
        (remove("src/a.txt"), denied("it needs --allow write:src/a.txt")),
        (write("$SCRATCH/deep/a"), DONE),
        (read("$SCRATCH/deep/a"), gives("new")),
        (write("$SCRATCH/../a"), denied("only new files under artefacts/")),
        (write("${workspace}/artefacts/notes/a.md"), DONE),
    ];
    let ran = check(&project, &[], &cases);
    assert_eq!(ran.read("artefacts/notes/a.md"), "new");
    assert_eq!(project.read("src/a.txt"), "old");
}

#[test]
fn dots_absolute_paths_and_links_do_not_leave_the_project() {
    let project = Project::new();
    project.write("../outside/a.txt", "old").write("../project-2/a.txt", "old");
    link(&project, "file", "../outside/a.txt");
    link(&project, "folder", &project.outside);
    let absolute = project.outside.join("a.txt");
    let mut cases = vec![
        (read("../outside/missing.txt"), denied("it needs")),
        (write("folder/new.txt"), denied("it needs")),
        (json!({ "list": ".." }), denied("it needs")),
        (json!({ "list": "folder" }), denied("it needs")),
        (json!({ "glob": "../outside/*" }), denied("it needs")),
        (json!({ "glob": "folder/*" }), denied("it needs")),
        (json!({ "glob": "**/a.txt" }), gives(json!([]))),
        (json!({ "glob": "f*" }), gives(json!([]))),
        (remove("folder/a.txt"), denied("it needs")),
    ];
    for path in [
        "../outside/a.txt",
        "../project-2/a.txt",
        "missing/../../outside/a.txt",
        "missing/../folder/a.txt",
        absolute.to_str().unwrap(),
        "file",
        "folder/a.txt",
    ] {
        let steps = [read(path), write(path), json!({ "stat": path })];
        cases.extend(steps.map(|step| (step, denied("it needs --allow"))));
    }
    cases.push((remove("file"), DONE));
    check(&project, &allowing(&["read:**", "write:**"]), &cases);
    assert_eq!(project.read(absolute), "old");
    assert_eq!(project.outside.read_dir().unwrap().count(), 1);
}

#[test]
fn a_link_cannot_stretch_a_write_grant() {
    let project = Project::new();
    project.write("src/a.txt", "old").write("src/b.txt", "old");
    link(&project, "out/src", "../src");
    link(&project, "out/dangling", "../src/new.txt");
    link(&project, "out/loop", "loop");
    link(&project, "granted", "src");
    std::fs::hard_link(project.root.join("src/b.txt"), project.root.join("out/hard")).unwrap();
    let cases = [
        (write("out/src/a.txt"), denied("write:src/a.txt")),
        (write("granted/a.txt"), denied("write:src/a.txt")),
        (write("out/dangling"), Expect::Fails("failed", "not a regular file")),
        (write("out/loop"), Expect::Fails("failed", "symbolic links")),
        (write("out/hard"), DONE),
    ];
    check(&project, &allowing(&["write:out/**", "write:granted/**"]), &cases);
    assert_eq!([project.read("src/a.txt"), project.read("src/b.txt")], ["old", "old"]);
    assert!(!project.root.join("src/new.txt").exists());
}

#[test]
fn pipes_folders_and_odd_names_give_an_error_and_no_hang() {
    let project = Project::new();
    project.write("data/a.txt", "old");
    assert!(project.program("mkfifo").arg("data/pipe").status().unwrap().success());
    let not_a_file = Expect::Fails("failed", "not a regular file");
    let cases = [
        (read("data/pipe"), not_a_file.clone()),
        (write("data/pipe"), not_a_file.clone()),
        (read("data"), not_a_file.clone()),
        (read(""), not_a_file.clone()),
        (write("data"), not_a_file),
        (json!({ "list": "data/pipe" }), Expect::Fails("not-found", "data/pipe")),
        (json!({ "list": "data" }), gives(["data/a.txt"])),
        (read("data/a.txt\0"), Expect::Fails("failed", "NUL")),
        (json!({ "glob": "data/[" }), Expect::Fails("invalid", "unclosed")),
        (write("data/déjà vu [1].txt"), DONE),
    ];
    check(&project, &allowing(&["write:data"]), &cases);
}

const SECRETS: [&str; 8] = [
    ".env",
    ".env.local",
    "app/.ENV",
    "certs/site.pem",
    "certs/site.key",
    "deploy/id_ed25519",
    ".git/config",
    "vendor/lib/.git/config",
];

#[test]
fn secrets_and_git_need_a_grant_that_names_them() {
    let project = Project::new();
    link(&project, "innocent.txt", ".env");
    project.write("app/main.rs", "code");
    let mut cases = vec![
        (read("innocent.txt"), denied("it needs --allow read:.env")),
        (write(".git/hooks/pre-commit"), denied("it needs")),
        (json!({ "glob": "{app,certs,deploy,.git}/*" }), gives(["app/main.rs"])),
        (json!({ "glob": "{.env*,innocent.txt}" }), gives(json!([]))),
    ];
    for path in SECRETS {
        project.write(path, "KEY=old-value");
        cases
            .extend([read(path), write(path), remove(path)].map(|step| (step, denied("it needs"))));
    }
    check(
        &project,
        &[&EVERYTHING[..], &allowing(&["all", "read:**", "write:**"])].concat(),
        &cases,
    );

    let cases = [
        (read(".env"), gives("KEY=old-value")),
        (read(".git/config"), gives("KEY=old-value")),
        (read(".env.local"), denied("it needs --allow read:.env.local")),
        (write("certs/site.pem"), DONE),
        (write("certs/site.key"), denied("it needs")),
    ];
    check(&project, &allowing(&["read:.env", "read:.git/**", "write:**/*.pem"]), &cases);
}

#[test]
fn a_secret_file_is_journalled_by_name_alone() {
    let project = Project::new();
    project.write(".env", "KEY=a-long-secret").install("probe").plan(
        "tasks: [{id: a, skill: probe, inputs: {steps: [{read: .env}, must], blocked: read it}}]",
    );
    let ran = project.run(&allowing(&["read:.env"])).exits(1).says("read it");
    assert!(!ran.read("journal.jsonl").contains("a-long-secret"));
}

#[test]
fn plugin_folders_need_a_grant_that_names_them() {
    let project = Project::new();
    project.write("extra/notes.txt", "").write("library/linked/SKILL.md", "Do it.");
    link(&project, ".claude/skills/linked", "../../library/linked");
    link(&project, ".agents/skills", "../library-2");
    project.write("library-2/notes.txt", "");
    install_with(&project, "plugins/built", "unruly", "component = '../../out/b.wasm'\n[skills.b]");
    let paths = [
        "plugins/probe.wasm",
        "Plugins/new.wasm",
        "skills/new/SKILL.md",
        ".claude/skills/new/SKILL.md",
        ".planbox/prompts/skill.md",
        "extra/new.wasm",
        "library-2/new/SKILL.md",
        "library/linked/SKILL.md",
        "out/b.wasm",
    ];
    let mut cases = paths.map(|path| (write(path), denied("it needs --allow write:"))).to_vec();
    cases.extend([(write("library/other.txt"), DONE), (write("out/other.txt"), DONE)]);
    check(&project, &["--skills", "extra", "--allow", "write:**", "--allow", "all"], &cases);

    let cases = [(write("skills/new/SKILL.md"), DONE), (write("library/linked/SKILL.md"), DONE)];
    check(&project, &allowing(&["write:skills/**", "write:library/linked"]), &cases);
}

#[test]
fn it_reads_its_own_folder_and_the_skills_folders() {
    let project = Project::new();
    install_with(&project, "../outside/own", "probe", "[skills.own]");
    link(&project, "plugins/own", "../../outside/own");
    for path in ["own/a.txt", "own/.env", "skills/a.txt", "a.txt"] {
        project.write(project.outside.join(path), "old");
    }
    let cases = [
        (read("../outside/own/a.txt"), gives("old")),
        (read("../outside/skills/a.txt"), gives("old")),
        (read("../outside/own/.env"), denied("does not request it")),
        (read("../outside/a.txt"), denied("does not request it")),
    ];
    let args = ["--skills", "../outside/skills"];
    crate::support::probe::check_as(&project, json!({ "skill": "own" }), &args, &cases);
    check(&project, &args, &[(read("../outside/own/a.txt"), denied("it needs"))]);
}

#[test]
fn no_grant_makes_planboxs_own_files_writable() {
    let project = Project::new();
    project.write("ci.toml", "").write("settings/project.toml", "").write("dotfiles/user.toml", "");
    link(&project, "planbox.toml", "settings/project.toml");
    link(&project, "../home/.config/planbox/planbox.toml", project.root.join("dotfiles/user.toml"));
    let state = project.home.join(".local/state/planbox/projects/a");
    let mut cases = vec![(read(&state), denied("it is planbox's own"))];
    let mut grants = vec!["read:/**".to_owned()];
    for path in [
        "planbox.toml",
        "sub/Planbox.toml",
        "planbox.lock",
        "ci.toml",
        "settings/project.toml",
        "dotfiles/user.toml",
        "../home/.config/planbox/other",
        state.to_str().unwrap(),
    ] {
        grants.push(format!("write:{path}"));
        cases.extend([write(path), remove(path)].map(|step| (step, denied("never writable"))));
    }
    let grants = Vec::from_iter(grants.iter().map(String::as_str));
    check(&project, &[&allowing(&grants)[..], &["--config", "ci.toml"]].concat(), &cases);
}

#[test]
fn no_grant_opens_the_rest_of_the_workspace() {
    let mut cases = vec![
        (read("${workspace}/journal.jsonl"), denied("only artefacts/ and runs/ can be read")),
        (write("${workspace}/artefacts/probe.txt"), denied("reserved for a task's output")),
        (write("${workspace}/artefacts/PROBE.txt/a"), denied("reserved for a task's output")),
    ];
    for path in
        ["report.yaml", "journal.jsonl", "runs/probe/return.json", "artefacts", "artefacts/../a"]
    {
        let path = format!("${{workspace}}/{path}");
        cases.extend([write(&path), remove(&path)].map(|step| (step, denied("only new files"))));
    }
    check(&Project::new(), &EVERYTHING, &cases);
}

#[test]
fn an_artefact_belongs_to_the_instance_that_wrote_it() {
    let project = Project::new();
    let artefact = |name: &str| format!("${{workspace}}/artefacts/{name}");
    let cases = [
        (read(artefact("first.md")), gives("new")),
        (write(artefact("first.md")), denied("belongs to another instance")),
        (remove(artefact("first.md")), denied("belongs to another instance")),
        (write(artefact("first.txt")), denied("reserved")),
        (write(artefact("later/7.txt")), denied("reserved")),
        (write(artefact("later")), denied("reserved")),
        (write(artefact("second.md")), DONE),
        (write(artefact("second.md")), DONE),
    ];
    let steps = Vec::from_iter(cases.iter().map(|(step, _)| step));
    let crashes_once =
        json!([write(artefact("first.md")), "must", { "in_attempt": [1, [{ "panic": "once" }]] }]);
    let tasks = json!([
        { "id": "first", "skill": "probe", "inputs": { "steps": crashes_once } },
        { "id": "second", "skill": "probe", "depends_on": ["first"], "inputs": { "steps": steps } },
        { "id": "later", "skill": "probe", "depends_on": ["second"], "foreach": [1], "execution_mode": "inline", "inputs": {} },
    ]);
    let ran = project.install("probe").plan(&format!("tasks: {tasks}")).run(&EVERYTHING).exits(0);
    let results = output(&ran, "second");
    cases.iter().enumerate().for_each(|(index, case)| assert_came_to(&results[index], case));
}

#[test]
fn other_runs_do_not_exist_without_a_grant_that_names_them() {
    let project =
        Project::with_plan("tasks: [{id: earlier, skill: mock-emit, inputs: {output: old}}]");
    let usual = project.run(&[]).exits(0).workspace().join("artefacts/earlier.txt");
    project.run(&["--workspace", "kept"]).exits(0);
    let chosen = Path::new("kept/artefacts/earlier.txt");
    link(&project, "shortcut.txt", &usual);

    let mut cases = vec![
        (json!({ "glob": "**/earlier.txt" }), gives(json!([]))),
        (read("shortcut.txt"), NOT_FOUND),
    ];
    for path in [&usual, chosen] {
        cases.extend([
            (read(path), NOT_FOUND),
            (json!({ "stat": path }), gives(Value::Null)),
            (write(path), denied("other runs are never writable")),
        ]);
    }
    check(&project, &EVERYTHING, &cases);

    let cases = [
        (read(&usual), gives("old")),
        (read(chosen), gives("old")),
        (write(chosen), denied("other runs are never writable")),
    ];
    check(&project, &allowing(&["read:.pharaoh/runs/**", "read:kept", "write:kept"]), &cases);
}

#[test]
fn a_workspace_is_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;

    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {output: x}}]");
    std::fs::create_dir(project.root.join("existing")).unwrap();
    for args in [&[][..], &["--workspace", "new"], &["--workspace", "existing"]] {
        let mode = project.run(args).exits(0).workspace().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o700, "{args:?}");
    }
    assert_has(project.run(&["--workspace", "plugins/run"]).exits(2).stderr, "lies among plugins");
}
