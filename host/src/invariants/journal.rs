//! The journal.

use std::fs;

use crate::history::{History, Loss};
use crate::journal::{End, Entry, read_json};
use crate::workspace::JOURNAL;

/// Takes lines without their sums and adds those, or no changed line would be read at all.
///
/// A journal that loads can be walked from each instance, and its lines can be written again.
/// A torn end is left out, and a changed byte is refused or told as a loss.
pub fn journal(unsummed: &str) {
    let (mut text, mut end) = (String::new(), End::default());
    for line in unsummed.lines() {
        let body = line.strip_suffix('}').unwrap_or(line);
        text.extend([body, &end.advance(body.as_bytes())]);
    }
    let workspace = tempfile::tempdir().unwrap();
    let load = |bytes: &[u8]| {
        fs::write(workspace.path().join(JOURNAL), bytes).unwrap();
        History::load(workspace.path())
    };
    let Ok(history) = load(text.as_bytes()) else { return };
    if matches!(history.losses.first(), Some(Loss::Tail { .. })) {
        // A line names a blob, and there are none here.
        return;
    }
    assert_eq!(history.end, end);

    for past in (1..=end.lines).filter_map(|line| history.instance_at(line)) {
        assert!(history.name(past).to_string().starts_with(&past.started.task));
        assert!(history.footprint(past).children.iter().all(|child| child.line != past.line));
    }
    let rewritten = |line: &str| serde_json::to_string(&read_json::<Entry>(line.as_bytes())?);
    for line in text.lines() {
        let once = rewritten(line).unwrap();
        assert_eq!(rewritten(&once).unwrap(), once);
    }

    // The sum stands in for a random place before the last line feed.
    let mut bytes = text.into_bytes();
    let at = end.sum as usize % (bytes.len() - 1);
    let whole_lines = bytes[..at].iter().filter(|&&byte| byte == b'\n').count() as u64;
    assert_eq!(load(&bytes[..at]).map_or(0, |torn| torn.end.lines), whole_lines);
    bytes[at] ^= 1;
    if let Ok(history) = load(&bytes) {
        assert_eq!(history.end.lines, whole_lines);
        assert!(matches!(history.losses[0], Loss::Tail { from, .. } if from == whole_lines + 1));
    }
}
