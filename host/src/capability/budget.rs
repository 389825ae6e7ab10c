//! `--budget-tokens` and `--budget-usd`. Each call reserves first, so calls cannot overspend together.

use tokio::sync::Notify;

use crate::backend::Usage;
use crate::sync::Mutex;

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

/// `None` where there is no limit.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Left {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

impl Left {
    pub fn covers(self, usage: &Usage) -> bool {
        self.tokens.is_none_or(|tokens| usage.total_tokens() <= tokens)
            && self.usd.is_none_or(|usd| usage.cost_usd.unwrap_or(0.0) <= usd)
    }

    pub fn is_spent(self) -> bool {
        self.tokens == Some(0) || self.usd.is_some_and(|usd| usd <= 0.0)
    }

    /// All of it, as something to reserve.
    pub fn as_usage(self) -> Usage {
        Usage { input_tokens: self.tokens.unwrap_or(0), cost_usd: self.usd, ..Usage::default() }
    }

    pub fn less(self, usage: &Usage) -> Self {
        Self {
            tokens: self.tokens.map(|tokens| tokens.saturating_sub(usage.total_tokens())),
            usd: self.usd.map(|usd| (usd - usage.cost_usd.unwrap_or(0.0)).max(0.0)),
        }
    }
}

/// Released when dropped.
pub struct Reservation<'a> {
    budget: &'a Budget,
    number: u64,
    /// What was free before it.
    pub left: Left,
    /// Whether it is less than the call wanted.
    pub is_short: bool,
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

    pub fn charge(&self, usage: Usage) {
        self.ledger.lock().spent += usage;
    }

    /// Agent programs say what they used only at their end, so the dearest call is the estimate.
    pub fn program_estimate(&self) -> Option<Usage> {
        self.ledger.lock().dearest_program
    }

    pub fn note_program_call(&self, usage: Usage) {
        let size = |usage: &Usage| (usage.cost_usd, usage.total_tokens());
        let dearest = &mut self.ledger.lock().dearest_program;
        *dearest = dearest.filter(|dearest| size(dearest) >= size(&usage)).or(Some(usage));
    }

    /// Holds what `wanted` gives, once other calls leave room for it. If there is no room even
    /// when no other call is open, it holds all that is left, as a short reservation.
    pub async fn reserve(&self, wanted: impl Fn() -> Option<Usage>) -> Reservation<'_> {
        loop {
            let released = self.released.notified();
            if let Some(reservation) = self.try_reserve(wanted()) {
                return reservation;
            }
            released.await;
        }
    }

    fn try_reserve(&self, wanted: Option<Usage>) -> Option<Reservation<'_>> {
        let mut ledger = self.ledger.lock();
        let left = ledger
            .held
            .iter()
            .fold(self.limit.less(&ledger.spent), |left, (_, held)| left.less(held));
        let is_unlimited = self.limit == Left { tokens: None, usd: None };
        let granted = wanted
            .or(is_unlimited.then(Usage::default))
            .filter(|wanted| left.covers(wanted) && !left.is_spent());
        if granted.is_none() && !ledger.held.is_empty() {
            return None;
        }
        ledger.reservations += 1;
        let number = ledger.reservations;
        ledger.held.push((number, granted.unwrap_or(left.as_usage())));
        Some(Reservation { budget: self, number, left, is_short: granted.is_none() })
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.budget.ledger.lock().held.retain(|&(number, _)| number != self.number);
        self.budget.released.notify_waiters();
    }
}
