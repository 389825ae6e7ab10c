//! Whether the grants cover a tool call, as far as the agent has described it.

use serde_json::Value;

use crate::backend::{Action, Job, elements};

/// Where agents put a path among a tool's arguments.
const PATH_KEYS: [&str; 6] =
    ["path", "file_path", "filePath", "filepath", "absolute_path", "dir_path"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Granted,
    /// By `permits`, which has noted why.
    Denied,
    /// It says too little, or no grant is for what it would do.
    Unclear,
}

pub fn judge(call: &Value, job: &Job, permits: &dyn Fn(Action<'_>) -> bool) -> Verdict {
    let input = &call["rawInput"];
    let located = elements(&call["locations"]).iter().map(|location| &location["path"]);
    let paths = located.chain(PATH_KEYS.map(|key| &input[key])).filter_map(Value::as_str);
    let mut paths = Vec::from_iter(paths);
    let is_granted = match call["kind"].as_str().unwrap_or_default() {
        "think" => true,
        "read" if job.may_read && !paths.is_empty() => {
            paths.into_iter().all(|path| permits(Action::Read(path)))
        }
        "search" if job.may_search && input["url"].is_null() && input["query"].is_null() => {
            paths.push(".");
            paths.into_iter().all(|path| permits(Action::Read(path)))
        }
        "edit" | "delete" | "move" if !paths.is_empty() => {
            paths.into_iter().all(|path| permits(Action::Write(path)))
        }
        "execute" if job.access.programs.iter().any(Vec::is_empty) => true,
        "execute" => match commands(&input["command"]) {
            Some(commands) => commands.iter().all(|argv| permits(Action::Run(argv))),
            None => return Verdict::Unclear,
        },
        "" | "other" if is_of_granted_server(call["title"].as_str().unwrap_or_default(), job) => {
            true
        }
        _ => return Verdict::Unclear,
    };
    if is_granted { Verdict::Granted } else { Verdict::Denied }
}

/// Agents name such a tool in these ways.
fn is_of_granted_server(title: &str, job: &Job) -> bool {
    job.mcp.iter().filter(|access| access.tools.is_none()).map(|access| &access.name).any(|name| {
        title.starts_with(&format!("mcp__{name}__"))
            || title.starts_with(&format!("{name}_"))
            || title.ends_with(&format!("({name} MCP Server)"))
    })
}

/// The words of each program that a command starts, unless a shell could make more of it.
fn commands(command: &Value) -> Option<Vec<Vec<String>>> {
    let commands = match command {
        Value::String(line) => parts(line)?.into_iter().map(shlex::split).collect::<Option<_>>()?,
        words => vec![serde_json::from_value(words.clone()).ok()?],
    };
    Some(commands).filter(|all: &Vec<Vec<String>>| all.iter().all(|words| !words.is_empty()))
}

/// Splits a line at `&&`, `||`, `|` and `;`. Gives none if it has any other syntax but quotes.
fn parts(line: &str) -> Option<Vec<&str>> {
    let line = line.trim();
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    let mut chars = line.char_indices().peekable();
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`' | '\\') => return None,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, '&' | '|' | ';') => {
                let is_doubled = c != ';' && chars.next_if(|&(_, next)| next == c).is_some();
                if c == '&' && !is_doubled {
                    return None;
                }
                parts.push(&line[start..at]);
                start = at + 1 + usize::from(is_doubled);
            }
            (None, '<' | '>' | '(' | ')' | '{' | '}' | '#' | '\n' | '\r') => return None,
            (None, _) => {}
        }
    }
    parts.push(&line[start..]);
    Some(parts)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_program_of_a_line_is_found() {
        let line = json!(r#"git add . && git commit -m 'feat(a): $1; b' | tail -n "1";ls"#);
        let found = Vec::from_iter(commands(&line).unwrap().iter().map(|words| words.join("_")));
        assert_eq!(found, ["git_add_.", "git_commit_-m_feat(a): $1; b", "tail_-n_1", "ls"]);
        assert_eq!(commands(&json!(["a", "; b"])), Some(vec![vec!["a".into(), "; b".into()]]));
    }

    #[test]
    fn what_a_shell_could_make_more_of_is_unclear() {
        let lines = [
            "a $(b)",
            "a \"`b`\"",
            "a > b",
            "a & b",
            "a\nb",
            "a \\'; b; \\'",
            "a #'\nb'",
            "a 'b",
            "a;",
            "",
        ];
        for command in lines.map(Value::from).into_iter().chain([json!(null), json!([])]) {
            assert_eq!(commands(&command), None, "{command}");
        }
    }
}
