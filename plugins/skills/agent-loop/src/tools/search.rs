//! `glob` and `grep`. Both leave out what `.gitignore` files name.

use planbox_sdk::agent::Tool;
use planbox_sdk::{Error, Result, Value, files, json};
use planbox_walk::{OneOrMany, Patterns, Walk, text_of};
use regex_lite::{Regex, RegexBuilder};
use serde::Deserialize;

use super::Call;
use crate::clip;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    pattern: OneOrMany,
    path: Option<String>,
    exclude: Option<OneOrMany>,
}

impl Call for Glob {
    const TOOL: Tool = Tool::Glob;
    const NAME: &str = "glob";
    const DESCRIPTION: &str = "List the files that match a pattern such as `src/**/*.rs`. What git \
                               ignores is left out, unless `path` names it.";
    const REQUIRED: &[&str] = &["pattern"];

    fn properties() -> Value {
        json!({
            "pattern": { "type": "string", "description": "Relative to `path`." },
            "path": { "type": "string", "description": "The folder to search." },
            "exclude": { "type": "string", "description": "A glob for what to leave out." },
        })
    }

    fn call(self) -> Result<String> {
        let walk = walk(Patterns::paths(&self.pattern)?, self.exclude)?;
        Ok(matches(walk.files(self.path.as_deref().unwrap_or("."))?.into_iter()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<OneOrMany>,
    exclude: Option<OneOrMany>,
    ignore_case: Option<bool>,
}

impl Call for Grep {
    const TOOL: Tool = Tool::Grep;
    const NAME: &str = "grep";
    const DESCRIPTION: &str = "Find the lines that match a regular expression, as path:line:text. \
                               What git ignores is left out, unless `path` names it.";
    const REQUIRED: &[&str] = &["pattern"];

    fn properties() -> Value {
        json!({
            "pattern": { "type": "string" },
            "path": { "type": "string", "description": "The folder or file to search." },
            "glob": { "type": "string", "description": "Only files like this, such as `*.rs`." },
            "exclude": { "type": "string", "description": "A glob for what to leave out." },
            "ignore_case": { "type": "boolean" },
        })
    }

    fn call(self) -> Result<String> {
        let regex = RegexBuilder::new(&self.pattern)
            .case_insensitive(self.ignore_case == Some(true))
            .build()
            .map_err(|cause| Error::invalid(format!("`pattern`: {cause}")))?;
        let include = self.glob.as_ref().map_or_else(|| Ok(Patterns::all()), Patterns::filters)?;
        let paths = walk(include, self.exclude)?.files_at(self.path.as_deref().unwrap_or("."))?;
        Ok(matches(paths.iter().flat_map(|path| search(&regex, path))))
    }
}

fn walk(include: Patterns, exclude: Option<OneOrMany>) -> Result<Walk> {
    Ok(Walk { include, exclude: Patterns::filters(&exclude.unwrap_or_default())?, gitignore: true })
}

fn search(regex: &Regex, path: &str) -> Vec<String> {
    let text = match files::read(path) {
        Ok(content) => text_of(&content).unwrap_or_default(),
        Err(error) => return vec![format!("[Not searched: {error}]")],
    };
    (1..)
        .zip(text.lines())
        .filter(|(_, line)| regex.is_match(line))
        .map(|(number, line)| format!("{path}:{number}:{}", clip::middle(line, clip::LINE_BYTES)))
        .collect()
}

fn matches(lines: impl Iterator<Item = String>) -> String {
    match clip::listing(lines, |_| "Narrow the search.".to_owned()) {
        none if none.is_empty() => "[Nothing matches.]".to_owned(),
        listing => listing,
    }
}
