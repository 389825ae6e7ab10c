//! All that planbox asks of a queue. It keeps no lease or list of workers of its own.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::Trouble;
use super::wire::{Inquiry, Offer, Order};
use crate::digest::Digest;
use crate::halt::Halt;

#[async_trait]
pub trait Queue: Send + Sync {
    /// Has one worker try the order once. An id that is known already starts nothing.
    async fn start(&self, label: &str, order: &Order) -> Result<(), Trouble>;

    /// Returns when the order is over.
    async fn ending(&self, id: Digest) -> Result<Ending, Trouble>;

    async fn watch(&self, id: Digest) -> Result<Watched, Trouble>;

    async fn cancel(&self, id: Digest) -> Result<(), Trouble>;

    /// `None` if no worker with `label` answers within seconds.
    async fn inquire(&self, label: &str, inquiry: &Inquiry) -> Result<Option<Offer>, Trouble>;

    /// Takes orders until `stop` is cancelled, and then finishes those that it has.
    async fn serve(
        &self,
        label: &str,
        jobs: usize,
        service: Arc<dyn Service>,
        stop: CancellationToken,
    ) -> anyhow::Result<()>;
}

/// A worker, as its queue calls it.
#[async_trait]
pub trait Service: Send + Sync {
    async fn carry_out(&self, order: Order, beat: Arc<Beat>) -> Ending;

    async fn answer(&self, inquiry: Inquiry) -> Offer;
}

/// What passes between a job and its heartbeats.
#[derive(Default)]
pub struct Beat {
    pub activity: Mutex<String>,
    /// Interrupted when the order is cancelled, or has gone to another worker.
    pub halt: Arc<Halt>,
}

#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Ending {
    /// Its last checkpoint says what came of it.
    Stored,
    /// The worker could not go on, for this reason.
    Failed(String),
    /// The worker died, was cut off or was told to stop.
    Lost,
}

pub enum Watched {
    Queued,
    /// With the worker's name, and what it did last.
    Running(String, String),
    Over,
}
