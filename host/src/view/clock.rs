//! A run's own time, which stands still between one launch and the next.

use jiff::Timestamp;

use super::RunState;

pub struct Clock {
    /// When each launch began and when it was last heard from.
    launches: Vec<(Timestamp, Timestamp)>,
}

impl Clock {
    pub fn of(mut launches: Vec<(Timestamp, Timestamp)>, state: RunState) -> Self {
        if let Some((_, end)) = launches.last_mut().filter(|_| state == RunState::Running) {
            *end = Timestamp::now();
        }
        Self { launches }
    }

    /// For how many milliseconds the run had been going at `time`.
    pub fn at(&self, time: Timestamp) -> u64 {
        let within = |&(start, end): &(Timestamp, Timestamp)| {
            u64::try_from(time.min(end).as_millisecond() - start.as_millisecond()).unwrap_or(0)
        };
        self.launches.iter().map(within).sum()
    }

    pub fn end(&self) -> u64 {
        self.at(Timestamp::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_between_launches_does_not_count() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let clock = Clock { launches: vec![(at(10), at(12)), (at(500), at(503))] };
        let readings = [0, 11, 100, 501].map(|second| clock.at(at(second)));
        assert_eq!(readings, [0, 1000, 2000, 3000]);
        assert_eq!(clock.end(), 5000);
    }
}
