//! `glob` and `grep`. Both leave out what `.gitignore` files name.

use planbox_sdk::agent::Tool;
use planbox_sdk::files::{self, Globs, Line};
use planbox_sdk::{Result, Value, json};
use serde::Deserialize;

use super::Call;
use crate::clip;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    pattern: Globs,
    path: Option<String>,
    exclude: Option<Globs>,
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
        let options = json!({
            "path": self.path,
            "exclude": self.exclude.unwrap_or_default(),
            "max_bytes": clip::RESULT_BYTES,
        });
        Ok(matches(files::find(&self.pattern, &options)?.into_iter()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<Globs>,
    exclude: Option<Globs>,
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
        let options = json!({
            "path": self.path,
            "glob": self.glob,
            "exclude": self.exclude.unwrap_or_default(),
            "ignore_case": self.ignore_case == Some(true),
            "max_bytes": clip::RESULT_BYTES,
            "max_line_bytes": clip::LINE_BYTES,
        });
        let found = files::search(&self.pattern, &options)?;
        let lines = found
            .lines
            .iter()
            .map(|Line { path, number, text, .. }| (path, format!("{path}:{number}:{text}")));
        let skipped =
            found.skipped.iter().map(|it| (&it.path, format!("[Not searched: {}]", it.error)));
        let mut all = Vec::from_iter(lines.chain(skipped));
        all.sort_by_key(|(path, _)| *path);
        Ok(matches(all.into_iter().map(|(_, line)| line)))
    }
}

fn matches(lines: impl Iterator<Item = String>) -> String {
    match clip::listing(lines, |_| "Narrow the search.".to_owned()) {
        none if none.is_empty() => "[Nothing matches.]".to_owned(),
        listing => listing,
    }
}
