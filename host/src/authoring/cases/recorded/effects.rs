//! A recorded call's effects, as a case's `files` and `effects`.

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Value, json};

use super::{Fields, PROJECT_ROOT, Recording, WORKSPACE, drop_empty};
use crate::capability::Script;
use crate::ids::CallId;
use crate::journal::Kind;
use crate::json::items;

/// The files that a call found, as far as it looked at them.
#[derive(Default)]
struct Found {
    files: Fields,
    /// What it changed itself was not there before.
    changed: HashSet<String>,
    outside: Vec<String>,
}

impl Recording<'_> {
    /// For a policy, those of the last that was asked, whichever rule's it was.
    pub(super) fn effects(&mut self, call: &CallId) -> anyhow::Result<(Value, Value)> {
        let tapes = self.history.tapes(self.attempt.line);
        let is_meant = |id: &CallId| {
            id == call || matches!((id, call), (CallId::Policy(_), CallId::Policy(_)))
        };
        let tape = tapes.filter(|(id, _)| is_meant(id)).last();
        let effects = tape.iter().flat_map(|(_, tape)| &tape.effects);
        let (mut found, mut scripted) = (Found::default(), Vec::new());
        for effect in effects.filter_map(|past| past.ended.as_ref()) {
            let (kind, request) = (effect.request.kind, self.load(&effect.request.request)?);
            let result = effect.result.as_ref().map(|result| self.load(result)).transpose()?;
            let result = result.unwrap_or_default();
            // What no grant could allow is refused in the case too, before the script is asked.
            let is_refused = result["Err"]["code"] == "denied"
                && effect.notes.denials.iter().all(|denial| denial.grant.is_none());
            match (Script::name_of(kind), kind) {
                (Some(_), _) if is_refused => {}
                (Some(name), _) => scripted.push(as_scripted(name, request, result)),
                (None, Kind::Secret | Kind::Mount) => {
                    self.gaps.push(format!("a run does not record what this gave: {request}"))
                }
                (None, Kind::Search) => self.gaps.push(format!(
                    "a run does not record the files that a search for {} read; add them to `files`",
                    request["pattern"]
                )),
                (None, Kind::IsNew) => {}
                (None, _) => found.take(kind, &request, &result["Ok"]),
            }
        }
        let outside = found
            .outside
            .iter()
            .map(|path| format!("{path} lies outside the project, and is left out"));
        self.gaps.extend(outside);
        Ok((found.files.into(), scripted.into()))
    }
}

fn as_scripted(name: &str, mut request: Value, mut result: Value) -> Value {
    if let Some(fields) = request.as_object_mut().filter(|_| !["tasks", "check"].contains(&name)) {
        // A question's id follows from its place in the run.
        fields.shift_remove("id");
        fields.get_mut("options").and_then(Value::as_object_mut).into_iter().for_each(drop_empty);
        drop_empty(fields);
    }
    // This is the vendor's own form of a model's turn, which no plugin sees.
    result["Ok"].as_object_mut().map(|reply| reply.shift_remove("raw"));
    match result.get("Err") {
        Some(problem) => json!({ name: request, "error": problem }),
        None => json!({ name: request, "reply": result["Ok"] }),
    }
}

impl Found {
    fn take(&mut self, kind: Kind, request: &Value, answer: &Value) {
        let path = request.get("path").unwrap_or(request).as_str().unwrap_or_default();
        match kind {
            Kind::Write => _ = self.changed.insert(from_root(path).to_owned()),
            _ if answer.is_null() => {}
            Kind::Read => self.add(path, false, Some(answer)),
            Kind::Stat => self.add(path, answer["is_dir"] == true, None),
            Kind::Find => {
                items(answer).filter_map(Value::as_str).for_each(|it| self.add(it, false, None));
            }
            _ => {
                if kind == Kind::List {
                    self.add(path, true, None);
                }
                for entry in items(answer) {
                    self.add(
                        entry["path"].as_str().unwrap_or_default(),
                        entry["is_dir"] == true,
                        None,
                    );
                }
            }
        }
    }

    /// A file that was seen and never read is empty in the case.
    fn add(&mut self, path: &str, is_dir: bool, content: Option<&Value>) {
        let path = from_root(path);
        let is_own =
            path.strip_prefix(WORKSPACE).is_some_and(|rest| !rest.starts_with("/artefacts"));
        if path.is_empty() || path == "." || is_own || self.changed.contains(path) {
            return;
        }
        if Path::new(path).is_absolute()
            || crate::paths::normalise(&Path::new("/a").join(path)).strip_prefix("/a").is_err()
        {
            self.outside.push(path.to_owned());
        } else if is_dir {
            self.files.insert(format!("{}/", path.trim_end_matches('/')), Value::Null);
        } else {
            let known = self.files.entry(path).or_insert("".into());
            content.into_iter().for_each(|content| known.clone_from(content));
        }
    }
}

fn from_root(path: &str) -> &str {
    let path = path.strip_prefix(PROJECT_ROOT).map_or(path, |rest| rest.trim_start_matches('/'));
    path.trim_start_matches("./")
}
