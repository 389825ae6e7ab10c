//! A family-bundle: one agent call for several tasks.

use planbox_model_text::yaml;
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Error, Outcome, Result, Value, json};

use crate::task::{self, Source, Task};
use crate::{reply, tag};

/// One result for each of `tasks`, in order.
pub fn run(source: &Source, tasks: &[Task]) -> Result<Vec<Result<Outcome>>> {
    let limits: Vec<_> = tasks.iter().map(|task| task.limits(source)).collect();
    let alone: Result<Vec<_>> = tasks.iter().map(|task| task.prompt(source)).collect();
    let (agent, alone) = match (limits.first(), alone) {
        (Some(first @ Ok(shared)), Ok(alone)) if limits.iter().all(|each| each == first) => {
            (shared.agent(), alone)
        }
        // One agent cannot have two sets of tools, and one task's bad input is its own failure.
        _ => return Ok(tasks.iter().map(|task| task.run(source)).collect()),
    };
    let (prompt, tag) = prompt(source, tasks)?;
    let reply = match reply::converse(&agent, prompt)? {
        Outcome::Done(reply) => reply,
        blocked @ Outcome::Blocked(_) => return Ok(vec![Ok(blocked); tasks.len()]),
    };
    let parts = Parts::new(&reply, &tag);
    let settle = |(number, prompt)| reply::settle(&agent, prompt, parts.of(number)?);
    Ok((1..).zip(alone).map(settle).collect())
}

/// The prompt, and the tag that its reply is to use.
fn prompt(source: &Source, tasks: &[Task]) -> Result<(String, String)> {
    let (body, folder) = match source {
        Source::Skill(skill) => (skill.shared_body(), skill.folder.as_str()),
        Source::Prompt => ("Do what the item's `prompt` input says.".to_owned(), "none"),
    };
    let items = yaml(&(1..).zip(tasks).map(item).collect());
    let tag = tag::absent_from(&[&body, &items]);
    let template = Prompt::load("bundle", include_str!("../prompts/bundle.md"))?;
    let values =
        [("skill_body", &*body), ("skill_folder", folder), ("items_yaml", &items), ("tag", &tag)];
    Ok((task::render(&template, &values)?, tag))
}

fn item((number, task): (usize, &Task)) -> Value {
    let mut item = json!({ "item": number, "task_id": task.id, "inputs": task.inputs });
    if let Some(feedback) = &task.feedback {
        item["feedback"] = feedback.as_str().into();
    }
    item
}

/// A reply, cut at its `BEGIN` and `END` lines.
pub struct Parts<'a> {
    lines: Vec<&'a str>,
    marks: Vec<Mark>,
}

struct Mark {
    line: usize,
    begins: bool,
    item: usize,
}

impl<'a> Parts<'a> {
    pub fn new(reply: &'a str, tag: &str) -> Self {
        let lines: Vec<&str> = reply.split_inclusive('\n').collect();
        let marks = lines.iter().enumerate().filter_map(|(line, text)| {
            let [edge, found, item] = tag::words(text).try_into().ok()?;
            let mark = Mark { line, begins: edge == "begin", item: item.parse().ok()? };
            (found == tag && (mark.begins || edge == "end")).then_some(mark)
        });
        Self { marks: marks.collect(), lines }
    }

    /// An item's output. A mark too many fails it, as a quoted file may have supplied that mark.
    pub fn of(&self, item: usize) -> Result<String> {
        let count = self.marks.iter().filter(|mark| mark.item == item).count();
        let pair = self.marks.array_windows().find(|[begin, end]| {
            begin.item == item && end.item == item && begin.begins && !end.begins
        });
        match (count, pair) {
            (2, Some([begin, end])) => {
                let output = self.lines[begin.line + 1..end.line].concat();
                let line_ends = ["\r\n", "\n"];
                Ok(line_ends
                    .iter()
                    .find_map(|end| output.strip_suffix(end))
                    .unwrap_or_default()
                    .into())
            }
            (0, _) => Err(Error::failed("the agent's reply for the bundle leaves this item out")),
            _ => Err(Error::failed(
                "the agent's reply for the bundle does not put this item between one BEGIN line \
                 and one END line",
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_item_stands_or_falls_alone() {
        for (reply, outputs) in [
            ("BEGIN t 1\n a\n\nb\nEND t 1\nBEGIN t 2\nEND t 2", [Some(" a\n\nb"), Some("")]),
            (
                "Here:\nBEGIN t 2\nb\nEND t 2\n**Begin t 1**\r\na\r\n`END t 1`",
                [Some("a"), Some("b")],
            ),
            ("BEGIN t 1\r\na \r\nb\r\nEND t 1", [Some("a \r\nb"), None]),
            ("BEGIN t 2\nb\nEND t 2\nBEGIN t 3\nc\nEND t 3", [None, Some("b")]),
            ("BEGIN t 1\na\nBEGIN t 2\nb\nEND t 2", [None, Some("b")]),
            ("BEGIN t 1\na\nEND t 1\nBEGIN t 2\ncut", [Some("a"), None]),
            ("BEGIN t 1\nEND u 1\nBEGIN u 2\nEND t 1", [Some("END u 1\nBEGIN u 2"), None]),
            ("BEGIN t 1\na\nEND t 1\nb\nEND t 1\nBEGIN t 2\nb\nEND t 2", [None, Some("b")]),
            ("END t 1\na\nBEGIN t 1\nBEGIN t 2\nEND t 2\nBEGIN t 2\nEND t 2", [None, None]),
        ] {
            let parts = Parts::new(reply, "t");
            let found = [1, 2].map(|item| parts.of(item).ok());
            assert_eq!(found.each_ref().map(Option::as_deref), outputs, "{reply:?}");
        }
    }
}
