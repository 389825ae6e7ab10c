//! Runs that are killed at any point, while the user has work of their own.

use std::os::unix::process::ExitStatusExt;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

use super::site::*;

/// Counts the host's git commands, and kills it before or after the one that `$O/point` names.
const KILLING_GIT: &str = r#"[ "$2" = core.hooksPath=/dev/null ] && [ -e "$O/point" ] || exec "$GIT" "$@"
read point when < "$O/point"; [ "$(count git)" = "$point" ] || exec "$GIT" "$@"
echo "$*" >> "$O/killed"
[ "$when" = before ] && kill -9 $PPID && exit
"$GIT" "$@"; kill -9 $PPID"#;

/// The commands that write a landing, among which chance alone would seldom strike.
const LANDING: [&str; 3] = ["unpack-objects", "update-ref --create-reflog", "--batch"];

fn site(same_path: bool) -> Site {
    let site = Site::new(same_path);
    site.sh("echo stashed > b.txt; git stash -q; echo staged > b.txt; git add b.txt; echo loose >> b.txt
        sed -i 8s/.*/user/ a.txt; echo new > new");
    // Each can be run again, as a program that was in flight must allow.
    let commits = "[ -e c${item} ] || echo once > c${item}; git add c${item}; git diff --cached --quiet || git commit -qm 'Add ${item}'";
    let edits = "grep -q 'task' a.txt || sed -i 1s/^/task/ a.txt; echo x > x; echo y > y";
    let each = json!({ "foreach": [1, 2], "parallel_group": "all" });
    site.tasks([task("commit", commits).with(each).checked_by("true"), task("edit", edits)]);
    let (git, outside) = (site.sh("command -v git"), site.outside.display());
    site.script(site.home.join("bin/git"), &format!("GIT='{git}' O='{outside}'\n{KILLING_GIT}"));
    site
}

/// Gives the command that the run was killed at, if it was.
fn kill_at(site: &Site, point: usize, when: &str) -> Option<String> {
    site.write(site.outside.join("point"), format!("{point} {when}\n"));
    let run = site.command(&["run", "plan.yaml", "--workspace", "../run"]).spawn().unwrap();
    let was_killed = run.wait_with_output().unwrap().status.signal() == Some(9);
    site.sh("rm ../outside/point");
    let journal = site.read("../run/journal.jsonl");
    if was_killed && journal.is_empty() {
        site.sh("rm -r ../run");
        site.run(&["--workspace", "../run"]).exits(0);
    }
    let (ran, context) = (site.resume(&["../run"]).exits(0), format!("killed {when} {point}"));

    let mut log = site.log("main");
    log.sort();
    assert_eq!(log, ["Add 1", "Add 2"], "{context}");
    assert_eq!(site.status(), " M a.txt\nMM b.txt\n?? new\n?? x\n?? y", "{context}");
    let files =
        site.sh("git show :b.txt stash:b.txt; cat b.txt new c1 c2; head -1 a.txt; tail -1 a.txt");
    assert_eq!(
        files.replace('\n', " "),
        "staged stashed staged loose new once once task1 user",
        "{context}"
    );
    assert_eq!(site.pool_of(&ran.workspace()), None);
    let journal = site.read("../run/journal.jsonl");
    assert_eq!(landings(&journal), 3, "{context}");
    was_killed.then(|| site.read(site.outside.join("killed")))
}

/// How many instances the journal's `landed` lines stand for.
fn landings(journal: &str) -> usize {
    let lines: Vec<serde_json::Value> =
        journal.lines().map(|it| serde_json::from_str(it).unwrap()).collect();
    let landed = lines.iter().filter(|line| line["event"] == "landed");
    landed
        .map(|line| {
            lines[line["landing"].as_u64().unwrap() as usize - 1]["members"]
                .as_array()
                .unwrap()
                .len()
        })
        .sum()
}

fn kill_at_seeded_points(points: usize) {
    let counted = site(true);
    assert_eq!(kill_at(&counted, 0, "before"), None);
    let (commands, mut random, mut killed) =
        (counted.count("git"), StdRng::seed_from_u64(13), Vec::new());
    while killed.len() < points {
        // Landings are in the second half.
        let first = if killed.len() % 4 == 0 { 1 } else { commands / 2 };
        let when = if random.random() { "before" } else { "after" };
        killed.extend(kill_at(&site(random.random()), random.random_range(first..=commands), when));
    }
    let in_landings =
        killed.iter().filter(|command| LANDING.iter().any(|it| command.contains(it))).count();
    eprintln!("{points} kills among {commands} commands, {in_landings} of them at {LANDING:?}");
}

#[test]
fn each_instance_lands_once_and_the_users_edits_survive() {
    kill_at_seeded_points(3);
}

#[test]
#[ignore = "takes minutes"]
fn so_it_is_after_many_more_kills() {
    kill_at_seeded_points(std::env::var("PLANBOX_KILLS").map_or(40, |it| it.parse().unwrap()));
}

#[test]
fn a_landing_that_was_half_written_is_undone_and_one_that_was_whole_stands() {
    for is_redone in [true, false] {
        let site = Site::new(true);
        let (git, log) = (site.sh("command -v git"), "git log --format=%s");
        let act = if is_redone { String::new() } else { format!("'{git}' \"$@\";") };
        site.script(site.home.join("bin/git"), &format!("case \"$*\" in *--create-reflog*) {act} kill -9 $PPID; exit;; esac; exec '{git}' \"$@\""));
        site.tasks([task("a", "count a; echo new > b.txt; git commit -qam New; : > c")
            .checked_by("[ ! -e forbidden ]")]);
        assert_eq!(site.run(&[]).code, None);
        // Written by now, and against the check.
        site.sh("rm ~/bin/git; [ -e c ]; : > forbidden");
        if is_redone {
            site.resume(&[]).exits(1);
            assert_eq!((site.sh(log), site.status()), ("Start".into(), "?? forbidden".into()));
        } else {
            assert_eq!(attempts(&site.resume(&[]).exits(0).task("a")), "ok");
            assert_eq!((site.sh(log), site.count("a")), ("New\nStart".into(), 1));
        }
    }
}
