//! `--reuse`: whether another run's result can stand, since nothing that it saw has changed.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use parking_lot::Mutex;
use serde_json::Value;

use super::written::{Artefacts, Written};
use super::{Present, Recovery, compare, searches};
use crate::capability::{Problem, searched_path};
use crate::check::{Granted, ReusedRun};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::history::{History, PastInstance};
use crate::ids::ErrorCode;
use crate::journal::{Effect, InstanceStarted, Kind, Line, Stored};
use crate::json::{into_text, to_value};
use crate::plan::{Reuse, Task};
use crate::workspace::SCRATCH;

/// The run that `--reuse` names.
pub struct Reused {
    pub path: PathBuf,
    pub history: History,
    /// Completed instances by their task and inputs. Each is given at most once this way.
    by_inputs: Mutex<HashMap<Digest, Vec<Line>>>,
}

impl Reused {
    pub fn new(ReusedRun { path, history }: ReusedRun) -> Self {
        let mut by_inputs: HashMap<_, Vec<_>> = HashMap::new();
        let is_item = |past: &&PastInstance| past.is_completed() && past.started.index.is_some();
        for past in history.declared().into_iter().map(|(_, past)| past).filter(is_item) {
            by_inputs
                .entry(inputs_digest(past.started.scope, &past.started))
                .or_default()
                .push(past.line);
        }
        Self { path, history, by_inputs: Mutex::new(by_inputs) }
    }

    /// The instance with the same item or, failing that, one whose item has gone but whose inputs
    /// are the same. `scope` is of that run.
    pub fn counterpart(
        &self,
        scope: Option<Line>,
        now: &InstanceStarted,
        is_in_list: impl Fn(&str) -> bool,
    ) -> Option<&PastInstance> {
        self.history.instance(scope, &now.key).or_else(|| {
            let mut by_inputs = self.by_inputs.lock();
            let candidates = by_inputs.get_mut(&inputs_digest(scope, now))?;
            std::iter::from_fn(|| self.history.instance_at(candidates.pop()?))
                .find(|past| !is_in_list(&past.started.key))
        })
    }
}

fn inputs_digest(scope: Option<Line>, started: &InstanceStarted) -> Digest {
    let whole = |(name, input): (_, &Stored)| {
        (name, input.digest().map_or_else(|| input.clone(), Stored::Blob))
    };
    let inputs = started.inputs.as_ref().map(|inputs| Vec::from_iter(inputs.iter().map(whole)));
    Digest::of(to_value((scope, &started.task, inputs)).to_string())
}

/// The files that `past` left in `artefacts/`, whether or not it could be reused.
pub fn artefacts(
    recovery: Recovery<'_>,
    history: &History,
    past: &PastInstance,
) -> Result<Artefacts, Stop> {
    Ok(Written::by(recovery, history, past)?.into_artefacts())
}

/// The artefacts to copy if `past` can stand for the instance, else why it cannot.
pub async fn decide(
    recovery: Recovery<'_>,
    (history, past): (&History, &PastInstance),
    now: Present<'_>,
) -> Result<Result<Artefacts, String>, Stop> {
    let inner = now.task.with_inner();
    let must_be_judged_alone = |task: &&Task| {
        task.is_final
            || (task.reuse != now.task.reuse
                && task.reuse.as_ref().is_some_and(|it| *it != Reuse::Always(true)))
    };
    let is_trusted = inner
        .iter()
        .all(|task| task.reuse.is_some() || (task.body.is_some() && task.rules.is_empty()));
    let refusal = match &now.task.reuse {
        _ if !past.is_completed() => Some("it did not complete in the earlier run"),
        Some(Reuse::Always(false)) => Some("its task has `reuse: false`"),
        Some(Reuse::While { .. }) if now.started.watched != past.started.watched => {
            Some("the files under its task's `reuse` have changed")
        }
        _ if inner.iter().any(must_be_judged_alone) => {
            Some("a task within it is never reused, or has `reuse: {files}`")
        }
        _ if past.holds_outdated => Some("a task within it is outdated"),
        _ => past.outdated.as_deref(),
    };
    if let Some(why) = refusal {
        return Ok(Err(why.to_owned()));
    }
    if let Some(change) = compare::change(recovery, history, past, now.started).await {
        return Ok(Err(change));
    }

    let mut written = Written::new(recovery);
    for (call, effect) in history.footprint(past).effects {
        let callers = now.plugins.making(call);
        let is_lifted = |denial: &&_| callers.iter().any(|caller| caller.grants.lifts(denial));
        if let Some(denial) = effect.notes.denials.iter().find(is_lifted) {
            return Ok(Err(format!("{} was denied, and is now granted", denial.request)));
        }
        let check = EffectCheck { recovery, history, callers, effect };
        if !written.note(history, effect)?
            && let Some(why) = check.why_stale(&written, is_trusted)?
        {
            return Ok(Err(why));
        }
    }
    if let Some(path) = written.disturbed() {
        return Ok(Err(format!("{} is not as it left it", path.display())));
    }
    let landed = history
        .footprint(past)
        .children
        .into_iter()
        .filter(|_| past.copy().is_none())
        .chain([past]);
    let landed =
        BTreeMap::from_iter(landed.flat_map(|it| &it.ended).flat_map(|it| &it.landed_files));
    if let Some((path, _)) =
        landed.into_iter().find(|(path, content)| !is_still_there(recovery, path, **content))
    {
        return Ok(Err(format!("{path} is not as it landed")));
    }
    let artefacts = written.into_artefacts();
    let claim = |path| recovery.claims.claim(&recovery.record.workspace, path, now.path);
    if let Some((path, _)) = artefacts.iter().find(|(path, _)| !matches!(claim(path), Ok(Ok(())))) {
        return Ok(Err(format!("{} is no longer its own", path.display())));
    }
    Ok(Ok(artefacts))
}

fn is_still_there(recovery: Recovery<'_>, path: &str, content: Option<Digest>) -> bool {
    let tree = &recovery.host.tree;
    let file = tree.absolute(path);
    let file = tree.locate(&file);
    let link = std::fs::read_link(&file).map(|target| target.into_os_string().into_encoded_bytes());
    link.or_else(|_| std::fs::read(&file)).ok().map(Digest::of) == content
}

/// A recorded effect that changed no file.
struct EffectCheck<'a> {
    recovery: Recovery<'a>,
    history: &'a History,
    callers: Vec<&'a Granted>,
    effect: &'a Effect,
}

impl EffectCheck<'_> {
    /// Why its answer may not be today's. `is_trusted` is the task's word for what the host
    /// cannot check.
    fn why_stale(&self, written: &Written<'_>, is_trusted: bool) -> Result<Option<String>, Stop> {
        let (host, request) = (self.recovery.host, &self.effect.request);
        if let Some(was) = &request.via
            && let Some(now) = host.via(&was.tier)
        {
            if now.model != was.model {
                return Ok(Some(format!("tier `{}` has another model now", was.tier)));
            }
            if was.source.is_some() && now.source != was.source {
                return Ok(Some(format!("tier `{}` has another address or command now", was.tier)));
            }
        }
        let gives = |was, it: &Granted| self.recovery.view(it).instructions().digest() == was;
        if request.instructions.is_some_and(|was| !self.callers.iter().any(|it| gives(was, it))) {
            return Ok(Some("the project's instructions for agents have changed".to_owned()));
        }
        Ok(match request.kind {
            kind @ (Kind::Read | Kind::Stat | Kind::List | Kind::Glob) => {
                let path = into_text(self.recovery.load(self.history, &request.request)?);
                let absolute = host.tree.absolute(&path);
                let is_its_own = written.touches(&absolute)
                    || absolute.starts_with(host.workspace.path().join(SCRATCH));
                let is_same = |it: &&Granted| self.gave(self.recovery.view(it).answer(kind, &path));
                (!is_its_own && !self.callers.iter().any(is_same))
                    .then(|| format!("{path} has changed"))
            }
            kind @ (Kind::Find | Kind::Search) => {
                let request = self.recovery.load(self.history, &request.request)?;
                let path = searched_path(&request);
                let is_its_own =
                    host.tree.absolute(path).starts_with(host.workspace.path().join(SCRATCH));
                let is_same =
                    |it: &&Granted| self.gave(self.recovery.view(it).answer_search(kind, &request));
                (!is_its_own && !self.callers.iter().any(is_same))
                    .then(|| format!("{} has changed", searches::describe(&request)))
            }
            Kind::Plugins => {
                let installed = to_value(Ok::<_, Problem>(host.skills.describe()));
                (!self.gave(installed)).then(|| "the installed plugins have changed".to_owned())
            }
            _ if self.effect.problem_code() == Some(ErrorCode::Denied) => None,
            Kind::Write | Kind::Remove => Some("one of its writes failed".to_owned()),
            kind @ (Kind::Process
            | Kind::Http
            | Kind::Mcp
            | Kind::AgentProgram
            | Kind::Mount
            | Kind::Secret) => (!is_trusted).then(|| {
                format!("the host cannot check its {kind} effects, and its task has no `reuse`")
            }),
            Kind::Model
            | Kind::AgentLoop
            | Kind::McpTools
            | Kind::Describe
            | Kind::Question
            | Kind::Tasks
            | Kind::Check
            | Kind::IsNew => None,
        })
    }

    fn gave(&self, answer: Value) -> bool {
        let recorded = self.effect.result.as_ref().and_then(|it| self.history.blobs.load(it).ok());
        recorded.is_some_and(|it| self.recovery.record.portable.restore(it) == Ok(answer))
    }
}
