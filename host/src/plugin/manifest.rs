//! `plugin.toml`: what a component serves, and what it asks for.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::config::LimitChanges;
use crate::grant::Grant;
use crate::text;

pub const FILE_NAME: &str = "plugin.toml";
pub const VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Skill,
    Validator,
    Policy,
    Helper,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Skill, Self::Validator, Self::Policy, Self::Helper];

    /// The role and name in a recorded plugin id, such as `skill/glob`.
    pub fn of_id(id: &str) -> Option<(Self, &str)> {
        let (role, name) = id.split_once('/')?;
        Some((Self::ALL.into_iter().find(|known| known.name() == role)?, name))
    }

    /// Also the name of the interface that a component in this role exports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Skill => "skill",
            Self::Validator => "validator",
            Self::Policy => "policy",
            Self::Helper => "helper",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Manifest {
    #[serde(rename = "manifest_version")]
    format: u32,
    /// The plugin's own version, for people.
    pub version: Option<String>,
    /// From the manifest's folder. Default `plugin.wasm`.
    pub component: Option<PathBuf>,
    /// These can only lower the user's limits.
    pub limits: LimitChanges,
    skills: IndexMap<String, Entry>,
    validators: IndexMap<String, Entry>,
    policies: IndexMap<String, Entry>,
    helpers: IndexMap<String, Entry>,
}

/// One name in one role.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    pub description: String,
    /// For a skill's inputs, or for a validator's or policy's configuration.
    pub input_schema: Option<Value>,
    pub requests: Vec<Grant>,
    /// Grants that it cannot work without. Each is a request too.
    pub requires: Vec<Pattern>,
    /// Model tiers that it uses in place of the task's.
    pub tiers: Vec<Pattern>,
    /// For the artefacts that a validator passes.
    pub extension: Option<String>,
    /// It wins over a `SKILL.md` of the same name, wherever that lies.
    pub implements_skill_md: bool,
    /// It takes what changes in the project's work tree for its own run's work, so no other run
    /// that needs the same may be under way there.
    pub exclusive_work_tree: bool,
    /// A blank output of this skill is a result, and no failure.
    pub may_be_empty: bool,
    /// Whether a validator runs again when isolated changes are merged, unless its rule says.
    pub recheck: bool,
    /// Where a validator's configuration holds these values, a recheck looks at the files alone.
    /// So one run serves instances with different outputs and baselines.
    pub recheck_once_if: Option<Map<String, Value>>,
}

/// Text that may end in `{/json/pointer}`, which stands for part of the plugin's inputs.
#[derive(Debug, Clone, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Pattern(String);

impl Pattern {
    pub fn fixed(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn is_fixed(&self) -> bool {
        self.split().is_none()
    }

    /// What stands before its first pointer, that pointer, and the rest. It ends with a pointer.
    fn split(&self) -> Option<(&str, &str, Self)> {
        let start = self.0.find("{/").filter(|_| self.0.ends_with('}'))?;
        let (pointer, rest) = self.0[start + 1..].split_once('}')?;
        Some((&self.0[..start], pointer, Self::fixed(rest)))
    }

    /// One text for a string and one for each string of a list; none if a value is not known.
    pub fn fill(&self, inputs: &Value, quote: impl Fn(&str, &str) -> String + Copy) -> Vec<String> {
        let Some((prefix, pointer, rest)) = self.split() else { return vec![self.0.clone()] };
        let (values, endings) = (select(inputs, pointer).into_iter(), rest.fill(inputs, quote));
        values
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
            .filter_map(Value::as_str)
            .flat_map(|value| endings.iter().map(move |ending| quote(prefix, value) + ending))
            .collect()
    }

    /// The widest grant that it can stand for.
    fn as_request(&self) -> anyhow::Result<Grant> {
        Ok(self
            .split()
            .map_or_else(|| self.0.parse(), |(prefix, ..)| format!("{prefix}*").parse())?)
    }
}

/// Follows a JSON pointer, in which `*` stands for each value of a mapping.
fn select<'a>(value: &'a Value, pointer: &str) -> Vec<&'a Value> {
    match pointer.split_once("/*") {
        Some((before, after)) if after.is_empty() || after.starts_with('/') => {
            let fields = value.pointer(before).and_then(Value::as_object).into_iter().flatten();
            fields.flat_map(|(_, field)| select(field, after)).collect()
        }
        _ => value.pointer(pointer).into_iter().collect(),
    }
}

impl Manifest {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Format {
            manifest_version: Option<u32>,
        }

        // A newer format may have fields that this one refuses, so look at the version first.
        let mut manifest: Self =
            text::from_toml(text).map_err(|error| match text::from_toml(text) {
                Ok(Format { manifest_version: Some(newer) }) if newer > VERSION => {
                    newer_format(newer)
                }
                _ => error.into(),
            })?;
        ensure!(manifest.format <= VERSION, newer_format(manifest.format));
        ensure!(manifest.format > 0, "it needs `manifest_version = {VERSION}` at the top");
        ensure!(
            manifest.entries().next().is_some(),
            "it serves nothing; add a table such as `[skills.NAME]`"
        );
        for role in Role::ALL {
            for (name, entry) in manifest.table_mut(role) {
                entry.complete(role, name).with_context(|| format!("{role} `{name}`"))?;
            }
        }
        Ok(manifest)
    }

    /// For a plugin that came without one.
    pub fn implied(name: &str, roles: impl IntoIterator<Item = Role>, entry: &Entry) -> Self {
        let mut manifest = Self::default();
        for role in roles {
            manifest.table_mut(role).insert(name.to_owned(), entry.clone());
        }
        manifest
    }

    pub fn entries(&self) -> impl Iterator<Item = (Role, &str, &Entry)> {
        let tables = Role::ALL.into_iter().zip([
            &self.skills,
            &self.validators,
            &self.policies,
            &self.helpers,
        ]);
        tables.flat_map(|(role, table)| {
            table.iter().map(move |(name, entry)| (role, name.as_str(), entry))
        })
    }

    fn table_mut(&mut self, role: Role) -> &mut IndexMap<String, Entry> {
        match role {
            Role::Skill => &mut self.skills,
            Role::Validator => &mut self.validators,
            Role::Policy => &mut self.policies,
            Role::Helper => &mut self.helpers,
        }
    }
}

fn newer_format(version: u32) -> anyhow::Error {
    anyhow::anyhow!("it has manifest_version {version}; upgrade planbox to use it")
}

impl Entry {
    fn complete(&mut self, role: Role, name: &str) -> anyhow::Result<()> {
        let is_word = |text: &str, more: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || more.contains(c))
        };
        ensure!(is_word(name, "_-"), "a name may hold only letters, digits, `_` and `-`");
        if let Some(extension) = &self.extension {
            ensure!(role == Role::Validator, "only a validator has an `extension`");
            ensure!(
                is_word(extension, "") && extension.len() <= 16,
                "write `extension` as letters alone, such as \"json\""
            );
        }
        ensure!(
            role == Role::Skill || !self.implements_skill_md,
            "only a skill can implement a SKILL.md"
        );
        ensure!(
            role == Role::Validator || (!self.recheck && self.recheck_once_if.is_none()),
            "only a validator is rechecked"
        );
        for required in &self.requires {
            let request = required.as_request()?;
            if !self.requests.contains(&request) {
                self.requests.push(request);
            }
        }
        ensure!(
            !self.requests.contains(&Grant::All),
            "a plugin cannot request `all`; list kinds, such as \"run:*\""
        );
        Ok(())
    }
}
