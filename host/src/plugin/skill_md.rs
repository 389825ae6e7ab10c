//! The front matter of a `SKILL.md`.
//!
//! Published front matter is often not valid YAML, and the programs that it was written for accept
//! it. So each top-level key is read alone, and as plain text where it is not YAML.

use serde_json::Value;

use super::manifest::{Entry, Pattern};
use crate::grant::Grant;
use crate::yaml;

pub const FILE_NAME: &str = "SKILL.md";

/// What a skill that lists no tools may use, as far as the user grants it.
const ANY_TOOL: &str = "Write, Bash, mcp__*";

pub fn entry(text: &str) -> Entry {
    let tools = field(text, "allowed-tools").unwrap_or_else(|| ANY_TOOL.to_owned());
    let mut requests = vec![Grant::Agent];
    let wanted = tool_names(&tools).flat_map(requests_of).chain(["read:*".to_owned()]);
    for request in wanted.filter_map(|request| request.parse().ok()) {
        if !requests.contains(&request) {
            requests.push(request);
        }
    }
    let description = field(text, "description").unwrap_or_default();
    Entry { description, requests, requires: vec![Pattern::fixed("agent")], ..Entry::default() }
}

/// A top-level key's value. A list comes back with commas between its items.
fn field(text: &str, key: &str) -> Option<String> {
    let mut lines = text.trim_start().lines();
    lines.next().filter(|first| first.trim_end() == "---")?;
    let mut lines = lines.take_while(|line| !["---", "..."].contains(&line.trim_end()));
    let first = lines.find_map(|line| {
        let (name, value) = line.split_once(':')?;
        (name.trim_end().to_lowercase().replace('_', "-") == key).then_some(value)
    })?;
    let continues = |line: &&str| line.is_empty() || line.starts_with([' ', '\t', '-', ']', '#']);
    let written: Vec<&str> = std::iter::once(first).chain(lines.take_while(continues)).collect();

    let as_yaml = format!("value: {}\n", written.join("\n"));
    Some(
        match yaml::read(&as_yaml, 4 * as_yaml.len() as u64)
            .as_ref()
            .map(|document| &document.value["value"])
        {
            Ok(Value::String(text)) => text.trim().to_owned(),
            Ok(Value::Array(items)) if items.iter().all(Value::is_string) => {
                items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
            }
            _ => written
                .iter()
                .map(|line| line.trim())
                .collect::<Vec<_>>()
                .join(" ")
                .trim()
                .to_owned(),
        },
    )
}

/// Splits `Read, Bash(git log:*)` at whatever stands between tools.
fn tool_names(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_u32;
    let separates = move |c: char| {
        depth = if c == '(' { depth + 1 } else { depth.saturating_sub(u32::from(c == ')')) };
        depth == 0 && (c.is_whitespace() || ",[]\"'".contains(c))
    };
    list.split(separates).filter(|tool| !tool.is_empty())
}

fn requests_of(tool: &str) -> Vec<String> {
    let (name, scope) =
        tool.strip_suffix(')').and_then(|tool| tool.split_once('(')).unwrap_or((tool, "*"));
    if let Some(tool) = name.strip_prefix("mcp__") {
        return vec![format!("mcp:{}", tool.replacen("__", "/", 1))];
    }
    match name.to_lowercase().as_str() {
        "write" | "edit" | "multiedit" | "notebookedit" => vec![format!("write:{scope}")],
        "bash" => {
            let prefix =
                Some(scope.trim_end_matches(['*', ':', ' '])).filter(|prefix| !prefix.is_empty());
            // Whether a program may open connections is the user's to say.
            vec![format!("run:{}", prefix.unwrap_or("*")), "net:*".to_owned()]
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(front_matter: &str, description: &str, requests: &str) {
        for newline in ["\n", "\r\n"] {
            let entry = entry(
                &format!("\n---\n{front_matter}\n---\n# Body\ndescription: no")
                    .replace('\n', newline),
            );
            let found: Vec<_> = entry.requests.iter().map(Grant::to_string).collect();
            assert_eq!(
                (entry.description.as_str(), found.join(", ").as_str()),
                (description, requests)
            );
        }
    }

    #[test]
    fn front_matter_need_not_be_yaml() {
        let any = "agent, write:*, run:*, net:*, mcp:*, read:*";
        check("description: Use when: it rains\nargument-hint: [a] [b]", "Use when: it rains", any);
        check("Description: >\n  Two\n  lines\nname: x", "Two lines", any);
        check("description: \"Quoted\"", "Quoted", any);
        check("name: x", "", any);
    }

    #[test]
    fn allowed_tools_become_requests() {
        let git = "agent, run:git, net:*, read:*";
        check("allowed-tools: [\"Read\",\"Bash(git:*)\"]", "", git);
        check("allowed-tools: Read Bash(git *)", "", git);
        check("allowed-tools:\n- Read\n- Bash(git:*)\nname: x", "", git);
        check(
            "allowed_tools: Edit(src/**), Bash(git log:*)",
            "",
            "agent, write:src/**, run:git log, net:*, read:*",
        );
        check(
            "allowed-tools: mcp__a__get__It, mcp__b__*",
            "",
            "agent, mcp:a/get__It, mcp:b, read:*",
        );
        check("allowed-tools: []", "", "agent, read:*");
        check("allowed-tools:", "", "agent, read:*");
    }
}
