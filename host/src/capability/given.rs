//! The secrets that an instance was given. They are the only thing that is masked in what it
//! passes on: any other text stays as it is, even where it equals a secret.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::journal::Portable;

/// Holds no value, only the names of variables.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Given(BTreeMap<String, Use>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
enum Use {
    Secret,
    /// The instance's own data holds the same text, as with a placeholder key such as `ollama`.
    Data,
}

impl Given {
    pub fn add(&mut self, variable: &str) {
        self.0.entry(variable.to_owned()).or_insert(Use::Secret);
    }

    pub fn exempt(&mut self, variable: &str) {
        self.0.insert(variable.to_owned(), Use::Data);
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.extend(other.0.clone());
    }

    /// Also gives the variables whose values `text` held.
    pub fn mask(
        &self,
        mut text: String,
        environment: &BTreeMap<String, String>,
    ) -> (String, Vec<String>) {
        let mut found = Vec::new();
        let secrets = self.0.iter().filter(|(_, used_as)| **used_as == Use::Secret);
        for (name, value) in secrets.filter_map(|(name, _)| environment.get_key_value(name)) {
            let masked = Portable::mask_one(text.clone(), name, value.trim());
            found.extend((masked != text).then(|| name.clone()));
            text = masked;
        }
        (text, found)
    }
}
