//! The secrets that an instance was given. They are the only thing that is masked in what it
//! passes on: any other text stays as it is, even where it equals a secret.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Call;
use crate::grant::Grant;
use crate::sync::Mutex;
use crate::text;
use crate::workspace::journal::{Kind, Portable};

/// Each secret's value by its name. `None` for a key that the instance's own data holds, as a
/// placeholder such as `ollama` may.
#[derive(Debug, Default)]
pub struct Given(Mutex<BTreeMap<String, Option<String>>>);

impl Given {
    pub fn add(&self, name: &str, value: &str) {
        self.0.lock().entry(name.to_owned()).or_insert_with(|| Some(value.to_owned()));
    }

    pub fn add_all(&self, other: &Self) {
        let other = other.0.lock().clone();
        self.0.lock().extend(other);
    }

    /// Also gives the names of the secrets that `text` held.
    pub fn mask(&self, mut text: String) -> (String, Vec<String>) {
        let mut found = Vec::new();
        for (name, value) in self.0.lock().iter() {
            let Some(value) = value else { continue };
            let masked = Portable::mask_one(text.clone(), name, value);
            found.extend((masked != text).then(|| name.clone()));
            text = masked;
        }
        (text, found)
    }
}

impl Call {
    /// An output or an artefact as it is passed on. `what` names it for the concern.
    pub fn passed_on(&self, what: &str, text: String) -> String {
        let (text, secrets) = self.attempt.trace.given.mask(text);
        if !secrets.is_empty() {
            let secrets = text::quoted(secrets);
            self.concern(format!("{what} held the value of {secrets}, which is masked there"));
        }
        text
    }

    /// A server or an agent program may quote the key of its tier, and a program can print any
    /// variable.
    pub(super) fn give_secrets_of_tier(&self, kind: Kind, tier: &str, request: &Value) {
        let (services, given) = (&self.services, &self.attempt.trace.given);
        let names = services.models.tier(tier).into_iter().flat_map(|tier| tier.key_variables());
        for (name, key) in names.filter_map(|it| services.models.key_variables().get_key_value(it))
        {
            given.add(name, key);
            if request.to_string().contains(key) {
                given.0.lock().insert(name.clone(), None);
            }
        }
        for grant in self.grants.held().filter(|_| kind == Kind::AgentProgram) {
            if let Grant::Env(name) = grant
                && let Some(value) = services.environment.get(name)
            {
                given.add(name, value);
            }
        }
    }
}
