//! Random DAGs, run by a stand-in for the driver that checks every command.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

/// A task, and how each of its units will go.
#[derive(Debug, Clone)]
struct Script {
    node: Node,
    shape: Shape,
    /// Its tally, and whether it first waits for a person.
    units: Vec<(Tally, bool)>,
}

fn scripts(outcomes: &[Tally]) -> impl Strategy<Value = Vec<Script>> + use<> {
    let unit = (prop_oneof![4 => Just(OK), 1 => select(outcomes.to_vec())], any::<bool>());
    let order = select(vec![Inline, Sequential, Concurrent(1), Concurrent(2), Concurrent(99)]);
    let picks = vec((any::<Index>(), any::<bool>()), 0..4);
    let task = (picks, order, vec(unit, 0..5), any::<bool>(), 0..2_usize);
    let shuffled = |count| Just(Vec::from_iter(0..count)).prop_shuffle();
    let plan = move |count| (vec(task.clone(), count), shuffled(count), 0..4_usize);
    (1..12_usize).prop_flat_map(plan).prop_map(
        // A task depends only on those before it in `ranking`, wherever they stand in the plan.
        // The last few there are final.
        |(tasks, ranking, finals)| {
            let script = |(task, (picks, order, units, is_known, max_failed))| {
                let (picks, units): (Vec<(Index, bool)>, Vec<_>) = (picks, units);
                let earlier = ranking.split(|&other| other == task).next().unwrap();
                let picked = |is_needed| {
                    let picks = picks.iter().filter(|it| it.1 == is_needed && !earlier.is_empty());
                    picks.map(|(pick, _)| *pick.get(earlier)).collect()
                };
                let shape = Shape { units: units.len(), order };
                let node = Node {
                    dependencies: picked(true),
                    after: picked(false),
                    is_final: earlier.len() + finals >= ranking.len(),
                    shape: bool::then_some(is_known, shape),
                    will_be_inline: order == Inline && task % 2 == 0,
                    max_failed,
                };
                Script { node, shape, units }
            };
            tasks.into_iter().enumerate().map(script).collect()
        },
    )
}

struct Driver<'a> {
    scripts: &'a [Script],
    /// What may happen next, in any order.
    coming: Vec<Event>,
    started: Vec<usize>,
    live: Vec<usize>,
    endings: Vec<Option<Ending>>,
    in_lane: Option<TaskIndex>,
    is_paused: bool,
    is_aborted: bool,
    is_in_finally: bool,
}

impl Driver<'_> {
    fn carry_out(&mut self, command: Command) {
        match command {
            Expand(task) => {
                self.assert_may_begin(task);
                self.coming.push(Expanded(task, Some(self.scripts[task].shape)));
            }
            Command::Start { task, unit } => self.start(task, unit),
            Continue(task) => {
                assert_eq!(self.in_lane.replace(task), None, "two inline tasks overlap");
                let (tally, _) = self.scripts[task].units[self.started[task] - 1];
                self.coming.push(UnitEnded(task, tally));
            }
            Finally => {
                assert!(!std::mem::replace(&mut self.is_in_finally, true), "it began twice");
                for (script, ending) in self.scripts.iter().zip(&self.endings) {
                    assert_eq!(ending.is_none(), script.node.is_final);
                    assert!(*ending != Some(Pending) && !self.is_paused, "it began at a pause");
                }
            }
            End(task, ending) => {
                assert_eq!(self.live[task], 0, "it ended while it ran");
                assert_eq!(self.endings[task].replace(ending), None, "it ended twice");
            }
        }
    }

    fn assert_may_begin(&self, task: TaskIndex) {
        let node = &self.scripts[task].node;
        assert!(!self.is_paused && self.endings[task].is_none());
        assert!(if node.is_final { self.is_in_finally } else { !self.is_aborted });
        for &dependency in &node.dependencies {
            assert_eq!(self.endings[dependency], Some(Completed), "it began too early");
        }
        assert!(self.has_all_before_ended(task), "it began too early");
    }

    fn has_all_before_ended(&self, task: TaskIndex) -> bool {
        let Node { dependencies, after, .. } = &self.scripts[task].node;
        let has_ended = |&it: &usize| self.endings[it].is_some() && self.has_all_before_ended(it);
        dependencies.iter().chain(after).all(has_ended)
    }

    fn start(&mut self, task: TaskIndex, unit: usize) {
        self.assert_may_begin(task);
        assert_eq!(unit, self.started[task], "a unit ran twice or out of turn");
        self.started[task] += 1;
        self.live[task] += 1;
        let (order, (tally, asks)) =
            (self.scripts[task].shape.order, self.scripts[task].units[unit]);
        assert!(self.live[task] <= if let Concurrent(limit) = order { limit } else { 1 });
        if order == Inline {
            assert_eq!(self.in_lane.replace(task), None, "two inline tasks overlap");
        }
        let leaves = asks && order == Inline;
        self.coming.push(if leaves { LaneReleased(task) } else { UnitEnded(task, tally) });
    }

    fn happen(&mut self, event: Event) {
        match event {
            UnitEnded(task, tally) => {
                self.live[task] -= 1;
                self.in_lane.take_if(|owner| *owner == task);
                self.is_aborted |= tally.aborts;
            }
            LaneReleased(task) => {
                self.in_lane = None;
                self.coming.push(LaneWanted(task));
            }
            Pause => self.is_paused = true,
            _ => {}
        }
    }
}

/// `luck` picks what happens next. Gives each task's ending and how many of its units ran.
fn run(scripts: &[Script], slots: usize, luck: &[Index], pauses: bool) -> Vec<(Ending, usize)> {
    let mut driver = Driver {
        scripts,
        coming: Vec::from_iter(pauses.then_some(Pause)),
        started: vec![0; scripts.len()],
        live: vec![0; scripts.len()],
        endings: vec![None; scripts.len()],
        in_lane: None,
        is_paused: false,
        is_aborted: false,
        is_in_finally: false,
    };
    let (mut scheduler, mut commands) =
        Scheduler::start(scripts.iter().map(|script| script.node.clone()).collect());
    for pick in luck.iter().cycle() {
        commands.into_iter().for_each(|command| driver.carry_out(command));
        if scheduler.is_finished() {
            break;
        }
        driver.coming.retain(|&event| event != SlotFree);
        if scheduler.wants_slot() && driver.live.iter().sum::<usize>() < slots {
            driver.coming.push(SlotFree);
        }
        assert!(!driver.coming.is_empty(), "deadlock");
        let event = driver.coming.remove(pick.index(driver.coming.len()));
        driver.happen(event);
        commands = scheduler.handle(event);
    }
    let endings = driver.endings.into_iter().map(|ending| ending.expect("it never ended"));
    endings.zip(driver.started).collect()
}

/// What the rules say of a task, with no scheduler. `None` if it is skipped.
fn due(scripts: &[Script], task: TaskIndex) -> Option<Ending> {
    let Script { node, units, .. } = &scripts[task];
    let count = |tally| units.iter().filter(|unit| unit.0 == tally).count();
    let may_run = node.dependencies.iter().all(|&other| due(scripts, other) == Some(Completed));
    may_run.then(|| match (count(FAILED), count(BLOCKED)) {
        _ if !units.is_empty() && count(RULED_OUT) == units.len() => RuledOut,
        (failed, blocked) if failed + blocked <= node.max_failed => Completed,
        (0, _) => Blocked,
        _ => Failed,
    })
}

/// Whether it needs, directly or not, a task that failed or was blocked.
fn needs_a_failure(scripts: &[Script], task: TaskIndex) -> bool {
    scripts[task].node.dependencies.iter().any(|&other| {
        matches!(due(scripts, other), Some(Failed | Blocked)) || needs_a_failure(scripts, other)
    })
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn results_depend_on_neither_the_slots_nor_the_order_of_completion(
        scripts in scripts(&[FAILED, BLOCKED, RULED_OUT]),
        luck in vec(any::<Index>(), 1..40),
    ) {
        for slots in [1, 2, 3, 99] {
            for (task, result) in run(&scripts, slots, &luck, false).into_iter().enumerate() {
                match (due(&scripts, task), result) {
                    (Some(ending), _) => prop_assert_eq!(result, (ending, scripts[task].units.len())),
                    (None, (SkippedAfter(cause), 0)) => {
                        prop_assert!(matches!(due(&scripts, cause), Some(Failed | Blocked)));
                    }
                    (None, (SkippedWith(cause), 0)) => {
                        prop_assert!(due(&scripts, cause) == Some(RuledOut) && !needs_a_failure(&scripts, task));
                    }
                    (None, _) => prop_assert!(false, "{task} was not skipped: {result:?}"),
                }
            }
        }
    }

    #[test]
    fn aborts_pauses_and_open_questions_never_complete_unfinished_work(
        scripts in scripts(&[FAILED, BLOCKED, UNFINISHED, RULED_OUT, ABORTS]),
        luck in vec(any::<Index>(), 1..40),
        slots in 1..5_usize,
        pauses: bool,
    ) {
        let results = run(&scripts, slots, &luck, pauses);
        let ran = |task: usize, tally| scripts[task].units[..results[task].1].iter().any(|unit| unit.0 == tally);
        let is_aborted = (0..scripts.len()).any(|task| ran(task, ABORTS) && !scripts[task].node.is_final);
        let may_pause = pauses || (0..scripts.len()).any(|task| ran(task, UNFINISHED));
        for (task, &(ending, started)) in results.iter().enumerate() {
            match ending {
                Completed | RuledOut => {
                    prop_assert_eq!((due(&scripts, task), started), (Some(ending), scripts[task].units.len()));
                    prop_assert!(!ran(task, UNFINISHED) && !ran(task, ABORTS));
                }
                AbortedBy(cause) => prop_assert!(ran(cause, ABORTS) && !ran(task, ABORTS)),
                Aborted => prop_assert!(false, "nothing outside has aborted it"),
                Pending => prop_assert!(may_pause && (!is_aborted || scripts[task].node.is_final)),
                SkippedAfter(_) | SkippedWith(_) => prop_assert_eq!(started, 0),
                Failed | Blocked => prop_assert!([FAILED, BLOCKED, ABORTS].iter().any(|&tally| ran(task, tally))),
            }
        }
    }
}
