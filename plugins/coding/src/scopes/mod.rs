//! `plan-and-execute`, and the four skills that it runs as child tasks.

mod chain;
mod ledger;
mod orchestrate;
mod papers;
mod planner;
mod verifier;
mod worker;

pub use orchestrate::PlanAndExecute;
pub use planner::Planner;
pub use verifier::Verifier;
pub use worker::{Fixer, Worker};
