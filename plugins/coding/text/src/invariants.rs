//! What must hold of the parsers for any text. Property tests and fuzz targets both call these.

use std::collections::BTreeSet;

use pulldown_cmark::{Event, Options, Parser};

use crate::handover::{Handover, MAX_TAG_BYTES};
use crate::markdown::Document;
use crate::reply::{self, Status, Verdict};
use crate::scopes::{self, MAX_SCOPES, Planned, Scope, Strategy};
use crate::{baton, plan, task};

/// A plan's tasks have ids of their own and follow their dependencies, or the error names a line
/// of the text. Each open box is in a task or named by a warning. CRLF, a byte order mark and a
/// resume change nothing.
pub fn markdown_plan(text: &str) {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (document, from_windows) = (
        Document::parse(&text),
        Document::parse(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
    );
    let found = plan::read(&document, &[]);
    assert_eq!(found, plan::read(&from_windows, &[]));
    assert_eq!(document.approach(), from_windows.approach());
    assert_eq!(document.based_on(), from_windows.based_on());
    assert!(
        [document.types(), document.requirements()].iter().flatten().all(|it| text.contains(it))
    );
    task::only_verifies(&text, &text);

    let plan = match found {
        Ok(plan) => plan,
        Err(error) => return assert!((1..=text.lines().count().max(1)).contains(&error.line)),
    };
    no_open_box_is_lost(&document, &plan);
    let earlier = plan.tasks.iter().cloned().map(|plan::Task { id, title, text, .. }| {
        plan::Earlier { id, title, text, has_work: true }
    });
    assert_eq!(plan::read(&document, &earlier.collect::<Vec<_>>()).as_ref(), Ok(&plan));

    let mut ids = BTreeSet::new();
    for (position, task) in plan.tasks.iter().enumerate() {
        let (id, later) = (&task.id, &plan.tasks[position..]);
        assert!(id.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'_')), "{id}");
        assert!(later.iter().all(|other| !task.depends_on.contains(&other.number)));
        assert!(ids.insert(id));
        assert!(!task.title.is_empty() && !task.title.contains('\n') && !task.tier.is_empty());
        assert!(!task.text.is_empty());
    }
}

/// For the boxes that CommonMark finds.
fn no_open_box_is_lost(document: &Document, plan: &plan::Plan) {
    let events = Parser::new_ext(&document.source, Options::ENABLE_TASKLISTS).into_offset_iter();
    for (_, place) in events.filter(|(event, _)| *event == Event::TaskListMarker(false)) {
        let at = place.end - 1;
        let holds_it = |task: &plan::Task| {
            let span = task.spans.iter().find(|span| span.contains(&at));
            span.is_some_and(|span| task.text.contains(&document.source[span.clone()]))
        };
        let is_named = plan.warnings.iter().any(|it| it.lines.contains(&document.line(at)));
        assert!(is_named || plan.tasks.iter().any(holds_it), "line {}", document.line(at));
    }
}

/// An implementer's or a reviewer's reply is read only from its own words, and nothing takes back
/// a failure.
pub fn status_and_verdict(text: &str) {
    let says = |word| text.to_ascii_lowercase().contains(word);
    match reply::verdict(text) {
        Some(Verdict::Pass(_)) => assert!(says("verdict") && says("pass")),
        Some(Verdict::Fail(fixes)) => assert!(!fixes.is_empty() && text.contains(&fixes)),
        None => {}
    }
    match reply::status(text).map(|(_, status)| status) {
        Some(Status::Done(_)) => assert!(says("status") && says("done")),
        Some(Status::NeedsContext(detail) | Status::Blocked(detail)) => {
            assert!(!detail.is_empty() && text.contains(&detail));
        }
        None => {}
    }
    let failed = reply::verdict(&format!("{text}\nVerdict: FAIL\nRequired Fixes: x"));
    assert_eq!(failed, Some(Verdict::Fail("x".to_owned())));
    let blocked = reply::status(&format!("{text}\nStatus: BLOCKED\nBlockers: x")).map(|it| it.1);
    assert_eq!(blocked, Some(Status::Blocked("x".to_owned())));
}

/// A planner's scopes are fit to run. Whatever a worker replies, its handover is small, and the
/// baton has the same elements as before and no character that XML forbids.
pub fn scopes_and_baton(text: &str) {
    let scope = Scope { slug: text.into(), task: "t".into(), acceptance: text.into(), tokens: 1 };
    let mut strategy = Strategy { goal: text.into(), approach: "a".into(), scopes: vec![scope] };
    if let Ok(Planned::Strategy(planned)) = scopes::planned(text) {
        assert!((1..=MAX_SCOPES).contains(&planned.scopes.len()));
        assert_eq!(planned.clone().checked().as_ref(), Ok(&planned));
        strategy = planned;
    }

    let acknowledged = format!("{text}\nscope 1 done");
    let handovers = [text, &acknowledged].map(|reply| Handover::parse(reply, 1));
    // Only a fence that the text leaves open can put the line after it in doubt.
    assert!(handovers[1].is_some() || text.contains("```") || text.contains("~~~"));
    let seeded = baton::render("plan.md", &strategy, &[]);
    for handover in handovers.into_iter().flatten() {
        let Handover { detail, summary, anchors, concerns, instructions, .. } = &handover;
        let tags = [detail, summary, anchors, concerns, instructions];
        assert!(tags.iter().all(|tag| tag.len() <= MAX_TAG_BYTES + " [cut]".len()));
        assert_eq!(elements(&baton::render("plan.md", &strategy, &[handover])), elements(&seeded));
    }
}

/// The tags of `xml` in order, having checked the text between them.
fn elements(xml: &str) -> Vec<&str> {
    let is_allowed = |c| matches!(c, '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'..);
    let is_entity = |rest: &str| ["amp;", "lt;", "gt;"].iter().any(|it| rest.starts_with(it));
    assert!(xml.chars().all(is_allowed) && xml.split('&').skip(1).all(is_entity));
    let tags: Vec<_> =
        xml.split('<').skip(1).filter_map(|rest| Some(rest.split_once('>')?.0)).collect();
    assert_eq!([xml.matches('<').count(), xml.matches('>').count()], [tags.len(); 2]);
    assert!(tags.concat().chars().all(|c| c.is_ascii_alphanumeric() || "/-".contains(c)));
    tags
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    /// Text made of `pieces`, which `¦` separates, with line breaks and any character among them.
    fn text_of(pieces: &'static str) -> impl Strategy<Value = String> {
        let piece = prop_oneof![
            12 => select(Vec::from_iter(pieces.split('¦'))).prop_map(String::from),
            3 => Just("\n".to_owned()),
            1 => any::<char>().prop_map(String::from),
        ];
        proptest::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
    }

    const PLAN: &str = "\n## Tasks\n¦\n## Test Plan\n¦\n## Types\n¦\n# Approach\n¦\n### Task 1: ¦\
        \n### Task M.2 ¦\n### 3. ¦\n1. ¦\n2. ¦\n- [ ] ¦\n- [x] ¦\n   - ¦\n   - Depends on: ¦\
        Files: none¦**Based on:** ¦[a](b.md)¦[model: opus]¦[Model:¦]¦(task 1)¦1¦2¦1-3¦all¦, ¦é¦ ¦\t¦\
        \n```\n¦\n---\n¦> ¦**¦`¦\r¦\u{feff}¦<!--¦word";
    /// How lines start. An open box is one with `[ ]` or `[-]`.
    const LINES: &str = "- [ ] ¦- [ ] ¦- [x] ¦- [x] ¦* [-] ¦1. [ ] ¦2. [x] ¦- [ ] T001 ¦- [ ] 1.1 ¦\
        -[ ] ¦> - [ ] ¦- ¦1. ¦2. [model: opus] ¦### Task 1: ¦### [x] Task 2: ¦### 3. ¦## ¦¦\
        ## Tasks\n¦## Test Plan\n¦## Types\n¦- [ ] (task 1) ¦```\n¦```md\n¦---\n¦<div>¦\n¦<!-- ";
    const REPLY: &str = "\n**Status:** ¦\nVerdict: ¦\n## Status\n¦\nRequired Fixes:¦\nConcerns: ¦\
        \nQuestions:¦\nBlockers: ¦DONE¦DONE_WITH_CONCERNS¦NEEDS_CONTEXT¦BLOCKED¦PASS¦FAIL¦None¦ | ¦\
        \n```\n¦**¦\r¦ ¦é¦word";
    const HANDOVER: &str = "<summary>¦</summary>¦<concerns>¦</concerns>¦<acceptance>¦<agent-1-a>¦\
        </agent-1-a>¦<agent-2-b>¦</agent-2-b>¦<approx-context-used>9¦K¦</approx-context-used>¦\
        \nscope 1 done¦\nscope 1 blocked: ¦]]>¦&¦&lt;¦\0¦\u{ffff}¦é¦{\"questions\": [\"q\"]}¦{¦\
        {\"goal\": \"<g>\", \"approach\": \"&\", \"scopes\": [{\"slug\": \"1 <é\", \"task\": \"t\", \
        \"acceptance\": [\"]]>\\u0000\"], \"tokens\": \"3K\"}]}";

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::with_cases(2000)
        })]

        #[test]
        fn any_text_is_a_plan_or_an_error_with_its_line(text in text_of(PLAN)) {
            super::markdown_plan(&text);
        }

        #[test]
        fn an_open_item_is_in_a_task_or_named_by_a_warning(
            starts in proptest::collection::vec(
                (select(&["", "", "", "  ", "    ", "\t"][..]), select(Vec::from_iter(LINES.split('¦')))),
                1..14,
            )
        ) {
            let line = |(place, (indent, start))| format!("{indent}{start}word{place}.\n");
            let text: String = starts.into_iter().enumerate().map(line).collect();
            super::markdown_plan(&text);
            // A document that is refused loses nothing.
            let Ok(plan) = super::plan::read(&super::Document::parse(&text), &[]) else {
                return Ok(());
            };
            let is_open = |(line, _): &(&str, usize)| line.contains("[ ]") || line.contains("[-]");
            for (line, number) in text.lines().zip(1..).filter(is_open) {
                let word = line.rsplit(' ').next().unwrap();
                let is_named = plan.warnings.iter().any(|it| it.lines.contains(&number));
                prop_assert!(is_named || plan.tasks.iter().any(|it| it.text.contains(word)), "{line}");
            }
        }

        #[test]
        fn a_reply_is_read_from_its_own_words(text in text_of(REPLY)) {
            super::status_and_verdict(&text);
        }

        #[test]
        fn no_reply_changes_the_shape_of_the_baton(text in text_of(HANDOVER)) {
            super::scopes_and_baton(&text);
        }
    }
}
