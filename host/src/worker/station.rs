//! What all jobs of one worker share.

use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::cache::{Cache, Shelf};
use super::mirror::Mirror;
use super::plugins::PluginSet;
use crate::backend::Models;
use crate::config::Config;
use crate::grant::{self, Grant};
use crate::net::Clients;
use crate::project::{Machine, hide_keys};
use crate::remote::Link;
use crate::remote::wire::Requirements;
use crate::text;

const TRIM_INTERVAL: Duration = Duration::from_secs(2);
/// Measuring the cache takes no more than one part in this many of the time.
const TRIM_SHARE: u32 = 50;

pub type Log = fn(&str);

pub struct Station {
    pub name: String,
    log: Log,
    /// Its environment lacks the keys of the queue and the store, which no task may have.
    pub machine: Machine,
    pub config: Config,
    pub ceiling: Arc<[Grant]>,
    pub models: Arc<Models>,
    pub http: Arc<Clients>,
    pub link: Link,
    pub cache: Cache,
    pub mirrors: Shelf<Mirror>,
    pub plugin_sets: Shelf<PluginSet>,
}

impl Station {
    pub fn new(
        machine: &Machine,
        (name, log): (String, Log),
        config: Config,
        link: Link,
        cache: Cache,
    ) -> Self {
        let mut machine = machine.clone();
        for variable in config.workers.iter().flat_map(|workers| workers.key_variables()) {
            machine.environment.remove(variable);
        }
        Self {
            models: Models::new(config.models.clone(), &machine.environment, &machine.current_dir)
                .into(),
            ceiling: config.allow.clone().into(),
            http: Arc::default(),
            mirrors: cache.shelf("projects"),
            plugin_sets: cache.shelf("plugins"),
            name,
            log,
            machine,
            config,
            link,
            cache,
        }
    }

    pub fn log(&self, line: String) {
        (self.log)(&line);
    }

    /// For an error, which may quote what `setup` printed, and goes into the queue's history.
    pub fn presentable(&self, text: String) -> String {
        let root = Path::new("/");
        let portable = self.machine.portable_with(Vec::new(), root, root, &self.ceiling);
        hide_keys(&portable, &self.config, &self.models, &self.machine.environment);
        portable.presentable(text)
    }

    pub fn describe(&self) -> String {
        let listed = |names: Vec<String>| {
            if names.is_empty() { "none".to_owned() } else { text::quoted(names) }
        };
        let grants = listed(self.ceiling.iter().map(ToString::to_string).collect());
        let tiers = self.models.names().filter(|name| self.models.tier(name).is_ok());
        format!("grants: {grants}; tiers: {}", listed(tiers.map(str::to_owned).collect()))
    }

    pub fn allows(&self, need: &Grant) -> bool {
        grant::is_within(need, &self.ceiling)
    }

    /// Each thing that it cannot give, with the fix.
    pub fn lacks(&self, Requirements { grants, tiers }: &Requirements) -> Vec<String> {
        let grants = grants
            .iter()
            .filter_map(|text| text.parse::<Grant>().ok())
            .filter(|it| !self.allows(it));
        let grants =
            grants.map(|it| format!("it lacks the grant `{it}`; start it with {}", it.as_flag()));
        grants
            .chain(tiers.iter().filter_map(|tier| Some(self.models.tier(tier).err()?.to_string())))
            .collect()
    }

    pub async fn keep_cache_small(self: &Arc<Self>) -> Infallible {
        loop {
            let start = Instant::now();
            self.trim_cache().await;
            tokio::time::sleep(TRIM_INTERVAL.max(start.elapsed() * TRIM_SHARE)).await;
        }
    }

    pub async fn trim_cache(self: &Arc<Self>) {
        let station = Arc::clone(self);
        let trim = move || {
            let Self { cache, mirrors, plugin_sets, .. } = &*station;
            let freed = cache.trim(|path, remove| {
                mirrors.unless_used(path, &mut || plugin_sets.unless_used(path, remove));
            });
            if freed.0 > 0 {
                station.log(format!("freed {freed} of the cache"));
            }
        };
        // A cache that cannot be trimmed only takes up room.
        _ = tokio::task::spawn_blocking(trim).await;
    }
}
