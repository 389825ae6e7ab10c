//! Asking a policy what follows a failure.

use std::sync::Arc;

use serde_json::json;

use super::attempt::OpenAttempt;
use super::prepare::Prepared;
use crate::capability::{Attempt, Call, Fault};
use crate::check::Granted;
use crate::halt::Stop;
use crate::ids::CallId;
use crate::instance::{Consultation, Event, Ruling};
use crate::journal::NextAttempt;
use crate::report::MAX_MESSAGE_BYTES;
use crate::sandbox::{Decision, Failure};
use crate::text;

const MAX_FEEDBACK_BYTES: usize = 1 << 20;

/// The policy has a time-out of its own, so a skill that used up the attempt's leaves it some.
pub async fn consult(
    open: &mut OpenAttempt<'_>,
    prepared: &Prepared,
    Consultation { rule, source, rejection, output, retries_used }: Consultation,
) -> Result<Event, Stop> {
    let job = open.job;
    let Granted { plugin, grants } = prepared.narrow(job.plugins().policy(rule));
    let config = prepared.policies.get(rule.map_or(0, |rule| rule + 1));
    let config = config.ok_or_else(|| Stop::bug("a policy has no configuration"))?.to_string();
    let failure = Failure {
        kind: rejection.kind.to_string(),
        source,
        errors: rejection.errors,
        retries_used,
        retries_allowed: job.task().retries,
        details: json!({ "output": output, "denials": open.notes.denials }).to_string(),
    };
    let (context, recording) = (Arc::clone(&open.context), Arc::clone(&open.recording));
    let host = Arc::clone(&job.workplace().host);
    let trace = std::mem::take(&mut open.trace);
    let attempt = Attempt::start(&host, open.port.clone(), context, recording, trace);
    let id = CallId::Policy(rule.map(|rule| job.plugins().rules[rule].clone()));
    let call =
        Arc::new(Call::new(&attempt, &plugin.plugin, host.tree.grants(grants.permissions()), id));

    let decided = plugin.component.decide(&call, &failure, &config).await;
    let ruling = ruling(&call, decided, &failure.errors);
    open.trace = attempt.trace.lock().clone();
    open.keep(call.take_notes(), &attempt.take_log());
    Ok(Event::Ruled { policy: plugin.name.clone(), ruling: ruling? })
}

fn ruling(
    call: &Call,
    decided: Result<Decision, Fault>,
    errors: &[String],
) -> Result<Ruling, Stop> {
    let reason = |given: String| if given.trim().is_empty() { errors.join("; ") } else { given };
    Ok(match decided {
        Ok(Decision::Retry(changes)) => retry(call, changes),
        Ok(Decision::Accept(concern)) => {
            call.concern(reason(concern));
            Ruling::Accept
        }
        Ok(Decision::SkipDependents(why)) => Ruling::SkipDependents(reason(why)),
        Ok(Decision::AbortPlan(why)) => Ruling::AbortPlan(reason(why)),
        Err(fault) => Ruling::Broken(format!("the policy {}", call.blame(fault)?)),
    })
}

fn retry(call: &Call, changes: String) -> Ruling {
    let clip = |text: Option<String>, bytes| text.map(|text| text::clip(&text, bytes).into_owned());
    match serde_json::from_str(&call.without_given_secrets(changes).0) {
        Ok(NextAttempt { feedback, tier, delay_ms, fresh }) => Ruling::Retry(NextAttempt {
            feedback: clip(feedback, MAX_FEEDBACK_BYTES),
            tier: clip(tier, MAX_MESSAGE_BYTES),
            delay_ms,
            fresh,
        }),
        Err(error) => Ruling::Broken(format!(
            "`{}` asked for a retry that is not valid: {error}",
            call.plugin.name
        )),
    }
}
