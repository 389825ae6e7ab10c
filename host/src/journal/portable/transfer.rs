//! Text between a run and a worker. A secret stays behind, and the other side puts it back only if
//! it has the same value, so text arrives unchanged or is known to have lost something.

use std::borrow::Cow;

use serde_json::Value;

use super::{Lost, Portable, SECRET, Secrecy, Sources, marker, source_of};
use crate::digest::Digest;

impl Portable {
    /// With the secrets known so far, and the checks that a worker makes with `salt`.
    pub fn salted(&self, salt: Digest) -> Self {
        let sources = Sources { salt: salt.to_bytes().into(), ..Sources::default() };
        let salted =
            Self { sources: Some(sources.into()), root: self.root.clone(), ..Self::default() };
        let mut hidden = self.hidden().to_vec();
        for known in &mut hidden {
            known.marker = salted.marker(&known.name, &known.value, known.secrecy);
        }
        *salted.hidden.lock() = hidden.into();
        salted
    }

    /// Undoes another machine's [`encode`](Self::encode). A secret that is lost becomes
    /// `[secret NAME]`, and is added to `lost`.
    pub fn import(&self, mut value: Value, lost: &mut Vec<Lost>) -> Value {
        marker::rewrite(&mut value, &mut |text| self.import_text(text, lost));
        value
    }

    /// A binary file keeps its paths, since a change of their length would break it.
    pub fn export_file(&self, content: &[u8]) -> Vec<u8> {
        let (hidden, is_text) = (self.hidden(), str::from_utf8(content).is_ok());
        let applying = hidden.iter().filter(|it| is_text || it.secrecy != Secrecy::Path);
        let replacements = Vec::from_iter(applying.map(|it| it.replacement()));
        rewrite_bytes(content, |text| marker::insert(text, &replacements))
    }

    /// As [`import`](Self::import), for what [`export_file`](Self::export_file) gave.
    pub fn import_file(&self, content: &[u8], lost: &mut Vec<Lost>) -> Vec<u8> {
        rewrite_bytes(content, |text| self.import_text(text, lost))
    }

    fn import_text<'a>(&self, text: &'a str, lost: &mut Vec<Lost>) -> Cow<'a, str> {
        marker::expand(text, &mut |marker| {
            let name = marker.rsplit_once('=').map_or(marker, |(name, _)| name);
            // Only a check gives a secret, so that the other side cannot ask for one.
            let found = match name.starts_with(SECRET) {
                true => marker.rsplit_once('=').and_then(|(_, check)| self.known_by(check)),
                false => self.named(name),
            };
            found.unwrap_or_else(|| {
                let source = Lost(source_of(name).to_owned());
                if !lost.contains(&source) {
                    lost.push(source);
                }
                format!("[{name}]")
            })
        })
    }
}

fn rewrite_bytes<'a>(
    content: &'a [u8],
    mut change: impl FnMut(&'a str) -> Cow<'a, str>,
) -> Vec<u8> {
    let mut changed = Vec::with_capacity(content.len());
    for chunk in content.utf8_chunks() {
        changed.extend(change(chunk.valid()).as_bytes());
        changed.extend(chunk.invalid());
    }
    changed
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;

    fn machine(root: &str, stage: &str) -> Portable {
        let portable = Portable::new(Path::new(root), &Path::new(root).join("ws"));
        portable.hide("STAGE", stage, Secrecy::Variable);
        portable.salted(Digest::of("salt"))
    }

    #[test]
    fn text_that_equals_a_secret_arrives_unchanged_or_is_known_to_be_masked() {
        let sent = machine("/a", "production").encode(json!("/a/x ${y} in production"));
        assert!(!sent.to_string().contains("production"));
        let mut lost = Vec::new();
        let same = machine("/b", "production").import(sent.clone(), &mut lost);
        assert_eq!((same, &lost[..]), (json!("/b/x ${y} in production"), &[][..]));
        let other = machine("/b", "staging").import(sent, &mut lost);
        assert_eq!(other, "/b/x ${y} in [secret STAGE]");
        assert_eq!(lost, [Lost("STAGE".to_owned())]);
    }

    #[test]
    fn a_secret_is_not_given_for_its_name_alone() {
        let asked = json!("${secret STAGE} ${secret STAGE=00}");
        let given = machine("/a", "production").import(asked, &mut Vec::new());
        assert_eq!(given, "[secret STAGE] [secret STAGE]");
    }

    #[test]
    fn a_binary_file_leaves_its_secrets_behind_and_arrives_whole() {
        let content = b"\xff\0production /a/x ${\xe2\x82";
        let sent = machine("/a", "production").export_file(content);
        assert!(!String::from_utf8_lossy(&sent).contains("production"));
        assert_eq!(machine("/b", "production").import_file(&sent, &mut Vec::new()), content);
    }
}
