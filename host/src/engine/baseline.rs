//! The state before a task, for validators that compare it with the state after.

use std::sync::Arc;

use serde_json::Value;

use super::instance::Instance;
use crate::capability::{Attempt, Call};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::workspace::journal::{Baseline, Entry};

impl Instance<'_> {
    /// A rule's validator, and how many rules before it have the same one. Unlike a position,
    /// this stays the same when the plan gains a rule.
    pub(super) fn rule_name(&self, rule: usize) -> (String, usize) {
        let rules = &self.unit.cast().rules;
        let name = &rules[rule].0.plugin.name;
        (
            name.clone(),
            rules[..rule].iter().filter(|(earlier, _)| earlier.plugin.name == *name).count(),
        )
    }

    /// Puts each baseline into its rule's configuration, and syncs them before any skill runs.
    /// If one cannot be had, gives that rule and the error.
    pub(super) async fn capture_baselines(
        &mut self,
        attempt: &Arc<Attempt>,
    ) -> Result<Option<(usize, String)>, Stop> {
        let rules = self.unit.cast().rules.iter().enumerate();
        let comparing: Vec<_> = rules
            .filter(|(_, (validator, _))| validator.plugin.component.captures_baseline())
            .map(|(rule, _)| rule)
            .collect();
        if self.has_baselines || comparing.is_empty() {
            return Ok(None);
        }
        for rule in comparing {
            let Ok(resolved) = &self.resolved else { break };
            let config = resolved.validators[rule].clone();
            if config.get("baseline").is_some() {
                continue;
            }
            match (self.baseline(rule, config, attempt).await?, &mut self.resolved) {
                (Ok(state), Ok(resolved)) => resolved.validators[rule]["baseline"] = state,
                (Err(error), _) => return Ok(Some((rule, error))),
                (_, Err(_)) => {}
            }
        }
        self.has_baselines = true;
        self.services().sync().await.map(|()| None)
    }

    async fn baseline(
        &mut self,
        rule: usize,
        config: Value,
        attempt: &Arc<Attempt>,
    ) -> Result<Result<Value, String>, Stop> {
        let (services, actor) = (self.services(), &self.unit.cast().rules[rule].0);
        let (name, instance) = (self.rule_name(rule), self.ended.line.unwrap_or_default());
        let settings = services.portable.fingerprint(config.clone());
        let with_settings =
            |version: Digest| Digest::of_parts([version.as_ref(), settings.as_bytes()]);
        let validator = with_settings(actor.plugin.version.current());

        // It stands until the instance completes. Otherwise a resume would take the damage that
        // the validator rejected for the state before.
        let earlier = services.history.as_ref().and_then(|history| {
            let (served, earlier) = history.baseline(&self.identity.lineage, &name)?;
            (services.replaying || !served.is_completed()).then_some((history, earlier))
        });
        let is_same = |recorded| actor.plugin.version.all().any(|it| with_settings(it) == recorded);
        let recorded = match earlier {
            Some((history, it)) if services.replaying => Some(services.load(history, &it.value)?),
            Some((history, it)) if is_same(it.validator) => {
                services.restore(history, &it.value)?.ok()
            }
            _ => None,
        };
        let state = match recorded {
            Some(state) => state,
            None => {
                // Its effects belong to the instance, since no later attempt repeats them.
                let own = Arc::new(Attempt { line: instance, ..attempt.share() });
                let call = Arc::new(Call::new(
                    services,
                    &own,
                    &actor.plugin,
                    actor.grants.clone(),
                    format!("baseline.{}.{}", name.0, name.1),
                ));
                if earlier.is_some() {
                    call.concern(format!("`{}` has changed, so its baseline was captured again and may hold this task's earlier changes", name.0));
                }
                let captured = actor.plugin.component.capture(&call, &config.to_string()).await;
                attempt.trace.log.lock().extend(own.trace.log.take());
                self.keep_notes(&call);
                match captured.map(|json| serde_json::from_str(&json)) {
                    Ok(Ok(state)) => state,
                    Ok(Err(error)) => {
                        return Ok(Err(format!("`{}` captured invalid JSON: {error}", name.0)));
                    }
                    Err(fault) => return Ok(Err(call.blame(fault)?)),
                }
            }
        };
        let value = services.store(state.clone())?;
        services.record(&Entry::Baseline(Baseline {
            instance,
            lineage: self.identity.lineage.clone(),
            rule: name,
            validator,
            value,
        }))?;
        Ok(Ok(state))
    }
}
