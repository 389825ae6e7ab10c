//! The files that were edited between two launches of a run, and what that outdates.
//!
//! A launch ends by recording a digest of each file that the run has read or watches. So the
//! run's own edits are never taken for the user's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rayon::prelude::*;

use super::searches::{self, Searches};
use super::written::Written;
use super::{Recovery, watch};
use crate::capability::{Host, View};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::history::{History, PastInstance};
use crate::ids::{self, ErrorCode};
use crate::journal::{Blobs, Effect, Entry, FileDigests, Kind, Position, Record};
use crate::json::{into_text, to_value};
use crate::{grant, paths, text};

/// A larger file counts as one that cannot be read.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// The files that a run has used.
#[derive(Default)]
pub struct UsedFiles {
    /// As plugins named them.
    read: Mutex<BTreeSet<String>>,
    /// The entries of each `reuse: {files}`.
    watched: Mutex<BTreeSet<String>>,
    searches: Searches,
    may_have_changed_files: AtomicBool,
}

impl UsedFiles {
    /// `blobs` holds the effect's values.
    pub fn note(&self, record: &Record, blobs: &Blobs, effect: &Effect) -> Result<(), Stop> {
        self.may_have_changed_files
            .fetch_or(effect.request.kind.may_change_things(), Ordering::Relaxed);
        self.searches.note(record, blobs, effect)?;
        path_read(record, blobs, effect).map(|path| self.read.lock().extend(path))
    }

    pub fn watch(&self, entries: &[String]) {
        self.watched.lock().extend(entries.iter().cloned());
    }

    /// Records the digests that the next launch compares with. `history` has the earlier ones' use.
    pub fn record(
        &self,
        Recovery { record, host, .. }: Recovery<'_>,
        view: &View,
        history: Option<&History>,
    ) -> Result<(), Stop> {
        if let Some(history) = history {
            history.all_effects().try_for_each(|it| self.note(record, &history.blobs, it))?;
            history.judged_alone().iter().for_each(|(_, past)| self.watch(&watched_by(host, past)));
        }
        let (read, watched) = (self.read.lock(), self.watched.lock());
        let matches: BTreeMap<_, _> =
            watched.iter().map(|entry| (entry.clone(), watch::files(view, entry))).collect();
        let all = read.iter().chain(matches.values().flatten());
        let names: BTreeSet<_> = all.filter_map(|path| name_of(host, path)).collect();
        let is_outdated = self.may_have_changed_files.load(Ordering::Relaxed);
        let searches =
            if is_outdated { self.searches.answers(host, view) } else { BTreeMap::new() };
        if names.is_empty() && matches.is_empty() && self.searches.is_empty() {
            return Ok(());
        }
        let files = names.into_par_iter().map(|name| (name.clone(), digest(host, &name))).collect();
        let digests = record.store(to_value(FileDigests { files, matches, searches }))?;
        record.append(&Entry::Files { digests }).map(drop)
    }
}

/// What follows from the edits.
#[derive(Default)]
pub struct Consequences {
    /// The lines that outdate instances and helpers' calls.
    pub entries: Vec<Entry>,
    /// About the edits that are left for the user to judge.
    pub notices: Vec<String>,
}

/// Says nothing of what `redo` names.
pub fn compare(
    recovery: Recovery<'_>,
    view: &View,
    history: &History,
    redo: &[String],
) -> Result<Consequences, Stop> {
    let (mut edits, mut entries) = (Edits::new(recovery, view, history)?, Vec::new());
    for (call, tape) in history.tapes(0) {
        let effects = tape.effects.iter().flat_map(|it| &it.ended);
        if edits.is_certain && edits.first_among(effects)?.is_some() {
            entries.push(Entry::Superseded(Position { owner: 0, call: call.clone(), ordinal: 0 }));
        }
    }
    let mut doubtful: BTreeMap<(String, String), Vec<String>> = BTreeMap::new();
    let stands = |(_, it): &(_, &PastInstance)| {
        it.outdated.is_none() && (it.is_completed() || it.ended.is_none())
    };
    for (name, past) in history.judged_alone().into_iter().filter(stands) {
        let effects = history.footprint(past).effects;
        let read = edits.first_among(effects.iter().map(|(_, effect)| *effect))?;
        let Some(file) = read.or_else(|| edits.first_watched(past)) else { continue };
        if edits.is_certain && !effects.iter().any(|(_, it)| it.request.kind.is_paid_for()) {
            let why = format!("{file} has changed");
            entries.push(Entry::Outdated { instance: past.line, why });
        } else if !ids::outer_paths(&name).chain([&*name]).any(|it| ids::is_among(it, redo)) {
            let task = Vec::from_iter(ids::tasks_in(&name)).join("/");
            doubtful.entry((task, file)).or_default().push(name);
        }
    }
    let notice = |((task, file), instances): ((String, String), Vec<String>)| {
        let name = if let [only] = &instances[..] { only.clone() } else { task };
        let flag = text::shell_word(&name);
        format!(
            "{file} has changed since `{name}` used it, and its result stands; \
             to run it again, resume with --redo {flag}"
        )
    };
    Ok(Consequences { entries, notices: doubtful.into_iter().map(notice).collect() })
}

struct Edits<'a> {
    recovery: Recovery<'a>,
    view: &'a View,
    history: &'a History,
    recorded: FileDigests,
    /// Whether the last launch recorded its digests. If it was killed, its own programs may have
    /// made an edit.
    is_certain: bool,
    /// What plugins wrote, if that has to be told apart.
    own: Written<'a>,
    now: HashMap<String, Option<Digest>>,
    /// Whether no effect of the run can have changed a file.
    has_only_looked: bool,
}

impl<'a> Edits<'a> {
    fn new(recovery: Recovery<'a>, view: &'a View, history: &'a History) -> Result<Self, Stop> {
        let recorded = history.file_digests.as_ref().and_then(|(launch, stored)| {
            let digests = recovery.record.portable.decode(history.blobs.load(stored).ok()?);
            Some((*launch == history.launch, serde_json::from_value(digests).ok()?))
        });
        let (is_certain, recorded) = recorded.unwrap_or_default();
        let mut own = Written::new(recovery);
        for effect in history.all_effects().filter(|_| !is_certain) {
            own.note(history, effect)?;
        }
        let has_only_looked = !history.all_effects().any(|it| it.request.kind.may_change_things());
        Ok(Self {
            recovery,
            view,
            history,
            recorded,
            is_certain,
            own,
            now: HashMap::new(),
            has_only_looked,
        })
    }

    /// The first file that one of `effects` read, and that has been edited.
    fn first_among<'e>(
        &mut self,
        effects: impl Iterator<Item = &'e Effect>,
    ) -> Result<Option<String>, Stop> {
        let Recovery { record, host, .. } = self.recovery;
        for effect in effects {
            if let Some(search) = self.changed_search(effect)? {
                return Ok(Some(search));
            }
            let path = path_read(record, &self.history.blobs, effect)?;
            let Some(name) = path.and_then(|path| name_of(host, &path)) else { continue };
            let has_changed = match self.differs(&name) {
                Some(differs) if self.is_certain || !differs => differs,
                _ if self.own.touches(&host.tree.absolute(&name)) => false,
                _ => self.is_not_as_read(&name, effect)?,
            };
            if has_changed {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// Describes `effect`, if it is a search that finds something else now.
    fn changed_search(&self, effect: &Effect) -> Result<Option<String>, Stop> {
        let Recovery { record, host, .. } = self.recovery;
        let Some(request) = searches::request_of(record, &self.history.blobs, effect)? else {
            return Ok(None);
        };
        let then = match (self.recorded.searches.get(&effect.request.digest), &effect.result) {
            (Some(digest), _) if self.is_certain => *digest,
            (_, Some(result)) if self.has_only_looked => {
                searches::digest(host, self.recovery.load(self.history, result)?)
            }
            _ => return Ok(None),
        };
        let has_changed = searches::answer(host, self.view, &request) != then;
        Ok(has_changed.then(|| searches::describe(&request)))
    }

    /// The first file under the instance's `reuse` that was edited, added or removed.
    fn first_watched(&mut self, past: &PastInstance) -> Option<String> {
        let host = self.recovery.host;
        let entries = watched_by(host, past);
        if !self.is_certain {
            let now = watch::digest(&host.portable, self.view, &entries).ok();
            let has_changed = !entries.is_empty() && now != past.started.watched;
            return has_changed.then(|| format!("a file under {}", text::quoted(&entries)));
        }
        entries.iter().find_map(|entry| {
            let (before, now) = (self.recorded.matches.get(entry)?, watch::files(self.view, entry));
            before.symmetric_difference(&now).next().cloned().or_else(|| {
                let mut names = now.iter().filter_map(|path| name_of(host, path));
                names.find(|name| self.differs(name) == Some(true))
            })
        })
    }

    /// `None` if no digest of it was recorded.
    fn differs(&mut self, name: &str) -> Option<bool> {
        let recorded = *self.recorded.files.get(name)?;
        let now =
            self.now.entry(name.to_owned()).or_insert_with(|| digest(self.recovery.host, name));
        Some(*now != recorded)
    }

    fn is_not_as_read(&self, name: &str, effect: &Effect) -> Result<bool, Stop> {
        let Some(result) = &effect.result else { return Ok(false) };
        let then = self.recovery.load(self.history, result)?;
        Ok(then.get("Ok") != self.view.answer(Kind::Read, name).get("Ok"))
    }
}

/// The path that an effect read, or found missing.
fn path_read(record: &Record, blobs: &Blobs, effect: &Effect) -> Result<Option<String>, Stop> {
    let is_read = matches!(effect.request.kind, Kind::Read | Kind::Secret);
    if !is_read || effect.problem_code().is_some_and(|code| code != ErrorCode::NotFound) {
        return Ok(None);
    }
    Ok(record.load(blobs, &effect.request.request)?.as_str().map(str::to_owned))
}

fn watched_by(host: &Host, past: &PastInstance) -> Vec<String> {
    let decode = |entry: &String| into_text(host.portable.decode(entry.as_str().into()));
    past.started.watches.iter().map(decode).collect()
}

/// A path from the tree's root, unless it lies in the workspace.
fn name_of(host: &Host, path: &str) -> Option<String> {
    let absolute = host.tree.absolute(path);
    let name = paths::shorten(&absolute, host.tree.root()).to_string_lossy().into_owned();
    (!absolute.starts_with(host.workspace.path())).then_some(name)
}

/// Once the project has moved, text that holds its old path counts as edited. Recorded text
/// follows the project, and would no longer be what the file holds.
fn digest(host: &Host, name: &str) -> Option<Digest> {
    let path = host.tree.absolute(name);
    let path = host.tree.locate(&path);
    let content = path.is_file().then(|| text::read_bytes(&path, MAX_FILE_BYTES, "").ok())??;
    Some(match String::from_utf8(content) {
        Ok(text) if grant::is_secret(Path::new(name)) => host.portable.check(text.as_bytes()),
        Ok(text) => Digest::of(into_text(host.portable.encode_paths(text.into()))),
        Err(binary) => Digest::of(binary.as_bytes()),
    })
}
