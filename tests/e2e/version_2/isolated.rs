//! Groups, sub-plans and loops that work in one private copy.

use super::lab::{Lab, as_group_and_sub_plan, commit, problem, value};

/// Commits `notes`, and has copies made with paths of their own or as this machine makes them.
fn prepare(lab: &Lab, same_path: bool) {
    eprintln!("with same_path = {same_path}");
    lab.settings(&format!("[isolation]\nsame_path = {same_path}")).write("notes", "start\n");
    commit(lab, "Start");
}

#[test]
fn it_is_one_transaction_and_keeps_its_copy_for_a_resume() {
    let plan =
        "tasks: [{id: work, isolate: true, BODY}, {id: later, depends_on: [work], run: cat notes}]";
    let tasks = "
        - {id: first, run: append notes one}
        - {id: gate, depends_on: [first], run: need go}
        - {id: second, depends_on: [gate], run: append notes two}";
    for same_path in [false, true] {
        as_group_and_sub_plan(plan, tasks, |lab| {
            prepare(&lab, same_path);
            assert_eq!(lab.run(&[]).exits(1).task("work")["changes"]["landed"], false);
            assert_eq!(lab.read("notes"), "start\n");

            let ran = lab.mark("go").resume(&[]).exits(0);
            assert_eq!(lab.read("notes"), "start\none\ntwo\n");
            assert_eq!(value(&ran, "later"), "start\none\ntwo\n");
            assert_eq!(ran.task("work")["changes"]["landed"], true);
        });
    }
}

#[test]
fn a_retry_goes_on_in_the_same_copy() {
    let tasks = "[{id: first, run: append notes one}, {id: second, depends_on: [first], run: flaky second}]";
    as_group_and_sub_plan(
        "tasks: [{id: work, isolate: true, retry_on_crash: 1, BODY}]",
        tasks,
        |lab| {
            prepare(&lab, true);
            lab.run(&[]).exits(0);
            assert_eq!((lab.read("notes").as_str(), lab.count("second")), ("start\none\n", 2));
        },
    );
}

#[test]
fn only_the_items_that_pass_their_verify_land() {
    let lab = Lab::new(
        "tasks:
          - id: work
            foreach: [good, bad]
            isolate: true
            verify: grep -q good ${item}.a
            tasks:
              - {id: a, run: 'append ${item}.a ${item}'}
              - {id: b, run: 'append ${item}.b ${item}'}",
    );
    prepare(&lab, true);
    lab.run(&[]).exits(1);
    let landed = ["good.a", "good.b", "bad.a", "bad.b"].map(|it| lab.root.join(it).exists());
    assert_eq!(landed, [true, true, false, false]);
}

#[test]
fn a_loop_lands_once_after_until_holds() {
    for same_path in [false, true] {
        let lab = Lab::new(
            "tasks:
              - id: work
                isolate: true
                repeat: {until: '${round} == 3', max: 5}
                tasks:
                  - {id: edit, run: 'append notes ${round}'}
                  - {id: hold, depends_on: [edit], when: '${round} == 3', run: meet held go}",
        );
        prepare(&lab, same_path);
        let child = lab.start_until("held");
        let meanwhile = lab.read("notes");
        lab.mark("go");
        lab.wait(child).exits(0);
        assert_eq!([meanwhile, lab.read("notes")], ["start\n", "start\n1\n2\n3\n"]);
    }
}

#[test]
fn a_loop_that_reaches_its_limit_lands_nothing() {
    let lab = Lab::new(
        "tasks: [{id: work, isolate: true, run: 'append notes ${round}', repeat: {until: '${round} == 3', max: 2}}]",
    );
    prepare(&lab, true);
    assert_eq!(lab.run(&[]).exits(1).task("work")["changes"]["landed"], false);
    assert_eq!(lab.read("notes"), "start\n");
}

#[test]
fn it_is_reused_only_as_a_whole() {
    let tasks = "
        - {id: ask, prompt: Always the same}
        - {id: read, skill: read-file, inputs: {path: notes}}
        - {id: save, skill: write-file, inputs: {path: saved, content: '${ask}: ${read}'}}";
    as_group_and_sub_plan("tasks: [{id: work, isolate: true, BODY}]", tasks, |lab| {
        prepare(&lab, true);
        lab.run(&[]).exits(0);
        assert!(lab.run(&["--reuse", "last"]).exits(0).task("work")["reused_from"].is_string());
        assert_eq!(lab.prompts().len(), 1);

        lab.write("notes", "new").run(&["--reuse", "last"]).exits(0);
        assert_eq!((lab.read("saved").as_str(), lab.prompts().len()), ("ALWAYS THE SAME: new", 2));
    });
}

/// `draft` completes, and then `check` rejects what `edit` has added.
const REJECTED: &str = "tasks:
  - id: work
    isolate: true
    tasks:
      - {id: draft, run: append notes draft}
      - {id: edit, depends_on: [draft], run: append notes bad, verify: need go, retry_on_validation_fail: 0}
";

fn rejected() -> Lab {
    let lab = Lab::new(REJECTED);
    prepare(&lab, true);
    lab.run(&[]).exits(1);
    lab
}

#[test]
fn the_rejected_edits_of_a_skipped_task_do_not_land() {
    let lab = rejected();
    let ran = lab.resume(&["--skip", "work/edit"]).exits(0);
    assert_eq!(lab.read("notes"), "start\ndraft\n");
    let why = ran.task("work")["attempts"][0]["errors"][0].clone();
    assert_eq!(why, "its copy may hold earlier edits by `edit`, but the user skips it");
    lab.planbox(&["replay", "last"]).exits(0);
}

#[test]
fn nor_do_those_of_a_task_that_is_removed_or_ruled_out() {
    let edit = REJECTED.lines().last().unwrap();
    for (old, new) in [(edit, ""), ("id: edit,", "id: edit, when: false,")] {
        let lab = rejected();
        lab.change("plan.yaml", old, new).resume(&[]).exits(0);
        assert_eq!(lab.read("notes"), "start\ndraft\n", "{new}");
    }
}

#[test]
fn nor_do_the_earlier_edits_of_a_task_that_is_corrected_or_redone() {
    let lab = rejected();
    lab.mark("go").change("plan.yaml", "notes draft", "notes better").resume(&[]).exits(0);
    assert_eq!(lab.read("notes"), "start\nbetter\nbad\n");

    for task in ["work/draft", "work/edit"] {
        let lab = rejected();
        lab.mark("go").resume(&["--redo", task]).exits(0);
        assert_eq!(lab.read("notes"), "start\ndraft\nbad\n", "{task}");
    }
}

#[test]
fn once_it_has_landed_a_task_within_it_is_redone_alone() {
    let lab = Lab::new(REJECTED);
    prepare(&lab, true);
    lab.mark("go").run(&[]).exits(0);
    lab.resume(&["--redo", "work/edit"]).exits(0);
    assert_eq!(lab.read("notes"), "start\ndraft\nbad\nbad\n");
}

#[test]
fn items_that_may_fail_within_it_need_copies_of_their_own() {
    let lab = Lab::new(
        "tasks:
          - id: work
            isolate: true
            tasks:
              - {id: each, foreach: [good, bad], max_failed: 1, run: 'append ${item} x', verify: 'test ${item} = good'}",
    );
    prepare(&lab, true);
    let refused = lab.check(2);
    let error = problem(&refused["errors"], "unchecked_edits").unwrap();
    assert_eq!(error["help"], "give `each` its own `isolate: true`");

    lab.change("plan.yaml", "max_failed: 1", "max_failed: 1, isolate: true").run(&[]).exits(0);
    assert_eq!(["good", "bad"].map(|it| lab.root.join(it).exists()), [true, false]);
}

#[test]
fn a_loop_with_no_rule_gets_a_warning() {
    let lab = Lab::new(
        "tasks: [{id: work, isolate: true, run: mark a, repeat: {until: '${round} == 2', max: 2}}]",
    );
    assert!(problem(&lab.check(0)["warnings"], "unchecked_edits").is_some());
    lab.change("plan.yaml", "run: mark a", "run: mark a, verify: need a");
    assert!(problem(&lab.check(0)["warnings"], "unchecked_edits").is_none());
}

#[test]
fn a_verify_that_holds_only_midway_can_be_left_out_of_the_recheck() {
    let lab = Lab::new(
        "tasks:
          - id: work
            isolate: true
            tasks:
              - {id: red, run: mark red, verify: {run: test ! -e code, recheck: false}}
              - {id: green, depends_on: [red], run: append code x}
              - {id: hold, depends_on: [green], run: meet held go}",
    );
    prepare(&lab, true);
    let child = lab.start_until("held");
    lab.write("notes", "moved on\n");
    lab.mark("go");
    lab.wait(child).exits(0);
    assert_eq!((lab.read("code").as_str(), lab.count("red")), ("x\n", 1));
}

#[test]
fn a_silent_command_is_held_to_its_verify() {
    let lab = Lab::new(
        "tasks:
          - {id: passes, isolate: true, run: touch good, verify: test -e good}
          - {id: fails, isolate: true, run: touch bad, verify: test ! -e bad}",
    );
    prepare(&lab, true);
    assert_eq!(value(&lab.run(&[]).exits(1), "passes"), "");
    assert_eq!(["good", "bad"].map(|it| lab.root.join(it).exists()), [true, false]);
    lab.resume(&["--accept", "fails"]).exits(0);
    assert!(lab.root.join("bad").exists());
    lab.planbox(&["replay", "last"]).exits(0);
}

#[test]
fn a_file_that_is_dropped_is_named_when_the_run_ends() {
    let lab = Lab::new(
        "tasks: [{id: work, isolate: true, run: touch kept stray, allow: ['run:touch', 'write:**']}]",
    );
    lab.write(".gitignore", "stray\n");
    prepare(&lab, true);
    let stderr = lab.run(&[]).exits(0).stderr;
    assert!(
        stderr.contains("concern work: it wrote to ignored paths, which never land: `stray`"),
        "{stderr}"
    );
}
