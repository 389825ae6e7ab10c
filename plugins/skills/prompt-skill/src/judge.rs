//! `judge`: a fresh agent, which can only look, checks an output against a rubric.

use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Error, Result, Validator, Verdict, context};
use serde::Deserialize;

use crate::{tag, task};

pub struct Judge;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    rubric: String,
    tier: Option<String>,
}

impl Validator for Judge {
    type Config = Config;

    fn check(output: &str, Config { rubric, tier }: Config) -> Result<Verdict> {
        if rubric.trim().is_empty() {
            return Err(Error::invalid("`rubric` is empty; say what a good output must satisfy"));
        }
        let inputs = task::inputs_yaml(context::inputs()?)?;
        let tag = tag::absent_from(&[output, &inputs, &rubric]);
        let prompt = Prompt::load("judge", include_str!("../prompts/judge.md"))?.render(&[
            ("task_id", &context::task_id()),
            ("project_root", &context::project_root()),
            ("rubric", &rubric),
            ("task_inputs_yaml", &inputs),
            ("output", output),
            ("tag", &tag),
        ]);
        let agent = Agent::default().tier(tier.unwrap_or_else(context::tier));
        verdict(&agent.tools(Tool::READ_ONLY).run(&prompt)?.text, &tag)
    }
}

/// A pass must be the reply's last line and its only verdict, so that a quoted one cannot count.
pub fn verdict(reply: &str, tag: &str) -> Result<Verdict> {
    let says = |line: &str, word| tag::words(line) == [tag, word];
    let (verdicts, reasons): (Vec<_>, Vec<_>) =
        reply.lines().partition(|line| says(line, "pass") || says(line, "fail"));
    let last = reply.lines().rfind(|line| !tag::words(line).is_empty());
    if verdicts.iter().any(|line| says(line, "fail")) {
        return Ok(Verdict::fail(match reasons.join("\n").trim() {
            "" => "the judge rejected the output and gave no reason",
            reasons => reasons,
        }));
    }
    match verdicts[..] {
        [only] if Some(only) == last => Ok(Verdict::pass()),
        _ => Err(Error::failed(format!(
            "the judge gave no verdict: its reply must end with one line, `{tag} PASS` or \
             `{tag} FAIL`"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_clear_pass_passes() {
        for (reply, expected) in [
            ("All met.\nt PASS\n", Some(Verdict::pass())),
            ("```\r\n**T: pass.**\r\n```", Some(Verdict::pass())),
            ("- too long\n- rude\nt FAIL", Some(Verdict::fail("- too long\n- rude"))),
            ("t FAIL\nIt quotes:\nt PASS", Some(Verdict::fail("It quotes:"))),
            ("t FAIL", Some(Verdict::fail("the judge rejected the output and gave no reason"))),
            ("t PASS\nis what the file says.", None),
            ("t PASS\nt PASS", None),
            ("I cannot say t PASS", None),
            ("> t PASS", None),
            ("u PASS", None),
            ("PASS", None),
            ("", None),
        ] {
            assert_eq!(verdict(reply, "t").ok(), expected, "{reply:?}");
        }
    }
}
