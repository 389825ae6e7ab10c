//! The files that were edited between two launches of a run, and what that outdates.
//!
//! A launch ends by recording a digest of each file that the run has read or watches. So the
//! run's own edits are never taken for the user's.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use rayon::prelude::*;

use super::changes::Changes;
use super::recover::into_text;
use super::watch;
use crate::capability::{Problem, Services, View, to_value};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::workspace::history::{History, PastInstance};
use crate::workspace::journal::{Effect, Entry, FileDigests, Kind, Position};
use crate::{grant, paths, text};

/// A larger file counts as one that cannot be read.
const MAX_FILE_BYTES: u64 = 1 << 30;

/// Records the digests that the next launch compares with.
pub fn record(services: &Services, view: &View, mut watches: BTreeSet<String>) -> Result<(), Stop> {
    let mut read = services.files_read.take();
    if let Some(history) = &services.history {
        for effect in history.all_effects() {
            read.extend(path_read(services, history, effect)?);
        }
        watches.extend(history.instances(None).flat_map(|past| watched_by(services, past)));
    }
    let matches: BTreeMap<_, _> =
        watches.into_iter().map(|entry| (entry.clone(), watch::files(view, &entry))).collect();
    let all = read.iter().chain(matches.values().flatten());
    let names: BTreeSet<_> = all.filter_map(|path| name_of(services, path)).collect();
    if names.is_empty() && matches.is_empty() {
        return Ok(());
    }
    let files = names.into_par_iter().map(|name| (name.clone(), digest(services, &name))).collect();
    let digests = services.store(to_value(FileDigests { files, matches }))?;
    services.record(&Entry::Files { digests }).map(drop)
}

/// Gives the lines that outdate instances and helpers' calls. Tells the user of the edits that
/// are left for them to judge.
pub fn compare(services: &Services, view: &View, history: &History) -> Result<Vec<Entry>, Stop> {
    let mut edits = Edits::new(services, view, history)?;
    let mut entries = Vec::new();
    for (call, tape) in history.tapes(0) {
        let effects = tape.effects.iter().flat_map(|it| &it.ended);
        if edits.is_certain && edits.first_among(effects)?.is_some() {
            entries.push(Entry::Superseded(Position { owner: 0, call: call.clone(), ordinal: 0 }));
        }
    }
    let mut doubtful: BTreeMap<(&str, String), Vec<String>> = BTreeMap::new();
    let stands = |past: &&PastInstance| {
        past.outdated.is_none() && (past.is_completed() || past.ended.is_none())
    };
    for past in history.instances(None).filter(stands) {
        let effects = history.footprint(past).effects;
        let read = edits.first_among(effects.iter().map(|(_, effect)| *effect))?;
        let Some(file) = read.or_else(|| edits.first_watched(past)) else { continue };
        if edits.is_certain && !effects.iter().any(|(_, it)| it.request.kind.is_paid_for()) {
            entries
                .push(Entry::Outdated { instance: past.line, why: format!("{file} has changed") });
        } else {
            doubtful.entry((&past.started.task, file)).or_default().push(history.label(past));
        }
    }
    for ((task, file), instances) in doubtful {
        let name = if let [only] = &instances[..] { only } else { task };
        if !services.flags.redo.iter().any(|it| it == name || it == task) {
            let flag = text::shell_word(name);
            services.notice(format!(
                "{file} has changed since `{name}` used it, and its result stands; \
                 to run it again, resume with --redo {flag}"
            ));
        }
    }
    Ok(entries)
}

struct Edits<'a> {
    services: &'a Services,
    view: &'a View,
    history: &'a History,
    recorded: FileDigests,
    /// Whether the last launch recorded its digests. If it was killed, its own programs may have
    /// made an edit.
    is_certain: bool,
    /// What plugins wrote, if that has to be told apart.
    own: Changes,
    now: HashMap<String, Option<Digest>>,
}

impl<'a> Edits<'a> {
    fn new(services: &'a Services, view: &'a View, history: &'a History) -> Result<Self, Stop> {
        let latest = history.file_digests.as_ref();
        let recorded = latest.and_then(|(launch, stored)| {
            let digests = services.portable.decode(history.blobs.load(stored).ok()?);
            Some((*launch == history.launch, serde_json::from_value(digests).ok()?))
        });
        let (is_certain, recorded) = recorded.unwrap_or_default();
        let mut own = Changes::default();
        for effect in history.all_effects().filter(|_| !is_certain) {
            own.note(services, history, effect)?;
        }
        Ok(Self { services, view, history, recorded, is_certain, own, now: HashMap::new() })
    }

    /// The first file that one of `effects` read, and that has been edited.
    fn first_among<'e>(
        &mut self,
        effects: impl Iterator<Item = &'e Effect>,
    ) -> Result<Option<String>, Stop> {
        for effect in effects {
            let path = path_read(self.services, self.history, effect)?;
            let Some(name) = path.and_then(|path| name_of(self.services, &path)) else { continue };
            let has_changed = match self.differs(&name) {
                Some(differs) if self.is_certain || !differs => differs,
                _ if self.own.touches(&self.services.absolute(&name)) => false,
                _ => self.is_not_as_read(&name, effect)?,
            };
            if has_changed {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    /// The first file under the instance's `reuse` that was edited, added or removed.
    fn first_watched(&mut self, past: &PastInstance) -> Option<String> {
        let entries = watched_by(self.services, past);
        if !self.is_certain {
            let now = watch::digest(self.services, self.view, &entries).ok();
            let has_changed = !entries.is_empty() && now != past.started.watched;
            return has_changed.then(|| format!("a file under {}", text::quoted(&entries)));
        }
        entries.iter().find_map(|entry| {
            let (before, now) = (self.recorded.matches.get(entry)?, watch::files(self.view, entry));
            before.symmetric_difference(&now).next().cloned().or_else(|| {
                let mut names = now.iter().filter_map(|path| name_of(self.services, path));
                names.find(|name| self.differs(name) == Some(true))
            })
        })
    }

    /// `None` if no digest of it was recorded.
    fn differs(&mut self, name: &str) -> Option<bool> {
        let recorded = *self.recorded.files.get(name)?;
        let now = self.now.entry(name.to_owned()).or_insert_with(|| digest(self.services, name));
        Some(*now != recorded)
    }

    fn is_not_as_read(&self, name: &str, effect: &Effect) -> Result<bool, Stop> {
        let Some(result) = &effect.result else { return Ok(false) };
        let (then, now) =
            (self.services.load(self.history, result)?, self.view.answer(Kind::Read, name));
        Ok(then.get("Ok") != now.get("Ok"))
    }
}

/// The path that an effect read, or tried to.
fn path_read(
    services: &Services,
    history: &History,
    effect: &Effect,
) -> Result<Option<String>, Stop> {
    let was_refused = effect.problem_code().is_some_and(|code| code != Problem::NOT_FOUND);
    if was_refused || !matches!(effect.request.kind, Kind::Read | Kind::Secret) {
        return Ok(None);
    }
    Ok(services.load(history, &effect.request.request)?.as_str().map(str::to_owned))
}

fn watched_by(services: &Services, past: &PastInstance) -> Vec<String> {
    let decode = |entry: &String| into_text(services.portable.decode(entry.as_str().into()));
    past.started.watches.iter().map(decode).collect()
}

/// A path from the project, unless it lies in the workspace.
fn name_of(services: &Services, path: &str) -> Option<String> {
    let absolute = services.absolute(path);
    let name = paths::shorten(&absolute, &services.project).to_string_lossy().into_owned();
    (!absolute.starts_with(services.workspace.path())).then_some(name)
}

/// Once the project has moved, text that holds its old path counts as edited. Recorded text
/// follows the project, and would no longer be what the file holds.
fn digest(services: &Services, name: &str) -> Option<Digest> {
    let path = services.absolute(name);
    let content = path.is_file().then(|| text::read_bytes(&path, MAX_FILE_BYTES, "").ok())??;
    Some(match String::from_utf8(content) {
        Ok(text) if grant::is_secret(Path::new(name)) => services.portable.check(text.as_bytes()),
        Ok(text) => Digest::of(into_text(services.portable.encode_paths(text.into()))),
        Err(binary) => Digest::of(binary.as_bytes()),
    })
}
