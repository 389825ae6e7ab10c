//! Compiling components, and keeping their engine's clock going.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::sync::oneshot;
use wasmtime::{Config, Engine};

use super::exports::Component;
use super::link::Linkers;
use super::pool::Pool;
use super::{address_space, cache};
use crate::config::PrivateDir;
use crate::digest::Digest;
use crate::duration::Period;

/// How long a guest computes before it yields to other tasks and has its limits looked at.
const TICK: Duration = Duration::from_millis(10);

pub struct Compiler(Arc<Shared>);

struct Shared {
    linkers: Linkers,
    pool: Option<Arc<Pool>>,
    cache: PrivateDir,
}

impl Compiler {
    pub fn new(cache: PrivateDir) -> anyhow::Result<Self> {
        let mut config = Config::new();
        config.epoch_interruption(true);
        let cap = address_space::cap().inspect(|&cap| address_space::fit(&mut config, cap));
        let engine = Engine::new(&config)?;
        let pool = if cap.is_none() { Pool::new(config).ok().map(Arc::new) } else { None };
        keep_ticking(pool.iter().map(|pool| pool.engine()).chain([&engine]))?;
        Ok(Self(Arc::new(Shared { linkers: Linkers::new(&engine)?, pool, cache })))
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
            _ = done.send(compiler.load(&bytes, digest));
        })?;
        let result = tokio::time::timeout(time.0, result).await.ok();
        result.with_context(|| {
            format!("it takes longer than {time} to compile (limits.compile_time)")
        })??
    }
}

impl Shared {
    fn load(&self, wasm: &[u8], digest: Digest) -> anyhow::Result<Component> {
        let engine = self.linkers.engine();
        let cached = cache::Entry::new(&self.cache, engine, digest);
        let loaded = |code: cache::NativeCode| Ok((code.load(engine)?, code));
        let (component, code) = match cached.find().map(loaded) {
            Some(Ok(found)) => found,
            _ => (cached.compile(wasm).and_then(loaded))
                .map_err(anyhow::Error::from)
                .context("it is not a valid component; build it again")?,
        };
        let pooled = self.pool.as_ref().and_then(|pool| Some((pool, pool.admit(wasm, &code)?)));
        Component::new(&component, &self.linkers, pooled)
    }
}

/// On a thread of its own, since busy guests may hold every thread of the async runtime.
fn keep_ticking<'a>(engines: impl Iterator<Item = &'a Engine>) -> std::io::Result<()> {
    let mut engines: Vec<_> = engines.map(Engine::weak).collect();
    let tick = move || {
        while !engines.is_empty() {
            std::thread::sleep(TICK);
            engines.retain(|engine| engine.upgrade().inspect(Engine::increment_epoch).is_some());
        }
    };
    std::thread::Builder::new().name("epoch".to_owned()).spawn(tick).map(drop)
}
