//! Takes this machine's paths and secrets out of recorded text, and puts them back.
//!
//! Each becomes a marker such as `${workspace}`, and a `${` that was there becomes `${$}`.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use crate::sync::Mutex;

/// Masking a shorter value, such as `1` or `true`, would wreck unrelated text.
const MIN_SECRET_BYTES: usize = 6;

/// Where a value must not appear.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    /// A root folder, which is merely different elsewhere.
    Path,
    /// Part of a secret file: not in recorded effects.
    File,
    /// A granted variable: nowhere.
    Variable,
    /// An API key: nowhere, and never put back, whatever a journal says.
    Key,
}

#[derive(Debug, Clone)]
struct Substitution {
    name: String,
    value: String,
    secrecy: Secrecy,
}

#[derive(Debug, Default)]
pub struct Portable {
    /// Longest value first, so that one within another does not break it up.
    substitutions: Mutex<Arc<[Substitution]>>,
}

impl Portable {
    pub fn new(project: &Path, workspace: &Path) -> Self {
        let portable = Self::default();
        for (name, path) in [("workspace", workspace), ("project_root", project)] {
            if path.parent().is_some() {
                portable.add(name.to_owned(), &path.to_string_lossy(), Secrecy::Path);
            }
        }
        portable
    }

    /// From now on `value` is recorded as `name`, also where a plugin has put it in JSON.
    pub fn hide(&self, name: &str, value: &str, secrecy: Secrecy) {
        let name = name.replace('}', "_");
        let json = Value::from(value).to_string();
        let escaped = &json[1..json.len() - 1];
        if value.len() >= MIN_SECRET_BYTES {
            self.add(format!("secret {name}"), value, secrecy);
            self.add(format!("secret {name} in JSON"), escaped, secrecy);
        }
    }

    fn add(&self, name: String, value: &str, secrecy: Secrecy) {
        let mut current = self.substitutions.lock();
        if current.iter().all(|known| known.value != value || known.secrecy < secrecy) {
            let mut all = current.to_vec();
            all.push(Substitution { name, value: value.to_owned(), secrecy });
            all.sort_by_key(|known| std::cmp::Reverse((known.value.len(), known.secrecy)));
            *current = all.into();
        }
    }

    /// For an output, or for anything that is shown: variables and keys are gone for good.
    pub fn mask(&self, text: String) -> String {
        let substitutions = Arc::clone(&self.substitutions.lock());
        let secrets = substitutions.iter().filter(|known| known.secrecy >= Secrecy::Variable);
        secrets.fold(text, |text, secret| {
            if text.contains(&secret.value) {
                text.replace(&secret.value, &format!("[{}]", secret.name))
            } else {
                text
            }
        })
    }

    /// [`mask`](Self::mask) for a file, if it is text.
    pub fn mask_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        String::from_utf8(bytes)
            .map_or_else(|binary| binary.into_bytes(), |text| self.mask(text).into_bytes())
    }

    /// For what a plugin asked and was told.
    pub fn encode_effect(&self, value: Value) -> Value {
        self.encode_where(value, |_| true)
    }

    /// For inputs and outputs, which must come back whole without any file being read again.
    pub fn encode(&self, value: Value) -> Value {
        self.encode_where(value, |secrecy| secrecy != Secrecy::File)
    }

    fn encode_where(&self, mut value: Value, applies: fn(Secrecy) -> bool) -> Value {
        let substitutions = Arc::clone(&self.substitutions.lock());
        let substitutions: Vec<_> =
            substitutions.iter().filter(|known| applies(known.secrecy)).collect();
        rewrite(&mut value, &|text| encode(text, &substitutions));
        value
    }

    pub fn decode(&self, mut value: Value) -> Value {
        let substitutions = Arc::clone(&self.substitutions.lock());
        rewrite(&mut value, &|text| decode(text, &substitutions));
        value
    }
}

fn encode<'a>(text: &'a str, substitutions: &[&Substitution]) -> Cow<'a, str> {
    match substitutions.split_first() {
        Some((first, rest)) if text.contains(&first.value) => {
            let pieces: Vec<_> =
                text.split(&first.value).map(|piece| encode(piece, rest)).collect();
            pieces.join(&format!("${{{}}}", first.name)).into()
        }
        Some((_, rest)) => encode(text, rest),
        None if text.contains("${") => text.replace("${", "${$}").into(),
        None => text.into(),
    }
}

fn decode<'a>(text: &'a str, substitutions: &[Substitution]) -> Cow<'a, str> {
    let Some((start, marked)) = text.split_once("${") else { return text.into() };
    let mut decoded = start.to_owned();
    for piece in marked.split("${") {
        let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
        match substitutions.iter().find(|known| known.name == name && known.secrecy != Secrecy::Key)
        {
            Some(known) => decoded.push_str(&known.value),
            None if name == "$" => decoded.push_str("${"),
            None => decoded.extend(["[", name, "]"]),
        }
        decoded.push_str(rest);
    }
    decoded.into()
}

/// Changes every string in `value`, keys included.
fn rewrite(value: &mut Value, change: &dyn for<'a> Fn(&'a str) -> Cow<'a, str>) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(changed) = change(text) {
                *text = changed;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        Value::Object(fields) => {
            if fields.keys().any(|key| matches!(change(key), Cow::Owned(_))) {
                *fields = std::mem::take(fields)
                    .into_iter()
                    .map(|(key, field)| (change(&key).into(), field))
                    .collect();
            }
            fields.values_mut().for_each(|field| rewrite(field, change));
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn portable() -> Portable {
        let portable = Portable::new(Path::new("/p"), Path::new("/p/w"));
        portable.hide("TOKEN", "to\"ken", Secrecy::Variable);
        portable.hide("KEY", "sk-key", Secrecy::Key);
        portable
    }

    #[test]
    fn paths_follow_the_run_to_another_place() {
        let recorded = portable().encode(json!({"/p/a": "/p/w/b ${workspace}"}));
        let moved = Portable::new(Path::new("/q"), Path::new("/r"));
        assert_eq!(moved.decode(recorded), json!({"/q/a": "/r/b ${workspace}"}));
    }

    #[test]
    fn a_key_is_never_put_back() {
        assert_eq!(portable().decode(portable().encode("a sk-key".into())), "a [secret KEY]");
    }

    #[test]
    fn a_variable_is_masked_within_json_too() {
        let masked = portable().mask(json!({"a": "to\"ken"}).to_string());
        assert_eq!(masked, r#"{"a":"[secret TOKEN in JSON]"}"#);
    }

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn text_comes_back_whole_and_holds_no_secret(text in r#"(\$|\{|\}|/p|/w|to"ken|workspace|é)*"#) {
            let recorded = portable().encode(text.clone().into());
            prop_assert!(!recorded.as_str().unwrap().contains("to\"ken"));
            prop_assert_eq!(portable().decode(recorded), text);
        }
    }
}
