//! What a run and its workers share: the messages, a queue for their digests, and a store for the rest.
//!
//! Only `temporal` and `bucket` need the `workers` feature.
#![cfg_attr(not(feature = "workers"), allow(dead_code, reason = "those two are its users"))]

#[cfg(feature = "workers")]
mod bucket;
pub mod files;
mod link;
mod objects;
mod queue;
#[cfg(feature = "workers")]
mod temporal;
mod trouble;
pub mod wire;

pub use link::Link;
pub use objects::{Objects, Store, json, parse};
pub use queue::{Beat, Ending, Queue, Service, Watched};
pub use trouble::{Patience, Trouble};

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::Workers;

type Variables = BTreeMap<String, String>;

/// Why this build cannot use workers, if it cannot.
pub const ABSENT: Option<&str> = if cfg!(feature = "workers") {
    None
} else {
    Some(
        "this planbox was built without workers; in its clone, run `cargo install --locked --path . --features workers`",
    )
};

pub const UNCONFIGURED: &str =
    "there is no `[workers]` table; add one with `temporal` and `store` to planbox.toml";

#[cfg(feature = "workers")]
pub async fn open_queue(
    config: &Workers,
    variables: &Variables,
    name: &str,
) -> Result<Arc<dyn Queue>, Trouble> {
    Ok(Arc::new(temporal::Temporal::connect(config, variables, name).await?))
}

#[cfg(feature = "workers")]
pub async fn open_store(
    config: &Workers,
    variables: &Variables,
) -> Result<Arc<dyn Store>, Trouble> {
    Ok(Arc::new(bucket::Bucket::open(config, variables).await?))
}

#[cfg(not(feature = "workers"))]
pub async fn open_queue(_: &Workers, _: &Variables, _: &str) -> Result<Arc<dyn Queue>, Trouble> {
    Err(Trouble::lasting(ABSENT.unwrap_or_default()))
}

#[cfg(not(feature = "workers"))]
pub async fn open_store(_: &Workers, _: &Variables) -> Result<Arc<dyn Store>, Trouble> {
    Err(Trouble::lasting(ABSENT.unwrap_or_default()))
}

/// Gives up at the first trouble.
pub async fn connect(config: &Workers, variables: &Variables, name: &str) -> Result<Link, Trouble> {
    let (queue, store) =
        tokio::try_join!(open_queue(config, variables, name), open_store(config, variables))?;
    Ok(Link { queue, store })
}
