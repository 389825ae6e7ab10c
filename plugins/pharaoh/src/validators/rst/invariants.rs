//! What must hold of the parser for any text. A property test and a fuzz target both call this.

use super::parse::{Directive, directives};

/// Each fault lies within the text. Without one, no text is dropped and each block reads back.
pub fn check(text: &str) {
    let (found, faults) = directives(text);
    let options = found.iter().flat_map(|it| &it.options).map(|it| it.line);
    let lines = faults.iter().map(|it| it.line).chain(found.iter().map(|it| it.line));
    let last_line = text.lines().count();
    assert!(lines.chain(options).all(|line| (1..=last_line).contains(&line)));
    if !faults.is_empty() {
        assert!(faults.iter().all(|fault| !fault.message.is_empty()));
        return;
    }

    let ink = |text: &str| text.split_whitespace().collect::<String>();
    assert_eq!(found.iter().map(|it| ink(&it.raw)).collect::<String>(), ink(text));
    for directive in &found {
        let (again, faults) = directives(&directive.raw);
        assert!(faults.is_empty());
        assert_eq!(Vec::from_iter(again.iter().map(content)), [content(directive)]);
    }
}

fn content<'a>(directive: &'a Directive<'_>) -> Vec<&'a str> {
    let options = directive.options.iter().flat_map(|option| [option.name, &option.value]);
    [directive.name, directive.title, &directive.body].into_iter().chain(options).collect()
}
