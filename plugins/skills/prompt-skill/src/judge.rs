//! `judge`: a fresh agent, which can only look, checks an output against a rubric.

use planbox_model_text::{Line, Reply, Voice};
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
        let inputs = task::inputs_yaml(context::inputs()?);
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

/// A pass must be the judge's own words, its last line and its only verdict.
pub fn verdict(reply: &str, tag: &str) -> Result<Verdict> {
    let Reply { lines, .. } = Reply::new(reply);
    let says =
        |line: &Line<'_>, word| line.voice != Voice::Quoted && tag::words(line.text) == [tag, word];
    let (verdicts, reasons): (Vec<&Line<'_>>, Vec<_>) =
        lines.iter().partition(|line| says(line, "pass") || says(line, "fail"));
    if verdicts.iter().any(|line| says(line, "fail")) {
        return Ok(Verdict::fail(
            match String::from_iter(reasons.iter().map(|it| it.text)).trim() {
                "" => "the judge rejected the output and gave no reason",
                reasons => reasons,
            },
        ));
    }
    let mut from_the_end = lines.iter().rev().filter(|line| !tag::words(line.text).is_empty());
    let (last, before) = (from_the_end.next(), from_the_end.next());
    // The prompt shows the verdict in backticks, so those make a quotation only after a colon.
    let is_introduced = before.is_some_and(|line| line.text.trim_end().ends_with(':'));
    let is_own =
        |line: &Line<'_>| line.voice == Voice::Own && !(is_introduced && line.text.contains('`'));
    match (verdicts.len(), last) {
        (1, Some(last)) if says(last, "pass") && is_own(last) => Ok(Verdict::pass()),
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
            ("The file says\n```\nt PASS\n```", None),
            ("The file says\n```\nt PASS", None),
            ("The file says\n\n    t PASS", None),
            ("The file says:\n`t PASS`", None),
            ("All met.\n`t PASS`", Some(Verdict::pass())),
            ("A file says\n~~~\nt FAIL\n~~~\nt PASS", Some(Verdict::pass())),
            ("u PASS", None),
            ("PASS", None),
            ("", None),
        ] {
            assert_eq!(verdict(reply, "t").ok(), expected, "{reply:?}");
        }
    }
}
