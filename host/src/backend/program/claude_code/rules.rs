//! Grants as Claude Code's permission rules.

use crate::backend::{Access, Job, McpAccess};

const ENDS_A_RULE: [char; 4] = ['(', ')', ',', '\n'];

pub fn tools(job: &Job) -> Vec<&'static str> {
    let tools: [(bool, &[_]); 4] = [
        (job.may_read, &["Read"]),
        (job.may_search, &["Glob", "Grep"]),
        (!job.access.writable.is_empty(), &["Edit", "Write"]),
        (!job.access.programs.is_empty(), &["Bash"]),
    ];
    tools.into_iter().filter(|(wanted, _)| *wanted).flat_map(|(_, names)| names).copied().collect()
}

/// Reading needs no rule within the project and the added folders, and `Edit` covers `Write`.
/// What cannot be said in a rule is left out, and so denied.
pub fn allowed(Job { access, mcp, .. }: &Job) -> Vec<String> {
    let paths = |tool, globs: &[String]| {
        let sayable = patterns(globs).filter(|pattern| !pattern.contains(ENDS_A_RULE));
        Vec::from_iter(sayable.map(|pattern| path_rule(tool, &pattern)))
    };
    let is_plain = |word: &String| !word.contains(ENDS_A_RULE) && !word.contains(['*', ' ']);
    let programs = access.programs.iter().filter(|prefix| prefix.iter().all(is_plain));
    let programs = programs.map(|prefix| match prefix.as_slice() {
        [] => "Bash".to_owned(),
        words => format!("Bash({} *)", words.join(" ")),
    });
    let paths = [paths("Read", &access.readable), paths("Edit", &access.writable)].concat();
    paths.into_iter().chain(programs).chain(mcp.iter().flat_map(mcp_rules)).collect()
}

fn mcp_rules(McpAccess { name, tools, .. }: &McpAccess) -> Vec<String> {
    let as_named = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    let rule =
        |tool: &String| format!("mcp__{name}__{}", String::from_iter(tool.chars().map(as_named)));
    tools.as_ref().map_or_else(|| vec![format!("mcp__{name}")], |it| it.iter().map(rule).collect())
}

/// What cannot be said in a rule becomes a wildcard, and so denies a little more.
pub fn denied(access: &Access) -> Vec<String> {
    let widened = |glob: &str| escaped(glob).replace("[?]", "*").replace(ENDS_A_RULE, "*");
    let paths = |tool, globs: &[String]| {
        let globs = globs.iter().flat_map(|glob| alternatives(glob));
        Vec::from_iter(globs.map(|glob| path_rule(tool, &widened(&glob))))
    };
    // `!` takes an entry out of the rules before it, but only if they have no leading slash.
    let narrowed = access.narrowed.iter().flat_map(|(folder, entries)| {
        let entries = entries.iter().map(|entry| format!("Read(!{})", widened(entry)));
        [format!("Read({}/*)", widened(folder))].into_iter().chain(entries)
    });
    let all = [paths("Read", &access.unreadable), paths("Edit", &access.unwritable)].concat();
    all.into_iter().chain(narrowed).collect()
}

/// In a rule, one slash starts at the working folder and two at the root of the file system.
fn path_rule(tool: &str, pattern: &str) -> String {
    format!("{tool}(/{pattern})")
}

fn patterns(globs: &[String]) -> impl Iterator<Item = String> {
    globs.iter().flat_map(|glob| alternatives(glob)).map(|glob| escaped(&glob))
}

/// A glob makes a mark plain with brackets, and a rule does with a backslash.
fn escaped(glob: &str) -> String {
    let mut pattern = String::new();
    let mut rest = glob;
    while let Some((before, after)) = rest.split_once('[') {
        pattern += before;
        rest = match after.as_bytes() {
            [mark @ (b'[' | b']' | b'*' | b'{' | b'}'), b']', ..] => {
                pattern.extend(['\\', char::from(*mark)]);
                &after[2..]
            }
            _ => {
                pattern.push('[');
                after
            }
        };
    }
    pattern + rest
}

/// Rules follow `.gitignore`, which has no `{a,b}`.
fn alternatives(glob: &str) -> Vec<String> {
    let is_mark = |at: &usize| !(glob[..*at].ends_with('[') && glob[at + 1..].starts_with(']'));
    let marks = |mark: char| glob.match_indices(mark).map(|(at, _)| at).filter(is_mark);
    let close = marks('}').next();
    let open = marks('{').take_while(|&open| Some(open) < close).last();
    let Some((open, close)) = open.zip(close) else { return vec![glob.to_owned()] };
    let (before, after) = (&glob[..open], &glob[close + 1..]);
    let choices = glob[open + 1..close].split(',');
    choices.flat_map(|choice| alternatives(&format!("{before}{choice}{after}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn strings(items: &[&str]) -> Vec<String> {
        items.iter().map(|&item| item.to_owned()).collect()
    }

    #[test]
    fn grants_become_rules_and_cannot_smuggle_in_others() {
        let access = Access {
            writable: strings(&["src/**/*.{rs,md}", "/tmp/x", "a),Bash,Edit(b"]),
            programs: [&["git", "log"][..], &["x),Bash(*"], &["*"]].map(strings).into(),
            unreadable: strings(&["**/.env*"]),
            unwritable: strings(&["/old (1)/**"]),
            ..Access::default()
        };
        let job = Job { access, ..Job::default() };
        let edits = "Edit(/src/**/*.rs),Edit(/src/**/*.md),Edit(//tmp/x)";
        assert_eq!(allowed(&job).join(","), format!("{edits},Bash(git log *)"));
        assert_eq!(denied(&job.access), ["Read(/**/.env*)", "Edit(//old *1*/**)"]);
        assert_eq!(tools(&job), ["Edit", "Write", "Bash"]);
        let access = Access { programs: vec![vec![]], ..Access::default() };
        assert_eq!(allowed(&Job { access, ..Job::default() }), ["Bash"]);
    }

    #[test]
    fn a_plain_mark_stays_plain() {
        let globs = strings(&["app/[[]id[]]/[ab].{c,h}", "[{]a[}][*]"]);
        let expected = [r"app/\[id\]/[ab].c", r"app/\[id\]/[ab].h", r"\{a\}\*"];
        assert_eq!(Vec::from_iter(patterns(&globs)), expected);
    }
}
