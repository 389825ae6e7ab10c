//! YAML in and out. This is the only module that names a YAML library.

mod locate;
mod read;
mod spellings;
mod values;

use std::fmt;
use std::io::Write;

use serde::Serialize;

pub use locate::Locator;
pub use read::{Document, read};
pub use spellings::{Respelled, Spellings};
pub use values::Step;

/// Writes `value` as one YAML document.
pub fn write(to: impl Write, value: &impl Serialize) -> std::io::Result<()> {
    serde_yaml::to_writer(to, value).map_err(std::io::Error::other)
}

pub fn to_text(value: &impl Serialize) -> anyhow::Result<String> {
    Ok(serde_yaml::to_string(value)?)
}

/// The way from a document's root to one of its values.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place(Vec<Step>);

impl Place {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn join(&self, below: &Self) -> Self {
        self.0.iter().chain(&below.0).cloned().collect()
    }

    /// The way from `root` to here, if this lies within it.
    pub fn below(&self, root: &Self) -> Option<Self> {
        self.0.strip_prefix(&root.0[..]).map(|steps| Self(steps.to_vec()))
    }

    /// As a JSON pointer.
    pub fn pointer(&self) -> String {
        let token = |step: &Step| match step {
            Step::Key(key) => format!("/{}", key.replace('~', "~0").replace('/', "~1")),
            Step::Index(index) => format!("/{index}"),
        };
        self.0.iter().map(token).collect()
    }

    fn then(&self, step: Step) -> Self {
        self.0.iter().cloned().chain([step]).collect()
    }
}

impl FromIterator<Step> for Place {
    fn from_iter<I: IntoIterator<Item = Step>>(steps: I) -> Self {
        Self(steps.into_iter().collect())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) if position == 0 => write!(f, "{key}"),
            Step::Key(key) => write!(f, ".{key}"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}
