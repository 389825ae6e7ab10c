//! One trait for each role, and the glue that the export macros call.

pub mod helper;
pub mod policy;
pub mod skill;
pub mod validator;

use crate::bindings::host::types::Problem;
use crate::{Error, context};

pub type JsonAnswer = Result<String, Problem>;

/// A panic in WebAssembly is a bare trap; this keeps its message.
pub fn log_panics() {
    std::panic::set_hook(Box::new(|panic| context::log(panic.to_string())));
}

pub fn not_served(name: &str) -> Problem {
    let message = format!("the component does not serve `{name}`; correct its plugin.toml");
    Error::invalid(message).into_host()
}

/// Runs a plugin's function and puts its error in the host's terms.
fn answer<T>(work: impl FnOnce() -> crate::Result<T>) -> Result<T, Problem> {
    work().map_err(Error::into_host)
}
