//! What an instance takes over from the earlier launches of its run.

use std::collections::BTreeSet;

use serde_json::Value;

use super::instance::{Instance, Passed};
use crate::capability::Services;
use crate::digest::Digest;
use crate::event::Event;
use crate::grant::Denial;
use crate::halt::Stop;
use crate::plugin::{AGENT_LOOP, Role};
use crate::workspace::history::{History, PastAttempt, PastInstance};
use crate::workspace::journal::{Entry, InstanceEnded, InstanceStarted, NextAttempt, Stored};
use crate::workspace::report::{Decision, Status};

impl<'a> Instance<'a> {
    /// Whether the instance goes on from a record, rather than beginning afresh.
    pub(super) async fn recover(&mut self, now: &mut InstanceStarted) -> Result<bool, Stop> {
        let services = self.services();
        let past = services
            .history
            .as_ref()
            .and_then(|history| Some((history, history.instance(now.scope, &now.key)?)));
        if services.replaying {
            return Box::pin(self.replay(now, past)).await.map(|()| true);
        }
        if let Some((history, past)) = past {
            match self.obstacle(history, past, now).await {
                None => return self.take_over(history, past).map(|()| true),
                Some(why) if !self.is_named_by(&services.flags.skip) => self.runs_again(why),
                Some(_) => {}
            }
        }
        if self.is_named_by(&services.flags.skip) {
            self.ended.line = Some(services.record(&Entry::Instance(now.clone()))?);
            return self
                .fail(Status::Skipped, "the user skipped it with --skip".to_owned(), false)
                .map(|()| true);
        }
        match self.watched_files() {
            Some(Err(why)) => self.concerns.push(format!("{why}, so it cannot be reused")),
            watched => now.watched = watched.and_then(Result::ok),
        }
        // What this run has tried and failed, or must do again, is not taken from another.
        if past.is_some_and(|(_, past)| !past.is_completed() || self.why_outdated(past).is_some()) {
            return Ok(false);
        }
        Box::pin(self.reuse(now)).await
    }

    /// Why the record of `past` cannot stand or go on.
    async fn obstacle(
        &self,
        history: &History,
        past: &PastInstance,
        now: &InstanceStarted,
    ) -> Option<String> {
        let flags = &self.services().flags;
        if let Some(change) = self.change_since(history, past, now).await {
            return Some(change);
        }
        if let Some(why) = self.why_outdated(past) {
            return Some(why);
        }
        let is_lifted = |denial: &Denial| self.unit.cast().skill.grants.lifts(denial);
        let denials =
            || past.finished_attempts().flat_map(|(_, ended)| &ended.report.notes.denials);
        match past.ended.as_ref().map(|ended| ended.status) {
            Some(Status::Completed | Status::Skipped) => None,
            _ if self.is_named_by(&flags.accept) && past.last_output().is_some() => None,
            _ if self.is_named_by(&flags.skip) => Some("the user skips it".to_owned()),
            None => None,
            // The parent goes on in the middle, and must see its children end as they did.
            Some(_) if now.scope.is_some() && !denials().any(is_lifted) => None,
            Some(status) => Some(format!("it ended as {status}, and starts afresh")),
        }
    }

    fn why_outdated(&self, past: &PastInstance) -> Option<String> {
        let is_skipped = past.ended.as_ref().is_some_and(|it| it.status == Status::Skipped);
        let dependency =
            self.unit.stage.ran_since(self.unit.task, past.line).filter(|_| !is_skipped);
        past.outdated
            .clone()
            .or(dependency.map(|id| format!("it depends on `{id}`, which ran again")))
    }

    /// The first input that differs from the recorded one. `Some(None)` if only one side has any.
    pub(super) fn changed_input(
        &self,
        history: &History,
        before: &InstanceStarted,
        now: &InstanceStarted,
    ) -> Option<Option<String>> {
        let (Some(now), Some(before)) = (&now.inputs, &before.inputs) else {
            return (now.inputs != before.inputs).then_some(None);
        };
        let services = self.services();
        // The same text is recorded differently when other secrets are known.
        let is_same = |was: &Stored, is: &Stored| {
            let restore = |value| match services.replaying {
                true => Some(services.portable.decode(value)),
                false => services.portable.restore(value).ok(),
            };
            let was = history.blobs.load(was).ok().and_then(restore);
            was.is_some() && was == services.journal.blobs.load(is).ok().and_then(restore)
        };
        let differs = |name: &&String| match (before.get(*name), now.get(*name)) {
            (Some(was), Some(is)) => was != is && !is_same(was, is),
            _ => true,
        };
        now.keys().chain(before.keys()).find(differs).map(|name| Some(name.clone()))
    }

    /// Whether the plugin that a journal calls `named`, such as `skill/glob`, is still `recorded`.
    async fn is_unchanged(&self, named: &str, recorded: Digest) -> bool {
        let role = Role::ALL.into_iter().find(|role| named.starts_with(role.name()));
        let Some((role, (_, name))) = role.zip(named.split_once('/')) else { return false };
        let plugin = self.unit.stage.run.project.plugins.load(role, name).await;
        plugin.is_ok_and(|plugin| plugin.version.is(recorded))
    }

    /// What makes this instance differ from the one that `past` records.
    pub(super) async fn change_since(
        &self,
        history: &History,
        past: &PastInstance,
        now: &InstanceStarted,
    ) -> Option<String> {
        let before = &past.started;
        // Policies have no part in an instance that never needed one.
        let needed_policy = past
            .finished_attempts()
            .any(|(_, ended)| ended.report.decision.is_some_and(|it| it != Decision::RunAgain));
        let counts = |plugin: &&String| {
            !plugin.starts_with("helper/") && (needed_policy || !plugin.starts_with("policy/"))
        };
        for plugin in Vec::from_iter(now.plugins.keys().chain(before.plugins.keys()).filter(counts))
        {
            match (before.plugins.get(plugin), now.plugins.get(plugin)) {
                (Some(was), Some(is)) if was == is || self.is_unchanged(plugin, *was).await => {}
                _ => return Some(format!("its {} has changed", plugin.replace('/', " "))),
            }
        }
        if let Some(input) = self.changed_input(history, before, now) {
            return Some(input.map_or("its inputs have changed".to_owned(), |name| {
                format!("its input `{name}` has changed")
            }));
        }
        if now.settings != before.settings {
            return Some("its validation or tier has changed".to_owned());
        }
        if needed_policy && now.handling != before.handling {
            return Some("its policy or retries have changed".to_owned());
        }
        let services = self.services();
        let lost = |stored| services.portable.restore(history.blobs.load(stored).ok()?).err();
        if let Some(lost) = past.results().find_map(lost) {
            return Some(format!("its record holds {lost}"));
        }
        // What an unfinished instance has used is compared when it gets there.
        past.ended.as_ref()?;
        let footprint = history.footprint(past);
        let loops = footprint.effects.iter().filter_map(|(_, effect)| effect.request.plugin);
        for recorded in BTreeSet::from_iter(loops) {
            if !self.is_unchanged(&format!("skill/{AGENT_LOOP}"), recorded).await {
                return Some(format!("its skill {AGENT_LOOP} has changed"));
            }
        }
        let used = footprint.children.iter().flat_map(|child| child.started.plugins.iter());
        for (plugin, recorded) in BTreeSet::from_iter(used) {
            let counts = plugin.starts_with("skill/") || plugin.starts_with("validator/");
            if counts && !self.is_unchanged(plugin, *recorded).await {
                return Some(format!(
                    "the {} of its child tasks has changed",
                    plugin.replace('/', " ")
                ));
            }
        }
        None
    }

    /// Whether the user's `--accept` or `--skip` names it or its task.
    fn is_named_by(&self, names: &[String]) -> bool {
        self.unit.stage.parent.is_none()
            && names
                .iter()
                .any(|name| [&self.unit.task().id, &self.identity.task_id].contains(&name))
    }

    pub(super) fn runs_again(&self, why: String) {
        self.services()
            .audience
            .observe(Event::RunsAgain { instance: self.identity.label.clone(), why });
    }

    /// Ends as `past` did, or goes on where that stopped.
    pub(super) fn take_over(
        &mut self,
        history: &History,
        past: &'a PastInstance,
    ) -> Result<(), Stop> {
        self.ended.line = Some(past.line);
        self.note_changes(history, past);
        let accepted = past
            .last_output()
            .filter(|_| !past.is_completed() && self.is_named_by(&self.services().flags.accept));
        if let Some((output, errors)) = accepted {
            let reason =
                Some(format!("the user accepted it with --accept, despite: {}", errors.join("; ")));
            let ending = InstanceEnded {
                output: Some(output.clone()),
                ..self.ending(Status::Completed, reason)
            };
            return self.adopt(history, past, &ending).and_then(|()| self.record_ending(ending));
        }
        if let Some(ending) = &past.ended {
            self.adopt(history, past, ending)?;
            // The next launch must know where an item that has moved in its list now lies.
            return if self.file_paths() == ending.files {
                Ok(())
            } else {
                self.record_ending(ending.clone())
            };
        }
        self.adopt_start(past);
        for attempt in &past.attempts {
            // One that ended the instance without that being recorded is gone through again.
            if attempt.ended.as_ref().is_some_and(|ended| ended.next.is_some()) {
                self.adopt_attempt(history, attempt)?;
            } else {
                self.interrupted = Some(attempt);
            }
        }
        Ok(())
    }

    /// Takes a recorded ending. Its outputs are checked, and put back if they are not as recorded.
    pub(super) fn adopt(
        &mut self,
        history: &History,
        past: &PastInstance,
        ending: &InstanceEnded,
    ) -> Result<(), Stop> {
        let services = self.services();
        self.adopt_start(past);
        self.ended.report.attempts.clear();
        past.attempts.iter().try_for_each(|attempt| self.adopt_attempt(history, attempt))?;
        self.note_changes(history, past);
        if let Some(passed) = recorded_output(services, history, ending)? {
            let artefact = self.unit.stage.artefact(self.unit.task, self.index);
            if passed.text.contains(&*services.project.to_string_lossy())
                && services.workspace.holds_other_than(&artefact, passed.text.as_bytes())
            {
                services.notice(format!(
                    "the output of {} names the project, so it now has the project's present path; \
                     the earlier file is in replaced/",
                    self.identity.label
                ));
            }
            self.place_outputs(passed)?;
        }
        let report = &mut self.ended.report;
        (report.status, report.reason, report.finished_at) =
            (ending.status, ending.reason.clone(), Some(ending.at));
        if let Some(last) = report.attempts.last_mut() {
            last.notes
                .concerns
                .extend(ending.reason.clone().filter(|_| ending.status == Status::Completed));
            self.ended.aborts =
                ending.status.is_failure() && last.decision == Some(Decision::AbortPlan);
        }
        if self.ended.aborts {
            self.unit.stage.abort.cancel();
        }
        Ok(())
    }

    fn note_changes(&mut self, history: &History, past: &PastInstance) {
        let effects = history.footprint(past).effects;
        self.ended.may_have_changed_things =
            effects.iter().any(|(_, effect)| effect.request.kind.may_change_things());
    }

    fn adopt_start(&mut self, past: &PastInstance) {
        self.ended.report.started_at = Some(past.started.at);
        self.ended.report.reused_from = past.started.reused_from.as_deref().map(Into::into);
    }

    pub(super) fn adopt_attempt(
        &mut self,
        history: &History,
        attempt: &PastAttempt,
    ) -> Result<(), Stop> {
        let (services, Some(ended)) = (self.services(), &attempt.ended) else { return Ok(()) };
        let mut report = ended.report.clone();
        if let Some(log) = &ended.log {
            report.log_path = Some(self.place_log(
                self.ended.report.attempts.len() + 1,
                &into_text(services.load(history, log)?),
            )?);
        }
        self.ended.report.attempts.push(report);
        if let Some(next) = &ended.next {
            let changes: NextAttempt = services.stored(
                serde_json::from_value(services.load(history, next)?).map_err(Into::into),
            )?;
            self.prepare_next(changes);
        }
        Ok(())
    }
}

pub fn recorded_output(
    services: &Services,
    history: &History,
    ending: &InstanceEnded,
) -> Result<Option<Passed>, Stop> {
    let load = |stored| services.load(history, stored);
    let Some(output) = &ending.output else { return Ok(None) };
    let parsed = ending.parsed.as_ref().map(load).transpose()?;
    Ok(Some(Passed { text: into_text(load(output)?), parsed }))
}

pub fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
