//! From a name in a plan to a compiled component.

pub mod binary;
mod catalog;
pub mod manifest;
mod schema;
pub mod skill_md;
pub mod stale;
mod version;

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use tokio::sync::OnceCell;

pub use catalog::{Catalog, Code, DEFAULT_COMPONENT, FOLDERS, Offer, Package, read_component};
pub use manifest::{Entry, Role};
pub use schema::InputSchema;
pub use version::Version;

use crate::config::{Limits, PrivateDir};
use crate::digest::Digest;
use crate::sandbox::{Component, Sandbox};
use crate::sync::Mutex;

/// The skill that runs any `SKILL.md`.
const PROMPT_RUNNER: &str = "prompt-skill";
/// The skill that makes an agent of a model API.
pub const AGENT_LOOP: &str = "agent-loop";

/// A plugin that is ready to be called.
pub struct Plugin {
    pub role: Role,
    pub name: String,
    pub entry: Entry,
    pub home: Option<PathBuf>,
    /// Of its component, and of its manifest or `SKILL.md` where that is a file of its own.
    pub digest: Digest,
    pub version: Version,
    pub limits: Limits,
    pub input_schema: Option<InputSchema>,
    pub component: Arc<Component>,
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
    sandbox: Sandbox,
    limits: Limits,
    plugins: Memo<(Role, String), Result<Arc<Plugin>, LoadError>>,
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
            sandbox: Sandbox::new(cache)?,
            limits,
            plugins: Memo::new(),
            components: Memo::new(),
        })
    }

    pub async fn load(&self, role: Role, name: &str) -> Result<Arc<Plugin>, LoadError> {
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

    async fn instantiate(&self, role: Role, name: &str, offer: &Offer) -> anyhow::Result<Plugin> {
        let package = &offer.package;
        let runner = match package.code {
            Code::Prompt => &self.offer(Role::Skill, PROMPT_RUNNER)?.package,
            Code::BuiltIn(_) | Code::File(_) | Code::Added { .. } => package,
        };
        let (bytes, source) = match &runner.code {
            Code::BuiltIn(bytes) => (Cow::Borrowed(*bytes), runner.origin()),
            Code::File(path) => {
                (catalog::read_component(path, &self.limits)?.into(), path.display().to_string())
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
            "{source} does not export `planbox:plugin/{role}@1.0.0`; build it for the `{role}-plugin` world, or correct its manifest"
        );
        Ok(Plugin {
            role,
            name: name.to_owned(),
            input_schema: offer.entry.input_schema.as_ref().map(InputSchema::new).transpose()?,
            entry: offer.entry.clone(),
            home: package.home(),
            digest: version::described(digest, package.description_digest),
            version: Version::new(digest, package.description_digest, is_built_in),
            limits: package.manifest.limits.over(self.limits).min(self.limits),
            component,
        })
    }

    async fn compile(
        &self,
        bytes: Cow<'static, [u8]>,
        digest: Digest,
    ) -> Result<Arc<Component>, String> {
        let compile = async {
            let newer_wit = binary::outline(&bytes)?.newer_wit();
            let loaded = self.sandbox.load(bytes, digest, self.limits.compile_time).await;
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
