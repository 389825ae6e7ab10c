use crate::excerpt;

/// Which keys a mapping must and may have.
#[derive(Debug, Clone, Copy)]
pub struct Keys<'a> {
    /// All of these must be there.
    pub required: &'a [String],
    /// The only others that may be there; `None` allows any.
    pub optional: Option<&'a [String]>,
}

impl Keys<'_> {
    /// One error for each key that is missing from `present` or should not be in it.
    pub fn errors<'k>(&self, present: impl Iterator<Item = &'k String> + Clone) -> Vec<String> {
        let missing = self.required.iter().filter(|&key| !present.clone().any(|it| it == key));
        let missing = missing.map(|key| format!("the key `{key}` is missing"));
        missing.chain(present.clone().filter_map(|key| self.refusal("key", key))).collect()
    }

    /// Why `key` may not be there, if so. `noun` is what the format calls a key.
    pub fn refusal(&self, noun: &str, key: &str) -> Option<String> {
        let allowed = self.required.iter().chain(self.optional?).map(String::as_str);
        if allowed.clone().any(|it| it == key) {
            return None;
        }
        let mut distinct = Vec::new();
        for key in allowed {
            if !distinct.contains(&key) {
                distinct.push(key);
            }
        }
        let allowed = distinct.join(", ");
        let allowed = if allowed.is_empty() { "none" } else { &allowed };
        Some(format!("unknown {noun} {}; allowed: {allowed}", excerpt(key)))
    }
}
