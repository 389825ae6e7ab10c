//! What is written of one instance: its lines in the journal, its files and its report.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;

use super::job::Job;
use crate::attempt;
use crate::event::Event;
use crate::halt::Stop;
use crate::history::{History, PastAttempt, PastInstance};
use crate::ids::{InstancePath, Skip, SkipCause};
use crate::journal::{Entry, InstanceEnded, InstanceStarted, LandedFiles, Line, read_json};
use crate::json::into_text;
use crate::plan::{BodyKind, Output};
use crate::report::{self, Decision, InstanceReport, Status};
use crate::workspace::{Written, layout};

/// What is kept of an instance.
#[derive(Default)]
pub struct Ended {
    pub line: Option<Line>,
    /// The line of its ending.
    pub ended_on: Line,
    pub report: InstanceReport,
    pub output: Option<Arc<Output>>,
    pub files: Option<Box<[Written; 2]>>,
    pub aborts: bool,
    /// It holds up nothing only because of `--accept` or `--skip`.
    pub is_by_user: bool,
    pub may_have_changed_things: bool,
    /// Why it is still pending.
    pub stop: Option<Stop>,
}

impl Ended {
    pub fn is_ruled_out(&self) -> bool {
        self.report.skip_cause == Some(SkipCause::Condition)
    }
}

pub struct Results<'a> {
    job: &'a Job,
    pub path: Arc<InstancePath>,
    pub ended: Ended,
    landed_files: LandedFiles,
}

impl<'a> Results<'a> {
    pub fn new(job: &'a Job, path: InstancePath) -> Self {
        Self { job, path: path.into(), ended: Ended::default(), landed_files: LandedFiles::new() }
    }

    pub fn has_ended(&self) -> bool {
        self.ended.report.status != Status::Pending
    }

    /// Its `instance` line.
    pub fn line(&self) -> Result<Line, Stop> {
        self.ended.line.ok_or_else(|| Stop::bug(format!("{} has not begun", self.path)))
    }

    /// Records that it begins afresh.
    pub fn begin(&mut self, started: InstanceStarted) -> Result<(), Stop> {
        self.ended.report.started_at = Some(started.at);
        self.ended.line = Some(self.job.run().record.append(&Entry::Instance(started))?);
        Ok(())
    }

    /// Writes the attempt's log, and gives its report with the log's path.
    pub fn add_attempt(
        &mut self,
        mut report: report::Attempt,
        log: Option<&str>,
    ) -> Result<report::Attempt, Stop> {
        let (record, attempts) = (&self.job.run().record, &mut self.ended.report.attempts);
        if let Some(log) = log {
            let path =
                layout::folder(&self.path).join(format!("attempt-{}.log", attempts.len() + 1));
            report.log_path =
                Some(record.or_pause(record.workspace.place(path, log.as_bytes()))?.path);
        }
        attempts.push(report.clone());
        Ok(report)
    }

    /// Writes the outputs, and only then records that the instance has completed.
    pub fn complete(&mut self, output: &attempt::Output) -> Result<(), Stop> {
        let (ending, parsed) = self.completion(output)?;
        self.place_outputs(&output.text, parsed)?;
        self.record_ending(ending)
    }

    /// Its last line if it completes now, and the value that a validator parsed.
    pub fn completion(
        &self,
        output: &attempt::Output,
    ) -> Result<(InstanceEnded, Option<Value>), Stop> {
        let record = &self.job.run().record;
        let parsed =
            output.parsed.as_ref().map(|json| read_json::<Value>(json.as_bytes())).transpose();
        let parsed =
            parsed.map_err(|error| Stop::bug(format!("a parsed value is no JSON: {error}")))?;
        let ending = InstanceEnded {
            parsed: parsed.clone().map(|parsed| record.store(parsed)).transpose()?,
            output: Some(record.store(output.text.as_str().into())?),
            ..self.ending(Status::Completed, None)?
        };
        Ok((ending, parsed))
    }

    /// Takes from the ending that a landing has recorded what has landed.
    pub fn take_landed(&mut self, ending: InstanceEnded) {
        (self.ended.report.changes, self.landed_files) = (ending.changes, ending.landed_files);
    }

    /// Ends it with no output.
    pub fn end_as(&mut self, status: Status, reason: String, aborts: bool) -> Result<(), Stop> {
        let reason = self.job.run().record.portable.presentable(reason);
        self.record_ending(self.ending(status, Some(reason))?)?;
        self.abort_if(aborts);
        Ok(())
    }

    pub fn skip(&mut self, skip: &Skip) -> Result<(), Stop> {
        let reason = self.job.run().record.portable.presentable(skip.to_string());
        let ending = self.ending(Status::Skipped, Some(reason))?;
        self.record_ending(InstanceEnded { skip_cause: Some(skip.cause()), ..ending })
    }

    /// As of now, and with no output.
    pub fn ending(&self, status: Status, reason: Option<String>) -> Result<InstanceEnded, Stop> {
        let (instance, at) = (self.line()?, report::now());
        let (changes, landed_files) =
            (self.ended.report.changes.clone(), self.landed_files.clone());
        Ok(InstanceEnded {
            instance,
            at,
            status,
            reason,
            skip_cause: None,
            output: None,
            parsed: None,
            files: None,
            changes,
            landed_files,
        })
    }

    pub fn record_ending(&mut self, ending: InstanceEnded) -> Result<(), Stop> {
        let record = &self.job.run().record;
        let ending = InstanceEnded { files: self.file_paths(), ..ending };
        self.ended.ended_on = record.append(&Entry::InstanceEnded(ending.clone()))?;
        record.flush()?;
        self.take_ending(&ending);
        Ok(())
    }

    pub fn file_paths(&self) -> Option<[PathBuf; 2]> {
        self.ended.files.as_ref().map(|files| files.each_ref().map(|file| file.path.clone()))
    }

    /// Takes over when a recorded instance began, and whether it changed things.
    pub fn adopt_start(&mut self, history: &History, past: &PastInstance) {
        let ended = &mut self.ended;
        ended.ended_on = past.ended_on;
        ended.may_have_changed_things =
            !past.rounds.is_empty() || history.footprint(past).may_have_changed_things();
        ended.report.started_at = Some(past.started.at);
        ended.report.reused_from = past.started.reused_from.as_deref().map(Into::into);
    }

    pub fn adopt_attempt(&mut self, history: &History, attempt: &PastAttempt) -> Result<(), Stop> {
        let Some(ended) = &attempt.ended else { return Ok(()) };
        let load = |log| self.job.run().recovery().load(history, log).map(into_text);
        let log = ended.log.as_ref().map(load).transpose()?;
        self.add_attempt(ended.report.clone(), log.as_deref()).map(drop)
    }

    /// Takes a recorded instance whole. Its outputs are put back if they are not as recorded.
    pub fn adopt(
        &mut self,
        history: &History,
        past: &PastInstance,
        ending: &InstanceEnded,
    ) -> Result<(), Stop> {
        self.adopt_start(history, past);
        self.ended.report.attempts.clear();
        past.attempts.iter().try_for_each(|attempt| self.adopt_attempt(history, attempt))?;
        if let Some((text, parsed)) = self.job.run().recovery().output(history, ending)? {
            self.tell_of_moved_paths(&text);
            self.place_outputs(&text, parsed)?;
        }
        self.take_ending(ending);
        let Some(last) = self.ended.report.attempts.last_mut() else { return Ok(()) };
        last.notes
            .concerns
            .extend(ending.reason.clone().filter(|_| ending.status == Status::Completed));
        let aborts = ending.status.is_failure() && last.decision == Some(Decision::AbortPlan);
        self.abort_if(aborts);
        Ok(())
    }

    /// `stop` is why its job ended early, if it did. `unfinished` is the attempt that was cut short.
    pub fn into_ended(mut self, stop: Option<Stop>, unfinished: Option<report::Attempt>) -> Ended {
        let (has_ended, report) = (self.has_ended(), &mut self.ended.report);
        if !has_ended {
            report.attempts.extend(unfinished);
            report.reason =
                (stop == Some(Stop::Unanswered)).then(|| "it waits for an answer".into());
            report.artefact_path = None;
            return Ended { stop, output: None, files: None, ..self.ended };
        }
        self.job.run().observer.observe(Event::InstanceEnded {
            task: self.job.plan.label(self.job.index),
            instance: self.path.to_string(),
            status: report.status,
            reason: report.reason.clone(),
        });
        report.attempts.shrink_to_fit();
        if report.reused_from.is_some() && self.job.plan.body().is_some() {
            self.job.run().gathered.reused_within.fetch_add(1, Ordering::Relaxed);
        }
        self.ended
    }

    fn take_ending(&mut self, ending: &InstanceEnded) {
        let report = &mut self.ended.report;
        (report.status, report.finished_at) = (ending.status, Some(ending.at));
        report.reason.clone_from(&ending.reason);
        report.skip_cause = ending.skip_cause();
        report.changes.clone_from(&ending.changes);
        self.ended.is_by_user = ending.is_by_user();
    }

    fn abort_if(&mut self, aborts: bool) {
        self.ended.aborts = aborts;
        if aborts {
            self.job.abort.cancel();
        }
    }

    fn artefact(&self) -> PathBuf {
        layout::artefact(&self.path, &self.job.plugins().extension)
    }

    fn place_outputs(&mut self, text: &str, parsed: Option<Value>) -> Result<(), Stop> {
        let (record, output) = (&self.job.run().record, Output::bind(text, parsed));
        let (artefact, folder) = (self.artefact(), layout::folder(&self.path));
        let files =
            record.workspace.write_outputs(artefact.clone(), text, &folder, &output.return_json());
        self.ended.files = Some(record.or_pause(files)?.into());
        self.ended.output = Some(output.into());
        let around = self.job.plan.caller.as_ref().and_then(|it| it.job.task().body.as_ref());
        if around.is_some_and(|body| body.kind == BodyKind::Repeated) {
            _ = self.job.plan.results[self.job.index].text.set(text.to_owned());
        }
        self.ended.report.artefact_path = Some(artefact);
        Ok(())
    }

    fn tell_of_moved_paths(&self, output: &str) {
        let run = self.job.run();
        if output.contains(&*run.workplace.host.tree.root().to_string_lossy())
            && run.record.workspace.holds_other_than(&self.artefact(), output.as_bytes())
        {
            run.notice(format!(
                "the output of {} names the project, so it now has the project's present path; \
                 the earlier file is in replaced/",
                self.path
            ));
        }
    }
}
