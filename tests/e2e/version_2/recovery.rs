//! Kills, resumes, `--reuse` and `replay`.

use serde_json::json;

use super::lab::{Lab, as_group_and_sub_plan, assert_endings, commit, value};
use crate::support::Ran;
use crate::support::expect::assert_fits;

/// Kills the run while it is in `meet held go`, with no model call in flight, and resumes it.
#[track_caller]
fn kill_and_resume(lab: &Lab) -> Ran {
    let mut child = lab.start_until("held");
    child.kill().unwrap();
    child.wait().unwrap();
    lab.mark("go").resume(&[]).exits(0)
}

#[test]
fn killed_in_a_loops_third_round_it_resumes_there_and_repeats_no_model_call() {
    for isolate in [false, true] {
        let lab = Lab::new(
            &"tasks:
              - id: work
                isolate: ISOLATE
                repeat: {until: '${round} == 4', max: 5}
                tasks:
                  - {id: ask, prompt: 'round ${round}'}
                  - {id: note, run: 'append notes ${ask}'}
                  - {id: hold, depends_on: [note], when: '${round} == 3', run: meet held go}"
                .replace("ISOLATE", &isolate.to_string()),
        );
        commit(&lab, "Start");
        let ran = kill_and_resume(&lab);
        assert_eq!(lab.prompts(), ["round 1", "round 2", "round 3", "round 4"]);
        assert_eq!(lab.read("notes"), "ROUND 1\nROUND 2\nROUND 3\nROUND 4\n");
        assert_eq!(lab.marks(), ["held", "go", "held"]);
        assert_eq!(ran.task("work")["children"].as_array().unwrap().len(), 4);
        assert_eq!(ran.report()["usage"]["input_tokens"], 400);
    }
}

#[test]
fn killed_within_a_group_or_a_sub_plan_it_resumes_there_and_repeats_no_model_call() {
    let plan = "tasks: [{id: start, prompt: a}, {id: work, depends_on: [start], BODY}]";
    let tasks = "
        - {id: before, foreach: [b, c], prompt: '${item}'}
        - {id: hold, depends_on: [before], run: meet held go}
        - {id: later, depends_on: [hold], prompt: d}";
    as_group_and_sub_plan(plan, tasks, |lab| {
        let ran = kill_and_resume(&lab);
        assert_eq!(lab.prompts(), ["a", "b", "c", "d"]);
        assert_fits(&value(&ran, "work"), "{before: [B, C], later: D}");
    });
}

#[test]
fn a_question_in_a_loop_is_asked_anew_in_each_round() {
    let lab = Lab::new(
        r#"
        tasks:
          - id: work
            repeat: {until: '${approve} == "yes"', max: 5}
            tasks:
              - {id: draft, prompt: 'draft ${round}'}
              - {id: approve, depends_on: [draft], skill: ask, inputs: {question: Good}}"#,
    );
    let first = lab.run(&[]).exits(3);
    let second = lab.resume(&["--answer", &first.answer("work/approve@1", "no")]).exits(3);
    let ran = lab.resume(&["--answer", &second.answer("work/approve@2", "yes")]).exits(0);
    assert_eq!(value(&ran, "work"), json!({ "draft": "DRAFT 2", "approve": "yes" }));
    assert_eq!(lab.prompts(), ["draft 1", "draft 2"]);
}

#[test]
fn a_condition_is_decided_again_on_a_resume() {
    let lab = Lab::new(
        r#"
        tasks:
          - {id: work, run: need go}
          - {id: ship, when: '${tasks.work.status} == "completed"', run: mark ship}
          - {id: announce, depends_on: [ship], run: mark announce}"#,
    );
    assert_endings(
        &lab.run(&[]).exits(1).report(),
        "{work: failed, ship: skipped condition, announce: skipped skipped_dependency}",
    );
    lab.mark("go").resume(&[]).exits(0);
    assert_eq!(lab.marks(), ["go", "ship", "announce"]);
}

#[test]
fn an_edit_within_it_runs_only_the_edited_task_on_a_resume() {
    let tasks = "[{id: kept, prompt: kept}, {id: edited, prompt: old}]";
    as_group_and_sub_plan("tasks: [{id: work, BODY}]", tasks, |lab| {
        lab.run(&[]).exits(0);
        for file in ["plan.yaml", "inner.yaml"] {
            lab.write(file, lab.read(file).replace("old", "new"));
        }
        let ran = lab.resume(&[]).exits(0);
        assert_eq!(value(&ran, "work"), json!({ "kept": "KEPT", "edited": "NEW" }));
        assert_eq!(lab.prompts(), ["kept", "new", "old"]);
    });
}

#[test]
fn skip_accept_and_redo_take_the_names_of_inner_instances() {
    let tasks = "
        - {id: kept, run: mark kept}
        - {id: again, run: mark again}
        - {id: stuck, run: fail stuck}
        - {id: judged, run: args prose, verify: need never}";
    as_group_and_sub_plan("tasks: [{id: work, BODY}]", tasks, |lab| {
        lab.run(&[]).exits(1);
        let flags = ["--skip", "work/stuck", "--accept", "work/judged", "--redo", "work/again"];
        let expected = json!({ "kept": "1", "again": "2", "stuck": null, "judged": "<prose>" });
        assert_eq!(value(&lab.resume(&flags).exits(0), "work"), expected);
        assert_eq!(["kept", "again", "stuck"].map(|it| lab.count(it)), [1, 2, 1]);
    });
}

#[test]
fn redo_takes_one_item_or_one_round() {
    let lab = Lab::new(
        "tasks:
          - {id: each, foreach: [x, y], tasks: [{id: a, run: 'mark ${item}'}]}
          - {id: mend, repeat: {until: '${round} == 3', max: 3}, tasks: [{id: test, run: 'mark ${round}'}]}",
    );
    lab.run(&[]).exits(0);
    lab.resume(&["--redo", "each[1]/a", "--redo", "mend/test@3"]).exits(0);
    assert_eq!(["x", "y", "1", "2", "3"].map(|it| lab.count(it)), [1, 2, 1, 1, 2]);
}

#[test]
fn reuse_takes_inner_tasks_one_by_one() {
    let tasks = "
        - {id: read, skill: read-file, inputs: {path: topic}}
        - {id: about, prompt: 'about ${read}'}
        - {id: same, prompt: same}
        - {id: program, run: mark program}
        - {id: always, run: mark always, reuse: false}";
    as_group_and_sub_plan("tasks: [{id: work, reuse: true, BODY}]", tasks, |lab| {
        lab.write("topic", "cats").run(&[]).exits(0);
        let ran = lab.write("topic", "dogs").run(&["--reuse", "last"]).exits(0);
        assert_fits(&value(&ran, "work"), "{about: ABOUT DOGS, same: SAME}");
        assert_eq!(ran.report()["usage"]["input_tokens"], 100);

        // From a run that itself reused them.
        lab.run(&["--reuse", "last"]).exits(0);
        assert_eq!(lab.prompts(), ["about cats", "about dogs", "same"]);
        assert_eq!((lab.count("program"), lab.count("always")), (1, 3));
    });
}

#[test]
fn reuse_takes_each_round_and_decides_each_condition_anew() {
    let lab = Lab::new(
        "
        inputs: {rounds: 2}
        tasks:
          - {id: work, prompt: 'round ${round}', repeat: {until: '${round} == ${inputs.rounds}', max: 5}}
          - {id: short, when: '${inputs.rounds} == 2', prompt: short}",
    );
    lab.run(&[]).exits(0);
    let ran = lab.run(&["--reuse", "last", "-i", "rounds:=3"]).exits(0);
    assert_endings(&ran.report(), "{work: completed, short: skipped condition}");
    assert_eq!(value(&ran, "work"), "ROUND 3");
    assert_eq!(lab.prompts(), ["round 1", "round 2", "round 3", "short"]);
}

#[test]
fn replay_has_no_effect_and_finds_a_difference_within_a_sub_plan() {
    let lab = Lab::new(
        "
        tasks:
          - {id: gated, when: false, run: mark gated}
          - id: work
            after: [gated]
            foreach: [x, y]
            repeat: {until: '${round} == 2', max: 2}
            tasks: [{id: ask, prompt: '${item} ${round}'}, {id: note, run: 'mark ${ask}'}]
          - {id: inner, plan: inner.yaml}
        finally: [{id: notify, run: 'mark ${run.status}'}]",
    );
    lab.plan_at("inner.yaml", "tasks: [{id: a, run: mark old}]").run(&[]).exits(0);
    let before = (lab.marks(), lab.prompts());
    let replay = |code| lab.planbox(&["replay", "last"]).exits(code).result();
    assert_fits(&replay(0), "{status: same, differences: 0, not_replayable: []}");

    lab.change("inner.yaml", "old", "new");
    assert_fits(&replay(1)["first_difference"], "{instance: inner/a}");
    assert_eq!((lab.marks(), lab.prompts()), before);
}
