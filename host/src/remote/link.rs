//! The two servers, and how long to wait for them.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;

use super::queue::Queue;
use super::wire::{Inquiry, Requirements, WIRE};
use crate::digest::Digest;
use crate::duration::Period;
use crate::halt::Halt;

const RETRY_INTERVAL: Duration = Duration::from_millis(500);
/// During an upgrade, workers of two versions answer for one label.
const INQUIRIES: usize = 5;

#[derive(Clone)]
pub struct Link {
    pub queue: Arc<dyn Queue>,
    pub store: Arc<dyn Store>,
}

/// A reader finds an object whole, or not at all.
#[async_trait]
pub trait Store: Send + Sync {
    async fn put(&self, key: &str, content: Vec<u8>) -> Result<(), Trouble>;

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Trouble>;

    /// Removes all below `folder`, and gives how many bytes that was.
    async fn remove(&self, folder: &str) -> Result<u64, Trouble>;
}

/// Its message names the cause and the fix.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Trouble {
    pub message: String,
    /// Whether a restart of a server could be all that it is.
    pub may_pass: bool,
}

pub struct Patience {
    pub limit: Period,
    /// Once this is interrupted, nothing is tried again.
    pub halt: Arc<Halt>,
    /// Is told when a wait begins.
    pub tell: Box<dyn Fn(String) + Send + Sync>,
}

impl Trouble {
    pub fn lasting(message: impl fmt::Display) -> Self {
        Self { message: format!("{message:#}"), may_pass: false }
    }

    pub fn passing(message: impl fmt::Display) -> Self {
        Self { may_pass: true, ..Self::lasting(message) }
    }
}

impl From<anyhow::Error> for Trouble {
    fn from(error: anyhow::Error) -> Self {
        Self::lasting(error)
    }
}

impl From<std::io::Error> for Trouble {
    fn from(error: std::io::Error) -> Self {
        Self::lasting(error)
    }
}

impl Patience {
    pub fn none() -> Self {
        Self { limit: Period(Duration::ZERO), halt: Arc::default(), tell: Box::new(drop) }
    }

    /// Tries until it works, or the trouble has lasted too long.
    pub async fn try_for<T, F>(&self, work: impl Fn() -> F) -> Result<T, Trouble>
    where
        F: Future<Output = Result<T, Trouble>>,
    {
        let mut since = None;
        loop {
            let trouble = match work().await {
                Err(trouble) if trouble.may_pass && !self.halt.is_interrupted() => trouble,
                result => return result,
            };
            let start = since.get_or_insert_with(|| {
                (self.tell)(format!("{trouble}; waiting for up to {}", self.limit));
                Instant::now()
            });
            if start.elapsed() >= self.limit.0 {
                return Err(trouble);
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }
}

impl Link {
    /// Gives the name of a worker with `label` that could do what `requirements` say.
    pub async fn find_worker(
        &self,
        label: &str,
        requirements: &Requirements,
    ) -> Result<String, Trouble> {
        let folder = format!("inquiries/{}", Digest::of(rand::random::<[u8; 32]>()).short(32));
        let inquiry =
            Inquiry { requirements: requirements.clone(), sample: format!("{folder}/sample") };
        self.store.put(&inquiry.sample, Vec::new()).await?;
        let found = self.inquire(label, &inquiry).await;
        self.store.remove(&folder).await.and(found)
    }

    async fn inquire(&self, label: &str, inquiry: &Inquiry) -> Result<String, Trouble> {
        let mut other_version = String::new();
        for _ in 0..INQUIRIES {
            let Some(offer) = self.queue.inquire(label, inquiry).await? else {
                return Err(Trouble::passing(format_args!(
                    "no worker has the label `{label}`; start `planbox worker --label {label}`, or pass --local"
                )));
            };
            let worker = format!("the worker `{}`", offer.name);
            match offer.lacks.join("; ") {
                _ if offer.wire != WIRE => {
                    other_version = format!(
                        "{worker} speaks {}, and this planbox {WIRE}; use one release for both",
                        offer.wire
                    );
                }
                lacks if lacks.is_empty() => return Ok(offer.name),
                lacks => {
                    return Err(Trouble::lasting(format_args!(
                        "{worker} cannot do the work: {lacks}"
                    )));
                }
            }
        }
        Err(Trouble::passing(other_version))
    }
}
