//! Decides what runs next. Events go in and commands come out; nothing here does I/O.
//!
//! The scheduler deals in units. A unit is one instance, or one bundle of them. It does not know
//! how many job slots there are: the driver offers it a slot whenever it [wants one].
//!
//! [wants one]: Scheduler::wants_slot

mod message;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};

pub use message::{Command, Ending, Event, Node, Order, Shape, Tally, TaskIndex};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    Waiting,
    Expanding,
    Running(Progress),
    Ended(Ending),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Ordinary,
    /// An abort is on its way, unless the run pauses first.
    Aborting,
    Aborted,
    Finally,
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
    /// Those that wait for each task, and whether they need it to complete.
    dependents: Vec<Vec<(TaskIndex, bool)>>,
    /// How many things each task still waits for. One that is skipped early goes on counting, so
    /// that what comes after it also comes after all that it would have waited for.
    waits: Vec<usize>,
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
    stage: Stage,
    aborted_by: Option<TaskIndex>,
    paused: bool,
    commands: Vec<Command>,
}

impl Scheduler {
    /// `nodes` must hold no cycle.
    pub fn start(nodes: Vec<Node>) -> (Self, Vec<Command>) {
        // Each also waits for its stage to begin.
        let (mut dependents, mut waits) = (vec![Vec::new(); nodes.len()], vec![1; nodes.len()]);
        for (task, node) in nodes.iter().enumerate() {
            let needed = node.dependencies.iter().map(|&other| (other, true));
            let all = needed.chain(node.after.iter().map(|&other| (other, false)));
            for (other, is_needed) in all.filter(|&(it, _)| nodes[it].is_final == node.is_final) {
                dependents[other].push((task, is_needed));
                waits[task] += 1;
            }
        }
        let mut scheduler = Self {
            states: vec![State::Waiting; nodes.len()],
            nodes,
            dependents,
            waits,
            ready: VecDeque::new(),
            lane_owner: None,
            lane_queue: BTreeSet::new(),
            lane_returning: VecDeque::new(),
            in_flight: 0,
            stage: Stage::Ordinary,
            aborted_by: None,
            paused: false,
            commands: Vec::new(),
        };
        scheduler.release(scheduler.tasks(false).into());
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
                    let freed = self.begin(task, shape);
                    self.release(freed);
                }
            }
            Event::UnitEnded(task, tally) => self.end_unit(task, tally),
            Event::LaneReleased(task) => self.leave_lane(task),
            Event::LaneWanted(task) => self.lane_returning.push_back(task),
            Event::Pause => self.paused = true,
            Event::Aborting => self.stage = self.stage.max(Stage::Aborting),
            Event::Aborted => self.stage = self.stage.max(Stage::Aborted),
        }
        self.settle()
    }

    fn is_stopping(&self) -> bool {
        self.paused || matches!(self.stage, Stage::Aborting | Stage::Aborted)
    }

    fn tasks(&self, is_final: bool) -> Vec<TaskIndex> {
        (0..self.nodes.len()).filter(|&task| self.nodes[task].is_final == is_final).collect()
    }

    /// Each of `tasks` has one thing less to wait for. Moves on those that this frees.
    fn release(&mut self, mut tasks: VecDeque<TaskIndex>) {
        while let Some(task) = tasks.pop_front() {
            self.waits[task] -= 1;
            if self.waits[task] > 0 {
                continue;
            }
            match (self.states[task], self.obstacle(task), self.nodes[task].shape) {
                (State::Ended(_), ..) => tasks.extend(self.take_dependents(task)),
                (_, Some(ending), _) => tasks.extend(self.end(task, ending)),
                _ if self.is_stopping() => {}
                (.., Some(shape)) => tasks.extend(self.begin(task, shape)),
                (.., None) => {
                    self.states[task] = State::Expanding;
                    self.in_flight += 1;
                    self.lane_queue.extend(self.nodes[task].will_be_inline.then_some(task));
                    self.commands.push(Command::Expand(task));
                }
            }
        }
    }

    /// How a task ends if one that it needs has not completed. A condition hides no failure.
    fn obstacle(&self, task: TaskIndex) -> Option<Ending> {
        let passed_on = |&other: &TaskIndex| match self.states[other] {
            State::Ended(Ending::Failed | Ending::Blocked) => Some(Ending::SkippedAfter(other)),
            State::Ended(Ending::RuledOut) => Some(Ending::SkippedWith(other)),
            State::Ended(ending) if ending != Ending::Completed => Some(ending),
            _ => None,
        };
        let endings = self.nodes[task].dependencies.iter().filter_map(passed_on);
        endings.min_by_key(|ending| matches!(ending, Ending::SkippedWith(_)))
    }

    /// Gives the tasks that wait for this one, if it has nothing to do.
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
        if tally.aborts && self.stage != Stage::Finally {
            self.stage = Stage::Aborted;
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
                let freed = self.end(task, ending);
                self.release(freed);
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
            (true, false) if tally.ruled_out == shape.units => Some(Ending::RuledOut),
            (true, false) => Some(Ending::Completed),
            (false, false) => None,
            (false, true) if self.stage != Stage::Aborted => None,
            (_, true) if tally.failed == 0 => Some(Ending::Blocked),
            (_, true) => Some(Ending::Failed),
        }
    }

    /// Ends a task, and skips at once all that need it if it failed. Gives those that wait for it.
    fn end(&mut self, task: TaskIndex, ending: Ending) -> VecDeque<TaskIndex> {
        self.record(task, ending);
        let has_failed = matches!(ending, Ending::Failed | Ending::Blocked);
        let mut lost = VecDeque::from_iter(has_failed.then_some(task));
        while let Some(needed) = lost.pop_front() {
            for (dependent, needs_it) in self.dependents[needed].clone() {
                if needs_it && self.states[dependent] == State::Waiting {
                    self.record(dependent, Ending::SkippedAfter(task));
                    lost.push_back(dependent);
                }
            }
        }
        self.take_dependents(task)
    }

    fn take_dependents(&mut self, task: TaskIndex) -> VecDeque<TaskIndex> {
        std::mem::take(&mut self.dependents[task]).into_iter().map(|(it, _)| it).collect()
    }

    fn record(&mut self, task: TaskIndex, ending: Ending) {
        self.states[task] = State::Ended(ending);
        self.commands.push(Command::End(task, ending));
    }

    fn leave_lane(&mut self, task: TaskIndex) {
        self.lane_owner.take_if(|owner| *owner == task);
    }

    /// Hands on the inline lane, and closes what is left once nothing more can happen.
    fn settle(&mut self) -> Vec<Command> {
        self.pass_lane();
        if self.is_finished() && self.stage != Stage::Finally {
            self.close(self.tasks(false));
            self.begin_finally();
        }
        if self.is_finished() {
            self.close(self.tasks(true));
        }
        std::mem::take(&mut self.commands)
    }

    fn close(&mut self, tasks: Vec<TaskIndex>) {
        let cut_short = match self.stage {
            Stage::Aborted => self.aborted_by.map_or(Ending::Aborted, Ending::AbortedBy),
            _ => Ending::Pending,
        };
        for task in tasks {
            let ending = match self.states[task] {
                State::Ended(_) => continue,
                State::Running(progress) => self.verdict(task, progress),
                State::Waiting | State::Expanding => None,
            };
            self.record(task, ending.unwrap_or(cut_short));
        }
    }

    /// Unless the run will be resumed.
    fn begin_finally(&mut self) {
        self.stage = Stage::Finally;
        self.paused |= self.states.contains(&State::Ended(Ending::Pending));
        let tasks = self.tasks(true);
        self.lane_owner = None;
        self.ready.clear();
        self.lane_queue.clear();
        if !self.paused && !tasks.is_empty() {
            self.commands.push(Command::Finally);
            self.release(tasks.into());
            self.pass_lane();
        }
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
