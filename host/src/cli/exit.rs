//! Exit codes.

/// Scripts rely on these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// A task, an audit or a validation failed.
    Failure = 1,
    /// The plan or the usage was refused, or a policy aborted the plan.
    Refused = 2,
    Paused = 3,
    Interrupted = 130,
}
