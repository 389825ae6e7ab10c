//! Runs plans: checks them, drives the scheduler, and takes each instance from skill to policy.

mod attempt;
mod baseline;
mod cancel;
mod cast;
mod changes;
mod children;
mod driver;
mod earlier;
mod expand;
mod finding;
mod inputs;
mod instance;
mod launch;
mod leftovers;
mod prepare;
mod project;
mod recover;
mod replay;
mod resolve;
mod reuse;
mod stage;
mod transcribe;
mod trial;
mod unit;
mod vouch;

pub use cancel::cancel;
pub use earlier::Earlier;
pub use finding::{Finding, FindingKind};
pub use launch::{CALL_TASK, Conclusion, Intent, Session, forecast, run};
pub use prepare::{Checked, Purpose, Request, Source, check};
pub use project::{Machine, Project};
pub use trial::{Circumstances, Trial};
