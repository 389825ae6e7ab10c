//! `write-plan`: an agent drafts a plan until one passes the static checks.

use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Error, Outcome, Result, context, files, tasks, text};
use serde::Deserialize;

use crate::reply;
use crate::task::Task;

pub const NAME: &str = "write-plan";
const DEFAULT_DRAFTS: u32 = 3;

#[derive(Deserialize)]
struct Input {
    #[serde(alias = "arguments")]
    goal: String,
    path: Option<String>,
    max_drafts: Option<u32>,
}

pub fn run(task: &Task) -> Result<Outcome> {
    let Input { goal, path, max_drafts } = Input::deserialize(&task.inputs)
        .map_err(|cause| Error::invalid(format!("{cause}; see `planbox plugin inspect {NAME}`")))?;
    let path = path.as_deref();
    if let Some(taken) = refuse_if_taken(path)? {
        return Ok(taken);
    }
    let root = root_from(path).unwrap_or_else(context::project_root);
    let brief = brief(&goal, &root, task.feedback.as_deref())?;
    let again = Prompt::load("write-plan-again", include_str!("../prompts/write-plan-again.md"))?;
    let agent = Agent::default().tools(Tool::READ_ONLY);

    let drafts = max_drafts.unwrap_or(DEFAULT_DRAFTS);
    let (mut prompt, mut problems) = (brief.clone(), String::new());
    for number in 1..=drafts {
        let reply = match reply::converse(&agent, prompt)? {
            Outcome::Done(reply) => reply,
            blocked @ Outcome::Blocked(_) => return Ok(blocked),
        };
        let draft = format!("{}\n", text::unfenced(&reply).unwrap_or(&reply).trim_end());
        problems = check(&draft, &root)?;
        if problems.is_empty() {
            return save(draft, path);
        }
        context::log(format!("draft {number} was refused:\n{problems}"));
        prompt =
            format!("{brief}\n{}", again.render(&[("draft", &draft), ("problems", &problems)]));
    }
    Ok(Outcome::blocked(format!(
        "no draft passed the static checks; raise `max_drafts` ({drafts}), narrow the goal, or \
         use a stronger model. The last had:\n{problems}"
    )))
}

fn brief(goal: &str, root: &str, feedback: Option<&str>) -> Result<String> {
    let plugins = tasks::plugins()?.into_iter().map(|plugin| {
        let schema = plugin.input_schema.map(|schema| format!("\n  {schema}")).unwrap_or_default();
        format!("- {} `{}`: {}{schema}", plugin.role, plugin.name, plugin.description.trim())
    });
    let brief = Prompt::load(NAME, include_str!("../prompts/write-plan.md"))?.render(&[
        ("goal", goal),
        ("plugins", &plugins.collect::<Vec<_>>().join("\n")),
        ("plan_root", root),
        ("project_root", &context::project_root()),
    ]);
    Ok(feedback.map(|feedback| format!("{feedback}\n\n")).unwrap_or_default() + &brief)
}

/// A list with a line for each problem.
fn check(draft: &str, root: &str) -> Result<String> {
    let mut problems = tasks::check(&draft.into())?;
    // The host cannot judge this field, as it does not know where the file will lie. Version 2
    // could do without it, but the project would then be wherever the plan is started.
    if !declared_root(draft).is_some_and(|it| it == root || it == context::project_root()) {
        problems.push(format!("the plan must have the line `project_root: {root}`"));
    }
    Ok(problems.iter().map(|problem| format!("- {problem}")).collect::<Vec<_>>().join("\n"))
}

fn declared_root(draft: &str) -> Option<&str> {
    let value = draft.lines().find_map(|line| line.strip_prefix("project_root:"))?;
    Some(value.split(" #").next()?.trim().trim_matches(['"', '\'']))
}

/// The way from the plan's file back to the project, if that is a plain one.
fn root_from(path: Option<&str>) -> Option<String> {
    let path = path.unwrap_or("plan.yaml");
    let parts: Vec<_> = path.split('/').filter(|part| !["", "."].contains(part)).collect();
    if path.starts_with('/') || parts.contains(&"..") {
        return None;
    }
    let folders = parts.len().saturating_sub(1);
    Some(if folders == 0 { ".".to_owned() } else { vec![".."; folders].join("/") })
}

fn refuse_if_taken(path: Option<&str>) -> Result<Option<Outcome>> {
    let Some(path) = path else { return Ok(None) };
    let refusal = format!("{path} exists already; move it away, or give another `path`");
    Ok(files::stat(path)?.map(|_| Outcome::blocked(refusal)))
}

fn save(plan: String, path: Option<&str>) -> Result<Outcome> {
    // Drafting takes long enough for a file to appear.
    if let Some(taken) = refuse_if_taken(path)? {
        return Ok(taken);
    }
    path.map(|path| files::write(path, &plan)).transpose()?;
    Ok(Outcome::text(plan))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_leads_from_the_file_to_the_project() {
        for (path, root) in [
            (None, Some(".")),
            (Some("./plan.yaml"), Some(".")),
            (Some("a//b/plan.yaml"), Some("../..")),
            (Some("../plan.yaml"), None),
            (Some("/tmp/plan.yaml"), None),
        ] {
            assert_eq!(root_from(path).as_deref(), root, "{path:?}");
        }
    }
}
