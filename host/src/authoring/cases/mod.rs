//! Test cases: the YAML lists in a plugin's `tests/`.

mod expect;
mod fixture;
mod recorded;
mod rewrite;
mod run;

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

pub use expect::Observed;
pub use recorded::{Pick, record};
pub use run::{Ending, run};

use super::Draft;
use crate::authoring::trial::Circumstances;
use crate::capability::{Content, Scripted};
use crate::config::Limits;
use crate::grant::Grant;
use crate::plugin::Role;
use crate::plugin::manifest::Manifest;
use crate::{text, yaml};

const FOLDER: &str = "tests";

/// In a case's text these stand for the folders that it runs in.
const PROJECT_ROOT: &str = "${project_root}";
const WORKSPACE: &str = "${workspace}";

/// The keys of a case that only some roles take.
const OWN_KEYS: [(&str, &[Role]); 7] = [
    ("bundle", &[Role::Skill]),
    ("output", &[Role::Validator]),
    ("changes", &[Role::Validator]),
    ("config", &[Role::Validator, Role::Policy]),
    ("failure", &[Role::Policy]),
    ("value", &[Role::Helper]),
    ("argument", &[Role::Helper]),
];

type Fields = Map<String, Value>;

/// Contents by path. A path that ends in `/` is a folder, and no content means no file.
type Files = IndexMap<String, Option<Content>>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a mapping with a `name`")]
struct Case {
    name: String,
    plugin: Option<String>,
    role: Option<Role>,
    #[serde(default)]
    inputs: Fields,
    bundle: Option<Bundle>,
    output: Option<Value>,
    #[serde(default)]
    config: Fields,
    #[serde(default)]
    failure: Failure,
    #[serde(default)]
    value: Value,
    argument: Option<Value>,
    #[serde(default)]
    context: Circumstances,
    fixture: Option<PathBuf>,
    #[serde(default)]
    files: Files,
    /// What the task does to the files, after a validator has captured its baseline.
    #[serde(default)]
    changes: Files,
    allow: Option<Vec<Grant>>,
    #[serde(default)]
    effects: Vec<Scripted>,
    expect: Option<Fields>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Bundle {
    #[serde(default)]
    key: String,
    /// The inputs of each.
    items: Vec<Fields>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Failure {
    kind: Option<String>,
    source: String,
    errors: Vec<String>,
    retries_used: u32,
    retries_allowed: u32,
    output: Option<String>,
    denials: Vec<Fields>,
}

/// A case that is known to be valid.
pub struct Listed {
    pub name: String,
    role: Role,
    plugin: String,
    pub expect: Fields,
    /// As it stands in the file, with the names of folders not yet filled in.
    written: Value,
}

/// One file of cases.
pub struct Suite {
    pub path: PathBuf,
    pub cases: Vec<Listed>,
    text: String,
}

impl Suite {
    /// Reads every one before any case runs.
    pub fn all(draft: &Draft) -> anyhow::Result<Vec<Self>> {
        let folder = draft.folder.join(FOLDER);
        let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
        let is_yaml = |path: &PathBuf| {
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            path.is_file() && (extension == "yaml" || extension == "yml")
        };
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(is_yaml).collect();
        paths.sort();
        let suites = paths.iter().map(|path| Self::read(path, &draft.manifest));
        let suites = suites.collect::<anyhow::Result<Vec<_>>>()?;
        ensure!(
            suites.iter().any(|suite| !suite.cases.is_empty()),
            "there are no cases in {}; write a list of them in cases.yaml there, or use --from",
            folder.display()
        );
        Ok(suites)
    }

    pub fn read(path: &Path, manifest: &Manifest) -> anyhow::Result<Self> {
        let text = text::read_file(path, Limits::default().plan_size.0, "the most that it may be")?;
        let items = parse(&text).with_context(|| format!("{} is not valid", path.display()))?;
        let list = |(number, written): (usize, Value)| {
            let name = written["name"].as_str().map(|name| format!(" ({name})"));
            Listed::new(written, manifest).with_context(|| {
                format!("{}, case {number}{}", path.display(), name.unwrap_or_default())
            })
        };
        let cases = (1..).zip(items).map(list).collect::<anyhow::Result<_>>()?;
        Ok(Self { path: path.to_owned(), cases, text })
    }
}

fn parse(text: &str) -> anyhow::Result<Vec<Value>> {
    let document = yaml::read(text, Limits::default().plan_size.0)?;
    match (document.duplicate_keys.first(), document.value) {
        (Some(key), _) => bail!("it has the key `{key}` twice; keep one"),
        (None, Value::Array(items)) => Ok(items),
        (None, Value::Null) => Ok(Vec::new()),
        (None, _) => bail!("it must be a list of cases, each starting with `- name:`"),
    }
}

impl Listed {
    fn new(written: Value, manifest: &Manifest) -> anyhow::Result<Self> {
        let case = Case::deserialize(&written).map_err(|error| match culprit(&written) {
            Some(key) => anyhow::anyhow!("`{key}`: {error}"),
            None => error.into(),
        })?;
        let (role, plugin) = subject(manifest.entries(), case.role, case.plugin.as_deref())
            .context("set `plugin` or `role` to say which it tests")?;
        for (key, roles) in OWN_KEYS {
            ensure!(
                roles.contains(&role) || written.get(key).is_none(),
                "a {role} takes no `{key}`"
            );
        }
        ensure!(
            role != Role::Validator || case.output.is_some(),
            "it needs the `output` that the validator is to judge"
        );
        let expect = case.expect.unwrap_or_default();
        expect::check_keys(role, &expect)?;
        Ok(Self { name: case.name, role, plugin, expect, written })
    }
}

/// The key whose value is at fault, which serde's message does not name.
fn culprit(written: &Value) -> Option<&String> {
    let fails_alone = |(key, value): &(&String, &Value)| {
        Case::deserialize(serde_json::json!({ "name": "", *key: value })).is_err()
    };
    written.as_object()?.iter().find(fails_alone).map(|(key, _)| key)
}

/// The only one of a manifest's `entries` that has the role and name, where those are given.
fn subject<'a, T>(
    entries: impl Iterator<Item = (Role, &'a str, T)>,
    role: Option<Role>,
    name: Option<&str>,
) -> anyhow::Result<(Role, String)> {
    let served: Vec<_> = entries.map(|(role, name, _)| (role, name)).collect();
    let fits =
        |it: &&(Role, &str)| role.is_none_or(|r| r == it.0) && name.is_none_or(|n| n == it.1);
    match served.iter().filter(fits).collect::<Vec<_>>()[..] {
        [&(role, name)] => Ok((role, name.to_owned())),
        _ => {
            let listed = served.iter().map(|(role, name)| format!("the {role} `{name}`"));
            bail!("there is {}", listed.collect::<Vec<_>>().join(", "))
        }
    }
}
