//! From a name in a plan to a compiled component.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::compiler::Compiler;
use super::exports::{Component, Outcome};
use crate::capability::{Call, Fault, Problem, Skills};
use crate::config::{Limits, PrivateDir};
use crate::digest::Digest;
use crate::plugin::{
    self, Catalog, Code, InputSchema, Offer, PROMPT_RUNNER, Package, Plugin, Role, Version, binary,
};

/// A plugin that is ready to be called.
pub struct Loaded {
    pub plugin: Arc<Plugin>,
    pub component: Arc<Component>,
}

impl Deref for Loaded {
    type Target = Plugin;

    fn deref(&self) -> &Plugin {
        &self.plugin
    }
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum LoadError {
    #[error("unknown {0} `{1}`")]
    Unknown(Role, String),
    #[error("the {0} `{1}` cannot be used: {2}")]
    Broken(Role, String, String),
}

/// Values that are made at most once for each key, by whoever asks first.
struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceCell<V>>>>);

impl<K: Eq + std::hash::Hash, V: Clone> Memo<K, V> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    async fn get(&self, key: K, make: impl Future<Output = V>) -> V {
        let cell = Arc::clone(self.0.lock().entry(key).or_default());
        cell.get_or_init(|| make).await.clone()
    }
}

/// The plugins of one project. Each is compiled when it is first asked for.
pub struct Plugins {
    pub catalog: Catalog,
    compiler: Compiler,
    limits: Limits,
    plugins: Memo<(Role, String), Result<Arc<Loaded>, LoadError>>,
    components: Memo<Digest, Result<Arc<Component>, String>>,
}

impl Plugins {
    pub fn new(folders: &[PathBuf], limits: Limits, cache: PrivateDir) -> anyhow::Result<Self> {
        Self::with_added(folders, Vec::new(), limits, cache)
    }

    pub fn with_added(
        folders: &[PathBuf],
        added: Vec<Package>,
        limits: Limits,
        cache: PrivateDir,
    ) -> anyhow::Result<Self> {
        let catalog = Catalog::discover(folders, added, &limits);
        Ok(Self {
            catalog,
            compiler: Compiler::new(cache)?,
            limits,
            plugins: Memo::new(),
            components: Memo::new(),
        })
    }

    pub async fn load(&self, role: Role, name: &str) -> Result<Arc<Loaded>, LoadError> {
        let load = async {
            let offer = self.offer(role, name)?;
            let plugin = Box::pin(self.instantiate(role, name, offer)).await;
            plugin
                .map(Arc::new)
                .map_err(|error| LoadError::Broken(role, name.to_owned(), format!("{error:#}")))
        };
        self.plugins.get((role, name.to_owned()), load).await
    }

    fn offer(&self, role: Role, name: &str) -> Result<&Offer, LoadError> {
        let offers = self
            .catalog
            .find(role, name)
            .map_err(|broken| LoadError::Broken(role, name.to_owned(), broken.error.clone()))?;
        offers.first().ok_or_else(|| LoadError::Unknown(role, name.to_owned()))
    }

    async fn instantiate(&self, role: Role, name: &str, offer: &Offer) -> anyhow::Result<Loaded> {
        let package = &offer.package;
        let runner = match package.code {
            Code::Prompt => &self.offer(Role::Skill, PROMPT_RUNNER)?.package,
            Code::BuiltIn(_) | Code::File(_) | Code::Added { .. } => package,
        };
        let (bytes, source) = match &runner.code {
            Code::BuiltIn(bytes) => (Cow::Borrowed(*bytes), runner.origin()),
            Code::File(path) => {
                (plugin::read_component(path, &self.limits)?.into(), path.display().to_string())
            }
            Code::Added { bytes, origin } => (bytes.to_vec().into(), origin.clone()),
            Code::Prompt => bail!(
                "`{PROMPT_RUNNER}` runs every SKILL.md, so it cannot be one; rename {}",
                runner.origin()
            ),
        };
        let (digest, is_built_in) = (Digest::of(&bytes), matches!(runner.code, Code::BuiltIn(_)));
        let component = self
            .compile(bytes, digest)
            .await
            .map_err(anyhow::Error::msg)
            .context(source.clone())?;
        ensure!(
            component.serves(role),
            "{source} does not export `planbox:plugin/{role}`; build it for the `{role}-plugin` world, or correct its manifest"
        );
        let plugin = Plugin {
            role,
            name: name.to_owned(),
            input_schema: offer.entry.input_schema.as_ref().map(InputSchema::new).transpose()?,
            entry: offer.entry.clone(),
            home: package.home(),
            digest: plugin::described(digest, package.description_digest),
            version: Version::new(digest, package.description_digest, is_built_in),
            limits: package.manifest.limits.over(self.limits).min(self.limits),
        };
        Ok(Loaded { plugin: plugin.into(), component })
    }

    async fn compile(
        &self,
        bytes: Cow<'static, [u8]>,
        digest: Digest,
    ) -> Result<Arc<Component>, String> {
        let compile = async {
            let newer_wit = binary::outline(&bytes)?.newer_wit();
            let loaded = self.compiler.load(bytes, digest, self.limits.compile_time).await;
            match newer_wit {
                Some(versions) => loaded.context(versions),
                None => loaded,
            }
        };
        self.components
            .get(digest, async {
                compile.await.map(Arc::new).map_err(|error| format!("{error:#}"))
            })
            .await
    }
}

#[async_trait]
impl Skills for Plugins {
    async fn find(&self, name: &str) -> Result<Arc<Plugin>, Problem> {
        Ok(Arc::clone(&self.load(Role::Skill, name).await?.plugin))
    }

    async fn run(&self, call: &Arc<Call>, inputs: &str) -> Result<String, Fault> {
        let skill = self.load(Role::Skill, &call.plugin.name).await.map_err(Problem::from)?;
        match skill.component.run(call, inputs).await? {
            Outcome::Done(text) => Ok(text),
            Outcome::Blocked(reason) => Err(Problem::failed(reason).into()),
        }
    }

    fn describe(&self) -> Value {
        self.catalog.describe()
    }
}

impl From<LoadError> for Problem {
    fn from(error: LoadError) -> Self {
        Self::failed(error.to_string())
    }
}
