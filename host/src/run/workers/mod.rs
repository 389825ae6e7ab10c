//! The run's side of its workers.
//!
//! The run keeps an instance's copy, as for a local one, and a worker gets that copy for one request.
//! So the same code reviews, merges and lands its changes, and decides what follows a failure.

mod collect;
mod exchange;
mod fleet;
mod supply;
mod watch;

pub use fleet::Fleet;

use std::sync::Arc;

use super::job::Job;
use super::port::RunPort;
use super::workplace::Workplace;
use crate::attempt::{First, Request, Response};

/// Carries out a request in `workplace`, which may mean on a worker.
pub async fn execute(
    job: &Job,
    workplace: &Workplace,
    request: Request,
    port: Arc<RunPort>,
) -> Response {
    // With no rule to ask, an output needs no copy.
    let has_work = !matches!(request.first, First::Output(_)) || !request.rules.is_empty();
    match workplace.remote.as_ref().filter(|_| has_work) {
        Some(remote) => {
            Box::pin(exchange::on_workers(job, workplace, remote, request, &port)).await
        }
        None => workplace.executor.execute(request, port).await,
    }
}
