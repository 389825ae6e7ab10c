//! Follows a program's events while it runs.

use std::io;
use std::pin::pin;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::job::{Surroundings, events};
use crate::backend::Failure;
use crate::subprocess::{Finished, Spec};

/// What an event means while the program is still running.
pub enum Sign {
    Doing(String),
    /// It is to be ended with this failure, unless another event comes within that time.
    Stuck(Failure, Duration),
}

/// Gives how the program ended, or the failure for which it was ended.
pub async fn run(
    spec: Spec,
    around: &Surroundings<'_>,
    sign: impl Fn(&Value) -> Option<Sign>,
) -> io::Result<Result<Finished, Failure>> {
    let (sender, mut lines) = mpsc::unbounded_channel();
    let spec = (around.admit)(Spec { lines: Some(sender), ..spec });
    let (mut running, mut stuck) = (pin!(around.processes.run(spec)), None);
    loop {
        let line = tokio::select! {
            biased;
            finished = &mut running => return finished.map(Ok),
            Some(line) = lines.recv() => line,
            Some(failure) = when_due(stuck.clone()) => return Ok(Err(failure)),
        };
        for event in events(&line) {
            stuck = None;
            match sign(&event) {
                Some(Sign::Doing(what)) => (around.show)(&what),
                Some(Sign::Stuck(failure, patience)) if patience.is_zero() => {
                    return Ok(Err(failure));
                }
                Some(Sign::Stuck(failure, patience)) => {
                    stuck = Instant::now().checked_add(patience).map(|at| (failure, at));
                }
                None => {}
            }
        }
    }
}

async fn when_due(stuck: Option<(Failure, Instant)>) -> Option<Failure> {
    let (failure, deadline) = stuck?;
    sleep_until(deadline).await;
    Some(failure)
}
