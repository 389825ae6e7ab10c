//! Groups, sub-plans and loops that work in one private copy.

use super::lab::{Lab, as_group_and_sub_plan, commit, value};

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
