//! `planbox worker`: carries out other machines' requests, within this machine's own grants.

mod cache;
mod fetch;
mod job;
mod mirror;
mod plugins;
mod port;
mod share;
mod station;

use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use async_trait::async_trait;
use bytesize::ByteSize;
use tokio_util::sync::CancellationToken;

use self::cache::Cache;
pub use self::station::Log;
use self::station::Station;
use crate::config::Config;
use crate::project::Machine;
use crate::remote::wire::{Inquiry, Offer, Order, WIRE};
use crate::remote::{self, Beat, Ending, Service};

pub struct Settings {
    pub name: String,
    pub label: String,
    pub jobs: usize,
    pub cache_size: ByteSize,
    /// Its `allow` is the most that any task gets.
    pub config: Config,
    pub log: Log,
}

/// Returns once `stop` is cancelled and the work that it has is done.
pub async fn serve(
    machine: &Machine,
    settings: Settings,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let Settings { name, label, jobs, cache_size, config, log } = settings;
    remote::ABSENT.map_or(Ok(()), |why| Err(anyhow::anyhow!(why)))?;
    let workers = config.workers.clone().context(remote::UNCONFIGURED)?;
    let link = remote::connect(&workers, &machine.environment, &name).await?;
    let cache =
        Cache::claim(&machine.user.cache, cache_size).context("cannot use the worker's cache")?;
    let station = Arc::new(Station::new(machine, (name, log), config, link.clone(), cache));
    station.log(format!(
        "{} takes work for `{label}` from {}, {jobs} at a time; {}",
        station.name,
        workers.temporal,
        station.describe()
    ));
    let stopping = async {
        stop.cancelled().await;
        station.log("stopping once the running jobs have ended".to_owned());
        std::future::pending().await
    };
    let served = tokio::select! {
        served = link.queue.serve(&label, jobs, Arc::new(Jobs(Arc::clone(&station))), stop.clone()) => served,
        never = station.keep_cache_small() => match never {},
        never = stopping => never,
    };
    station.trim_cache().await;
    station.log("stopped".to_owned());
    served
}

struct Jobs(Arc<Station>);

#[async_trait]
impl Service for Jobs {
    async fn carry_out(&self, order: Order, beat: Arc<Beat>) -> Ending {
        let (station, start, id) = (&self.0, Instant::now(), order.id.short(8));
        let (ending, said) = match job::carry_out(station, &order, &beat).await {
            Ok(Some(said)) => (Ending::Stored, said.to_owned()),
            Ok(None) => (Ending::Lost, "was cancelled, or has gone to another worker".to_owned()),
            Err(trouble) if trouble.may_pass => (Ending::Lost, format!("was given up: {trouble}")),
            Err(trouble) => {
                let said = format!("failed: {}", station.presentable(trouble.message));
                (Ending::Failed(format!("the worker `{}` {said}", station.name)), said)
            }
        };
        station.cache.note_use();
        station.log(format!("{id} {said}, after {:.1} s", start.elapsed().as_secs_f64()));
        ending
    }

    async fn answer(&self, Inquiry { requirements, sample }: Inquiry) -> Offer {
        let mut lacks = self.0.lacks(&requirements);
        match self.0.link.store.get(&sample).await {
            Ok(Some(_)) => {}
            Ok(None) => lacks.push("it uses another store; give it the same `store`".to_owned()),
            Err(trouble) => lacks.push(trouble.message),
        }
        Offer { name: self.0.name.clone(), wire: WIRE.to_owned(), lacks }
    }
}
