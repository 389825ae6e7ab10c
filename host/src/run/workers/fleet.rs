//! What all dispatches of one launch share.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use parking_lot::Mutex;
use tokio::sync::{OnceCell, Semaphore};

use super::supply::Supply;
use crate::config::Workers;
use crate::digest::Digest;
use crate::event::{Event, Observer};
use crate::halt::Halt;
use crate::history::History;
use crate::journal::{Dispatched, Line};
use crate::project::Machine;
use crate::remote::wire::{ByLabel, Requirements};
use crate::remote::{self, Link, Objects, Patience, Trouble};

/// Many dispatches meet one trouble at once.
const NOTICE_INTERVAL: Duration = Duration::from_secs(30);
/// For how long it is taken as known whether a label has a worker.
const ANSWER_HOLDS: Duration = Duration::from_secs(5);

type Found = Result<(), Trouble>;

pub struct Fleet {
    config: Workers,
    machine: Machine,
    /// Names the run's objects.
    pub run: Digest,
    pub patience: Arc<Patience>,
    /// Made when it is first needed, so that a run which reuses everything needs no server.
    link: OnceCell<Link>,
    /// One for each instance that is with workers.
    pub places: Arc<Semaphore>,
    pub supply: Supply,
    /// Those of an earlier launch that this one has not come to.
    left_open: Mutex<IndexMap<Digest, Dispatched>>,
    /// When each label's workers were last asked for, and whether one answered.
    asked: tokio::sync::Mutex<HashMap<String, (Instant, Found)>>,
}

impl Fleet {
    pub fn new(
        config: &Workers,
        machine: &Machine,
        jobs: usize,
        history: Option<&History>,
        (halt, observer): (Arc<Halt>, Arc<dyn Observer>),
    ) -> Self {
        let last_told = Mutex::new(None::<Instant>);
        let tell = move |text| {
            let mut last = last_told.lock();
            if last.is_none_or(|last| last.elapsed() > NOTICE_INTERVAL) {
                *last = Some(Instant::now());
                observer.observe(Event::Notice { text });
            }
        };
        Self {
            config: config.clone(),
            machine: machine.clone(),
            run: history.and_then(|it| it.stored_as).unwrap_or_else(Digest::random),
            patience: Patience { limit: config.patience, halt, tell: Box::new(tell) }.into(),
            link: OnceCell::new(),
            places: Semaphore::new(jobs.min(Semaphore::MAX_PERMITS)).into(),
            supply: Supply::default(),
            left_open: history.map(|it| it.dispatches.clone()).unwrap_or_default().into(),
            asked: Default::default(),
        }
    }

    /// Finds out before any task whether each label has a worker that can do its work.
    pub async fn check(&self, labels: &ByLabel) -> Result<(), Trouble> {
        let link = self.connect().await?;
        let found =
            labels.iter().map(|(label, requirements)| link.find_worker(label, requirements));
        futures::future::try_join_all(found).await.map(drop)
    }

    pub async fn link(&self) -> Result<&Link, Trouble> {
        self.patience.try_for(|| self.connect()).await
    }

    pub async fn objects(&self) -> Result<Objects, Trouble> {
        Ok(Objects {
            store: Arc::clone(&self.link().await?.store),
            patience: Arc::clone(&self.patience),
            run: self.run,
        })
    }

    /// Fails if no worker with `label` answers.
    pub async fn require_worker(&self, label: &str) -> Found {
        let mut asked = self.asked.lock().await;
        if let Some((_, found)) = asked.get(label).filter(|(at, _)| at.elapsed() < ANSWER_HOLDS) {
            return found.clone();
        }
        let found =
            self.connect().await?.find_worker(label, &Requirements::default()).await.map(drop);
        asked.insert(label.to_owned(), (Instant::now(), found.clone()));
        found
    }

    /// The dispatch that an earlier launch made of this request.
    pub fn take_left_open(&self, owner: Line, request: Digest) -> Option<Dispatched> {
        let mut open = self.left_open.lock();
        let found = open.values().rposition(|it| it.owner == owner && it.request == request)?;
        open.shift_remove_index(found).map(|(_, dispatched)| dispatched)
    }

    /// Stops the work that nothing waits for any more. It ends by itself if this fails.
    pub async fn cancel_left_open(&self) {
        let ids = Vec::from_iter(self.left_open.lock().keys().copied());
        if !ids.is_empty()
            && let Ok(link) = self.connect().await
        {
            futures::future::join_all(ids.into_iter().map(|id| link.queue.cancel(id))).await;
        }
    }

    async fn connect(&self) -> Result<&Link, Trouble> {
        self.link
            .get_or_try_init(|| {
                remote::connect(&self.config, &self.machine.environment, "planbox run")
            })
            .await
    }
}
