//! Spending a dispatch's part of the run's budget.

use crate::backend::Usage;
use crate::capability::port::{Left, Reserved, Wanted};
use crate::remote::wire::Budget;

pub struct Share {
    given: Budget,
    used: Usage,
    calls: usize,
}

impl Share {
    pub fn new(given: Budget) -> Self {
        Self { given, used: Usage::default(), calls: 0 }
    }

    /// `None` if the run must be asked.
    pub fn reserve(&mut self, wanted: &Wanted) -> Option<Reserved> {
        let (reserved, held) = match self.given {
            Budget::Nothing => return None,
            Budget::Unlimited => {
                let left = Left { tokens: None, usd: None };
                return Some(Reserved { id: 0, left, is_short: false, spent: self.used });
            }
            Budget::Share { reserved, held } => (reserved, held),
        };
        self.calls += 1;
        let whole = match held.filter(|_| !reserved.is_short) {
            Some(held) => reserved.left.no_more_than(&held),
            None => reserved.left,
        };
        let left = whole.less(&self.used);
        let fits = match wanted.at_most {
            Some(at_most) => {
                (held.is_some() || reserved.is_short) && left.covers(&at_most) && !left.is_spent()
            }
            None => held.is_none() && self.calls == 1 && !reserved.is_short,
        };
        // A short share is all that the run has, so there is no more to ask for.
        let is_final =
            reserved.is_short && (wanted.at_most.is_some() || held.is_none() && self.calls == 1);
        let is_priced = wanted.gives_cost || left.usd.is_none();
        (is_priced && !left.is_spent() && (fits || is_final)).then(|| Reserved {
            left,
            is_short: !fits,
            spent: self.spent(),
            id: 0,
        })
    }

    pub fn charge(&mut self, usage: Usage) {
        self.used += usage;
    }

    /// By the whole run, as far as is known here.
    pub fn spent(&self) -> Usage {
        let before = if let Budget::Share { reserved, .. } = self.given {
            reserved.spent
        } else {
            Usage::default()
        };
        [before, self.used].into_iter().sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(count: u64) -> Usage {
        Usage { input_tokens: count, ..Usage::default() }
    }

    fn share(left: u64, held: Option<u64>, is_short: bool) -> Share {
        let reserved = Reserved {
            id: 1,
            left: Left { tokens: Some(left), usd: None },
            is_short,
            spent: tokens(7),
        };
        Share::new(Budget::Share { reserved, held: held.map(tokens) })
    }

    /// What is left, and whether that is short.
    fn ask(share: &mut Share, at_most: Option<u64>) -> Option<(u64, bool)> {
        let reserved = share.reserve(&Wanted {
            tier: String::new(),
            gives_cost: false,
            at_most: at_most.map(tokens),
        })?;
        Some((reserved.left.tokens?, reserved.is_short))
    }

    #[test]
    fn calls_stay_within_what_is_held_for_them() {
        let mut share = share(1000, Some(100), false);
        assert_eq!(ask(&mut share, Some(60)), Some((100, false)));
        share.charge(tokens(50));
        assert_eq!(
            [Some(50), Some(51), None].map(|it| ask(&mut share, it)),
            [Some((50, false)), None, None]
        );
        assert_eq!(share.spent(), tokens(57));
    }

    #[test]
    fn the_last_of_a_budget_is_used_up_and_then_the_run_is_asked() {
        let mut share = share(30, Some(100), true);
        assert_eq!(
            [20, 40].map(|it| ask(&mut share, Some(it))),
            [Some((30, false)), Some((30, true))]
        );
        share.charge(tokens(30));
        assert_eq!(ask(&mut share, Some(1)), None);
    }

    #[test]
    fn a_share_for_an_agent_program_serves_one_job() {
        assert_eq!(ask(&mut share(1000, None, false), Some(1)), None);
        let mut share = share(1000, None, false);
        assert_eq!([(); 2].map(|()| ask(&mut share, None)), [Some((1000, false)), None]);
    }
}
