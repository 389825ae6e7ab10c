//! What the first name of a ref can mean, where the ref stands.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::{TaskIndex, Version};

/// The roots that are not tasks. Version 1 has the first five.
const RESERVED: [&str; 10] = [
    "item",
    "inputs",
    "workspace",
    "project_root",
    "heuristics",
    "tasks",
    "index",
    "round",
    "previous",
    "run",
];

pub type Ids = IndexMap<String, TaskIndex>;

/// A task, as seen from a task of the same plan or of a group within it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    /// How many groups further out it stands.
    pub up: usize,
    pub index: TaskIndex,
}

#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub version: Version,
    ids: &'a Ids,
    outer: Option<&'a Names<'a>>,
    /// The tasks that stand in some group of the file, each with that group.
    grouped: Option<&'a HashMap<String, String>>,
}

impl Version {
    pub(super) fn reserved(self) -> &'static [&'static str] {
        match self {
            Self::One => &RESERVED[..5],
            Self::Two => &RESERVED,
        }
    }
}

impl<'a> Names<'a> {
    pub fn new(version: Version, ids: &'a Ids) -> Self {
        Self { version, ids, outer: None, grouped: None }
    }

    pub(super) fn within(
        self,
        outer: Option<&'a Self>,
        grouped: &'a HashMap<String, String>,
    ) -> Self {
        Self { outer, grouped: Some(grouped), ..self }
    }

    pub(super) fn is_reserved(&self, name: &str) -> bool {
        self.version.reserved().contains(&name)
    }

    pub(super) fn find(&self, id: &str) -> Option<Link> {
        let here = |(up, names): (usize, &Self)| Some(Link { up, index: *names.ids.get(id)? });
        self.levels().enumerate().find_map(here)
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.levels().flat_map(|names| names.ids.keys().map(String::as_str))
    }

    /// All that a ref may start with.
    pub(super) fn roots(&self) -> impl Iterator<Item = &str> + Clone {
        self.ids().chain(self.version.reserved().iter().copied())
    }

    /// For a task that cannot be [found](Self::find) from here, since it stands in a group.
    pub(super) fn advice(&self, id: &str) -> Option<String> {
        let group = self.grouped?.get(id)?;
        Some(format!("it is in the group `{group}`; name that, or read `${{{group}.{id}}}`"))
    }

    fn levels(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::successors(Some(self), |names| names.outer)
    }
}
