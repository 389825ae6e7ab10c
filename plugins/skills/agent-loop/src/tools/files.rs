//! `read`, `write` and `edit`.

use planbox_sdk::agent::Tool;
use planbox_sdk::{Error, Result, Value, files, json};
use serde::Deserialize;

use super::Call;
use crate::clip;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

impl Call for Read {
    const TOOL: Tool = Tool::Read;
    const NAME: &str = "read";
    const DESCRIPTION: &str = "Read a text file. Each line comes after its number and a tab.";
    const REQUIRED: &[&str] = &["path"];

    fn properties() -> Value {
        json!({
            "path": { "type": "string" },
            "offset": { "type": "integer", "description": "The first line, counting from 1." },
            "limit": { "type": "integer", "description": "How many lines." },
        })
    }

    fn call(self) -> Result<String> {
        let content = files::read(&self.path)?;
        if content.contains(&0) {
            return Err(Error::invalid(format!("{} is not a text file", self.path)));
        }
        let text = String::from_utf8_lossy(&content);
        Ok(self.excerpt(text.strip_prefix('\u{feff}').unwrap_or(&text)))
    }
}

impl Read {
    fn excerpt(&self, text: &str) -> String {
        let first = self.offset.unwrap_or(1).max(1);
        let wanted = (1..).zip(text.lines()).skip(first - 1).take(self.limit.unwrap_or(usize::MAX));
        let lines =
            wanted.map(|(n, line)| format!("{n}\t{}", clip::middle(line, clip::LINE_BYTES)));
        match clip::listing(lines, |shown| format!("Go on with offset {}.", first + shown)) {
            none if none.is_empty() => format!("[The file has {} lines.]", text.lines().count()),
            excerpt => excerpt,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Write {
    path: String,
    content: String,
}

impl Call for Write {
    const TOOL: Tool = Tool::Write;
    const NAME: &str = "write";
    const DESCRIPTION: &str = "Create a file and its folders, or replace a file whole.";
    const REQUIRED: &[&str] = &["path", "content"];

    fn properties() -> Value {
        json!({ "path": { "type": "string" }, "content": { "type": "string" } })
    }

    fn call(self) -> Result<String> {
        files::write(&self.path, &self.content)?;
        Ok(format!("Wrote {}.", self.path))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Edit {
    path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

impl Call for Edit {
    const TOOL: Tool = Tool::Edit;
    const NAME: &str = "edit";
    const DESCRIPTION: &str = "Replace exact text in a file. `old_string` must occur once, \
                               unless `replace_all` is true. Leave out the line numbers.";
    const REQUIRED: &[&str] = &["path", "old_string", "new_string"];

    fn properties() -> Value {
        json!({
            "path": { "type": "string" },
            "old_string": { "type": "string" },
            "new_string": { "type": "string" },
            "replace_all": { "type": "boolean" },
        })
    }

    fn call(self) -> Result<String> {
        // Not `read_text`, which would drop a byte order mark.
        let text = String::from_utf8(files::read(&self.path)?)
            .map_err(|_| Error::invalid(format!("{} is not UTF-8 text", self.path)))?;
        files::write(&self.path, self.apply(&text)?)?;
        Ok(format!("Edited {}.", self.path))
    }
}

impl Edit {
    fn apply(&self, text: &str) -> Result<String> {
        let (old, new) = self.with_line_ends_of(text);
        let fault = match text.find(&old) {
            _ if old.is_empty() => "is empty; use `write` for a whole file",
            None => "is not in the file; read it again and copy the text exactly",
            first if first != text.rfind(&old) && self.replace_all != Some(true) => {
                "occurs more than once; add the lines around it, or set `replace_all`"
            }
            Some(_) => return Ok(text.replace(&old, &new)),
        };
        Err(Error::invalid(format!("`old_string` {fault}")))
    }

    /// `read` shows no carriage returns, so the model sends none.
    fn with_line_ends_of(&self, text: &str) -> (String, String) {
        let crlf = |part: &str| part.replace("\r\n", "\n").replace('\n', "\r\n");
        let old = crlf(&self.old_string);
        if text.contains("\r\n") && text.contains(&old) {
            (old, crlf(&self.new_string))
        } else {
            (self.old_string.clone(), self.new_string.clone())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn read_gives_the_lines_asked_for() {
        for (text, offset, limit, excerpt) in [
            ("a\r\nb", None, None, "1\ta\n2\tb\n"),
            ("a\nb\nc", Some(2), Some(1), "2\tb\n"),
            ("a", Some(0), None, "1\ta\n"),
            ("a\nb\n", Some(usize::MAX), None, "[The file has 2 lines.]"),
            ("", None, None, "[The file has 0 lines.]"),
        ] {
            assert_eq!(Read { path: String::new(), offset, limit }.excerpt(text), excerpt);
        }
    }

    #[test]
    fn edit_changes_one_sure_place_and_keeps_line_ends() {
        for (text, old, new, all, expected) in [
            ("a b", "b", "c", false, Ok("a c")),
            ("a a", "a", "c", true, Ok("c c")),
            ("\u{feff}a\r\nb\r\n", "a\nb", "a\nc", false, Ok("\u{feff}a\r\nc\r\n")),
            ("a\r\n", "a", "a\nb", false, Ok("a\r\nb\r\n")),
            ("a\r\nb\nc\n", "b\nc", "d\ne", false, Ok("a\r\nd\ne\n")),
            ("a a", "a", "c", false, Err("more than once")),
            ("aaa", "aa", "c", false, Err("more than once")),
            ("a", "b", "c", true, Err("not in the file")),
            ("a", "", "c", true, Err("empty")),
        ] {
            let (old_string, new_string) = (old.into(), new.into());
            let edit = Edit { path: String::new(), old_string, new_string, replace_all: Some(all) };
            match (edit.apply(text), expected) {
                (Err(error), Err(cause)) => assert!(error.message.contains(cause), "{error}"),
                (edited, expected) => assert_eq!(edited.as_deref().ok(), expected.ok(), "{text:?}"),
            }
        }
    }
}
