//! From an agent's reply to an outcome, by way of any questions for the user.

use planbox_model_text::Voice;
use planbox_sdk::agent::Agent;
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Outcome, Result, human};

/// How often one attempt may go back to the user.
const MAX_QUESTIONS: usize = 3;

#[derive(Debug, PartialEq)]
pub enum Reply<'a> {
    Output,
    Blocked(&'a str),
    NeedsContext(&'a str),
}

/// Runs `agent` on `prompt` until it gives an output or is blocked.
pub fn converse(agent: &Agent, prompt: String) -> Result<Outcome> {
    let reply = agent.run(&prompt)?.text;
    settle(agent, prompt, reply)
}

/// As [`converse`], given the first reply.
pub fn settle(agent: &Agent, mut prompt: String, mut reply: String) -> Result<Outcome> {
    let mut asked = 0;
    loop {
        let question = match read(&reply) {
            Reply::Output => return Ok(Outcome::Done(reply)),
            Reply::Blocked(reason) => return Ok(Outcome::blocked(reason)),
            Reply::NeedsContext(question) if asked == MAX_QUESTIONS => {
                let reason = format!("after {asked} answers the agent still asks: {question}");
                return Ok(Outcome::blocked(reason));
            }
            Reply::NeedsContext(question) => question,
        };
        let template = Prompt::load("answer", include_str!("../prompts/answer.md"))?;
        let answer = human::ask(question)?;
        asked += 1;
        prompt.push('\n');
        prompt.push_str(&template.render(&[("question", question), ("answer", &answer)]));
        reply = agent.run(&prompt)?.text;
    }
}

pub fn read(reply: &str) -> Reply<'_> {
    let planbox_model_text::Reply { text: reply, lines } = planbox_model_text::Reply::new(reply);
    let voices = || lines.iter().filter(|line| !line.text.trim().is_empty()).map(|line| line.voice);
    // A reply that is indented as a whole quotes nothing.
    if voices().next() == Some(Voice::Quoted) && voices().any(|voice| voice != Voice::Quoted) {
        return Reply::Output;
    }
    if let Some(reason) = after("BLOCKED", reply, "the agent gave no reason") {
        return Reply::Blocked(reason);
    }
    after("NEEDS_CONTEXT", reply, "The agent needs more context. What should it know?")
        .map_or(Reply::Output, Reply::NeedsContext)
}

/// What follows `KEYWORD:`, which models like to dress in Markdown. Capitals are required,
/// because `blocked: false` is a fair output.
fn after<'a>(keyword: &str, reply: &'a str, if_nothing: &'a str) -> Option<&'a str> {
    let (label, rest) = reply.split_once(':')?;
    let opening = label.trim_start_matches(|c: char| c.is_whitespace() || c == '#');
    let (marks, closed) = opening.split_once(keyword)?;
    if ![marks, closed].iter().all(|marks| marks.chars().all(|c| "*_`".contains(c))) {
        return None;
    }
    // Prompts show the keyword in backticks. More than that in them, amid other text, is quoted.
    let is_in_code = marks.contains('`') && !closed.contains('`') && !rest.starts_with('`');
    if is_in_code
        && rest.split_once('`').is_some_and(|(_, after)| after.contains(char::is_alphanumeric))
    {
        return None;
    }
    let rest = rest.strip_prefix(marks).unwrap_or(rest).trim();
    Some(if rest.is_empty() { if_nothing } else { rest })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_leading_keyword_counts() {
        for (reply, meaning) in [
            ("BLOCKED: no file", Reply::Blocked("no file")),
            ("\r\n BLOCKED:no file\r\n", Reply::Blocked("no file")),
            ("**BLOCKED:** `a` is gone", Reply::Blocked("`a` is gone")),
            ("## **BLOCKED**: no file", Reply::Blocked("no file")),
            ("```\nBLOCKED: no file\n```", Reply::Blocked("no file")),
            ("BLOCKED:", Reply::Blocked("the agent gave no reason")),
            ("NEEDS_CONTEXT: Which: a\nor b?", Reply::NeedsContext("Which: a\nor b?")),
            ("\u{feff}__BLOCKED:__ no file", Reply::Blocked("no file")),
            ("`BLOCKED:` no file", Reply::Blocked("no file")),
            ("    BLOCKED: no file\n", Reply::Blocked("no file")),
            ("`BLOCKED: port 25` is the log's last line.", Reply::Output),
            ("    BLOCKED: port 25\n\nSo the log ends.", Reply::Output),
            ("```\nBLOCKED: port 25\n```\nSo the log ends.", Reply::Output),
            ("> NEEDS_CONTEXT: why\n\nSo the log ends.", Reply::Output),
            ("blocked: false", Reply::Output),
            ("BLOCKED_BY: 3", Reply::Output),
            ("Done.\nBLOCKED: no", Reply::Output),
            (r#"{"BLOCKED": 1}"#, Reply::Output),
            ("", Reply::Output),
        ] {
            assert_eq!(read(reply), meaning, "{reply:?}");
        }
    }
}
