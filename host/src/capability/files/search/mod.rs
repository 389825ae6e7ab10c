//! `find` and `search`: files by name, and lines by content.
//!
//! The record holds the question and the answer, and none of the files. `--reuse` asks again.

mod gitignore;
mod lines;
mod parallel;
mod patterns;
mod selection;
mod stepwise;

use std::io;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::{Refusal, View};
use crate::capability::{Call, Fault, Problem, from_json};
use crate::ids::ErrorCode;
use crate::journal::Kind;
use crate::json::to_value;
use patterns::Patterns;
use selection::Selection;

/// The host holds an answer in its own memory, outside the guest's limit.
const MAX_ANSWER_BYTES: usize = 256_000_000;

#[derive(Debug, Serialize, Deserialize)]
struct Request<Pattern, Options> {
    pattern: Pattern,
    options: Options,
}

type Find = Request<Vec<String>, FindOptions>;
type Search = Request<String, SearchOptions>;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct FindOptions {
    path: Option<String>,
    exclude: Vec<String>,
    gitignore: Option<bool>,
    max_bytes: Option<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SearchOptions {
    path: Option<String>,
    glob: Option<Vec<String>>,
    exclude: Vec<String>,
    gitignore: Option<bool>,
    ignore_case: bool,
    fixed: bool,
    max_matches: Option<usize>,
    max_bytes: Option<usize>,
    max_line_bytes: Option<usize>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Matches {
    pub lines: Vec<Line>,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Line {
    pub path: String,
    pub number: u64,
    pub text: String,
}

impl Line {
    /// In memory.
    fn size(&self) -> usize {
        size_of::<Self>() + self.path.len() + self.text.len()
    }
}

/// A file that could not be searched.
#[derive(Debug, Serialize, Deserialize)]
pub struct Skipped {
    pub path: String,
    pub problem: Problem,
}

/// A request that the disk answers.
trait Question: Serialize + DeserializeOwned + Send + Sync + 'static {
    const KIND: Kind;
    type Answer: Serialize + DeserializeOwned + Send;

    fn path(&self) -> &str;
    fn answer(&self, walk: &mut parallel::Walk<'_>) -> Result<Self::Answer, Refusal>;
}

impl Find {
    fn selection(&self, view: &View) -> Result<Selection, Problem> {
        let FindOptions { exclude, gitignore, .. } = &self.options;
        Selection::new(view, self.path(), Patterns::paths(&self.pattern)?, exclude, *gitignore)
    }

    /// The first of `paths`, up to the one that passes `max_bytes`.
    fn first_of(&self, paths: impl IntoIterator<Item = String>) -> Result<Vec<String>, Problem> {
        let (mut kept, mut room) = (Vec::new(), Room::new(None, self.options.max_bytes));
        for path in paths {
            if room.is_full() {
                break;
            }
            room.take(path.len())?;
            kept.push(path);
        }
        Ok(kept)
    }
}

impl Question for Find {
    const KIND: Kind = Kind::Find;
    type Answer = Vec<String>;

    fn path(&self) -> &str {
        self.options.path.as_deref().unwrap_or(".")
    }

    fn answer(&self, walk: &mut parallel::Walk<'_>) -> Result<Vec<String>, Refusal> {
        let files = walk.files(&self.selection(walk.view)?)?;
        Ok(self.first_of(files.into_iter().map(|(path, _)| path))?)
    }
}

impl Search {
    fn selection(&self, view: &View) -> Result<Selection, Problem> {
        let SearchOptions { glob, exclude, gitignore, .. } = &self.options;
        let include = Patterns::filters(glob.as_deref().unwrap_or(&["**".to_owned()]))?;
        Selection::new(view, self.path(), include, exclude, *gitignore)
    }
}

impl Question for Search {
    const KIND: Kind = Kind::Search;
    type Answer = Matches;

    fn path(&self) -> &str {
        self.options.path.as_deref().unwrap_or(".")
    }

    fn answer(&self, walk: &mut parallel::Walk<'_>) -> Result<Matches, Refusal> {
        walk.search(self)
    }
}

/// How much more an answer may hold.
#[derive(Clone, Copy)]
struct Room {
    items: usize,
    max_bytes: usize,
    bytes: usize,
}

impl Room {
    fn new(items: Option<usize>, max_bytes: Option<usize>) -> Self {
        let [items, max_bytes] = [items, max_bytes].map(|it| it.unwrap_or(usize::MAX));
        Self { items, max_bytes, bytes: 0 }
    }

    fn is_full(self) -> bool {
        self.items == 0 || self.bytes > self.max_bytes
    }

    fn take(&mut self, bytes: usize) -> Result<(), Problem> {
        self.items -= 1;
        self.bytes += bytes;
        if self.bytes > MAX_ANSWER_BYTES {
            let message = format!("more than {MAX_ANSWER_BYTES} bytes match; narrow the search");
            return Err(Problem::new(ErrorCode::Limit, message));
        }
        Ok(())
    }
}

impl Call {
    pub async fn find(&self, pattern: Vec<String>, options: &str) -> Result<Vec<String>, Fault> {
        let find = Find { pattern, options: from_json("options", options)? };
        if self.record_has_steps() {
            return self.find_stepwise(&find).await;
        }
        self.ask_disk(find).await
    }

    pub async fn search(&self, pattern: String, options: &str) -> Result<Matches, Fault> {
        let search = Search { pattern, options: from_json("options", options)? };
        if self.record_has_steps() {
            return self.search_stepwise(&search).await;
        }
        self.ask_disk(search).await
    }

    async fn ask_disk<Q: Question>(&self, question: Q) -> Result<Q::Answer, Fault> {
        self.effect(Q::KIND, to_value(&question), |_| async {
            let (view, path) = (self.view(), question.path().to_owned());
            // A thread cannot be dropped with its call, so it is told to stop.
            let abandoned = CancellationToken::new();
            let _guard = abandoned.clone().drop_guard();
            let asked = tokio::task::spawn_blocking(move || {
                let mut walk = parallel::Walk { view: &view, abandoned, gaps: Vec::new() };
                Ok((question.answer(&mut walk)?, walk.gaps))
            });
            let asked = asked.await.unwrap_or_else(|error| Err(io::Error::other(error).into()));
            let (answer, gaps) = self.allowed(&path, asked)?;
            self.note_concerns(gaps);
            Ok(answer)
        })
        .await
    }
}

impl View {
    /// What a recorded `find` or `search` would give now, in the journal's terms.
    pub fn answer_search(&self, kind: Kind, request: &Value) -> Value {
        fn ask<Q: Question>(view: &View, request: &Value) -> Value {
            let Ok(question) = Q::deserialize(request) else { return Value::Null };
            let abandoned = CancellationToken::new();
            let answer = question.answer(&mut parallel::Walk { view, abandoned, gaps: Vec::new() });
            to_value(answer.map_err(|refusal| refusal.into_problem(question.path())))
        }
        if kind == Kind::Find { ask::<Find>(self, request) } else { ask::<Search>(self, request) }
    }
}

/// The folder or file that a recorded `find` or `search` looked at.
pub fn searched_path(request: &Value) -> &str {
    request["options"]["path"].as_str().unwrap_or(".")
}
