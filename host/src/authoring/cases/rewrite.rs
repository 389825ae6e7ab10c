//! Replacing a case's `expect` in its file, and leaving the author's other lines as they are.

use std::io::Write;

use anyhow::{Context, ensure};

use super::expect::as_yaml;
use super::{Fields, Suite, parse};
use crate::yaml::{Locator, Place};

impl Suite {
    /// Gives each case, known by its position, a new `expect`.
    pub fn update(&self, changes: &[(usize, Fields)]) -> anyhow::Result<()> {
        let mut text = self.text.clone();
        for (index, expect) in changes {
            text = with_expectation(&text, *index, expect).with_context(|| {
                format!("cannot update `{}` in {}", self.cases[*index].name, self.path.display())
            })?;
        }
        let save = || {
            let path = self.path.canonicalize()?;
            let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            file.write_all(text.as_bytes())?;
            file.as_file().set_permissions(path.metadata()?.permissions())?;
            anyhow::Ok(file.persist(path).map(drop)?)
        };
        save().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn with_expectation(text: &str, index: usize, expect: &Fields) -> anyhow::Result<String> {
    let mut intended = parse(text)?;
    let had_one = intended[index].get("expect").is_some();
    intended[index]["expect"] = expect.clone().into();

    // Without an `expect`, this finds the case's first key.
    let key = Locator::new(text).find(&Place::root().index(index).key("expect"), true).start;
    let column = key - text[..key].rfind('\n').map_or(0, |newline| newline + 1);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let margin = format!("{newline}{}", " ".repeat(column));
    let indented = |line: &str| match line {
        "" => newline.to_owned(),
        _ => format!("{margin}  {line}"),
    };
    let block = format!("expect:{}", String::from_iter(as_yaml(expect).lines().map(indented)));

    let end = key + block_length(&text[key..], column + usize::from(had_one));
    let before = if had_one { text[..key].to_owned() } else { format!("{}{margin}", &text[..end]) };
    let after = if end == text.len() { newline } else { &text[end..] };
    let updated = format!("{before}{block}{after}");
    ensure!(
        parse(&updated).is_ok_and(|cases| cases == intended),
        "write the case with one key a line and no anchor in its `expect`, or edit it by hand"
    );
    Ok(updated)
}

/// Of the first line and those after it that are indented by `depth` or more, without the last
/// line break.
fn block_length(text: &str, depth: usize) -> usize {
    let (mut offset, mut end) = (0, 0);
    for line in text.split_inclusive('\n') {
        let content = line.trim_start();
        if offset == 0 || (!content.is_empty() && line.len() - content.len() >= depth) {
            end = offset + line.trim_end_matches(['\r', '\n']).len();
        } else if !content.is_empty() && !content.starts_with('#') {
            break;
        }
        offset += line.len();
    }
    end
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn updated(text: &str, index: usize) -> anyhow::Result<String> {
        with_expectation(text, index, json!({ "value": "é\n\nb" }).as_object().unwrap())
    }

    #[test]
    fn only_the_expectation_changes() {
        let new = "expect:\n    value: |-\n      é\n\n      b";
        let cases = [
            (
                "# é\n- name: a\n  expect: {value: 1}\n\n# b\n- name: b\n",
                0,
                "# é\n- name: a\n  NEW\n\n# b\n- name: b\n",
            ),
            ("- expect:\n    value: 1\n\n    log: x\n  name: a # c\n", 0, "- NEW\n  name: a # c\n"),
            (
                "- name: a\n  value:\n  - 1\n\n- name: b\n",
                0,
                "- name: a\n  value:\n  - 1\n  NEW\n\n- name: b\n",
            ),
            ("- name: a\n- name: b\n  expect:", 1, "- name: a\n- name: b\n  NEW\n"),
        ];
        for (text, index, expected) in cases {
            let expected = expected.replace("NEW", new);
            assert_eq!(updated(text, index).unwrap(), expected);
            let crlf = |text: &str| text.replace('\n', "\r\n");
            assert_eq!(updated(&crlf(text), index).unwrap(), crlf(&expected));
        }
    }

    #[test]
    fn an_edit_that_would_change_anything_else_is_refused() {
        for text in
            ["- {name: a, expect: {}}", "- name: a\n  expect: &e {}\n- name: b\n  expect: *e"]
        {
            assert!(updated(text, 0).unwrap_err().to_string().contains("one key a line"));
        }
    }
}
