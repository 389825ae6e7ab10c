//! Codex, through `codex exec`.

use jiff::civil::{DateTime, Time};
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use serde_json::Value;

use super::job::{Job, Outcome, ended_badly, events, option};
use crate::backend::config::Settings;
use crate::backend::failure::excerpt;
use crate::backend::usage::Prices;
use crate::backend::{Failure, Usage, count};
use crate::subprocess::{Finished, Spec};

/// Its events carry no error codes, only sentences.
const LIMIT_NOTICES: [&str; 4] = ["usage limit", "quota exceeded", "out of credits", "spend cap"];

pub(super) fn prepare(spec: &mut Spec, settings: &Settings, job: &Job) {
    spec.argv.extend(["exec", "--json", "--ephemeral", "--skip-git-repo-check"].map(String::from));
    // Its sandbox knows folders, not globs or programs.
    let sandbox = if job.writable.is_empty() { "read-only" } else { "workspace-write" };
    option(spec, "--sandbox", [sandbox]);
    let folders = job.writable.iter().filter_map(|glob| glob.strip_suffix("/**"));
    let is_elsewhere = |it: &&str| it.starts_with('/') && !it.contains(['*', '?', '[', '{']);
    option(spec, "--add-dir", folders.filter(is_elsewhere));
    let limits = [
        r#"approval_policy="never""#,
        r#"web_search="disabled""#,
        "features.hooks=false",
        "sandbox_workspace_write.network_access=false",
    ];
    // It reads files through its shell.
    let needs_shell = job.may_read || job.may_search || !job.programs.is_empty();
    let no_shell = (!needs_shell).then_some("features.shell_tool=false");
    option(spec, "--config", limits.into_iter().chain(no_shell));
    option(spec, "--model", &settings.model);
    spec.argv.extend(settings.args.iter().flatten().cloned());
    spec.argv.push("-".into());
}

pub(super) fn read(finished: &Finished, prices: Option<Prices>) -> Outcome {
    let (mut last_text, mut completed, mut error) = (String::new(), false, None);
    let (mut total, mut denials) = (Usage::default(), Vec::new());
    for event in events(&finished.stdout) {
        let (item, text) = (&event["item"], |value: &Value| value.as_str().map(str::to_owned));
        match event["type"].as_str().unwrap_or_default() {
            "item.completed" if item["type"] == "agent_message" => {
                last_text = text(&item["text"]).unwrap_or_default();
            }
            "item.completed" if item["status"] == "declined" => {
                denials.extend(item["command"].as_str().map(excerpt));
            }
            // An `error` before this was one that it recovered from.
            "turn.completed" => {
                (completed, error) = (true, None);
                total += usage(&event["usage"], prices);
            }
            "turn.failed" => (completed, error) = (false, text(&event["error"]["message"])),
            "error" => error = text(&event["message"]),
            _ => {}
        }
    }
    let answer = match error {
        _ if completed && finished.exit_code == Some(0) => Ok(last_text),
        Some(error) => Err(failure(&error)),
        None => Err(ended_badly(finished)),
    };
    Outcome { answer, usage: total, denials }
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
    if LIMIT_NOTICES.iter().any(|notice| lower.contains(notice)) {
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
