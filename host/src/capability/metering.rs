//! What every call to a model goes through: its tier, the budget and the vendor's quota.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::budget::Reservation;
use super::{Call, Fault, Problem};
use crate::backend::{Failure, FailureKind, Tier, Usage};
use crate::event::Event;
use crate::grant::Grant;
use crate::halt::Stop;
use crate::workspace::journal::{Entry, Via};
use crate::workspace::report::Notes;

/// For a vendor that does not say when its quota resets.
const QUOTA_POLL: Duration = Duration::from_secs(5 * 60);
/// Clocks differ, and a reset that has just passed must not be polled in a tight loop.
const QUOTA_MARGIN: Duration = Duration::from_secs(1);

impl Call {
    /// A tier that this call may use.
    pub(super) fn tier_named(&self, name: &str) -> Result<&Tier, Fault> {
        self.require(&Grant::Agent)?;
        let tier = self
            .services
            .models
            .tier(name)
            .map_err(|missing| Problem::new(Problem::NOT_FOUND, missing.to_string()))?;
        if self.services.flags.budget_usd.is_some() && !tier.gives_cost() {
            let message = format!(
                "tier `{name}` gives no cost, so --budget-usd cannot hold; set `usd_per_mtok` for it, then resume"
            );
            return Err(self.services.halt.pause("budget_reached", message).into());
        }
        Ok(tier)
    }

    pub(super) fn via(&self, tier: &str) -> Option<Via> {
        self.services.via(tier)
    }

    pub(super) async fn reserve(
        &self,
        wanted: impl Fn() -> Option<Usage>,
    ) -> Result<Reservation<'_>, Stop> {
        let services = &self.services;
        if services.halt.cause().is_some() {
            return Err(Stop::Paused);
        }
        let reservation = self.standing_still(services.budget.reserve(wanted)).await?;
        if reservation.left.is_spent() { Err(self.budget_reached()) } else { Ok(reservation) }
    }

    pub(super) fn budget_reached(&self) -> Stop {
        let spent = self.services.budget.spent();
        let cost = spent.cost_usd.map(|usd| format!(" and ${usd:.4}")).unwrap_or_default();
        let message = format!(
            "the budget has no room for the next model call, after {} tokens{cost}; resume with a higher --budget-tokens or --budget-usd",
            spent.total_tokens()
        );
        self.services.halt.pause("budget_reached", message)
    }

    pub(super) fn charge(&self, tier: &str, usage: Usage) -> Result<(), Stop> {
        self.services.budget.charge(usage);
        self.note(Notes { usage, ..Notes::default() });
        if !usage.is_empty() {
            self.services.record(&Entry::Spent { usage })?;
            let (instance, tier) = (self.attempt.identity.label.clone(), tier.to_owned());
            self.services.audience.observe(Event::Spent { instance, tier, usage });
        }
        Ok(())
    }

    /// Returns only if the call is to be made again, after waiting for a quota.
    pub(super) async fn survive(&self, tier: &str, failure: Failure) -> Result<(), Fault> {
        let code = match failure.kind {
            FailureKind::Quota { resets_at } => {
                return Ok(self.await_quota(tier, &failure.message, resets_at).await?);
            }
            FailureKind::CutOff => "cut-off",
            FailureKind::Refused => "refused",
            FailureKind::Failed => "failed",
        };
        Err(Problem::new(code, self.message(format!("tier `{tier}`: {}", failure.message))).into())
    }

    /// It keeps its job slot, so that little else starts meanwhile.
    async fn await_quota(
        &self,
        tier: &str,
        message: &str,
        resets_at: Option<Timestamp>,
    ) -> Result<(), Stop> {
        let until = resets_at.map(|at| format!(" until {at:.0}")).unwrap_or_default();
        let cause = self.presentable(format!("tier `{tier}` is out of quota{until}: {message}"));
        if !self.services.flags.wait_for_quota {
            return Err(self.services.halt.pause(
                "quota_exhausted",
                format!("{cause}. Resume later, or with --wait-for-quota"),
            ));
        }
        self.services.notice(format!("{cause}; waiting"));
        let wait = resets_at.map_or(QUOTA_POLL, |at| {
            Duration::try_from(Timestamp::now().duration_until(at)).unwrap_or_default()
        });
        self.standing_still(tokio::time::sleep(wait + QUOTA_MARGIN)).await
    }

    async fn standing_still<T>(&self, wait: impl Future<Output = T>) -> Result<T, Stop> {
        self.attempt.seat.stand_still(true);
        let result = self.services.halt.unless_paused(wait).await;
        self.attempt.seat.stand_still(false);
        result
    }
}

/// Usage as a plugin sees it: a back end that counts no tokens gives null, not 0.
pub fn usage_for_plugin(usage: &Usage) -> Value {
    let counted = |tokens: u64| (usage.total_tokens() > 0).then_some(tokens);
    json!({
        "input_tokens": counted(usage.input_tokens),
        "output_tokens": counted(usage.output_tokens),
        "cache_read_tokens": counted(usage.cache_read_tokens),
        "cache_write_tokens": counted(usage.cache_write_tokens),
        "peak_context_tokens": usage.peak_context_tokens,
        "cost_usd": usage.cost_usd,
    })
}
