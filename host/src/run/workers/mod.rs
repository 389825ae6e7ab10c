//! The run's side of its workers.
//!
//! The run keeps an instance's copy, as for a local one, and a worker gets that copy for one request.
//! So the same code reviews, merges and lands its changes, and decides what follows a failure.

mod collect;
mod exchange;
mod watch;

pub use exchange::execute;
