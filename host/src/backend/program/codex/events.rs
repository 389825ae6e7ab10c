//! What Codex's events mean.

use std::time::Duration;

use jiff::civil::{DateTime, Time};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use serde_json::Value;

use crate::backend::failure::excerpt;
use crate::backend::program::job::{Outcome, ended_badly, events};
use crate::backend::program::watch::Sign;
use crate::backend::usage::Prices;
use crate::backend::{Failure, Usage, count, quota};
use crate::subprocess::Finished;

/// Its events carry no error codes, only sentences.
const LIMIT_NOTICES: [&str; 2] = ["usage limit", "quota exceeded"];

/// `patience` is how long it may sleep after a 429. It does not say how long it means to.
pub fn sign(event: &Value, patience: Duration) -> Option<Sign> {
    let item = &event["item"];
    match (event["type"].as_str()?, event["message"].as_str()) {
        ("error", Some(message)) if message.contains("429") => {
            let message = format!("Codex was told to wait: {}", excerpt(message));
            Some(Sign::Stuck(Failure::quota(None, message), patience))
        }
        ("error", Some(message)) => Some(Sign::Doing(excerpt(message))),
        ("item.started", _) => {
            item["command"].as_str().or(item["tool"].as_str()).map(excerpt).map(Sign::Doing)
        }
        _ => None,
    }
}

pub fn read(finished: &Finished, prices: Option<Prices>) -> Outcome {
    let (mut last_text, mut completed, mut error) = (String::new(), false, None::<String>);
    let (mut total, mut denials) = (Usage::default(), refused_patches(finished));
    for event in events(&finished.stdout) {
        let (item, text) = (&event["item"], |value: &Value| value.as_str().map(str::to_owned));
        match event["type"].as_str().unwrap_or_default() {
            "item.completed" if item["type"] == "agent_message" => {
                last_text = text(&item["text"]).unwrap_or_default();
            }
            "item.completed" if item["status"] == "declined" => {
                denials.extend(item["command"].as_str().map(excerpt));
            }
            // It has recovered from an `error` before this, unless that was a spent quota.
            "turn.completed" => {
                (completed, error) = (true, error.filter(|it| is_quota(it)));
                total += usage(&event["usage"], prices);
            }
            "turn.failed" => (completed, error) = (false, text(&event["error"]["message"])),
            "error" => error = text(&event["message"]),
            _ => {}
        }
    }
    let answer = match error {
        Some(error) if is_quota(&error) => Err(failure(&error)),
        _ if completed && finished.exit_code == Some(0) => Ok(last_text),
        Some(error) => Err(failure(&error)),
        None => Err(ended_badly(finished)),
    };
    Outcome { answer, usage: total, denials, models: Vec::new() }
}

/// It has no event for these, but logs them.
fn refused_patches(finished: &Finished) -> Vec<String> {
    let log = String::from_utf8_lossy(&finished.stderr);
    let causes = log.lines().filter_map(|line| line.split_once("error=patch rejected: "));
    causes.map(|(_, cause)| format!("a patch ({})", excerpt(cause))).collect()
}

fn is_quota(error: &str) -> bool {
    let lower = error.to_lowercase();
    quota::is_named_in(error) || LIMIT_NOTICES.iter().any(|notice| lower.contains(notice))
}

fn usage(usage: &Value, prices: Option<Prices>) -> Usage {
    let usage = Usage {
        input_tokens: count(&usage["input_tokens"]),
        output_tokens: count(&usage["output_tokens"]),
        cache_read_tokens: count(&usage["cached_input_tokens"]),
        cache_write_tokens: count(&usage["cache_write_input_tokens"]),
        ..Usage::default()
    };
    Usage { cost_usd: prices.map(|prices| prices.cost(&usage)), ..usage }
}

fn failure(error: &str) -> Failure {
    let (message, lower) = (format!("Codex failed: {}", excerpt(error)), error.to_lowercase());
    if is_quota(error) {
        Failure::quota(resets_at(&lower, &ZonedDateTime::now()), message)
    } else if lower.contains("context window") {
        Failure::cut_off(message)
    } else {
        Failure::failed(message)
    }
}

/// Notices give local time, without the seconds, and without the date if it is today's.
fn resets_at(notice: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let (preposition, when) = notice.rsplit_once("try again ")?.1.split_once(' ')?;
    let when = when.trim_end_matches(['.', ' ', '\n']);
    let reset = if preposition == "in" {
        now.checked_add(when.parse::<Span>().ok()?)
    } else if let Some((day, rest)) = when.split_once(", ") {
        let day = day.trim_end_matches(char::is_alphabetic);
        let reset = DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {rest}")).ok()?;
        reset.to_zoned_datetime(now.time_zone().clone())
    } else {
        now.with().time(Time::strptime("%I:%M %p", when).ok()?).build()
    };
    reset.ok()?.timestamp().checked_add(1.minute()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reset_is_read_in_local_time() {
        let now: ZonedDateTime = "2026-04-25T09:00+02:00[+02:00]".parse().unwrap();
        for (notice, expected) in [
            ("or try again at 12:16 pm.", Some("2026-04-25T10:17:00Z")),
            ("or try again at may 2nd, 2026 9:03 pm.", Some("2026-05-02T19:04:00Z")),
            ("try again in 2 days 3 hours 5 minutes.", Some("2026-04-27T10:06:00Z")),
            ("try again later.", None),
        ] {
            assert_eq!(resets_at(notice, &now).map(|it| it.to_string()).as_deref(), expected);
        }
    }
}
