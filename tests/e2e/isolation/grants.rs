//! Changes are held to the grants, whoever made them.

use serde_json::json;

use super::site::*;
use crate::support::assert_has;
use crate::support::fake_agent::{FakeAgent, Play};

#[test]
fn an_agent_program_that_edits_outside_its_grant_is_rejected_and_then_told_so() {
    both_ways(|site| {
        let plays =
            ["echo new > a.txt; echo new > b.txt; echo Done", "git checkout -q b.txt; echo Done"];
        let agent = FakeAgent::install(&site, "agent", plays.map(Play::sh));
        let settings = site.read(site.home.join(".config/planbox/planbox.toml"));
        site.configure(&format!("{settings}\n{}", agent.tier("sonnet")));
        let edit = json!({ "id": "edit", "skill": "prompt", "inputs": { "prompt": "Edit a.txt" }, "allow": ["agent", "write:a.txt"] });
        let ran =
            site.tasks([edit.with(json!({ "retry_on_validation_fail": 1 }))]).run(&[]).exits(0);

        assert_eq!(attempts(&ran.task("edit")), "validation ok");
        assert_has(
            &ran.task("edit")["attempts"][0]["errors"],
            "it changed b.txt, which it may not (denied write:b.txt",
        );
        assert_has(&agent.calls()[1].prompt, "it changed b.txt");
        assert_eq!(site.status(), " M a.txt");
        assert_eq!(site.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
    });
}

#[test]
fn a_new_file_outside_the_grants_is_removed_before_the_validators_run() {
    let site = Site::new(true);
    let edit = task("a", "echo new > a.txt; : > coverage.xml; mkdir cache; : > cache/x")
        .checked_by("[ ! -e coverage.xml ]");
    let ran =
        site.tasks([edit.with(json!({ "allow": ["run:sh", "write:a.txt"] }))]).run(&[]).exits(0);
    assert_eq!(site.sh("git status --porcelain; ls"), " M a.txt\na.txt\nb.txt\nplan.yaml");
    let concerns = [
        "new files outside its `write:` grants were removed: `coverage.xml`",
        "it wrote to ignored paths, which never land: `cache/`",
    ];
    assert_eq!(ran.task("a")["concerns"], json!(concerns));
}

#[test]
fn what_may_not_land_rejects_the_attempt_and_no_accept_lands_it() {
    for (script, error) in [
        ("rm b.txt", "it changed b.txt"),
        ("chmod +x b.txt", "it changed b.txt"),
        (": > c; git add c; git commit -qm C; git rm -q c; git commit -qm Gone", "it changed c,"),
        (": > src/planbox.toml", "never writable"),
        (": > .env", "it changed .env"),
        ("ln -s ../../outside src/out", "the link src/out leads out of the project"),
        (
            "ln -s /etc src/out; git add src/out; git commit -qm L; rm src/out",
            "leads out of the project",
        ),
        ("git commit -q --amend -m Other", "the history was rewritten"),
        ("git commit -qam Mine", "a commit holds src/users, which had uncommitted edits"),
        ("git rev-parse HEAD > .git/MERGE_HEAD", "a merge is in progress"),
        ("rm -rf .git", "the copy's .git was removed or replaced"),
    ] {
        let site = Site::new(true);
        site.sh("mkdir src; : > src/users; git add .; git commit -qm Src; echo edit > src/users");
        let policy = json!({ "policy": "probe", "decision": "accept" });
        let edit = task("a", &format!("echo new > src/a; {script}"));
        site.install("probe");
        let ran = site
            .tasks([edit.with(json!({ "allow": ["run:sh", "write:src/**"], "on_fail": policy }))])
            .run(&[])
            .exits(1);
        assert_has(reason(&ran, "a"), error);
        site.resume(&["--accept", "a"]).exits(2).says(error);
        assert_eq!((site.status(), site.log("main").len()), (" M src/users".into(), 1), "{script}");
    }
}

#[test]
fn what_is_planted_in_a_copy_stays_there_and_the_host_never_runs_it() {
    both_ways(|site| {
        let plant = r#"printf '#!/bin/sh\ncount planted; cat\n' > .git/evil; chmod +x .git/evil; evil=$PWD/.git/evil
            echo x > b.txt; git commit -qam Edit; git branch side; echo y > a.txt; git stash -q; echo z >> b.txt
            for hook in reference-transaction post-index-change post-checkout pre-commit; do cp $evil .git/hooks/$hook; done
            echo '* filter=evil diff=evil merge=evil' > .gitattributes
            for key in core.fsmonitor filter.evil.clean filter.evil.smudge diff.evil.textconv merge.evil.driver gpg.program; do
              git config $key $evil; done; meet 2"#;
        let other =
            task("other", "meet 2; : > c; git add c; git commit -qm Other").checked_by("true");
        let next = task(
            "next",
            "git branch > seen; git stash list >> seen; ls .git/hooks >> seen; ! git config gpg.program",
        );
        let next = next.with(json!({ "depends_on": ["plant", "other"] }));
        let plant = task("plant", plant).checked_by("sleep 0.3; echo junk > a.txt");
        site.tasks([plant, other, next]).run(&[]).exits(0);
        assert_eq!((site.count("planted"), site.read("seen")), (0, "* main\n".into()));
        assert_eq!(site.sh("git branch; git stash list; ! git config core.fsmonitor"), "* main");
    });
}

#[test]
#[ignore = "needs Landlock"]
fn no_program_or_plugin_in_a_copy_writes_to_the_project_or_its_record() {
    both_ways(|site| {
        let (real, steps) =
            (site.root.display(), json!([{ "write": [site.root.join("b.txt"), "x"] }]));
        let script = format!(
            "echo x > '{real}/a.txt' || true; ! echo x >> ${{workspace}}/journal.jsonl; git clean -qffdx || true"
        );
        let plugin = json!({ "id": "plugin", "skill": "probe", "inputs": { "steps": steps } });
        site.install("probe");
        site.tasks([task("program", &script).checked_by("false"), plugin.checked_by("false")]);
        let ran = site.run(&["--allow", &format!("write:{real}/**")]).exits(1);
        assert_eq!(
            (site.status(), attempts(&ran.task("program"))),
            (String::new(), "validation".into())
        );
    });
}
