//! What a worker is asked to do.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Output;
use crate::capability::{Context, Recording, Trace};
use crate::digest::Digest;
use crate::grant::Permissions;
use crate::ids::CallId;
use crate::ids::RuleId;
use crate::plugin::Role;

/// A first step, and then validators until one rejects the output.
///
/// An attempt may take several: for baselines, the skill, and the rules after a waived rejection.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub context: Arc<Context>,
    pub first: First,
    pub rules: Vec<Rule>,
    pub recording: Arc<Recording>,
    pub trace: Trace,
}

impl Request {
    /// Each plugin that it calls, with that call's id.
    pub fn calls(&mut self) -> impl Iterator<Item = (CallId, &mut PluginUse)> {
        let first = match &mut self.first {
            First::Skill(skill) => Some((CallId::Skill, skill)),
            First::Bundle { skill, .. } => Some((CallId::Bundle, skill)),
            First::Baseline(rule) => Some((CallId::Baseline(rule.id.clone()), &mut rule.validator)),
            First::Output(_) => None,
        };
        let rules = self.rules.iter_mut();
        first
            .into_iter()
            .chain(rules.map(|it| (CallId::Validator(it.id.clone()), &mut it.validator)))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum First {
    Skill(PluginUse),
    /// One call for several items, each of which is validated by a request of its own.
    Bundle {
        skill: PluginUse,
        key: String,
        items: Vec<BundleItem>,
    },
    /// Captures the state that this rule's validator compares with. Its JSON is the output.
    Baseline(Rule),
    /// An output that is known already.
    Output(Output),
}

/// A plugin, and what it may do here.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PluginUse {
    pub role: Role,
    pub name: String,
    pub digest: Digest,
    pub permissions: Permissions,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rule {
    pub id: RuleId,
    pub validator: PluginUse,
    pub config: Value,
    /// As JSON, so that a state of `null` differs from none.
    pub baseline: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct BundleItem {
    pub task_id: String,
    pub attempt: u32,
    pub inputs: Value,
    pub feedback: Option<String>,
}
