//! Putting untrusted text into Markdown.

/// `text` as one line of inline code, which nothing in it can break out of.
pub fn code_span(text: String) -> String {
    let mut inside = String::new();
    for character in text.chars() {
        if character.is_control() || reorders_text(character) {
            inside.extend(character.escape_default());
        } else {
            inside.push(character);
        }
    }
    if inside.is_empty() {
        return "` `".to_owned();
    }
    let longest_run = inside.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    // A renderer drops one space from each end.
    let edge = ['`', ' '];
    let pad = if inside.starts_with(edge) || inside.ends_with(edge) { " " } else { "" };
    format!("{fence}{pad}{inside}{pad}{fence}")
}

fn reorders_text(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_leaves_the_span() {
        for (text, span) in [
            ("[é](b) <i>", "`[é](b) <i>`"),
            ("a``b`c", "```a``b`c```"),
            ("`a", "`` `a ``"),
            (" a ", "`  a  `"),
            ("a\n\n# b\u{1b}\u{202e}", r"`a\n\n# b\u{1b}\u{202e}`"),
            ("", "` `"),
        ] {
            assert_eq!(code_span(text.to_owned()), span);
        }
    }
}
