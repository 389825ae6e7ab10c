//! Decides what runs next. Events go in and commands come out; nothing here does I/O.
//!
//! The scheduler deals in units. A unit is one instance, or one bundle of them. It does not know
//! how many job slots there are: the driver offers it a slot whenever it [wants one].
//!
//! [wants one]: Scheduler::wants_slot

#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};

pub type TaskIndex = usize;

/// What the scheduler needs to know of a task before it starts.
#[derive(Debug, Clone, Default)]
pub struct Node {
    pub dependencies: Vec<TaskIndex>,
    /// `None` if it must be [expanded](Command::Expand) first.
    pub shape: Option<Shape>,
    /// Its shape will be inline, so it keeps its place in the lane while it is expanded.
    pub will_be_inline: bool,
    pub max_failed: usize,
}

/// How many units a task has, and how they may overlap.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub units: usize,
    pub order: Order,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// One at a time, and never beside another inline task.
    Inline,
    /// One at a time.
    Sequential,
    /// Up to this many at a time.
    Concurrent(usize),
}

/// How the instances of one or more units ended, apart from those that completed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub failed: usize,
    pub blocked: usize,
    /// Stopped short of an ending, by a question or because the run is stopping.
    pub unfinished: usize,
    /// A policy asked to abort the plan.
    pub aborts: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event {
    /// A job slot is free, and is taken by the [`Command::Start`] that answers this.
    SlotFree,
    /// `None` if the run stopped before the shape was known.
    Expanded(TaskIndex, Option<Shape>),
    UnitEnded(TaskIndex, Tally),
    /// An inline task waits for a person, and others may use the lane meanwhile.
    LaneReleased(TaskIndex),
    /// It has its answer, and goes on after [`Command::Continue`].
    LaneWanted(TaskIndex),
    /// Start nothing more, and leave the rest for a resume.
    Pause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Expand(TaskIndex),
    Start {
        task: TaskIndex,
        unit: usize,
    },
    Continue(TaskIndex),
    /// Given exactly once for each task.
    End(TaskIndex, Ending),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Completed,
    Failed,
    Blocked,
    /// Because that task, which it depends on directly or not, failed or was blocked.
    SkippedAfter(TaskIndex),
    /// Because that task aborted the plan.
    AbortedBy(TaskIndex),
    Pending,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting { unmet: usize },
    Expanding,
    Running(Progress),
    Ended,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Progress {
    shape: Shape,
    started: usize,
    live: usize,
    tally: Tally,
}

impl Progress {
    /// Units that run in order also stop behind one that is suspended.
    fn has_more(&self) -> bool {
        let is_held_up =
            self.tally.unfinished > 0 && !matches!(self.shape.order, Order::Concurrent(_));
        self.started < self.shape.units && !is_held_up
    }

    fn has_room(&self) -> bool {
        match self.shape.order {
            Order::Inline | Order::Sequential => self.live == 0,
            Order::Concurrent(limit) => self.live < limit,
        }
    }
}

#[derive(Debug)]
pub struct Scheduler {
    nodes: Vec<Node>,
    dependents: Vec<Vec<TaskIndex>>,
    states: Vec<State>,
    /// Tasks that could start a unit now. They take turns, so a fan-out starves no other branch.
    ready: VecDeque<TaskIndex>,
    lane_owner: Option<TaskIndex>,
    /// Inline tasks that have not begun, of which the first in the plan goes next.
    lane_queue: BTreeSet<TaskIndex>,
    /// Inline tasks that are in the middle of a unit, and go before those.
    lane_returning: VecDeque<TaskIndex>,
    /// Expansions and units that have not reported back.
    in_flight: usize,
    aborted_by: Option<TaskIndex>,
    paused: bool,
    commands: Vec<Command>,
}

impl Scheduler {
    /// `nodes` must hold no cycle.
    pub fn start(nodes: Vec<Node>) -> (Self, Vec<Command>) {
        let mut dependents = vec![Vec::new(); nodes.len()];
        for (task, node) in nodes.iter().enumerate() {
            node.dependencies.iter().for_each(|&dependency| dependents[dependency].push(task));
        }
        let mut scheduler = Self {
            states: nodes
                .iter()
                .map(|node| State::Waiting { unmet: node.dependencies.len() })
                .collect(),
            nodes,
            dependents,
            ready: VecDeque::new(),
            lane_owner: None,
            lane_queue: BTreeSet::new(),
            lane_returning: VecDeque::new(),
            in_flight: 0,
            aborted_by: None,
            paused: false,
            commands: Vec::new(),
        };
        let roots = (0..scheduler.nodes.len())
            .filter(|&task| scheduler.nodes[task].dependencies.is_empty());
        scheduler.advance(roots.collect());
        let commands = scheduler.settle();
        (scheduler, commands)
    }

    pub fn wants_slot(&self) -> bool {
        !self.ready.is_empty() && !self.is_stopping()
    }

    /// Once this holds, every task has had its [`Command::End`].
    pub fn is_finished(&self) -> bool {
        self.in_flight == 0 && !self.wants_slot()
    }

    pub fn aborted_by(&self) -> Option<TaskIndex> {
        self.aborted_by
    }

    pub fn handle(&mut self, event: Event) -> Vec<Command> {
        match event {
            Event::SlotFree => self.start_unit(),
            Event::Expanded(task, shape) => {
                self.in_flight -= 1;
                self.lane_queue.remove(&task);
                if let Some(shape) = shape {
                    let unblocked = self.begin(task, shape);
                    self.advance(unblocked);
                }
            }
            Event::UnitEnded(task, tally) => self.end_unit(task, tally),
            Event::LaneReleased(task) => self.leave_lane(task),
            Event::LaneWanted(task) => self.lane_returning.push_back(task),
            Event::Pause => self.paused = true,
        }
        self.settle()
    }

    fn is_stopping(&self) -> bool {
        self.paused || self.aborted_by.is_some()
    }

    /// Moves on tasks whose dependencies have completed, and any that this frees in turn.
    fn advance(&mut self, mut unblocked: VecDeque<TaskIndex>) {
        while let Some(task) = unblocked.pop_front().filter(|_| !self.is_stopping()) {
            if let Some(shape) = self.nodes[task].shape {
                unblocked.extend(self.begin(task, shape));
            } else {
                self.states[task] = State::Expanding;
                self.in_flight += 1;
                self.lane_queue.extend(self.nodes[task].will_be_inline.then_some(task));
                self.commands.push(Command::Expand(task));
            }
        }
    }

    /// Gives the tasks that are freed if this one has nothing to do.
    fn begin(&mut self, task: TaskIndex, shape: Shape) -> VecDeque<TaskIndex> {
        self.states[task] =
            State::Running(Progress { shape, started: 0, live: 0, tally: Tally::default() });
        match shape {
            Shape { units: 0, .. } => return self.end(task, Ending::Completed),
            Shape { order: Order::Inline, .. } => _ = self.lane_queue.insert(task),
            _ => self.ready.push_back(task),
        }
        VecDeque::new()
    }

    fn start_unit(&mut self) {
        let Some(task) = self.wants_slot().then(|| self.ready.pop_front()).flatten() else {
            return;
        };
        let State::Running(progress) = &mut self.states[task] else { return };
        self.commands.push(Command::Start { task, unit: progress.started });
        self.in_flight += 1;
        progress.started += 1;
        progress.live += 1;
        if progress.has_more() && progress.has_room() {
            self.ready.push_back(task);
        }
    }

    fn end_unit(&mut self, task: TaskIndex, tally: Tally) {
        let State::Running(progress) = &mut self.states[task] else { return };
        let was_queued = progress.has_more() && progress.has_room();
        self.in_flight -= 1;
        progress.live -= 1;
        progress.tally += tally;
        let progress = *progress;
        self.lane_returning.retain(|&waiting| waiting != task);
        if tally.aborts {
            self.aborted_by.get_or_insert(task);
        }

        if progress.has_more() && !was_queued {
            // A unit that ended while it waited for a person has left the lane.
            if progress.shape.order == Order::Inline && self.lane_owner != Some(task) {
                self.lane_queue.insert(task);
            } else {
                self.ready.push_back(task);
            }
        } else if !progress.has_more() && progress.live == 0 {
            self.leave_lane(task);
            if let Some(ending) = self.verdict(task, progress) {
                let unblocked = self.end(task, ending);
                self.advance(unblocked);
            }
        }
    }

    /// How a task with no live unit ends, or `None` if work is left.
    fn verdict(
        &self,
        task: TaskIndex,
        Progress { shape, started, tally, .. }: Progress,
    ) -> Option<Ending> {
        let is_whole = started == shape.units && tally.unfinished == 0;
        let is_lost = tally.aborts || tally.failed + tally.blocked > self.nodes[task].max_failed;
        match (is_whole, is_lost) {
            (true, false) => Some(Ending::Completed),
            (false, false) => None,
            (false, true) if self.aborted_by.is_none() => None,
            (_, true) if tally.failed == 0 => Some(Ending::Blocked),
            (_, true) => Some(Ending::Failed),
        }
    }

    /// Ends a task, and skips all that depend on it unless it completed. Gives those it frees.
    fn end(&mut self, task: TaskIndex, ending: Ending) -> VecDeque<TaskIndex> {
        self.record(task, ending);
        let mut unblocked = VecDeque::new();
        let mut affected = VecDeque::from(std::mem::take(&mut self.dependents[task]));
        while let Some(dependent) = affected.pop_front() {
            let State::Waiting { unmet } = &mut self.states[dependent] else { continue };
            if ending == Ending::Completed {
                *unmet -= 1;
                unblocked.extend((*unmet == 0).then_some(dependent));
            } else {
                self.record(dependent, Ending::SkippedAfter(task));
                affected.extend(std::mem::take(&mut self.dependents[dependent]));
            }
        }
        unblocked
    }

    fn record(&mut self, task: TaskIndex, ending: Ending) {
        self.states[task] = State::Ended;
        self.commands.push(Command::End(task, ending));
    }

    fn leave_lane(&mut self, task: TaskIndex) {
        self.lane_owner.take_if(|owner| *owner == task);
    }

    /// Hands on the inline lane, and closes what is left once nothing more can happen.
    fn settle(&mut self) -> Vec<Command> {
        self.pass_lane();
        if self.is_finished() {
            for task in 0..self.states.len() {
                let ending = match self.states[task] {
                    State::Ended => continue,
                    State::Running(progress) => self.verdict(task, progress),
                    State::Waiting { .. } | State::Expanding => None,
                };
                self.record(
                    task,
                    ending.or(self.aborted_by.map(Ending::AbortedBy)).unwrap_or(Ending::Pending),
                );
            }
        }
        std::mem::take(&mut self.commands)
    }

    fn pass_lane(&mut self) {
        // An owner that waits for a job slot gives way: the returning task may hold the last one.
        if let Some(owner) = self.lane_owner.filter(|_| !self.lane_returning.is_empty())
            && matches!(self.states[owner], State::Running(Progress { live: 0, .. }))
        {
            self.lane_owner = None;
            self.ready.retain(|&task| task != owner);
            self.lane_queue.insert(owner);
        }
        if self.lane_owner.is_some() {
            return;
        }
        if let Some(task) = self.lane_returning.pop_front() {
            self.lane_owner = Some(task);
            self.commands.push(Command::Continue(task));
        } else if let Some(&task) = self.lane_queue.first()
            && self.states[task] != State::Expanding
            && !self.is_stopping()
        {
            self.lane_queue.remove(&task);
            self.lane_owner = Some(task);
            self.ready.push_back(task);
        }
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.failed += other.failed;
        self.blocked += other.blocked;
        self.unfinished += other.unfinished;
        self.aborts |= other.aborts;
    }
}
