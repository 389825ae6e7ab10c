//! What the scheduler is told, and what it asks for.

pub type TaskIndex = usize;

/// What the scheduler needs to know of a task before it starts.
#[derive(Debug, Clone, Default)]
pub struct Node {
    /// The tasks that must complete first.
    pub dependencies: Vec<TaskIndex>,
    /// Those that need only have ended.
    pub after: Vec<TaskIndex>,
    /// It waits for all that are not final, and runs after an abort too.
    pub is_final: bool,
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
    /// Units whose instances were all skipped by their condition.
    pub ruled_out: usize,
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
    /// Start nothing more: a unit is about to report an abort.
    Aborting,
    /// The plan that this one runs within is aborted.
    Aborted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Expand(TaskIndex),
    Start {
        task: TaskIndex,
        unit: usize,
    },
    Continue(TaskIndex),
    /// All but the final tasks have ended, and those now begin. Given at most once.
    Finally,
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
    /// Its condition is false.
    RuledOut,
    /// Because that task, which it depends on directly or not, was ruled out.
    SkippedWith(TaskIndex),
    /// Because that task aborted the plan.
    AbortedBy(TaskIndex),
    /// From outside the plan.
    Aborted,
    Pending,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.failed += other.failed;
        self.blocked += other.blocked;
        self.unfinished += other.unfinished;
        self.ruled_out += other.ruled_out;
        self.aborts |= other.aborts;
    }
}
