//! Events in, and the exact commands out.

mod properties;

use super::Command::{Continue, End, Expand, Finally};
use super::Ending::*;
use super::Event::{Expanded, LaneReleased, LaneWanted, Pause, SlotFree, UnitEnded};
use super::Order::*;
use super::*;

const OK: Tally = Tally { failed: 0, blocked: 0, unfinished: 0, ruled_out: 0, aborts: false };
const FAILED: Tally = Tally { failed: 1, ..OK };
const BLOCKED: Tally = Tally { blocked: 1, ..OK };
const UNFINISHED: Tally = Tally { unfinished: 1, ..OK };
const RULED_OUT: Tally = Tally { ruled_out: 1, ..OK };
const ABORTS: Tally = Tally { aborts: true, ..FAILED };

fn node(dependencies: &[TaskIndex], units: usize, order: Order) -> Node {
    Node { shape: Some(Shape { units, order }), ..unexpanded(dependencies) }
}

fn single(dependencies: &[TaskIndex]) -> Node {
    node(dependencies, 1, Sequential)
}

fn unexpanded(dependencies: &[TaskIndex]) -> Node {
    Node { dependencies: dependencies.to_vec(), ..Node::default() }
}

fn start(task: TaskIndex, unit: usize) -> Command {
    Command::Start { task, unit }
}

/// The scheduler must be finished after the last step, and not before.
#[track_caller]
fn check(nodes: &[Node], at_first: &[Command], steps: &[(Event, &[Command])]) {
    let (mut scheduler, commands) = Scheduler::start(nodes.to_vec());
    assert_eq!(commands, at_first);
    for (number, &(event, expected)) in steps.iter().enumerate() {
        assert!(!scheduler.is_finished(), "finished before step {number}");
        assert_eq!(scheduler.handle(event), expected, "step {number}: {event:?}");
    }
    assert!(scheduler.is_finished());
}

#[test]
fn a_task_waits_for_its_own_dependencies_and_not_for_its_wave() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (SlotFree, &[start(1, 0)]),
        (SlotFree, &[]),
        (UnitEnded(0, OK), &[End(0, Completed)]),
        (SlotFree, &[start(2, 0)]),
        (UnitEnded(2, OK), &[End(2, Completed)]),
        (SlotFree, &[]),
        (UnitEnded(1, OK), &[End(1, Completed)]),
        (SlotFree, &[start(3, 0)]),
        (UnitEnded(3, OK), &[End(3, Completed)]),
    ];
    check(&[single(&[]), single(&[]), single(&[0, 0]), single(&[1, 2])], &[], steps);
}

#[test]
fn a_fan_out_expands_when_it_is_free_and_completes_at_once_if_empty() {
    let empty = Some(Shape { units: 0, order: Inline });
    let steps: &[(_, &[_])] = &[
        (Expanded(0, empty), &[End(0, Completed), Expand(1)]),
        (Expanded(1, empty), &[End(1, Completed)]),
    ];
    check(&[unexpanded(&[]), unexpanded(&[0])], &[Expand(0)], steps);
}

#[test]
fn a_fan_out_keeps_its_limit_and_takes_turns_with_other_tasks() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (SlotFree, &[start(1, 0)]),
        (SlotFree, &[start(0, 1)]),
        (SlotFree, &[]),
        (UnitEnded(1, OK), &[]),
        (UnitEnded(0, OK), &[]),
        (SlotFree, &[start(1, 1)]),
        (SlotFree, &[start(0, 2)]),
        (UnitEnded(0, OK), &[]),
        (UnitEnded(0, OK), &[End(0, Completed)]),
        (UnitEnded(1, OK), &[End(1, Completed)]),
    ];
    check(&[node(&[], 3, Concurrent(2)), node(&[], 2, Sequential)], &[], steps);
}

#[test]
fn inline_tasks_share_one_lane_that_others_do_not_need() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(2, 0)]),
        (SlotFree, &[start(0, 0)]),
        (SlotFree, &[]),
        (UnitEnded(0, OK), &[]),
        (SlotFree, &[start(0, 1)]),
        (UnitEnded(0, OK), &[End(0, Completed)]),
        (SlotFree, &[start(1, 0)]),
        (UnitEnded(1, OK), &[End(1, Completed)]),
        (UnitEnded(2, OK), &[End(2, Completed)]),
    ];
    check(&[node(&[], 2, Inline), node(&[], 1, Inline), single(&[])], &[], steps);
}

#[test]
fn a_task_that_asks_lends_the_lane_and_gets_it_back_first() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (LaneReleased(0), &[]),
        (SlotFree, &[start(1, 0)]),
        (LaneWanted(0), &[]),
        (UnitEnded(1, OK), &[End(1, Completed), Continue(0)]),
        (SlotFree, &[]),
        (UnitEnded(0, OK), &[End(0, Completed)]),
        (SlotFree, &[start(2, 0)]),
        (UnitEnded(2, OK), &[End(2, Completed)]),
    ];
    check(&vec![node(&[], 1, Inline); 3], &[], steps);
}

/// Those that wait for the lane may be why the driver has no room to start another.
#[test]
fn an_inline_task_keeps_its_turn_while_it_is_expanded() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[]),
        (Expanded(0, Some(Shape { units: 1, order: Inline })), &[]),
        (SlotFree, &[start(0, 0)]),
        (UnitEnded(0, OK), &[End(0, Completed)]),
        (SlotFree, &[start(1, 0)]),
        (UnitEnded(1, OK), &[End(1, Completed)]),
    ];
    let fan_out = Node { will_be_inline: true, ..Node::default() };
    check(&[fan_out, node(&[], 1, Inline)], &[Expand(0)], steps);
}

#[test]
fn a_task_that_has_not_begun_does_not_keep_the_lane_from_one_that_has() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (LaneReleased(0), &[]),
        (LaneWanted(0), &[Continue(0)]),
        (SlotFree, &[]),
        (UnitEnded(0, OK), &[End(0, Completed)]),
        (SlotFree, &[start(1, 0)]),
        (UnitEnded(1, OK), &[End(1, Completed)]),
    ];
    check(&vec![node(&[], 1, Inline); 2], &[], steps);
}

#[test]
fn a_failure_skips_all_that_depend_on_it_and_nothing_else() {
    for (tally, ending) in [(FAILED, Failed), (BLOCKED, Blocked)] {
        let steps: &[(_, &[_])] = &[
            (SlotFree, &[start(0, 0)]),
            (UnitEnded(0, tally), &[]),
            (SlotFree, &[start(1, 0)]),
            (SlotFree, &[start(0, 1)]),
            (UnitEnded(0, OK), &[End(0, ending), End(2, SkippedAfter(0)), End(3, SkippedAfter(0))]),
            (UnitEnded(1, OK), &[End(1, Completed)]),
        ];
        check(&[node(&[], 2, Sequential), single(&[]), single(&[0, 1]), single(&[2])], &[], steps);
    }
}

#[test]
fn max_failed_counts_failed_and_blocked_instances() {
    let both = Tally { blocked: 1, ..FAILED };
    for (max_failed, ending) in [(1, Failed), (2, Completed)] {
        let steps: &[(_, &[_])] =
            &[(SlotFree, &[start(0, 0)]), (UnitEnded(0, both), &[End(0, ending)])];
        check(&[Node { max_failed, ..single(&[]) }], &[], steps);
    }
}

#[test]
fn an_abort_starts_nothing_new_and_lets_running_units_finish() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (SlotFree, &[start(1, 0)]),
        (UnitEnded(0, ABORTS), &[]),
        (SlotFree, &[]),
        (
            UnitEnded(1, OK),
            &[End(1, Completed), End(0, Failed), End(2, AbortedBy(0)), End(3, AbortedBy(0))],
        ),
    ];
    let excused = Node { max_failed: 9, ..node(&[], 2, Sequential) };
    check(&[excused, single(&[]), single(&[]), unexpanded(&[1])], &[], steps);
}

#[test]
fn a_pause_leaves_the_rest_pending() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (Pause, &[]),
        (SlotFree, &[]),
        (Expanded(2, None), &[]),
        (UnitEnded(0, OK), &[End(0, Completed), End(1, Pending), End(2, Pending)]),
    ];
    check(&[single(&[]), single(&[0]), unexpanded(&[])], &[Expand(2)], steps);
}

#[test]
fn an_unanswered_unit_holds_up_only_what_must_follow_it() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (SlotFree, &[start(1, 0)]),
        (UnitEnded(0, UNFINISHED), &[]),
        (UnitEnded(1, UNFINISHED), &[]),
        (SlotFree, &[start(0, 1)]),
        (SlotFree, &[start(2, 0)]),
        (UnitEnded(0, OK), &[]),
        (UnitEnded(2, OK), &[End(2, Completed), End(0, Pending), End(1, Pending)]),
    ];
    check(&[node(&[], 2, Concurrent(1)), node(&[], 2, Inline), node(&[], 1, Inline)], &[], steps);
}

#[test]
fn what_comes_after_a_skipped_task_also_comes_after_all_that_it_waited_for() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (SlotFree, &[start(1, 0)]),
        (UnitEnded(0, FAILED), &[End(0, Failed), End(2, SkippedAfter(0))]),
        (SlotFree, &[]),
        (UnitEnded(1, OK), &[End(1, Completed)]),
        (SlotFree, &[start(3, 0)]),
        (UnitEnded(3, OK), &[End(3, Completed)]),
    ];
    let join = Node { after: vec![2], ..single(&[]) };
    check(&[single(&[]), single(&[]), single(&[0, 1]), join], &[], steps);
}

#[test]
fn an_abort_from_outside_skips_the_rest_and_runs_the_final_tasks() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (Event::Aborted, &[]),
        (UnitEnded(0, OK), &[End(0, Completed), End(1, Aborted), Finally]),
        (SlotFree, &[start(2, 0)]),
        (UnitEnded(2, OK), &[End(2, Completed)]),
    ];
    check(&[single(&[]), single(&[0]), Node { is_final: true, ..single(&[]) }], &[], steps);
}

#[test]
fn an_abort_that_is_announced_but_never_reported_leaves_the_rest_pending() {
    let steps: &[(_, &[_])] = &[
        (SlotFree, &[start(0, 0)]),
        (Event::Aborting, &[]),
        (SlotFree, &[]),
        (UnitEnded(0, UNFINISHED), &[End(0, Pending), End(1, Pending), End(2, Pending)]),
    ];
    check(&[single(&[]), single(&[]), Node { is_final: true, ..single(&[]) }], &[], steps);
}
