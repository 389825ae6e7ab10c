//! Reads YAML within the host's limits, and says where it is wrong.

use serde_json::Value;

use super::locate::{first_error, second_document};
use super::values::{self, Parsed, Rules};
use super::{Place, Spellings};

/// The parser's time grows with the text times its depth of brackets, and it reads all before it
/// looks at the depth. Beyond this product, a parser that stops early goes first.
const MAX_UNCHECKED_WORK: usize = 1 << 28;

/// A document, and every key that it repeats.
#[derive(Debug, Default, PartialEq)]
pub struct Document {
    pub value: Value,
    pub spellings: Spellings,
    pub duplicate_keys: Vec<Place>,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    /// In bytes.
    pub offset: usize,
}

/// Reads one document, which may be at most `max_size` bytes with its aliases written out.
pub fn read(text: &str, max_size: u64) -> Result<Document, SyntaxError> {
    let brackets = text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count();
    if brackets.saturating_mul(text.len()) > MAX_UNCHECKED_WORK
        && let Some((offset, said)) = first_error(text)
    {
        return Err(SyntaxError { message: explain(said), offset });
    }
    // The parser has a limit on depth of its own.
    let rules = Rules { max_size, max_depth: usize::MAX, lists_duplicate_keys: true };
    match values::yaml(text, rules) {
        Ok(Parsed { mut value, written, duplicate_keys }) => Ok(Document {
            spellings: Spellings::new(&mut value, &written),
            value,
            duplicate_keys: duplicate_keys.into_iter().map(Place::from_iter).collect(),
        }),
        Err(error) => Err(SyntaxError {
            message: explain(error.to_string()),
            offset: error.location().map_or_else(|| second_document(text), |at| at.index()),
        }),
    }
}

/// The parsers have limits of their own, and their words for them name no cause.
fn explain(said: String) -> String {
    match said {
        said if said.starts_with("recursion limit exceeded") => {
            "it is nested more than 128 deep, which is too deep whatever limits.plan_depth is"
                .to_owned()
        }
        said if said.starts_with("repetition limit exceeded") => {
            "its aliases expand it over 100 times, which is too much whatever limits.plan_size is"
                .to_owned()
        }
        said => said,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn own_keys_win_over_merged_ones_and_earlier_sources_over_later() {
        let text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}";
        assert_eq!(read(text, 999).unwrap().value["c"], json!({"x": 3, "y": 1, "z": 2}));
    }

    #[test]
    fn every_repeated_key_is_found() {
        let document = read("a: 1\na: 2\nb: [{c: 1, c: 1}]", 999).unwrap();
        let places: Vec<_> = document.duplicate_keys.iter().map(Place::to_string).collect();
        assert_eq!(places, ["a", "b[0].c"]);
    }

    #[test]
    fn aliases_count_at_their_expanded_size() {
        let text = format!("a: &a {}\nb: [*a, *a, *a]", "x".repeat(100));
        assert!(read(&text, 500).is_ok());
        assert!(read(&text, 300).unwrap_err().message.contains("limits.plan_size"));
    }
}
