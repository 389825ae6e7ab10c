//! Recording a call's effects, and answering from the record on a resume or a replay.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Attempt, Call, Fatal, Fault, Problem, Script, Services, to_value};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::plugin::Role;
use crate::workspace::history::PastEffect;
use crate::workspace::journal::{
    Effect, Entry, Kind, Line, Position, Request, Stored, Via, read_json,
};
use crate::workspace::report::Notes;
use crate::{difference, text};

/// Where one call is in its sequence of effects.
#[derive(Debug)]
pub struct Tape {
    next: Position,
    /// Recorded effects that the call has not reached yet.
    past: VecDeque<PastEffect>,
    /// The record holds effects that no longer count, and the journal must say so.
    is_stale: bool,
    past_clock: VecDeque<(u64, u64)>,
    /// Readings since the last effect.
    clock: Vec<(u64, u64)>,
    latest_reading: u64,
    journalled_bytes: u64,
}

/// What answers an effect, where that is not the host itself.
#[derive(Default)]
pub struct Server {
    pub via: Option<Via>,
    pub plugin: Option<Digest>,
}

/// How an effect is to be done.
enum Step {
    /// A secret has no recorded result, and is read again.
    Recorded(Option<Value>, Box<Notes>),
    /// With the `began` line of an earlier try that it continues.
    Live(Option<Line>),
}

impl Tape {
    pub fn new(services: &Services, attempt: &Attempt, owner: Line, call: String) -> Self {
        let recorded = services.history.as_ref().and_then(|history| history.tape(owner, &call));
        let is_stale = recorded.is_some()
            && owner == attempt.line
            && attempt.trace.is_live.load(Ordering::Relaxed);
        let past = recorded.filter(|_| !is_stale).cloned().unwrap_or_default();
        Self {
            next: Position { owner, call, ordinal: 0 },
            past: past.effects.into(),
            is_stale,
            past_clock: past.clock.into_iter().flat_map(|(_, readings)| readings).collect(),
            clock: Vec::new(),
            latest_reading: 0,
            journalled_bytes: 0,
        }
    }

    pub fn position(&self) -> &Position {
        &self.next
    }

    pub fn recorded_next(&self) -> Option<&PastEffect> {
        self.past.front()
    }

    pub fn is_on_record(&self) -> bool {
        !self.past.is_empty()
    }

    /// Writes what must stand before the call's next line.
    fn catch_up(&mut self, services: &Services) -> Result<(), Stop> {
        if std::mem::take(&mut self.is_stale) {
            services.record(&Entry::Superseded(self.next.clone()))?;
        }
        if !self.clock.is_empty() {
            services.record(&Entry::Clock {
                at: self.next.clone(),
                readings: std::mem::take(&mut self.clock),
            })?;
        }
        Ok(())
    }
}

impl Call {
    /// Does one effect: from the record if that has it, else through `perform`, which is given the
    /// effect's `began` line if it has one.
    pub(super) async fn effect<T, F>(
        &self,
        kind: Kind,
        request: impl Serialize,
        perform: impl FnOnce(Line) -> F,
    ) -> Result<T, Fault>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, Fault>>,
    {
        self.effect_via(kind, Server::default(), request, perform).await
    }

    /// An [effect](Self::effect) that goes to a model.
    pub(super) async fn effect_via<T, F>(
        &self,
        kind: Kind,
        server: Server,
        request: impl Serialize,
        perform: impl FnOnce(Line) -> F,
    ) -> Result<T, Fault>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, Fault>>,
    {
        if let Some((script, name)) = self.services.script.as_ref().zip(Script::name_of(kind)) {
            return self.scripted(script, name, to_value(request));
        }
        let changes = &self.attempt.trace.may_have_changed_things;
        changes.fetch_or(kind.may_change_things(), Ordering::Relaxed);
        let (request, json) = self.next_request(kind, server, request)?;
        let continued = match self.consult_record(&request, &json)? {
            Step::Recorded(Some(result), notes) => return self.recorded(result, *notes),
            Step::Recorded(None, _) => {
                let result = perform(0).await;
                self.keep_effect_notes();
                return result;
            }
            Step::Live(continued) => continued,
        };

        self.services.stored(self.services.journal.blobs.keep((request.request.clone(), json)))?;
        let began = match continued {
            None if kind.is_costly() || kind.encloses() => {
                Some(self.services.record(&Entry::Began(request.clone()))?)
            }
            continued => continued,
        };
        // A resume must not see a change in the world without the reads that led to it.
        if began.is_some() || matches!(kind, Kind::Write | Kind::Remove) {
            self.services.flush()?;
        }
        let result = match Box::pin(perform(began.unwrap_or(0))).await {
            Ok(value) => Ok(value),
            Err(Fault::Problem(problem)) => Err(problem),
            Err(fatal @ Fault::Fatal(_)) => return Err(fatal),
        };

        let is_kept = kind != Kind::Secret || result.is_err();
        let stored = is_kept.then(|| self.store_effect_value(&result)).transpose()?;
        let stored = stored
            .map(|stored| self.services.stored(self.services.journal.blobs.keep(stored)))
            .transpose()?;
        let notes = self.keep_effect_notes();
        self.services.record(&Entry::Effect(Effect { request, began, result: stored, notes }))?;
        if kind.is_costly() {
            self.services.sync().await?;
        }
        Ok(result?)
    }

    fn next_request(
        &self,
        kind: Kind,
        Server { via, plugin }: Server,
        request: impl Serialize,
    ) -> Result<(Request, String), Fatal> {
        let at = self.tape.lock().next.clone();
        let limit = self.limits().effects;
        if at.ordinal as u64 >= limit {
            return Err(Fatal::limit(
                format_args!("reached outside its sandbox more than {limit} times"),
                "effects",
            ));
        }
        let (request, json) = self.store_effect_value(request)?;
        let digest = request_digest(kind, &json);
        Ok((Request { at, kind, digest, request, via, plugin }, json))
    }

    fn store_effect_value(&self, value: impl Serialize) -> Result<(Stored, String), Fatal> {
        let (stored, json) = Stored::of(self.services.portable.encode(to_value(value)));
        let (mut tape, limit) = (self.tape.lock(), self.limits().journal_size);
        tape.journalled_bytes += json.len() as u64;
        if tape.journalled_bytes > limit.0 {
            return Err(Fatal::limit(
                format_args!("read and sent more than {limit}"),
                "journal_size",
            ));
        }
        Ok((stored, json))
    }

    /// Moves the tape on by one effect, and says whether the record still holds for it.
    fn consult_record(&self, request: &Request, json: &str) -> Result<Step, Stop> {
        let mut tape = self.tape.lock();
        let past = tape.past.pop_front();
        let difference = match &past {
            Some(past) => self.difference(&past.request, request, json)?,
            None => None,
        };
        let step = if self.services.replaying {
            self.replay_step(request, past, difference)?
        } else {
            self.resume_step(&mut tape, request, past, difference.is_some())?
        };
        if matches!(step, Step::Live(_)) && !self.services.replaying {
            self.attempt.trace.is_live.store(true, Ordering::Relaxed);
            tape.catch_up(&self.services)?;
        }
        tape.next.ordinal += 1;
        Ok(step)
    }

    /// Where a request differs from the recorded one. The same text is recorded differently when
    /// other secrets are known, so digests alone cannot tell.
    fn difference(
        &self,
        past: &Request,
        now: &Request,
        json: &str,
    ) -> Result<Option<String>, Stop> {
        let (services, Some(history)) = (&self.services, &self.services.history) else {
            return Ok(None);
        };
        if past.digest == now.digest {
            return Ok(None);
        }
        let was = services.load(history, &past.request)?;
        let is = services.portable.decode(read_json(json.as_bytes()).unwrap_or_default());
        let shown = |value: &Value| services.portable.mask(value.to_string());
        Ok((past.kind != now.kind || was != is)
            .then(|| difference::between(&shown(&was), &shown(&is))))
    }

    fn resume_step(
        &self,
        tape: &mut Tape,
        request: &Request,
        past: Option<PastEffect>,
        differs: bool,
    ) -> Result<Step, Stop> {
        let model = |request: &Request| request.via.clone().map(|via| (via.tier, via.model));
        let Some(past) = past else { return Ok(Step::Live(None)) };
        let (why, continued) = match past.ended {
            _ if differs => ("it asks for something other than the record holds", None),
            // One model cannot go on with another's conversation.
            _ if request.kind == Kind::Model && model(&past.request) != model(request) => {
                ("its tier has another model now", None)
            }
            _ if request.kind == Kind::Mount => {
                ("what it did through its mounts is not recorded", None)
            }
            Some(ended) if ended.notes.denials.iter().any(|denial| self.grants.lifts(denial)) => {
                ("what was denied is now granted", past.began.filter(|_| request.kind.encloses()))
            }
            Some(ended) => {
                let recorded = self.services.history.as_ref().zip(ended.result.as_ref());
                let result = recorded.map(|(history, it)| self.services.restore(history, it));
                match result.transpose()?.transpose() {
                    Ok(result) => return Ok(Step::Recorded(result, ended.notes.into())),
                    Err(_) => ("its recorded answer holds a secret that has changed", None),
                }
            }
            None => {
                if request.kind.is_paid_for() {
                    let concern = format!(
                        "a {} effect had begun with no recorded end, so it ran again",
                        request.kind
                    );
                    self.note(Notes { concerns: vec![concern], ..Notes::default() });
                }
                return Ok(Step::Live(past.began));
            }
        };
        let ordinal = request.at.ordinal;
        // An enclosing effect keeps its line, so that what happened within it can still be used.
        self.services.record(&Entry::Superseded(Position {
            ordinal: ordinal + usize::from(continued.is_some()),
            ..request.at.clone()
        }))?;
        self.services.notice(format!(
            "{} goes live at effect {}: {why}",
            self.attempt.identity.label,
            ordinal + 1
        ));
        tape.past.clear();
        tape.past_clock.clear();
        Ok(Step::Live(continued))
    }

    fn replay_step(
        &self,
        request: &Request,
        past: Option<PastEffect>,
        difference: Option<String>,
    ) -> Result<Step, Stop> {
        let is_judge_reading = self.plugin.role != Role::Skill
            && matches!(request.kind, Kind::Read | Kind::Stat | Kind::List | Kind::Glob);
        let difference = match past {
            _ if request.kind == Kind::Mount => "uses a mount, which is not recorded".to_owned(),
            Some(past) if difference.is_none() => match past.ended {
                _ if request.kind.encloses() => return Ok(Step::Live(past.began)),
                Some(ended) => {
                    let recorded = self.services.history.as_ref().zip(ended.result.as_ref());
                    let result = recorded.map(|(history, it)| self.services.load(history, it));
                    return Ok(Step::Recorded(result.transpose()?, ended.notes.into()));
                }
                None => format!("reaches {}, which has no recorded end", describe(request)),
            },
            // A new validator or policy could not be tried at all if it could not read its rules.
            _ if is_judge_reading => return Ok(Step::Live(None)),
            Some(past) => format!(
                "asks for {}, where the record has {}; they differ {}",
                describe(request),
                describe(&past.request),
                difference.unwrap_or_default()
            ),
            None => format!("asks for {}, past the end of the record", describe(request)),
        };
        Err(Stop::Diverged(format!("`{}` {difference}", self.plugin.name)))
    }

    fn recorded<T: DeserializeOwned>(&self, result: Value, notes: Notes) -> Result<T, Fault> {
        let result = serde_json::from_value::<Result<T, Problem>>(result);
        self.notes.lock().absorb(notes);
        Ok(self.services.stored(result.map_err(Into::into))??)
    }

    fn keep_effect_notes(&self) -> Notes {
        let notes = self.effect_notes.take();
        self.notes.lock().absorb(notes.clone());
        notes
    }

    /// The time since 1970, in whole milliseconds so that a guest that polls it records little.
    pub fn read_clock(&self) -> Duration {
        let tape = &mut *self.tape.lock();
        let reading = if let Some((reading, left)) = tape.past_clock.front_mut() {
            let reading = *reading;
            *left = left.saturating_sub(1);
            tape.past_clock.pop_front_if(|(_, left)| *left == 0);
            reading
        } else {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            let reading = now.max(tape.latest_reading);
            match tape.clock.last_mut() {
                Some((last, times)) if *last == reading => *times += 1,
                _ => tape.clock.push((reading, 1)),
            }
            reading
        };
        tape.latest_reading = reading;
        Duration::from_millis(reading)
    }

    /// For this call's random numbers.
    pub fn seed(&self) -> [u8; 32] {
        Digest::of_parts([self.attempt.seed.as_ref(), self.tape.lock().next.call.as_bytes()])
            .to_bytes()
    }

    /// Closes the tape once the guest has ended with `result`.
    pub fn finish<T>(&self, result: Result<T, Fatal>) -> Result<T, Fatal> {
        let mut tape = self.tape.lock();
        match tape.past.front() {
            _ if matches!(result, Err(Fatal::Stop(_))) => {}
            Some(left) if self.services.replaying && self.plugin.role == Role::Skill => {
                let difference = format!(
                    "`{}` ends where the record goes on with {}",
                    self.plugin.name,
                    describe(&left.request)
                );
                return Err(Stop::Diverged(difference).into());
            }
            Some(_) => {}
            None => tape.catch_up(&self.services)?,
        }
        result
    }
}

pub fn request_digest(kind: Kind, json: &str) -> Digest {
    Digest::of_parts([kind.to_string().as_str(), json])
}

fn describe(request: &Request) -> String {
    let what = match &request.request {
        Stored::Value(value) => text::clip(&value.to_string(), 120).into_owned(),
        Stored::Blob(digest) => digest.short(12),
    };
    format!("effect {} ({} {what})", request.at.ordinal + 1, request.kind)
}
