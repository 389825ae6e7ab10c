//! The words in which vendors say that the money, and not the rate, has run out.

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};

pub const CODES: [&str; 7] = [
    "credit_balance_exhausted",
    "enforced_spend_limit_reached",
    "insufficient_quota",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
    "project_spend_limit_exceeded",
    "usage_limit_reached",
];
/// For errors that come with no code.
const PHRASES: [&str; 5] = [
    "api usage limits",
    "credit balance is too low",
    "hit your usage limit",
    "out of credits",
    "spend cap",
];

/// `error` must be a vendor's or a program's own message, and no model's words.
pub fn is_named_in(error: &str) -> bool {
    let error = error.to_lowercase();
    CODES.iter().chain(&PHRASES).any(|sign| error.contains(sign))
}

pub fn reset_named_in(error: &str) -> Option<Timestamp> {
    let date = error.split_once("regain access on ")?.1.split_once(" UTC")?.0;
    TimeZone::UTC.to_timestamp(DateTime::strptime("%F at %R", date).ok()?).ok()
}
