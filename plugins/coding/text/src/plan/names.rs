//! The task that a number means, in `Depends on: 1, 3-5` or `(task 2)`.

use std::collections::BTreeMap;

use super::find::{Entry, Form};
use super::number::{Label, id};
use crate::markdown::Document;
use crate::task::untagged;

/// An entry, and how it was named.
#[derive(Debug, Clone, Copy)]
pub struct Named {
    pub position: usize,
    pub by: By,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum By {
    Number,
    /// The number of one of its steps.
    Step,
    /// Its place in a checklist, where it has another number.
    Place,
}

impl Named {
    pub fn at(position: usize) -> Self {
        Self { position, by: By::Number }
    }
}

/// Every name of every entry.
pub struct Names {
    by_id: BTreeMap<String, Named>,
    /// Such as `auth-7`, whose hyphen is no range.
    hyphenated: Vec<String>,
}

impl Names {
    pub fn new(document: &Document, form: Form, entries: &[Entry]) -> Self {
        let mut names = Self { by_id: BTreeMap::new(), hyphenated: Vec::new() };
        let entries = || entries.iter().enumerate();
        entries().for_each(|(position, entry)| names.add(&entry.number, position, By::Number));
        // Backwards, so that a step goes to the innermost entry.
        for (position, entry) in entries().rev() {
            let items = document.blocks[entry.blocks.clone()].iter().filter(|it| it.is_item());
            let labels = items.filter_map(|item| Label::of(&untagged(&item.text)));
            for label in labels.filter(Label::can_name_a_step) {
                names.add(&label.number, position, By::Step);
            }
        }
        let listed = entries().filter(|(_, it)| form == Form::Checklist && it.parent.is_none());
        for ((position, _), place) in listed.zip(1_usize..) {
            names.add(&place.to_string(), position, By::Place);
        }
        names
    }

    fn add(&mut self, name: &str, position: usize, by: By) {
        self.by_id.entry(id(name)).or_insert(Named { position, by });
        self.hyphenated.extend(name.contains('-').then(|| name.to_lowercase()));
    }

    /// Each task in a list such as `tasks 1, 3-5 and m.1`, or the number of one that does not exist.
    pub fn in_list(&self, list: &str) -> Vec<Result<Named, String>> {
        let named = |word: &str| {
            let find = |word: &str| self.by_id.get(&id(word)).copied();
            find(word).or_else(|| find(word.strip_prefix("task").or(word.strip_prefix('t'))?))
        };
        let joined = |list: String, name: &String| list.replace(name, &name.replace('-', "."));
        let list = self.hyphenated.iter().fold(list.to_owned(), joined);
        let list = list.replace("task-", "task ").replace(['-', '–'], " to ").replace("..", " to ");
        let words = list.split(|c: char| !c.is_alphanumeric() && c != '.');
        let (mut found, mut is_range) = (Vec::<Result<Named, String>>::new(), false);
        for word in words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()) {
            match (named(word), found.last()) {
                (Some(last), Some(&Ok(first))) if is_range => {
                    let between = (first.position + 1..last.position).map(Named::at);
                    found.extend(between.chain([last]).map(Ok));
                }
                (Some(named), _) => found.push(Ok(named)),
                _ if word.contains(|c: char| c.is_ascii_digit()) => found.push(Err(word.into())),
                _ => {}
            }
            is_range = word == "to" || word == "through" || (is_range && word == "task");
        }
        found
    }
}
