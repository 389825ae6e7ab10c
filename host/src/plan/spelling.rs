//! How the scalars that a template gives were written at their source.

use super::{Part, Path, Ref, Template};
use crate::yaml::Spellings;

impl Ref {
    /// `source` gives those of a path. A helper gets only values, so it loses them.
    pub fn spellings(&self, source: &impl Fn(&Path) -> Spellings) -> Spellings {
        match self.as_path() {
            Some(path) => source(path),
            None => (self.paths())
                .find_map(|path| source(path).first().cloned())
                .map_or(Spellings::None, |scalar| Spellings::Lost(scalar.into())),
        }
    }
}

impl Template {
    /// `own` are those of the template's text, and `source` gives those of a path.
    pub fn spellings(&self, own: &Spellings, source: &impl Fn(&Path) -> Spellings) -> Spellings {
        match self {
            Self::Literal(_) => own.clone(),
            Self::Ref(whole) => whole.spellings(source),
            // Text has each scalar as it was written, unless that is lost.
            Self::Interpolated(parts) => (parts.iter())
                .filter_map(|part| match part {
                    Part::Ref(found) => Some(found.spellings(source)),
                    Part::Text(_) => None,
                })
                .find(|spellings| matches!(spellings, Spellings::Lost(_)))
                .unwrap_or_default(),
            Self::Words(words) => (words.iter())
                .map(|word| word.spellings(&Spellings::None, source))
                .find(|spellings| matches!(spellings, Spellings::Lost(_)))
                .unwrap_or_default(),
            Self::List(items) => Spellings::list(
                items.iter().enumerate().map(|(at, item)| item.spellings(own.index(at), source)),
            ),
            Self::Mapping(fields) => Spellings::mapping(
                fields.iter().map(|(key, it)| (&**key, it.spellings(own.field(key), source))),
            ),
        }
    }
}
