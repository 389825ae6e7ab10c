//! What a copy starts with.

use serde_json::json;

use super::site::*;
use crate::support::assert_has;
use crate::support::probe::output;

#[test]
fn a_copy_has_the_projects_state_settings_and_hooks_and_no_other_run() {
    both_ways(|site| {
        site.script(".git/hooks/commit-msg", "echo Hooked > $1").script("tool", "echo tool");
        site.sh("git switch -qc work; git tag v1; git config user.name 'Cy \"C\" Day'; rm b.txt; echo x > a.txt; ln -s tool link; mkdir empty");
        let look = "[ ! -e b.txt ]; [ -d empty ]; [ ! -e old ]; [ \"$PWD\" = ${project_root} ]
            echo $(./link) $(cat a.txt) $(git branch --show-current) $(git describe --tags) $(ls .pharaoh/runs | grep -c first) > seen
            git add seen; git commit -qm Seen";
        site.plan("tasks: [{id: a, skill: mock-emit, inputs: {output: x}}]");
        site.run(&["--workspace", "old"]).exits(0);
        site.run(&["--workspace", ".pharaoh/runs/first"]).exits(0);
        site.tasks([task("look", look)]).run(&[]).exits(0);
        assert_eq!(
            site.sh("cat seen; git log -1 --format='%s %an'"),
            "tool x work v1 0\nHooked Cy \"C\" Day"
        );
    });
}

#[test]
fn a_pooled_copy_keeps_nothing_of_its_last_instance() {
    both_ways(|site| {
        let spoil = task("spoil", "[ -z \"$(git status --porcelain)\" ]; [ -f b.txt ]; [ $(git rev-list --count HEAD) = 1 ]
            echo x > a.txt; git commit -qam X; rm b.txt; mkdir b.txt new; : > new/x; echo hidden >> .gitignore; : > hidden; chmod 555 new");
        let ran = site
            .tasks([spoil.checked_by("false").with(json!({ "foreach": [1, 2, 3] }))])
            .run(&[])
            .exits(1);
        for instance in ran.task("spoil")["foreach_instances"].as_array().unwrap() {
            assert_eq!(attempts(instance), "validation");
        }
    });
}

#[test]
fn a_project_in_no_repository_works_and_gains_none() {
    for same_path in [false, true] {
        let site = Site::without_git(same_path);
        let edit =
            |id, line| task(id, &format!("[ ! -e .git ]; meet 2; sed -i {line}s/.*/{id}/ a.txt"));
        site.tasks([edit("x", 1), edit("y", 8)]).run(&[]).exits(0);
        assert_eq!(site.sh("[ ! -e .git ]; cat a.txt | tr -d '\\n'"), "x234567y");
    }
}

#[test]
fn a_folder_within_a_repository_works_and_nothing_beside_it_lands() {
    both_ways(|site| {
        let run = |script| {
            site.tasks([task("a", script)])
                .sh("mkdir -p app; mv plan.yaml app; echo plan.yaml > app/.gitignore");
            site.planbox(&["run", "app/plan.yaml"])
        };
        run("cp ../b.txt c; git add c; git commit -qm C").exits(0);
        assert_eq!(site.sh("git show HEAD:app/c; [ ! -e app/.git ]"), "b");
        assert_has(reason(&run("echo x > ../b.txt").exits(1), "a"), "it changed b.txt");
    });
}

#[test]
fn a_repository_with_no_commit_gets_its_first() {
    let site = Site::without_git(true);
    site.sh("git init -q -b main --template=");
    site.tasks([task("a", ": > c; git add c; git commit -qm First")]).run(&[]).exits(0);
    assert_eq!(site.sh("git log --format=%s; git ls-files"), "First\nc");
}

#[test]
fn a_submodules_files_are_there_and_edits_to_them_land_but_its_commits_do_not() {
    both_ways(|site| {
        site.sh("git init -q --template= ../lib; cd ../lib; echo lib > code; git add .; git commit -qm Lib; cd ../project
            git -c protocol.file.allow=always submodule add -q ../lib; git commit -qm Sub");
        let edit = task(
            "a",
            "[ -z \"$(git status --porcelain)\" ]; git -C lib log --format=%s >> lib/code",
        );
        site.tasks([edit]).run(&[]).exits(0);
        assert_eq!(site.sh("cat lib/code; git -C lib status --porcelain"), "lib\nLib\n M code");
        let ran = site.tasks([task("a", "git -C lib commit -qam Moved")]).run(&[]).exits(1);
        assert_has(reason(&ran, "a"), "the submodule lib is at another commit");

        let steps =
            json!([{ "run_at": ["HEAD", ["sh", "-c", "cat lib/code; git status --porcelain"]] }]);
        site.install("probe");
        let ran = site
            .tasks([json!({ "id": "a", "skill": "probe", "inputs": { "steps": steps } })])
            .run(&[])
            .exits(0);
        assert_eq!(output(&ran, "a"), json!(["lib\n"]));
    });
}

#[test]
fn a_throw_away_copy_is_at_its_commit_and_leaves_nothing() {
    both_ways(|site| {
        site.write(".gitattributes", "a.txt eol=crlf\n");
        site.sh("echo second > b.txt; rm a.txt; git checkout -q a.txt; git add .; git commit -qm Second; echo loose > b.txt; : > new");
        let at = |commit| json!({ "run_at": [commit, ["sh", "-c", "cat b.txt; head -1 a.txt; ls new; echo x > b.txt"]] });
        let steps = json!([at("HEAD"), at("HEAD~"), at("--help"), { "run_at": ["HEAD", ["cat"]] }]);
        site.install("probe");
        for isolate in [false, true] {
            let task = json!({ "id": "a", "skill": "probe", "isolate": isolate, "inputs": { "steps": steps } });
            let results = output(&site.tasks([task]).run(&[]).exits(0), "a");
            assert_eq!([&results[0], &results[1]], ["second\n1\r\n", "b\n1\r\n"]);
            assert_has(&results[2]["message"], "names no commit");
            assert_eq!(
                (&results[3]["error"], site.read("b.txt")),
                (&json!("denied"), "loose\n".into())
            );
        }
    });
}

#[test]
fn with_a_path_of_its_own_a_copy_has_what_is_carried_and_what_setup_makes() {
    let site = Site::new(false);
    site.write("x.log", "x")
        .write("y.log", "y")
        .write("cache/z", "z")
        .write(".worktreeinclude", "\u{feff}cache/\r\n");
    let look = task(
        "look",
        "[ ! -e y.log ]; cat x.log cache/z made.log > seen${item}; [ ${item} != 3 ] || echo new > b.txt",
    );
    let setup = "isolation: {carry: [x.log], setup: [sh, -c, 'count setup; cp b.txt made.log; : > stray'], setup_files: [b.txt]}";
    site.tasks_and([look.with(json!({ "foreach": [1, 2, 3, 4] }))], setup).run(&[]).exits(0);
    assert_eq!(site.sh("cat seen*; [ ! -e stray ]"), "xzb\nxzb\nxzb\nxznew");
    assert_eq!(site.count("setup"), 2);
}

#[test]
fn with_a_path_of_its_own_a_copy_cannot_run_the_projects_code() {
    let site = Site::new(false);
    site.write("cache/site.pth", format!("{}\n", site.root.display()));
    let ran =
        site.tasks_and([task("a", "count ran")], "isolation: {carry: [cache]}").run(&[]).exits(1);
    assert_has(reason(&ran, "a"), "the carried file cache/site.pth holds the project's path");
    assert_has(reason(&ran, "a"), "`setup`");
    assert_eq!(site.count("ran"), 0);
}

#[test]
fn an_output_names_the_project_and_not_the_copy() {
    both_ways(|site| {
        let ran = site.tasks([task("a", "echo ${project_root}/b.txt $PWD")]).run(&[]).exits(0);
        assert_eq!(
            ran.read("artefacts/a.txt"),
            format!("{0}/b.txt {0}\ndone\n", site.root.display())
        );
        assert_eq!(site.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
    });
}

#[test]
fn an_empty_git_folder_above_the_project_is_no_repository() {
    let site = Site::without_git(false);
    site.sh("mkdir ../.git");
    site.tasks([task("a", "echo new > b.txt")]).run(&[]).exits(0);
    assert_eq!(site.read("b.txt"), "new\n");
}
