//! Runs plans: checks them, drives the scheduler, and takes each instance from skill to policy.

mod attempt;
mod baseline;
mod cast;
mod children;
mod driver;
mod expand;
mod instance;
mod launch;
mod prepare;
mod project;
mod recover;
mod resolve;
mod stage;
mod unit;

pub use launch::{CALL_TASK, Conclusion, run};
pub use prepare::{Checked, Purpose, Request, Source, check};
pub use project::{Machine, Project};
