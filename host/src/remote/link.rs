//! The two servers, and finding a worker through them.

use std::sync::Arc;

use super::wire::{Inquiry, Requirements, WIRE};
use super::{Queue, Store, Trouble};
use crate::digest::Digest;

/// During an upgrade, workers of two versions answer for one label.
const INQUIRIES: usize = 5;

#[derive(Clone)]
pub struct Link {
    pub queue: Arc<dyn Queue>,
    pub store: Arc<dyn Store>,
}

impl Link {
    /// Gives the name of a worker with `label` that could do what `requirements` say.
    pub async fn find_worker(
        &self,
        label: &str,
        requirements: &Requirements,
    ) -> Result<String, Trouble> {
        let folder = format!("inquiries/{}", Digest::random().short(32));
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
