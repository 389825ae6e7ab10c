//! The anchors that GitHub gives to headings.

use std::collections::HashMap;

/// The slugs of one document, each with how often it has been repeated.
#[derive(Default)]
pub struct Slugs(HashMap<String, usize>);

impl Slugs {
    /// The slug for the document's next heading.
    pub fn next(&mut self, heading: &str) -> String {
        let mut plain = heading.to_lowercase().replace(' ', "-");
        plain.retain(|c| c == '-' || regex_syntax::is_word_character(c));

        let mut slug = plain.clone();
        while self.0.contains_key(&slug) {
            let repeats = self.0.entry(plain.clone()).or_default();
            *repeats += 1;
            slug = format!("{plain}-{repeats}");
        }
        self.0.insert(slug.clone(), 0);
        slug
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_get_the_slugs_of_github() {
        let mut slugs = Slugs::default();
        for (heading, slug) in [
            ("What's new in v1.2?", "whats-new-in-v12"),
            ("C++ & snake_case - more", "c--snake_case---more"),
            ("Über uns", "über-uns"),
            ("安装、使用", "安装使用"),
            ("हिन्दी", "हिन्दी"),
            ("🚀 Start", "-start"),
            ("Usage", "usage"),
            ("Usage 1", "usage-1"),
            ("usage", "usage-2"),
            ("Usage 1", "usage-1-1"),
        ] {
            assert_eq!(slugs.next(heading), slug);
        }
    }
}
