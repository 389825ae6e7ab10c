//! Where one call is in its sequence of effects and clock readings.

use std::collections::VecDeque;
use std::time::{Duration, SystemTime};

use super::port::Step;
use super::{Port, RecordedEffect, RecordedTape};
use crate::halt::Stop;
use crate::ids::{CallId, EffectId};

#[derive(Debug)]
pub struct Tape {
    pub next: EffectId,
    /// Recorded effects that the call has not reached yet.
    pub recorded: VecDeque<RecordedEffect>,
    /// The size of all that the call has asked and been told.
    pub bytes: u64,
    /// The record holds effects that no longer count, and must be told so.
    supersedes: bool,
    recorded_clock: VecDeque<(u64, u64)>,
    /// Readings since the last effect.
    clock: Vec<(u64, u64)>,
    latest_reading: u64,
}

impl Tape {
    pub fn new(call: CallId, recorded: Option<&RecordedTape>) -> Self {
        let RecordedTape { effects, clock } = recorded.cloned().unwrap_or_default();
        Self {
            next: EffectId { call, ordinal: 0 },
            recorded: effects.into(),
            bytes: 0,
            supersedes: false,
            recorded_clock: clock.into(),
            clock: Vec::new(),
            latest_reading: 0,
        }
    }

    /// For a call that has a record, but must not use it.
    pub fn superseding(call: CallId) -> Self {
        Self { supersedes: true, ..Self::new(call, None) }
    }

    pub fn leave_record(&mut self) {
        self.recorded.clear();
        self.recorded_clock.clear();
    }

    /// Records what must stand before the next effect.
    pub fn catch_up(&mut self, port: &dyn Port) -> Result<(), Stop> {
        if std::mem::take(&mut self.supersedes) {
            port.record(self.next.clone(), Step::Superseded)?;
        }
        if !self.clock.is_empty() {
            port.record(self.next.clone(), Step::Clock(std::mem::take(&mut self.clock)))?;
        }
        Ok(())
    }

    /// The time since 1970, in whole milliseconds so that a guest that polls it records little.
    pub fn read_clock(&mut self) -> Duration {
        self.latest_reading = if let Some((reading, left)) = self.recorded_clock.front_mut() {
            let reading = *reading;
            *left = left.saturating_sub(1);
            self.recorded_clock.pop_front_if(|(_, left)| *left == 0);
            reading
        } else {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
            let reading = now.max(self.latest_reading);
            match self.clock.last_mut() {
                Some((last, times)) if *last == reading => *times += 1,
                _ => self.clock.push((reading, 1)),
            }
            reading
        };
        Duration::from_millis(self.latest_reading)
    }
}
