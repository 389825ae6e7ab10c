//! The invariants on seeded cases: pieces of each format, strung together at random.

use proptest::prelude::*;

use crate::seeded;

const PLAN: &str = include_str!("../../../examples/doc-audit/plan.yaml");
const NESTED: &str = include_str!("../../../examples/mend-tests/plan.yaml");
const JOURNAL: &str = include_str!("../../../tests/recorded/1/project/run/journal.jsonl");

/// `lines` with a few of them dropped, or put in the place of another.
fn shuffled(lines: Vec<String>) -> impl Strategy<Value = String> {
    let edit = (0..lines.len(), proptest::option::of(0..lines.len()));
    proptest::collection::vec(edit, 0..4).prop_map(move |edits| {
        let mut edited: Vec<_> = lines.iter().map(Some).collect();
        edits.into_iter().for_each(|(to, from)| edited[to] = from.map(|from| &lines[from]));
        edited.into_iter().flatten().map(|line| format!("{line}\n")).collect()
    })
}

/// Without their sums, and with the stored values that the test has no files for inline.
fn journal_lines() -> Vec<String> {
    let unsummed = |line: &str| format!("{}}}", line.rsplit_once(",\"sum\"").unwrap().0);
    JOURNAL.lines().map(|line| unsummed(line).replace("{\"blob\":", "{\"value\":")).collect()
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn plans(text in shuffled(PLAN.lines().map(str::to_owned).collect())) {
        super::plan(&text);
    }

    #[test]
    fn nested_plans(text in shuffled(NESTED.lines().map(str::to_owned).collect())) {
        super::plan(&text);
    }

    #[test]
    fn conditions(
        text in r#"(not |\()?(\$\{a\}|\$\{a\.b\}|1|"é"|null|true|\[1\])( (==|!=|<|in|not in|and|or|and not) \(?(\$\{a\}|\$\{a\.c\}|1|'é'|null|\[\$\{a\}\])){0,3}\)?"#,
    ) {
        super::condition(&text);
    }

    #[test]
    fn commands(text in r#"(a|é|\$\{a\}|\$\$\{|A=|[ \n'"\\#|$*~]){0,10}"#) {
        super::command(&text);
    }

    #[test]
    fn yaml(text in r"(tasks:|id: a|skill: s|\$\{a\}|&x |\*x|<<: |---|- |[\[\]{}:,'#é \t\r\n]){0,16}") {
        super::plan(&text);
    }

    #[test]
    fn refs(text in r#"(a|item|index|tasks\.a\.status|run\.status|inputs|heuristics\.|\.b|\.0|\|f|\(a\)|\("é"\)|\$\{|[.|()'"\\$} ]){0,8}"#) {
        super::refs(&text);
    }

    #[test]
    fn grants(text in r"(read|Write|mount|run|net|env|mcp|all):(a|\.\.|:rw|:ro|:80|\*\*|://|//|[:/*{},\[\]é \n]){0,6}") {
        super::grant(&text);
    }

    #[test]
    fn front_matter(
        text in r"---\n(allowed-tools: |description: |Bash\(|git|Read|Write\(|:\*|- |---|[\[\](),'|>é \n]){0,14}",
    ) {
        super::front_matter(&text);
    }

    #[test]
    fn agent_programs(
        output in r#"(\{"type":"(result|turn\.completed|turn\.failed|error|item\.completed)"(,"result":"a?"|,"is_error":(true|false)|,"subtype":"success"|,"item":\{"type":"agent_message","text":"a?"\}){0,3}\}?\n|[aé \n]){0,4}"#,
    ) {
        super::agent_program(&output);
    }

    #[test]
    fn journals(unsummed in shuffled(journal_lines())) {
        super::journal(&unsummed);
    }
}
