//! Takes this machine's paths and secrets out of recorded text, and puts them back.
//!
//! A secret's marker has a check, as in `${secret TOKEN=1f0c…}`. Only the value that was taken out
//! passes it, so a variable that has changed never alters recorded data. The check is salted for
//! each user, so a journal can neither reveal a short secret nor be forged to fetch one.

#[cfg(test)]
mod tests;
mod transfer;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::marker::{self, Replacement};
use super::secret_file;
use crate::digest::Digest;
use crate::report::MAX_MESSAGE_BYTES;
use crate::text;
use parking_lot::Mutex;

/// Masking a shorter value, such as `1` or `true`, would wreck unrelated text.
const MIN_SECRET_BYTES: usize = 6;
const SECRET: &str = "secret ";
const PROJECT_ROOT: &str = "project_root";
/// Where a worker keeps the plugins that it was sent. At home they lie in the project.
const PLUGINS: &str = "plugins";
const IN_JSON: &str = " in JSON";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// A root folder, which is merely different elsewhere.
    Path,
    /// A value in a secret file.
    File,
    /// A granted variable.
    Variable,
    /// An API key.
    Key,
}

/// A recorded value holds a secret that is now unset or different.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the value of `{0}`, which is now unset or different")]
pub struct Lost(pub String);

#[derive(Debug, Clone)]
struct Hidden {
    /// For example `secret TOKEN in JSON`.
    name: String,
    /// The name, and a secret's check.
    marker: String,
    value: String,
    secrecy: Secrecy,
}

impl Hidden {
    fn replacement(&self) -> Replacement<'_> {
        Replacement {
            value: &self.value,
            name: &self.marker,
            is_path: self.secrecy == Secrecy::Path,
        }
    }
}

/// Where the secrets that markers name are looked up.
#[derive(Default)]
struct Sources {
    salt: Vec<u8>,
    environment: BTreeMap<String, String>,
    project: PathBuf,
}

#[derive(Default)]
pub struct Portable {
    /// Longest value first, so that one within another does not break it up.
    hidden: Arc<Mutex<Arc<[Hidden]>>>,
    /// Without them, no secret is put back.
    sources: Option<Arc<Sources>>,
    /// What the project's marker gives back.
    root: String,
}

impl Portable {
    pub fn new(project: &Path, workspace: &Path) -> Self {
        let portable = Self { root: project.to_string_lossy().into_owned(), ..Self::default() };
        for (name, path) in [("workspace", workspace), (PROJECT_ROOT, project)] {
            if path.parent().is_some() {
                portable.add(name.to_owned(), &path.to_string_lossy(), Secrecy::Path);
            }
        }
        portable
    }

    /// One that also puts secrets back.
    pub fn with_secrets(
        project: &Path,
        workspace: &Path,
        environment: BTreeMap<String, String>,
        salt: Vec<u8>,
    ) -> Self {
        let sources = Sources { salt, environment, project: project.to_owned() };
        Self { sources: Some(sources.into()), ..Self::new(project, workspace) }
    }

    /// For a copy of the project at `root`, which from now on is recorded as the project is.
    /// Both go on sharing their secrets.
    pub fn at(&self, root: &Path) -> Self {
        let root = root.to_string_lossy().into_owned();
        self.add(PROJECT_ROOT.to_owned(), &root, Secrecy::Path);
        Self { hidden: Arc::clone(&self.hidden), sources: self.sources.clone(), root }
    }

    #[must_use]
    pub fn with_plugins_in(self, folder: &Path) -> Self {
        self.add(PLUGINS.to_owned(), &folder.to_string_lossy(), Secrecy::Path);
        self
    }

    /// Gives `value` the paths of `other` in place of its own.
    pub fn translate(&self, value: Value, other: &Self) -> Value {
        other.decode(self.encode_paths(value))
    }

    /// From now on `value` is recorded as `name`, also where a plugin has put it in JSON.
    pub fn hide(&self, name: &str, value: &str, secrecy: Secrecy) {
        if value.len() >= MIN_SECRET_BYTES {
            for (name, value) in spellings(name, value) {
                self.add(name, &value, secrecy);
            }
        }
    }

    /// Hides each value in a secret file, by its name and line.
    pub fn hide_file(&self, name: &str, content: &[u8]) {
        for (line, value) in secret_file::values(&String::from_utf8_lossy(content)) {
            self.hide(&format!("{name}:{line}"), value, Secrecy::File);
        }
    }

    fn add(&self, name: String, value: &str, secrecy: Secrecy) {
        let mut current = self.hidden.lock();
        if current.iter().all(|known| known.value != value || known.secrecy < secrecy) {
            let marker = self.marker(&name, value, secrecy);
            let mut all = current.to_vec();
            all.push(Hidden { name, marker, value: value.to_owned(), secrecy });
            all.sort_by_key(|known| std::cmp::Reverse((known.value.len(), known.secrecy)));
            *current = all.into();
        }
    }

    fn marker(&self, name: &str, value: &str, secrecy: Secrecy) -> String {
        match secrecy {
            Secrecy::Path => name.to_owned(),
            _ => format!("{name}={}", self.check(value.as_bytes()).short(16)),
        }
    }

    /// A digest of a secret that tells nothing about it.
    pub fn check(&self, secret: &[u8]) -> Digest {
        Digest::of_parts([self.sources.as_ref().map_or(&[][..], |it| &it.salt), secret])
    }

    fn hidden(&self) -> Arc<[Hidden]> {
        Arc::clone(&self.hidden.lock())
    }

    /// For anything that is shown: every secret becomes `[secret NAME]`.
    pub fn mask(&self, text: String) -> String {
        let hidden = self.hidden();
        let secrets = hidden.iter().filter(|known| known.secrecy != Secrecy::Path);
        secrets.fold(text, |text, secret| mask(text, &secret.name, &secret.value))
    }

    /// Masks each text within `value`.
    pub fn mask_all(&self, mut value: Value) -> Value {
        marker::rewrite(&mut value, &mut |text| self.mask(text.to_owned()).into());
        value
    }

    /// An error, a reason or a concern, as it may be stored or shown.
    pub fn presentable(&self, text: String) -> String {
        text::clip(&self.mask(text), MAX_MESSAGE_BYTES).into_owned()
    }

    /// Masks the secret with this name and value alone.
    pub fn mask_one(text: String, name: &str, value: &str) -> String {
        let spellings = spellings(name, value).filter(|_| value.len() >= MIN_SECRET_BYTES);
        spellings.fold(text, |text, (name, value)| mask(text, &name, &value))
    }

    /// For the journal, or another machine.
    pub fn encode(&self, value: Value) -> Value {
        self.encode_where(value, |_| true)
    }

    /// Tells equal values from others, wherever the project lies. Secret files play no part,
    /// since which of them are known depends on what has been read.
    pub fn fingerprint(&self, value: Value) -> String {
        self.encode_where(value, |secrecy| secrecy != Secrecy::File).to_string()
    }

    /// Takes out the paths alone.
    pub fn encode_paths(&self, value: Value) -> Value {
        self.encode_where(value, |secrecy| secrecy == Secrecy::Path)
    }

    fn encode_where(&self, mut value: Value, applies: fn(Secrecy) -> bool) -> Value {
        let hidden = self.hidden();
        let applying = hidden.iter().filter(|it| applies(it.secrecy));
        let replacements = Vec::from_iter(applying.map(Hidden::replacement));
        marker::rewrite(&mut value, &mut |text| marker::insert(text, &replacements));
        value
    }

    /// Gives back exactly what was encoded, apart from where the project lies.
    pub fn restore(&self, value: Value) -> Result<Value, Lost> {
        let (value, lost) = self.expand(value);
        lost.map_or(Ok(value), Err)
    }

    /// For what is only shown or compared. A secret that is lost gives today's value of that
    /// name, or else `[secret NAME]`.
    pub fn decode(&self, value: Value) -> Value {
        self.expand(value).0
    }

    fn expand(&self, mut value: Value) -> (Value, Option<Lost>) {
        let mut lost = None;
        let mut value_of = |marker: &str| {
            let (name, check) = marker.rsplit_once('=').unzip();
            let name = name.unwrap_or(marker);
            check.and_then(|check| self.passing(name, check)).unwrap_or_else(|| {
                // The first release wrote no checks.
                if check.is_some() {
                    lost.get_or_insert_with(|| Lost(source_of(name).to_owned()));
                }
                self.named(name).unwrap_or_else(|| format!("[{name}]"))
            })
        };
        marker::rewrite(&mut value, &mut |text| marker::expand(text, &mut value_of));
        (value, lost)
    }

    /// A key is never given on a journal's word alone.
    fn named(&self, name: &str) -> Option<String> {
        if name == PROJECT_ROOT {
            return Some(self.root.clone());
        }
        let hidden = self.hidden();
        let found = hidden.iter().find(|it| it.name == name && it.secrecy != Secrecy::Key);
        found.map(|it| it.value.clone()).or_else(|| (name == PLUGINS).then(|| self.root.clone()))
    }

    fn known_by(&self, check: &str) -> Option<String> {
        let passes = |it: &&Hidden| it.marker.rsplit_once('=').is_some_and(|it| it.1 == check);
        self.hidden().iter().find(passes).map(|it| it.value.clone())
    }

    /// The secret that passes `check`, even if this launch has not come across it yet.
    fn passing(&self, name: &str, check: &str) -> Option<String> {
        self.known_by(check).or_else(|| {
            let (sources, name) = (self.sources.as_ref()?, source_of(name));
            let (candidates, secrecy) = match name.rsplit_once(':') {
                Some((file, _)) => (secret_file::read(&sources.project.join(file)), Secrecy::File),
                None => {
                    let value = sources.environment.get(name)?;
                    (vec![value.clone(), value.trim().to_owned()], Secrecy::Variable)
                }
            };
            let passes = |value: &&String| {
                spellings(name, value).any(|(_, it)| self.check(it.as_bytes()).short(16) == check)
            };
            self.hide(name, candidates.iter().find(passes)?, secrecy);
            self.known_by(check)
        })
    }
}

/// A secret as it is and as JSON writes it, each with its name.
fn spellings(name: &str, value: &str) -> impl Iterator<Item = (String, String)> {
    let name = name.replace(['{', '}'], "_");
    let json = Value::from(value).to_string();
    let escaped = &json[1..json.len() - 1];
    let in_json = (escaped != value).then(|| (format!("{SECRET}{name}{IN_JSON}"), escaped.into()));
    in_json.into_iter().chain([(format!("{SECRET}{name}"), value.to_owned())])
}

/// The variable, or the file and line, that a marker's name tells of.
fn source_of(name: &str) -> &str {
    name.trim_start_matches(SECRET).trim_end_matches(IN_JSON)
}

fn mask(text: String, name: &str, value: &str) -> String {
    if text.contains(value) { text.replace(value, &format!("[{name}]")) } else { text }
}
