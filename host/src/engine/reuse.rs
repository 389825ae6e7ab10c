//! `--reuse`: takes an instance's result from another run when nothing that it saw has changed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use serde_json::Value;

use super::cast::Actor;
use super::changes::Changes;
use super::finding::FindingKind;
use super::instance::Instance;
use super::recover::into_text;
use super::transcribe::Transcriber;
use super::watch;
use crate::capability::{Problem, View, to_value};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::plan::Reuse;
use crate::sync::Mutex;
use crate::workspace::SCRATCH;
use crate::workspace::history::{History, PastInstance};
use crate::workspace::journal::{Effect, InstanceStarted, Kind, Line};
use crate::workspace::report::Status;

/// The run that `--reuse` names.
pub struct Donor {
    pub path: PathBuf,
    pub history: History,
    /// Completed instances by their task and inputs. Each is given at most once this way.
    by_inputs: Mutex<HashMap<Digest, Vec<Line>>>,
}

impl Donor {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let history = History::load(path).context("cannot use the run that --reuse names")?;
        let mut by_inputs: HashMap<_, Vec<_>> = HashMap::new();
        for past in history
            .instances(None)
            .filter(|past| past.is_completed() && past.started.index.is_some())
        {
            by_inputs.entry(inputs_digest(&past.started)).or_default().push(past.line);
        }
        Ok(Self { path: path.to_owned(), history, by_inputs: Mutex::new(by_inputs) })
    }

    /// The instance with the same item or, failing that, one whose item has gone but whose inputs
    /// are the same.
    fn counterpart(
        &self,
        now: &InstanceStarted,
        is_in_list: impl Fn(&str) -> bool,
    ) -> Option<&PastInstance> {
        self.history.instance(None, &now.key).or_else(|| {
            let mut by_inputs = self.by_inputs.lock();
            let candidates = by_inputs.get_mut(&inputs_digest(now))?;
            std::iter::from_fn(|| self.history.instance_at(candidates.pop()?))
                .find(|past| !is_in_list(&past.started.key))
        })
    }
}

fn inputs_digest(started: &InstanceStarted) -> Digest {
    Digest::of(to_value((&started.task, &started.inputs)).to_string())
}

/// The files that an instance left in the workspace's `artefacts/`.
type Artefacts = Vec<(PathBuf, Vec<u8>)>;

impl Instance<'_> {
    /// Whether it has ended without running.
    pub(super) async fn reuse(&mut self, now: &InstanceStarted) -> Result<bool, Stop> {
        let run = &self.unit.stage.run;
        let Some(donor) = run.donor.as_ref().filter(|_| now.scope.is_none()) else {
            return Ok(false);
        };
        let counterpart = donor.counterpart(now, |key| self.expansion.has_key(key));
        let reusable = match counterpart {
            Some(past) => {
                self.reusable(&donor.history, past, now).await?.map(|artefacts| (past, artefacts))
            }
            None => Err("the earlier run has no such instance".to_owned()),
        };
        match reusable {
            Ok((past, artefacts)) => {
                self.take_from(donor, past, now.clone(), artefacts).map(|()| true)
            }
            Err(why) if run.is_forecast => {
                self.find(
                    FindingKind::Runs,
                    (self.unit.task as Line) << 32 | self.index.unwrap_or(0) as Line,
                    None,
                    why.clone(),
                );
                (self.ended.report.status, self.ended.report.reason) = (Status::Blocked, Some(why));
                Ok(true)
            }
            Err(why) => {
                counterpart.into_iter().for_each(|_| self.runs_again(why.clone()));
                Ok(false)
            }
        }
    }

    /// For a task that `--only` leaves out: its earlier result counts as it stands.
    pub(super) fn carry_over(&mut self, line: Line) -> Result<(), Stop> {
        let stage = &self.unit.stage;
        let (history, _) = stage.earlier_result(self.unit.task).ok_or(Stop::Paused)?;
        let past = history.instance_at(line).ok_or(Stop::Paused)?;
        for stored in past.results() {
            self.services().restore(history, stored)?.map_err(|lost| {
                let id = &self.unit.task().id;
                let message =
                    format!("the result of `{id}` holds {lost}; set it again, or add --only {id}");
                self.services().halt.pause("secret_changed", message)
            })?;
        }
        match stage.run.donor.as_ref().filter(|donor| std::ptr::eq(&donor.history, history)) {
            Some(donor) => {
                let services = self.services();
                let artefacts = Changes::of(services, history, past)?.into_artefacts(services);
                self.take_from(
                    donor,
                    past,
                    InstanceStarted { index: self.index, ..past.started.clone() },
                    artefacts,
                )
            }
            None => self.take_over(history, past),
        }
    }

    fn take_from(
        &mut self,
        donor: &Donor,
        past: &PastInstance,
        now: InstanceStarted,
        artefacts: Artefacts,
    ) -> Result<(), Stop> {
        let (services, ending) = (self.services(), past.ended.as_ref().ok_or(Stop::Paused)?);
        for (path, content) in artefacts {
            services.guard.inherit_claim(path.clone(), &self.identity.lineage);
            services.stored(services.workspace.place(path, &content))?;
        }
        let was_in = past
            .ended
            .iter()
            .flat_map(|ended| &ended.files)
            .find_map(|[_, result]| result.parent());
        let folder = self.identity.folder.clone();
        let copy =
            Transcriber { services, donor, moved: was_in.map(|old| (old, folder.as_path())) };
        let started = InstanceStarted {
            at: past.started.at,
            watched: past.started.watched,
            reused_from: Some(donor.path.clone()),
            ..now
        };
        self.ended.line = Some(copy.instance_without_ending(past, started)?);
        self.adopt(&donor.history, past, ending)?;
        self.ended.report.attempts.iter_mut().for_each(|attempt| copy.relocate(&mut attempt.notes));
        self.ended.report.reused_from = Some(donor.path.as_path().into());
        self.record_ending(copy.ending(ending, self.ended.line.unwrap_or_default())?)
    }

    /// The artefacts to copy if `past` can stand for this instance, else why it cannot.
    async fn reusable(
        &self,
        history: &History,
        past: &PastInstance,
        now: &InstanceStarted,
    ) -> Result<Result<Artefacts, String>, Stop> {
        let is_vouched_for = match &self.unit.task().reuse {
            _ if !past.is_completed() => {
                return Ok(Err("it did not complete in the earlier run".to_owned()));
            }
            Some(Reuse::Always(false)) => return Ok(Err("its task has `reuse: false`".to_owned())),
            _ if let Some(why) = past.outdated.as_ref().or(self.concerns.first()) => {
                return Ok(Err(why.clone()));
            }
            Some(Reuse::While { .. }) if now.watched != past.started.watched => {
                return Ok(Err("the files under its task's `reuse` have changed".to_owned()));
            }
            reuse => reuse.is_some(),
        };
        if let Some(change) = self.change_since(history, past, now).await {
            return Ok(Err(change));
        }

        let (services, mut changes) = (self.services(), Changes::default());
        for (call, effect) in history.footprint(past).effects {
            let actor = self.actor_of(call);
            if let Some(denial) =
                effect.notes.denials.iter().find(|denial| actor.grants.lifts(denial))
            {
                return Ok(Err(format!("{} was denied, and is now granted", denial.request)));
            }
            if !changes.note(services, history, effect)?
                && let Some(why) =
                    self.staleness(history, actor, effect, &changes, is_vouched_for)?
            {
                return Ok(Err(why));
            }
        }
        if let Some(path) = changes.disturbed(services) {
            return Ok(Err(format!("{} is not as it left it", path.display())));
        }
        let artefacts = changes.into_artefacts(services);
        let view = self.view(&self.unit.cast().skill);
        let taken = artefacts
            .iter()
            .map(|(path, _)| path)
            .find(|path| !view.may_take_artefact(path, &self.identity.lineage))
            .cloned();
        Ok(taken
            .map_or(Ok(artefacts), |path| Err(format!("{} is no longer its own", path.display()))))
    }

    /// Why the recorded answer to an effect that changed nothing may not be today's.
    fn staleness(
        &self,
        history: &History,
        actor: &Actor,
        effect: &Effect,
        changes: &Changes,
        is_vouched_for: bool,
    ) -> Result<Option<String>, Stop> {
        let (services, request) = (self.services(), &effect.request);
        if let Some(was) = &request.via
            && let Some(now) = services.via(&was.tier)
        {
            if now.model != was.model {
                return Ok(Some(format!("tier `{}` has another model now", was.tier)));
            }
            if was.source.is_some() && now.source != was.source {
                return Ok(Some(format!("tier `{}` has another address or command now", was.tier)));
            }
        }
        let is_same = |answer: Value| {
            let recorded = effect.result.as_ref().and_then(|it| history.blobs.load(it).ok());
            recorded.is_some_and(|recorded| services.portable.restore(recorded) == Ok(answer))
        };
        Ok(match request.kind {
            Kind::Read | Kind::Stat | Kind::List | Kind::Glob => {
                let path = into_text(services.load(history, &request.request)?);
                let absolute = services.absolute(&path);
                let is_its_own = changes.touches(&absolute)
                    || absolute.starts_with(services.workspace.path().join(SCRATCH));
                (!is_its_own && !is_same(self.view(actor).answer(request.kind, &path)))
                    .then(|| format!("{path} has changed"))
            }
            Kind::Plugins => {
                let installed =
                    Ok::<_, Problem>(self.unit.stage.run.project.plugins.catalog.describe());
                (!is_same(to_value(installed)))
                    .then(|| "the installed plugins have changed".to_owned())
            }
            _ if effect.problem_code() == Some(Problem::DENIED) => None,
            Kind::Write | Kind::Remove => Some("one of its writes failed".to_owned()),
            Kind::Process | Kind::Http | Kind::AgentProgram | Kind::Mount | Kind::Secret => {
                (!is_vouched_for).then(|| {
                    format!(
                        "the host cannot check its {} effects, and its task has no `reuse`",
                        request.kind
                    )
                })
            }
            Kind::Model
            | Kind::AgentLoop
            | Kind::Describe
            | Kind::Question
            | Kind::Tasks
            | Kind::Check => None,
        })
    }

    /// The plugin that made the call with this name, or whose children did.
    fn actor_of(&self, call: &str) -> &Actor {
        let (cast, mut parts) = (self.unit.cast(), call.split('.'));
        let (step, validator) = (parts.next(), parts.next());
        let rule =
            cast.rules.iter().find(|(actor, _)| Some(actor.plugin.name.as_str()) == validator);
        match (step, rule) {
            (Some("policy"), rule) => rule.map_or(&cast.on_fail, |(_, policy)| policy),
            (_, rule) => rule.map_or(&cast.skill, |(validator, _)| validator),
        }
    }

    fn view(&self, Actor { plugin, grants }: &Actor) -> View {
        View::new(
            self.services(),
            grants.clone(),
            plugin.home.clone(),
            Path::new(SCRATCH).join("none"),
            &plugin.limits,
        )
    }

    /// The digest of the files that the task's `reuse` names, or why there is none.
    pub(super) fn watched_files(&self) -> Option<Result<Digest, String>> {
        let entries =
            &self.resolved.as_ref().ok().filter(|_| self.unit.task().watched.is_some())?.watched;
        Some(watch::digest(self.services(), &self.view(&self.unit.cast().skill), entries))
    }
}
