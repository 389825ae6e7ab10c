//! What tells a changed plugin from the one that a journal names.

use crate::digest::Digest;

/// The built-in components of the first release, whose journals name them by these digests.
const FIRST_RELEASE: [&str; 13] = [
    "sha256:1760158ee758ee0dc35b6fbdc4285a4f4fc7fdfeaff1e213131d4cec59654f8a",
    "sha256:6f7250891a36212e73ba86f3da30ca3bebd51133fed310106e1369940753ccd2",
    "sha256:2ba3d32f064de1340ea55a1d52a713bee134b813d4814a9bc938ab26b0456d55",
    "sha256:13801583c6506cd1562232b172e59be9a007d375ec3f87ad94cce58a0d65cd57",
    "sha256:2607f6fd655386c39d7a499bdf9690b7c536d8da3b1e06594439c0ff00875d71",
    "sha256:0ccc2439b503e14a7e89c8fc9d7a44a4a29948cd076e96daa65560417584d5f9",
    "sha256:6d7e453b74e7293c62c8d4f5a3f730298c71e5e8a0530cc8524c21f1e3fb4f8a",
    "sha256:24b16551b3f5e19b31df56109354d1262b6824f179ffab2caaf537380ab8646a",
    "sha256:553439920dc141911ddf77fef408a9d8020f6fb3fb5ab02e79b0e45081b4f9d1",
    "sha256:552a98e6892690bc128ccfd83ed29e9d09d44dd3b286e145b1400c33aed08b42",
    "sha256:e555d98af835c3fa7f3bba474e9dfaaaebe8004c06cffabf5116e9fdae940384",
    "sha256:6b329746b71ae46526ba1d575dfc61057b6f574c6306a241bf20ed2b6a46649b",
    "sha256:0f28f49582cc7e33f6a52b8fe4bb265329d44bd1cb17ddf6eac72c5cb50af30a",
];

/// A plugin's digest, except that all built-in components count as one and the same. So an
/// upgrade of planbox repeats no finished work.
#[derive(Debug, Clone)]
pub struct Version {
    /// The one to record, then those that earlier releases recorded.
    digests: Vec<Digest>,
}

impl Version {
    /// `description` is of a manifest or `SKILL.md` that is a file of its own.
    pub fn new(component: Digest, description: Option<Digest>, is_built_in: bool) -> Self {
        let components = if is_built_in {
            let first_release = FIRST_RELEASE.iter().filter_map(|digest| digest.parse().ok());
            std::iter::once(Digest::of("built-in")).chain(first_release).collect()
        } else {
            vec![component]
        };
        let digests = components.into_iter().map(|it| described(it, description)).collect();
        Self { digests }
    }

    pub fn current(&self) -> Digest {
        self.digests[0]
    }

    /// Every digest that a journal may hold for it, the current one first.
    pub fn all(&self) -> impl Iterator<Item = Digest> {
        self.digests.iter().copied()
    }

    pub fn is(&self, recorded: Digest) -> bool {
        self.digests.contains(&recorded)
    }
}

/// The digest of a component together with its description.
pub fn described(component: Digest, description: Option<Digest>) -> Digest {
    description.map_or(component, |description| Digest::of_parts([component, description]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_is_the_same_in_every_release_unless_its_description_changes() {
        let (old, new) = (FIRST_RELEASE[8].parse().unwrap(), Digest::of("new"));
        let prompt = Some(Digest::of("SKILL.md"));
        let version = Version::new(new, prompt, true);
        assert_eq!(version.all().count(), 14);
        assert!(version.is(described(old, prompt)));
        assert!(version.is(Version::new(Digest::of("newer"), prompt, true).current()));
        assert!(!version.is(described(old, Some(Digest::of("edited")))));
    }

    #[test]
    fn a_plugin_that_replaces_a_built_in_is_a_change() {
        let (own, built_in) = (Digest::of("own"), Version::new(Digest::of("b"), None, true));
        assert!(!Version::new(own, None, false).is(built_in.current()));
        assert!(!built_in.is(own));
    }
}
