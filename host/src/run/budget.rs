//! `--budget-tokens` and `--budget-usd`. Each call reserves first, so calls cannot overspend together.

use tokio::sync::Notify;

use crate::backend::Usage;
use crate::capability::port::{Bill, Left, Reserved};
use parking_lot::Mutex;

#[derive(Debug)]
pub struct Budget {
    limit: Left,
    ledger: Mutex<Ledger>,
    released: Notify,
}

#[derive(Debug, Default)]
struct Ledger {
    spent: Usage,
    /// By each reservation's number.
    held: Vec<(u64, Usage)>,
    reservations: u64,
    /// The most that one call of an agent program has used.
    dearest_program: Option<Usage>,
}

impl Ledger {
    fn hold(&mut self, usage: Usage) -> u64 {
        self.reservations += 1;
        self.held.push((self.reservations, usage));
        self.reservations
    }
}

impl Budget {
    pub fn new(tokens: Option<u64>, usd: Option<f64>, spent: Usage) -> Self {
        Self {
            limit: Left { tokens, usd },
            ledger: Mutex::new(Ledger { spent, ..Ledger::default() }),
            released: Notify::new(),
        }
    }

    pub fn spent(&self) -> Usage {
        self.ledger.lock().spent
    }

    /// Holds `at_most`, once other calls leave room for it. If there is no room even when no
    /// other call is open, it holds all that is left, as a short reservation.
    ///
    /// Agent programs give no such figure, so the dearest call so far is their estimate.
    pub async fn reserve(&self, at_most: Option<Usage>) -> Reserved {
        loop {
            let released = self.released.notified();
            if let Some(reserved) = self.try_reserve(at_most) {
                return reserved;
            }
            released.await;
        }
    }

    fn try_reserve(&self, at_most: Option<Usage>) -> Option<Reserved> {
        let mut ledger = self.ledger.lock();
        let unspent = self.limit.less(&ledger.spent);
        let left = ledger.held.iter().fold(unspent, |left, (_, held)| left.less(held));

        let wanted =
            at_most.or(ledger.dearest_program).or((!self.is_limited()).then(Usage::default));
        let granted = wanted.filter(|wanted| left.covers(wanted) && !left.is_spent());
        if granted.is_none() && !ledger.held.is_empty() {
            return None;
        }
        let all = Usage {
            input_tokens: left.tokens.unwrap_or(0),
            cost_usd: left.usd,
            ..Usage::default()
        };
        let id = ledger.hold(granted.unwrap_or(all));
        Some(Reserved { id, left, is_short: granted.is_none(), spent: ledger.spent })
    }

    pub fn is_limited(&self) -> bool {
        self.limit != Left { tokens: None, usd: None }
    }

    /// Holds what an earlier launch has given to a worker, whether or not there is room.
    pub fn hold(&self, share: Usage) -> u64 {
        self.ledger.lock().hold(share)
    }

    /// What a reservation holds.
    pub fn held(&self, reservation: u64) -> Usage {
        self.ledger
            .lock()
            .held
            .iter()
            .filter(|(id, _)| *id == reservation)
            .map(|(_, held)| *held)
            .sum()
    }

    /// Frees a reservation, and gives what has been spent in all.
    pub fn settle(&self, reservation: u64, bill: Option<&Bill>) -> Usage {
        let size = |usage: &Usage| (usage.cost_usd, usage.total_tokens());
        let mut ledger = self.ledger.lock();
        if let Some(&Bill { usage, is_whole_job, .. }) = bill {
            ledger.spent += usage;
            if is_whole_job && ledger.dearest_program.is_none_or(|it| size(&it) < size(&usage)) {
                ledger.dearest_program = Some(usage);
            }
        }
        ledger.held.retain(|&(id, _)| id != reservation);
        self.released.notify_waiters();
        ledger.spent
    }
}
