//! Recording a call's effects, and answering from the record on a resume or a replay.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::port::{News, Step};
use super::tape::Tape;
use super::{Call, Fatal, Fault, Problem, RecordedEffect, Script, http};
use crate::digest::Digest;
use crate::grant::Grant;
use crate::halt::Stop;
use crate::ids::EffectId;
use crate::journal::{Asked, Kind, Stored, Via, read_json};
use crate::json::to_value;
use crate::plugin::Role;
use crate::report::Notes;
use crate::{difference, text};

/// What answers an effect, where that is not the host itself.
#[derive(Default)]
pub struct Server {
    pub via: Option<Via>,
    pub plugin: Option<Digest>,
    pub instructions: Option<Digest>,
}

/// An effect that is being done.
pub struct Live {
    pub id: EffectId,
    /// Of its request.
    pub digest: Digest,
    /// Whether it began in an earlier launch, so that what happened within it still counts.
    pub is_continued: bool,
}

/// Where an effect's result comes from.
enum Source {
    /// A secret has no recorded result, and is read again.
    Record(Option<Value>, Box<Notes>),
    World {
        is_continued: bool,
    },
}

impl Call {
    /// Does one effect: from the record if that has it, else through `perform`.
    pub(super) async fn effect<T, F>(
        &self,
        kind: Kind,
        request: impl Serialize,
        perform: impl FnOnce(Live) -> F,
    ) -> Result<T, Fault>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, Fault>>,
    {
        self.effect_via(kind, Server::default(), request, perform).await
    }

    /// An [effect](Self::effect) that a model or a skill answers.
    pub(super) async fn effect_via<T, F>(
        &self,
        kind: Kind,
        Server { via, plugin, instructions }: Server,
        request: impl Serialize,
        perform: impl FnOnce(Live) -> F,
    ) -> Result<T, Fault>
    where
        T: Serialize + DeserializeOwned,
        F: Future<Output = Result<T, Fault>>,
    {
        if let Some((script, name)) = self.host().script.as_ref().zip(Script::name_of(kind)) {
            let request = to_value(request);
            self.require_for_script(kind, &request)?;
            return script.reply(name, &request);
        }
        let (port, id) = (&self.attempt.port, self.next_effect()?);
        let (request, json) = self.encode(request)?;
        let digest = Digest::of_parts([kind.to_string().as_str(), &json]);
        let asked = Asked { kind, digest, request, via, plugin, instructions };
        let is_continued = match self.consult_record(&asked, &json)? {
            Source::Record(Some(result), notes) => return self.recorded(result, *notes),
            Source::Record(None, _) => {
                let result = perform(Live { id, digest, is_continued: false }).await;
                self.keep_effect_notes();
                return result;
            }
            Source::World { is_continued } => is_continued,
        };

        port.record(id.clone(), Step::Begins { asked: asked.clone(), json, is_continued })?;
        let result = match Box::pin(perform(Live { id: id.clone(), digest, is_continued })).await {
            Ok(value) => Ok(value),
            Err(Fault::Problem(problem)) => Err(problem),
            Err(fatal @ Fault::Fatal(_)) => return Err(fatal),
        };
        let is_kept = kind != Kind::Secret || result.is_err();
        let encoded = is_kept.then(|| self.encode(&result)).transpose()?;
        port.record(id, Step::Ended { asked, result: encoded, notes: self.keep_effect_notes() })?;
        if kind.is_costly() {
            self.attempt.clock.standing_still(port.sync()).await?;
        }
        Ok(result?)
    }

    /// A scripted effect needs its grant as a real one does, so a case finds a missing request.
    fn require_for_script(&self, kind: Kind, request: &Value) -> Result<(), Problem> {
        let need = match kind {
            Kind::Process => {
                Grant::Run(serde_json::from_value(request["argv"].clone()).unwrap_or_default())
            }
            Kind::Http => {
                http::grant_for(&http::parse_url(request["url"].as_str().unwrap_or_default())?)?
            }
            Kind::Mcp => {
                let name = |field: &str| request[field].as_str().map(str::to_owned);
                Grant::Mcp(name("server").unwrap_or_default(), name("tool"))
            }
            Kind::AgentProgram | Kind::AgentLoop | Kind::Model | Kind::Describe => Grant::Agent,
            _ => return Ok(()),
        };
        self.require(&need)
    }

    fn next_effect(&self) -> Result<EffectId, Fatal> {
        let (id, limit) = (self.tape.lock().next.clone(), self.limits().effects);
        if id.ordinal as u64 >= limit {
            let did = format_args!("reached outside its sandbox more than {limit} times");
            return Err(Fatal::limit(did, "effects"));
        }
        Ok(id)
    }

    fn encode(&self, value: impl Serialize) -> Result<(Stored, String), Fatal> {
        let (stored, json) = Stored::of(self.host().portable.encode(to_value(value)));
        let (mut tape, limit) = (self.tape.lock(), self.limits().journal_size);
        tape.bytes += json.len() as u64;
        if tape.bytes > limit.0 {
            let did = format_args!("read and sent more than {limit}");
            return Err(Fatal::limit(did, "journal_size"));
        }
        Ok((stored, json))
    }

    /// Moves the tape on by one effect, and says whether the record still holds for it.
    fn consult_record(&self, asked: &Asked, json: &str) -> Result<Source, Stop> {
        let mut tape = self.tape.lock();
        let past = tape.recorded.pop_front();
        let difference = match &past {
            Some(past) => self.difference(&past.asked, asked, json)?,
            None => None,
        };
        let source = match past {
            _ if self.attempt.recording.is_replay => {
                self.replay(tape.next.ordinal, asked, past, difference)?
            }
            Some(past) => self.resume(&mut tape, asked, past, difference.is_some())?,
            None => Source::World { is_continued: false },
        };
        if matches!(source, Source::World { .. }) && !self.attempt.recording.is_replay {
            self.attempt.trace.lock().is_live = true;
            tape.catch_up(&*self.attempt.port)?;
        }
        tape.next.ordinal += 1;
        Ok(source)
    }

    /// Where a request differs from the recorded one. The same text is recorded differently when
    /// other secrets are known, so digests alone cannot tell.
    fn difference(&self, past: &Asked, now: &Asked, json: &str) -> Result<Option<String>, Stop> {
        if past.digest == now.digest {
            return Ok(None);
        }
        let portable = &self.host().portable;
        let was = portable.decode(self.attempt.port.load(past.request.clone())?);
        let is = portable.decode(read_json(json.as_bytes()).unwrap_or_default());
        let shown = |value: &Value| portable.mask(value.to_string());
        let differs = past.kind != now.kind || was != is;
        Ok(differs.then(|| difference::between(&shown(&was), &shown(&is))))
    }

    fn resume(
        &self,
        tape: &mut Tape,
        asked: &Asked,
        past: RecordedEffect,
        differs: bool,
    ) -> Result<Source, Stop> {
        let (port, kind) = (&self.attempt.port, asked.kind);
        let model = |asked: &Asked| asked.via.clone().map(|via| (via.tier, via.model));
        let (why, is_continued) = match past.ended {
            _ if differs => ("it asks for something other than the record holds", false),
            // One model cannot go on with another's conversation.
            _ if kind == Kind::Model && model(&past.asked) != model(asked) => {
                ("its tier has another model now", false)
            }
            _ if kind == Kind::Mount => ("what it did through its mounts is not recorded", false),
            Some((_, notes)) if notes.denials.iter().any(|denial| self.grants.lifts(denial)) => {
                ("what was denied is now granted", kind.encloses())
            }
            Some((result, notes)) => {
                let result = result.map(|stored| port.load(stored)).transpose()?;
                match result.map(|result| self.host().portable.restore(result)).transpose() {
                    Ok(result) => return Ok(Source::Record(result, notes.into())),
                    Err(_) => ("its recorded answer holds a secret that has changed", false),
                }
            }
            None => {
                if kind.is_paid_for() {
                    let concern =
                        format!("a {kind} effect had begun with no recorded end, so it ran again");
                    self.note_concerns([concern]);
                }
                return Ok(Source::World { is_continued: true });
            }
        };
        let EffectId { call, ordinal } = tape.next.clone();
        let first_dropped = EffectId { call, ordinal: ordinal + usize::from(is_continued) };
        port.record(first_dropped, Step::Superseded)?;
        let instance = &self.context().instance;
        port.report(News::Notice(format!("{instance} goes live at effect {}: {why}", ordinal + 1)));
        tape.leave_record();
        Ok(Source::World { is_continued })
    }

    fn replay(
        &self,
        ordinal: usize,
        asked: &Asked,
        past: Option<RecordedEffect>,
        difference: Option<String>,
    ) -> Result<Source, Stop> {
        let is_judge_reading = self.plugin.role != Role::Skill && asked.kind.only_looks();
        let now = || describe(ordinal, asked);
        let did = match (past, difference) {
            _ if asked.kind == Kind::Mount => "uses a mount, which is not recorded".to_owned(),
            (Some(_), None) if asked.kind.encloses() => {
                return Ok(Source::World { is_continued: true });
            }
            (Some(RecordedEffect { ended: Some((result, notes)), .. }), None) => {
                let result = result.map(|stored| self.attempt.port.load(stored)).transpose()?;
                let result = result.map(|result| self.host().portable.decode(result));
                return Ok(Source::Record(result, notes.into()));
            }
            (Some(_), None) => format!("reaches {}, which has no recorded end", now()),
            // A new validator or policy could not be tried at all if it could not read its rules.
            _ if is_judge_reading => return Ok(Source::World { is_continued: false }),
            (Some(past), Some(place)) => format!(
                "asks for {}, where the record has {}; they differ {place}",
                now(),
                describe(ordinal, &past.asked)
            ),
            (None, _) => format!("asks for {}, past the end of the record", now()),
        };
        Err(Stop::Diverged(format!("`{}` {did}", self.plugin.name)))
    }

    fn recorded<T: DeserializeOwned>(&self, result: Value, notes: Notes) -> Result<T, Fault> {
        let result = serde_json::from_value::<Result<T, Problem>>(result);
        self.notes.lock().absorb(notes);
        Ok(result.map_err(Stop::storage_fault)??)
    }

    fn keep_effect_notes(&self) -> Notes {
        let notes = std::mem::take(&mut *self.effect_notes.lock());
        self.notes.lock().absorb(notes.clone());
        notes
    }

    /// The time since 1970, as it is recorded.
    pub fn read_clock(&self) -> Duration {
        self.tape.lock().read_clock()
    }

    /// For this call's random numbers.
    pub fn seed(&self) -> [u8; 32] {
        let call = self.tape.lock().next.call.to_string();
        Digest::of_parts([self.context().seed.as_ref(), call.as_bytes()]).to_bytes()
    }

    /// Closes the tape once the guest has ended with `result`.
    pub fn finish<T>(&self, result: Result<T, Fatal>) -> Result<T, Fatal> {
        let mut tape = self.tape.lock();
        match tape.recorded.front() {
            _ if matches!(result, Err(Fatal::Stop(_))) => {}
            Some(left) if self.attempt.recording.is_replay && self.plugin.role == Role::Skill => {
                let (skill, next) = (&self.plugin.name, describe(tape.next.ordinal, &left.asked));
                let difference = format!("`{skill}` ends where the record goes on with {next}");
                return Err(Stop::Diverged(difference).into());
            }
            Some(_) => {}
            None => tape.catch_up(&*self.attempt.port)?,
        }
        result
    }
}

fn describe(ordinal: usize, asked: &Asked) -> String {
    let what = match &asked.request {
        Stored::Value(value) => text::clip(&value.to_string(), 120).into_owned(),
        Stored::Blob(digest) | Stored::Joined { digest, .. } => digest.short(12),
    };
    format!("effect {} ({} {what})", ordinal + 1, asked.kind)
}
