//! Runs components. This is the only module that names wasmtime.

mod bindings;
mod cache;
mod exports;
mod imports;
mod link;
mod mounted;
mod store;
mod wasi;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::oneshot;
use wasmtime::{Config, Engine};

pub use exports::{Component, Decision, Failure, Outcome, Verdict};

use crate::config::PrivateDir;
use crate::digest::Digest;
use crate::duration::Period;

/// How long a guest computes before it yields to other tasks and has its limits looked at.
const TICK: Duration = Duration::from_millis(10);

pub struct Sandbox(Arc<Compiler>);

struct Compiler {
    engine: Engine,
    linkers: link::Linkers,
    cache: PrivateDir,
}

impl Sandbox {
    pub fn new(cache: PrivateDir) -> anyhow::Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true);
        let engine = Engine::new(&config)?;

        // A thread of its own, since busy guests may hold every thread of the async runtime.
        let ticking = engine.weak();
        std::thread::Builder::new().name("epoch".to_owned()).spawn(move || {
            while let Some(()) = ticking.upgrade().map(|engine| engine.increment_epoch()) {
                std::thread::sleep(TICK);
            }
        })?;
        Ok(Self(Arc::new(Compiler { linkers: link::Linkers::new(&engine)?, engine, cache })))
    }

    /// Compiles `bytes`, whose digest this is, or takes the result from the cache.
    pub async fn load(
        &self,
        bytes: Cow<'static, [u8]>,
        digest: Digest,
        time: Period,
    ) -> anyhow::Result<Component> {
        let compiler = Arc::clone(&self.0);
        let (done, result) = oneshot::channel();
        // Compilation cannot be cancelled. The runtime would wait for one of its own threads.
        std::thread::Builder::new().name("compile".to_owned()).spawn(move || {
            let component = compiler.compile(&bytes, digest);
            _ = done.send(
                component.and_then(|component| Component::new(&component, &compiler.linkers)),
            );
        })?;
        let result = tokio::time::timeout(time.0, result).await.ok();
        result.with_context(|| {
            format!("it takes longer than {time} to compile (limits.compile_time)")
        })??
    }
}

impl Compiler {
    fn compile(
        &self,
        bytes: &[u8],
        digest: Digest,
    ) -> anyhow::Result<wasmtime::component::Component> {
        let cached = cache::Entry::new(&self.cache, &self.engine, digest);
        if let Some(component) = cached.load() {
            return Ok(component);
        }
        let component = wasmtime::component::Component::from_binary(&self.engine, bytes)
            .map_err(anyhow::Error::from)
            .context("it is not a valid component; build it again")?;
        cached.store(&component);
        Ok(component)
    }
}
