//! What an HTTP error means: try again, or give up and why. The rules are the vendors' SDKs'.

use std::time::Duration;

use jiff::{Timestamp, fmt::rfc2822};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::backend::failure::excerpt;
use crate::backend::{Failure, FailureKind, quota};

/// A longer wait is the run's business, not the call's.
const MAX_WAIT: Duration = Duration::from_secs(120);

const CONTEXT_CODES: [&str; 2] = ["context_length_exceeded", "exceed_context_size_error"];

/// A request that brought no reply.
#[derive(Debug)]
pub(super) struct Rejection {
    /// What to report if this was the last try.
    pub failure: Failure,
    pub retry: Retry,
    /// How long the server asks us to wait.
    pub wait: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Retry {
    Never,
    /// The server takes something in this request amiss.
    Changed,
    /// This request met a passing fault.
    Alone,
    /// The server has too much to do, so every call should hold back.
    Together,
}

impl Rejection {
    pub fn new(retry: Retry, failure: Failure) -> Self {
        Self { failure, retry, wait: None }
    }

    pub fn read(status: StatusCode, headers: &HeaderMap, body: &str, now: Timestamp) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = &json["error"];
        let said = error["message"].as_str().or(error.as_str()).unwrap_or(body);
        let message = format!("the server answered {}: {}", status.as_u16(), excerpt(said));
        let codes = [&error["type"], &error["code"], &error["details"]["error_code"]];
        let has_code = |known: &[&str]| codes.iter().any(|code| known.iter().any(|it| *code == it));
        let wait = asked_wait(headers, now);
        let too_long = wait.is_some_and(|wait| wait > MAX_WAIT);

        if status == StatusCode::PAYMENT_REQUIRED
            || status == StatusCode::TOO_MANY_REQUESTS && too_long
            || has_code(&quota::CODES)
            || quota::is_named_in(said)
        {
            let resets_at = wait.and_then(|wait| now.checked_add(wait).ok());
            let resets_at = resets_at.or_else(|| stated_reset(error, said));
            return Self::new(Retry::Never, Failure::quota(resets_at, message));
        }
        if has_code(&CONTEXT_CODES) || said.starts_with("prompt is too long") {
            return Self::new(Retry::Never, Failure::cut_off(message));
        }
        let retry = match (header(headers, "x-should-retry"), status.as_u16()) {
            _ if too_long => Retry::Never,
            (None | Some("false"), 400 | 422) => Retry::Changed,
            (Some("false"), _) => Retry::Never,
            (_, 429 | 503 | 529) => Retry::Together,
            (Some("true"), _) | (_, 408 | 409 | 500..) => Retry::Alone,
            _ => Retry::Never,
        };
        Self { failure: Failure::failed(message), retry, wait }
    }

    /// For an error that a stream reports after it has begun, and that so has no status.
    pub fn in_stream(body: &str, now: Timestamp) -> Self {
        let Self { mut failure, .. } = Self::read(StatusCode::OK, &HeaderMap::new(), body, now);
        failure.message = failure.message.replacen("answered 200", "broke off its reply", 1);
        let retry = match failure.kind {
            FailureKind::Failed if body.contains("invalid_request") => Retry::Changed,
            FailureKind::Failed if body.contains("overloaded") || body.contains("rate_limit") => {
                Retry::Together
            }
            FailureKind::Failed => Retry::Alone,
            _ => Retry::Never,
        };
        Self::new(retry, failure)
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn asked_wait(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let number = |name, unit: f64| {
        Duration::try_from_secs_f64(header(headers, name)?.parse::<f64>().ok()? * unit).ok()
    };
    let date = || {
        let date = rfc2822::DateTimeParser::new().parse_timestamp(header(headers, "retry-after")?);
        date.ok()?.duration_since(now).try_into().ok()
    };
    let wait = number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date);
    wait.filter(|wait| !wait.is_zero())
}

fn stated_reset(error: &Value, message: &str) -> Option<Timestamp> {
    let second = error["resets_at"].as_i64();
    second.and_then(|it| Timestamp::from_second(it).ok()).or_else(|| quota::reset_named_in(message))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(status: u16, headers: &[(&'static str, &str)], error: Value) -> Rejection {
        let headers = headers.iter().map(|(name, it)| (name.parse().unwrap(), it.parse().unwrap()));
        let (status, body) = (status.try_into().unwrap(), json!({ "error": error }).to_string());
        Rejection::read(status, &headers.collect(), &body, Timestamp::UNIX_EPOCH)
    }

    #[test]
    fn the_wait_comes_from_the_most_exact_header() {
        for (headers, expected) in [
            (&[("retry-after-ms", "250"), ("retry-after", "9")][..], Some(250)),
            (&[("retry-after", "1.5")], Some(1500)),
            (&[("retry-after", "Thu, 01 Jan 1970 00:00:07 GMT")], Some(7000)),
            (&[("retry-after", "-1")], None),
            (&[("retry-after", "soon")], None),
        ] {
            assert_eq!(read(429, headers, json!("")).wait, expected.map(Duration::from_millis));
        }
    }

    #[test]
    fn a_quota_comes_with_its_reset_where_one_is_given() {
        let notice = "You have reached your specified API usage limits. \
                      You will regain access on 1970-01-02 at 00:00 UTC.";
        for (rejection, second) in [
            (read(429, &[("retry-after", "3600")], json!("slow down")), Some(3600)),
            (read(400, &[], json!({ "message": notice })), Some(86_400)),
            (read(429, &[], json!({ "type": "usage_limit_reached", "resets_at": 5 })), Some(5)),
            (read(402, &[], json!({})), None),
        ] {
            let resets_at = second.map(|second| Timestamp::from_second(second).unwrap());
            assert_eq!(rejection.failure.kind, FailureKind::Quota { resets_at });
            assert_eq!(rejection.retry, Retry::Never);
        }
    }
}
