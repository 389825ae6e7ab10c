//! Claude Code, in print mode.

use jiff::Timestamp;
use serde_json::Value;

use super::job::{Job, Outcome, ended_badly, events, option};
use crate::backend::config::Settings;
use crate::backend::failure::excerpt;
use crate::backend::{Failure, Usage, count, elements};
use crate::subprocess::{Finished, Spec};

/// How its notices of an exhausted plan or balance begin.
const LIMIT_NOTICES: [&str; 8] = [
    "You've hit your",
    "You've reached your",
    "You're out of",
    "Your org is out of usage",
    "Your usage allocation",
    "Your group's usage limit",
    "Claude AI usage limit reached",
    "Credit balance is too low",
];

pub(super) fn prepare(spec: &mut Spec, settings: &Settings, job: &Job) {
    // Set when planbox itself runs under Claude Code. This agent is no part of that session.
    spec.env.remove("CLAUDECODE");
    let flags = ["-p", "--verbose", "--no-session-persistence", "--strict-mcp-config"];
    spec.argv.extend(flags.map(String::from));
    option(spec, "--output-format", ["stream-json"]);
    // A project's settings can hold hooks, which would run unasked.
    option(spec, "--setting-sources", ["user"]);
    option(spec, "--permission-mode", ["dontAsk"]);
    option(spec, "--tools", [tools(job).join(",")]);
    option(spec, "--allowedTools", list(allowed(job)));
    option(spec, "--disallowedTools", list(denied(job)));
    option(spec, "--add-dir", job.readable.iter().map(|folder| folder.display()));
    option(spec, "--model", &settings.model);
    option(spec, "--max-turns", job.max_turns);
    option(spec, "--max-budget-usd", job.max_budget_usd);
    spec.argv.extend(settings.args.iter().flatten().cloned());
}

fn list(rules: Vec<String>) -> Option<String> {
    (!rules.is_empty()).then(|| rules.join(","))
}

fn tools(job: &Job) -> Vec<&'static str> {
    let tools: [(bool, &[_]); 4] = [
        (job.may_read, &["Read"]),
        (job.may_search, &["Glob", "Grep"]),
        (!job.writable.is_empty(), &["Edit", "Write"]),
        (!job.programs.is_empty(), &["Bash"]),
    ];
    tools.into_iter().filter(|(wanted, _)| *wanted).flat_map(|(_, names)| names).copied().collect()
}

/// Reading needs no rule within the project and the added folders, and `Edit` covers `Write`.
/// What cannot be said in a rule is left out, and so denied.
fn allowed(job: &Job) -> Vec<String> {
    let edits = job.writable.iter().flat_map(|glob| alternatives(glob));
    let edits = edits.filter(|glob| !glob.contains(ENDS_A_RULE)).map(|it| path_rule("Edit", &it));
    let is_plain = |word: &String| !word.contains(ENDS_A_RULE) && !word.contains(['*', ' ']);
    let programs = job.programs.iter().filter(|prefix| prefix.iter().all(is_plain));
    let programs = programs.map(|prefix| match prefix.as_slice() {
        [] => "Bash".to_owned(),
        words => format!("Bash({} *)", words.join(" ")),
    });
    edits.chain(programs).collect()
}

/// What cannot be said in a rule becomes a wildcard, and so denies a little more.
fn denied(job: &Job) -> Vec<String> {
    let rules = |tool, globs: &[String]| -> Vec<_> {
        let globs = globs.iter().flat_map(|glob| alternatives(glob));
        globs.map(|glob| path_rule(tool, &glob.replace(ENDS_A_RULE, "?"))).collect()
    };
    [rules("Read", &job.unreadable), rules("Edit", &job.unwritable)].concat()
}

const ENDS_A_RULE: [char; 4] = ['(', ')', ',', '\n'];

/// In a rule, one slash starts at the working folder and two at the root of the file system.
fn path_rule(tool: &str, glob: &str) -> String {
    format!("{tool}(/{glob})")
}

/// Rules follow `.gitignore`, which has no `{a,b}`.
fn alternatives(glob: &str) -> Vec<String> {
    let group =
        glob.split_once('}').and_then(|(head, after)| Some((head.rsplit_once('{')?, after)));
    let Some(((before, choices), after)) = group else { return vec![glob.to_owned()] };
    choices.split(',').flat_map(|it| alternatives(&format!("{before}{it}{after}"))).collect()
}

pub(super) fn read(finished: &Finished) -> Outcome {
    let mut session = Session::default();
    events(&finished.stdout).for_each(|event| session.take(event));
    let denials = elements(&session.result["permission_denials"]).iter().map(denial).collect();
    Outcome { answer: session.answer(finished), usage: session.usage(), denials }
}

/// What matters of an event stream.
#[derive(Default)]
struct Session {
    /// The last `result` event. Its figures are running totals.
    result: Value,
    /// The main agent's last words.
    last_text: String,
    /// The error that its last message stands for.
    last_error: Value,
    /// The usage of each model response, by its id. One response makes several events.
    responses: indexmap::IndexMap<String, Usage>,
    /// The last report on the plan's limits.
    rate_limit: Value,
}

impl Session {
    fn take(&mut self, mut event: Value) {
        match event["type"].as_str() {
            Some("result") => self.result = event,
            Some("rate_limit_event") => self.rate_limit = event["rate_limit_info"].take(),
            Some("assistant") if event["parent_tool_use_id"].is_null() => {
                let message = &event["message"];
                self.responses.insert(message["id"].to_string(), response_usage(&message["usage"]));
                let blocks = elements(&message["content"]);
                let text: String = blocks.iter().filter_map(|it| it["text"].as_str()).collect();
                // Words before a tool call are not the answer.
                if !text.is_empty() || blocks.iter().any(|block| block["type"] == "tool_use") {
                    self.last_text = text;
                }
                self.last_error = event["error"].take();
            }
            _ => {}
        }
    }

    fn usage(&self) -> Usage {
        let peak = self.responses.values().map(Usage::total_tokens).max().filter(|&it| it > 0);
        let cost_usd = self.result["total_cost_usd"].as_f64().filter(|&cost| cost >= 0.0);
        let mut total = Usage { peak_context_tokens: peak, cost_usd, ..Usage::default() };
        // Only `modelUsage` counts subagents. A run that was cut short has no result at all.
        match self.result["modelUsage"].as_object().filter(|models| !models.is_empty()) {
            Some(models) => models.values().for_each(|usage| total += model_usage(usage)),
            None if self.result["usage"].is_object() => {
                total += response_usage(&self.result["usage"])
            }
            None => self.responses.values().for_each(|&usage| total += usage),
        }
        total
    }

    fn answer(&self, finished: &Finished) -> Result<String, Failure> {
        let result = &self.result;
        let text = result["result"].as_str().filter(|it| !it.is_empty()).unwrap_or(&self.last_text);
        // An API failure can come with exit code 0 and the subtype `success`.
        if result["subtype"] == "success"
            && result["is_error"] == false
            && self.last_error.is_null()
        {
            return match result["stop_reason"].as_str() {
                _ if finished.exit_code != Some(0) => Err(ended_badly(finished)),
                Some("refusal") => Err(Failure::refused(Some(text).filter(|it| !it.is_empty()))),
                Some("max_tokens" | "model_context_window_exceeded") => {
                    Err(Failure::cut_off("Claude Code's reply was cut off"))
                }
                _ => Ok(text.to_owned()),
            };
        }
        let errors: Vec<_> = elements(&result["errors"]).iter().filter_map(Value::as_str).collect();
        let said = if errors.is_empty() { text.to_owned() } else { errors.join("; ") };
        let message = format!("Claude Code failed: {}", excerpt(&said));
        Err(match result["subtype"].as_str() {
            Some("error_max_turns") => Failure::cut_off("Claude Code reached its limit of turns"),
            Some("error_max_budget_usd") => Failure::cut_off("Claude Code reached its budget"),
            _ if self.is_out_of_quota(&said) => Failure::quota(self.resets_at(&said), message),
            None => ended_badly(finished),
            _ if result["stop_reason"] == "refusal" => Failure::refused(Some(&said)),
            _ if self.last_error == "max_output_tokens" => Failure::cut_off(message),
            _ if result["terminal_reason"] == "prompt_too_long" => Failure::cut_off(message),
            Some(subtype) if said.is_empty() => Failure::failed(message + &excerpt(subtype)),
            Some(_) => Failure::failed(message),
        })
    }

    fn is_out_of_quota(&self, said: &str) -> bool {
        // With extra usage paid for, work goes on although the plan's own limit is reached.
        let limit = &self.rate_limit;
        (limit["status"] == "rejected" && limit["isUsingOverage"] != true)
            || self.last_error == "billing_error"
            || LIMIT_NOTICES.iter().any(|notice| said.starts_with(notice))
    }

    fn resets_at(&self, said: &str) -> Option<Timestamp> {
        let limit = &self.rate_limit;
        let reported = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
        // Older versions end the notice with `|SECONDS`.
        Timestamp::from_second(reported.or_else(|| said.rsplit_once('|')?.1.parse().ok())?).ok()
    }
}

fn response_usage(usage: &Value) -> Usage {
    let cache = ["cache_read_input_tokens", "cache_creation_input_tokens"];
    tokens(["input_tokens", "output_tokens", cache[0], cache[1]].map(|name| count(&usage[name])))
}

fn model_usage(usage: &Value) -> Usage {
    let names = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
    tokens(names.map(|name| count(&usage[name])))
}

fn tokens([uncached, output_tokens, cache_read_tokens, cache_write_tokens]: [u64; 4]) -> Usage {
    let input_tokens =
        uncached.saturating_add(cache_read_tokens).saturating_add(cache_write_tokens);
    Usage { input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, ..Usage::default() }
}

fn denial(denial: &Value) -> String {
    let (tool, input) = (denial["tool_name"].as_str().unwrap_or("a tool"), &denial["tool_input"]);
    let subject =
        ["command", "file_path", "path", "url"].iter().find_map(|key| input[key].as_str());
    subject.map_or_else(|| tool.to_owned(), |subject| format!("{tool}({})", excerpt(subject)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(items: &[&str]) -> Vec<String> {
        items.iter().map(|&item| item.to_owned()).collect()
    }

    #[test]
    fn grants_become_rules_and_cannot_smuggle_in_others() {
        let job = Job {
            writable: strings(&["src/**/*.{rs,md}", "/tmp/x", "a),Bash,Edit(b"]),
            programs: [&["git", "log"][..], &["x),Bash(*"], &["*"]].map(strings).into(),
            unreadable: strings(&["**/.env*"]),
            unwritable: strings(&["/old (1)/**"]),
            ..Job::default()
        };
        let edits = "Edit(/src/**/*.rs),Edit(/src/**/*.md),Edit(//tmp/x)";
        assert_eq!(allowed(&job).join(","), format!("{edits},Bash(git log *)"));
        assert_eq!(denied(&job), ["Read(/**/.env*)", "Edit(//old ?1?/**)"]);
        assert_eq!(tools(&job), ["Edit", "Write", "Bash"]);
        assert_eq!(allowed(&Job { programs: vec![vec![]], ..Job::default() }), ["Bash"]);
    }
}
