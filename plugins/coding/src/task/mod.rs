//! `execute-task`, and the four plugins that it is made of.

mod brief;
mod escalate;
mod execute;
mod implement;
mod progress;
mod report;
mod task_review;
mod tdd_commits;

pub use brief::{Brief, read_document};
pub use escalate::{DEFAULT_LADDER, DEFAULT_RETRIES, Escalate};
pub use execute::ExecuteTask;
pub use implement::Implement;
pub use task_review::TaskReview;
pub use tdd_commits::TddCommits;
