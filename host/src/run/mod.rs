//! The coordinator: the schedule, refs, policies, the budget, questions and the report.
//!
//! A *launch* is one `run` or `resume`. A *job* is what holds one slot: an instance, or a bundle.

mod attempt;
mod audit;
mod baseline;
mod budget;
mod children;
mod conclusion;
mod driver;
mod execute;
mod expand;
mod gate;
mod helper;
mod inputs;
mod instance;
mod item;
mod job;
mod launch;
mod policy;
mod port;
mod prepare;
mod replay;
mod resolve;
mod results;
mod running_plan;
mod slots;
mod source;
mod start;
mod state;
mod task_end;
mod work_tree;

pub use conclusion::Conclusion;
pub use launch::{Intent, Launch, Route, direct};
