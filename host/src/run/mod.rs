//! The coordinator: the schedule, refs, policies, the budget, questions and the report.
//!
//! A *launch* is one `run` or `resume`. A *job* is what holds one slot: an instance, or a bundle.

mod accept;
mod allow;
mod asking;
mod attempt;
mod audit;
mod baseline;
mod body;
mod branch;
mod budget;
mod children;
mod closing;
mod conclusion;
mod condition;
mod driver;
mod execute;
mod expand;
mod gate;
mod helper;
mod inputs;
mod instance;
mod isolation;
mod item;
mod job;
mod land;
mod launch;
mod policy;
mod port;
mod prepare;
mod recheck;
mod replay;
mod resolve;
mod results;
mod reuse;
mod review;
mod rounds;
mod running_plan;
mod scope;
mod slots;
mod source;
mod stale;
mod start;
mod state;
mod task_end;
mod task_result;
mod work_tree;
mod workers;
mod workplace;

pub use conclusion::Conclusion;
pub use launch::{Intent, Launch};
pub use workplace::{Route, direct};
