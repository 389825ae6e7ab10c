//! What every call to a model goes through: its tier, the budget and the vendor's quota.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::port::{Bill, Reserved, Wanted};
use super::{Call, Fault, Port, Problem};
use crate::backend::{Failure, FailureKind, Tier, Usage};
use crate::grant::Grant;
use crate::halt::Stop;
use crate::ids::ErrorCode;
use crate::report::Notes;
use crate::text;

const MAX_MODEL_BYTES: usize = 200;
/// For a vendor that does not say when its quota resets.
const QUOTA_POLL: Duration = Duration::from_secs(5 * 60);
/// Clocks differ, and a reset that has just passed must not be polled in a tight loop.
const QUOTA_MARGIN: Duration = Duration::from_secs(1);

/// Part of the budget. It is freed when it is dropped, if no bill has done that.
pub struct Reservation<'a> {
    /// Taken when it is settled.
    port: Option<&'a dyn Port>,
    pub held: Reserved,
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        // With no bill, nothing is recorded and nothing can fail.
        _ = self.port.map(|port| port.settle(self.held.id, None));
    }
}

impl Call {
    /// A tier that this call may use.
    pub(super) fn tier_named(&self, name: &str) -> Result<&Tier, Problem> {
        self.require(&Grant::Agent)?;
        let tier = self.host().models.tier(name);
        tier.map_err(|missing| Problem::new(ErrorCode::NotFound, missing.to_string()))
    }

    /// A server or an agent program may quote the key of its tier.
    pub(super) fn give_keys(&self, tier: &str, request: &Value) {
        let (models, given) = (&self.host().models, &mut self.attempt.trace.lock().given);
        let names = models.tier(tier).into_iter().flat_map(Tier::key_variables);
        for (name, key) in names.filter_map(|name| models.key_variables().get_key_value(name)) {
            if request.to_string().contains(key) { given.exempt(name) } else { given.add(name) }
        }
    }

    pub(super) async fn reserve(&self, wanted: Wanted) -> Result<Reservation<'_>, Stop> {
        let port = &*self.attempt.port;
        let held = self.attempt.clock.standing_still(port.reserve(wanted)).await?;
        Ok(Reservation { port: Some(port), held })
    }

    /// Gives what the run has spent in all.
    pub(super) fn charge(
        &self,
        mut reservation: Reservation<'_>,
        bill: Bill,
    ) -> Result<Usage, Stop> {
        reservation.port = None;
        self.note(Notes { usage: bill.usage, ..Notes::default() });
        self.attempt.port.settle(reservation.held.id, Some(bill))
    }

    /// For the report: the models that have really answered.
    pub(super) fn note_models(&self, models: impl IntoIterator<Item = String>) {
        let shown = |model| text::clip(&self.presentable(model), MAX_MODEL_BYTES).into_owned();
        self.note(Notes { models: models.into_iter().map(shown).collect(), ..Notes::default() });
    }

    /// Returns only if the call is to be made again, after waiting for a quota.
    pub(super) async fn survive(&self, tier: &str, failure: Failure) -> Result<(), Fault> {
        let code = match failure.kind {
            FailureKind::Quota { resets_at } => {
                return Ok(self.await_quota(tier, &failure.message, resets_at).await?);
            }
            FailureKind::CutOff => ErrorCode::CutOff,
            FailureKind::Limit => ErrorCode::Limit,
            FailureKind::Refused => ErrorCode::Refused,
            FailureKind::Failed => ErrorCode::Failed,
        };
        Err(Problem::new(code, self.message(format!("tier `{tier}`: {}", failure.message))).into())
    }

    async fn await_quota(
        &self,
        tier: &str,
        message: &str,
        resets_at: Option<Timestamp>,
    ) -> Result<(), Stop> {
        let until = resets_at.map(|at| format!(" until {at:.0}")).unwrap_or_default();
        let cause = self.presentable(format!("tier `{tier}` is out of quota{until}: {message}"));
        let wait = resets_at.map_or(QUOTA_POLL, |at| {
            Duration::try_from(Timestamp::now().duration_until(at)).unwrap_or_default()
        });
        let waited = self.attempt.port.await_quota(cause, wait + QUOTA_MARGIN);
        self.attempt.clock.standing_still(waited).await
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
