//! What all calls in one tree share. It holds nothing of their run.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use serde_json::Value;

use super::{Call, Fault, Problem, Script};
use crate::backend::{McpServer, Models};
use crate::digest::Digest;
use crate::journal::{Portable, Via};
use crate::net::Clients;
use crate::plugin::Plugin;
use crate::tree::Tree;
use crate::workspace::Workspace;

pub struct Host {
    pub tree: Tree,
    /// For artefacts and scratch folders.
    pub workspace: Arc<Workspace>,
    /// The `--skills` folders, which any plugin may read.
    pub open_folders: Vec<PathBuf>,
    /// planbox's own folders and the `--config` file, which none may touch.
    pub private: Vec<PathBuf>,
    pub environment: BTreeMap<String, String>,
    pub portable: Arc<Portable>,
    /// On a worker: the paths that a model API is told in place of the real ones. A conversation
    /// may go on in another copy, and its earlier turns must then be sent as they were.
    pub shown_to_models: Option<Arc<Portable>>,
    pub models: Arc<Models>,
    pub mcp: Arc<IndexMap<String, McpServer>>,
    pub http: Arc<Clients>,
    pub skills: Arc<dyn Skills>,
    /// For a test case: the replies to all that would leave the tree.
    pub script: Option<Script>,
}

/// The installed plugins, for the effects that one of them answers.
#[async_trait]
pub trait Skills: Send + Sync {
    async fn find(&self, name: &str) -> Result<Arc<Plugin>, Problem>;

    /// Runs the call's skill. One that is blocked gives a problem.
    async fn run(&self, call: &Arc<Call>, inputs: &str) -> Result<String, Fault>;

    /// Every plugin, as `tasks.plugins` gives them.
    fn describe(&self) -> Value;
}

impl Host {
    /// The same, for calls that work in a copy.
    #[must_use]
    pub fn in_tree(&self, tree: Tree) -> Self {
        Self {
            portable: self.portable.at(tree.root()).into(),
            tree,
            workspace: Arc::clone(&self.workspace),
            open_folders: self.open_folders.clone(),
            private: self.private.clone(),
            environment: self.environment.clone(),
            shown_to_models: self.shown_to_models.clone(),
            models: Arc::clone(&self.models),
            mcp: Arc::clone(&self.mcp),
            http: Arc::clone(&self.http),
            skills: Arc::clone(&self.skills),
            script: None,
        }
    }

    pub(super) fn for_model(&self, value: Value) -> Value {
        self.shown_to_models
            .iter()
            .fold(value, |value, shown| self.portable.translate(value, shown))
    }

    pub(super) fn for_plugin(&self, value: Value) -> Value {
        self.shown_to_models
            .iter()
            .fold(value, |value, shown| shown.translate(value, &self.portable))
    }

    /// What a tier stands for now.
    pub fn via(&self, name: &str) -> Option<Via> {
        let tier = self.models.tier(name).ok()?;
        let source = Some(Digest::of(self.portable.fingerprint(tier.source())));
        Some(Via { tier: name.to_owned(), model: tier.describe(), source })
    }
}
