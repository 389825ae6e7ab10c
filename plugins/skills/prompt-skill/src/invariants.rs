//! What must hold of the parsers for any text. A property test and a fuzz target both call this.

use planbox_sdk::Verdict;

use crate::bundle::Parts;
use crate::reply::{self, Reply};
use crate::{judge, skill_file, tag};

pub fn check(text: &str) {
    match reply::read(text) {
        Reply::Output => {}
        Reply::Blocked(reason) => assert!(text.contains("BLOCKED") && !reason.is_empty()),
        Reply::NeedsContext(ask) => assert!(text.contains("NEEDS_CONTEXT") && !ask.is_empty()),
    }
    assert_eq!(reply::read(&format!("Done: {text}")), Reply::Output);

    // With the tag that the prompt would get, the text can forge neither a mark nor a verdict.
    let (tag, lines) = (tag::absent_from(&[text]), format!("{text}\n"));
    let whole = Vec::from_iter(lines.lines()).join("\n");
    let bundle = format!("BEGIN {tag} 1\n{lines}END {tag} 1");
    assert_eq!(
        Parts::new(&bundle, &tag).of(1).ok().as_deref(),
        Some(text.strip_suffix('\r').unwrap_or(text))
    );
    assert!(judge::verdict(text, &tag).is_err());
    // Only a fence that the text leaves open can put the verdict after it in doubt.
    let passed = judge::verdict(&format!("{lines}{tag} PASS"), &tag).ok();
    assert!(passed == Some(Verdict::pass()) || text.contains("```") || text.contains("~~~"));

    // With a tag that it does hold, nothing takes back a failure, and no part holds a mark.
    let failed = judge::verdict(&format!("t FAIL\n{text}"), "t");
    assert!(matches!(failed, Ok(Verdict::Fail(_))));
    if let Ok(part) = Parts::new(text, "t").of(1) {
        assert!(Parts::new(&format!("BEGIN t 1\n{part}\nEND t 1"), "t").of(1).is_ok());
    }

    assert_eq!(skill_file::without_front_matter(&format!("---\na: b\n---\n{lines}")), whole.trim());
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..proptest::test_runner::Config::with_cases(1000)
    })]

    #[test]
    fn they_hold_for_any_reply(
        text in "((BEGIN|end) (t|PLANBOX-1) [12]\n|(t|planbox-1) (PASS|FAIL)|BLOCKED|NEEDS_CONTEXT|```|---|[*#:é \r\n]){0,12}",
    ) {
        check(&text);
    }
}
