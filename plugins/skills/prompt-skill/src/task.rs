//! One task, and the prompt that an agent gets for it.

use planbox_model_text::yaml;
use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Error, Map, Outcome, Result, Value, context, files, json};
use serde::Deserialize;

use crate::reply;
use crate::skill_file::SkillFile;

pub type Inputs = Map<String, Value>;

/// Where a task's instructions come from.
pub enum Source {
    Skill(SkillFile),
    /// The task's own `prompt` input.
    Prompt,
}

pub struct Task {
    pub id: String,
    pub inputs: Inputs,
    pub feedback: Option<String>,
}

/// What a `prompt` task's inputs withhold from its agent.
#[derive(Default, PartialEq, Deserialize)]
pub struct Limits {
    tools: Option<Vec<Tool>>,
    max_turns: Option<u32>,
}

impl Source {
    /// Tells from the name and folder that the host called this component with.
    pub fn find() -> Result<Self> {
        match SkillFile::in_home()? {
            Some(skill) => Ok(Self::Skill(skill)),
            None if context::name() == "prompt" => Ok(Self::Prompt),
            None => Err(Error::invalid(
                "there is no SKILL.md to run; as the task's `skill`, name a folder that has one",
            )),
        }
    }
}

impl Task {
    pub fn run(&self, source: &Source) -> Result<Outcome> {
        let mut agent = self.limits(source)?.agent();
        if let Some(schema) = reply_schema()? {
            agent = agent.reply_schema(schema);
        }
        reply::converse(&agent, self.prompt(source)?)
    }

    pub fn limits(&self, source: &Source) -> Result<Limits> {
        match source {
            Source::Skill(_) => Ok(Limits::default()),
            Source::Prompt => Limits::deserialize(&self.inputs)
                .map_err(|cause| Error::invalid(format!("input `tools` or `max_turns`: {cause}"))),
        }
    }

    /// The feedback is no part of the template, so that a project's own cannot lose it.
    pub fn prompt(&self, source: &Source) -> Result<String> {
        let prompt = match source {
            Source::Skill(skill) => self.skill_prompt(skill)?,
            Source::Prompt => self.own_prompt()?,
        };
        Ok(match &self.feedback {
            Some(feedback) => format!("{feedback}\n\n{prompt}"),
            None => prompt,
        })
    }

    fn skill_prompt(&self, skill: &SkillFile) -> Result<String> {
        let template = Prompt::load("skill", include_str!("../prompts/skill.md"))?;
        let values = [
            ("task_id", &*self.id),
            ("skill_body", &skill.body(self.inputs.get("arguments"))),
            ("skill_folder", &skill.folder),
            ("task_inputs_yaml", &inputs_yaml(self.inputs.clone())),
        ];
        render(&template, &values)
    }

    fn own_prompt(&self) -> Result<String> {
        let template = Prompt::load("prompt", include_str!("../prompts/prompt.md"))?;
        let prompt = self.inputs.get("prompt").and_then(Value::as_str);
        let prompt = prompt.filter(|prompt| !prompt.trim().is_empty()).ok_or_else(|| {
            Error::invalid("input `prompt` must be text that says what the agent is to do")
        })?;
        let mut others = self.inputs.clone();
        others.retain(|name, _| !["prompt", "tools", "max_turns"].contains(&name.as_str()));
        let others = inputs_yaml(others);
        render(
            &template,
            &[("task_id", &self.id), ("prompt", prompt), ("task_inputs_yaml", &others)],
        )
    }
}

impl Limits {
    pub fn agent(&self) -> Agent {
        let mut agent = Agent::default();
        if let Some(tools) = &self.tools {
            agent = agent.tools(tools);
        }
        if let Some(turns) = self.max_turns {
            agent = agent.max_turns(turns);
        }
        agent
    }
}

/// That of the task's `json_schema` validator, which reports a file that cannot be read.
fn reply_schema() -> Result<Option<Value>> {
    let mut schemas = context::expected_schemas()?.into_iter();
    let Some((_, config)) = schemas.find(|(name, _)| name == "json_schema") else {
        return Ok(None);
    };
    Ok(match config["file"].as_str() {
        Some(file) if context::is_new("reply_schema") => {
            files::read_text(file).ok().and_then(|text| serde_yaml::from_str(&text).ok())
        }
        _ => config.get("schema").cloned(),
    })
}

/// Fills in `values` and the placeholders that every task's template has.
pub fn render(template: &Prompt, values: &[(&str, &str)]) -> Result<String> {
    let common = [
        ("skill_name", &*context::name()),
        ("project_root", &context::project_root()),
        ("workspace", &context::workspace()),
        ("expected_output_schema", &schemas_yaml(context::expected_schemas()?)),
    ];
    Ok(template.render(&[values, &common].concat()))
}

pub fn inputs_yaml(inputs: Inputs) -> String {
    if inputs.is_empty() { "none".to_owned() } else { yaml(&inputs.into()) }
}

fn schemas_yaml(schemas: Vec<(String, Value)>) -> String {
    if schemas.is_empty() {
        return "unspecified".to_owned();
    }
    yaml(&schemas.into_iter().map(|(name, config)| json!({ name: config })).collect())
}
