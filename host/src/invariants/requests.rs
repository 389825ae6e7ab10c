//! Grants, and the front matter that requests them.

use super::with_crlf;
use crate::grant::Grant;
use crate::plugin::skill_md;

/// A grant is kept as text in lock files and journals, so it must read back as itself.
pub fn grant(text: &str) {
    if let Ok(grant) = text.parse() {
        assert_reads_back(&grant);
    }
}

fn assert_reads_back(grant: &Grant) {
    assert_eq!(&grant.to_string().parse::<Grant>().unwrap(), grant);
}

/// A `SKILL.md` requests only what tools need. Neither its line ends nor its body change that.
pub fn front_matter(text: &str) {
    let read = |text: &str| {
        let entry = skill_md::entry(text);
        (entry.description, entry.requests)
    };
    let found = read(text);
    for request in &found.1 {
        assert!(!matches!(request, Grant::All | Grant::Env(_) | Grant::Mount { .. }), "{request}");
        assert_reads_back(request);
    }
    if let Some(crlf) = with_crlf(text) {
        assert_eq!(read(&crlf), found);
    }
    let closed = format!("---\n{text}\n---\n");
    assert_eq!(read(&format!("{closed}description: x\nallowed-tools: Bash(x)")), read(&closed));
}
