//! Running each language's own tools on a plugin's source.

mod exports;
mod go;
mod js;
mod layout;
mod python;
mod rust;
mod tool;

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::{Draft, kit};
use crate::text;
use exports::Exports;
use layout::{BUILT, SDK, WIT, WORLD};
use tool::Tool;

const MAKEFILE: &str = "Makefile";

/// One that has an SDK.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    Js,
    Go,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
            Self::Go => "go",
        }
    }

    /// The file with the author's functions.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => python::SOURCE,
            Self::Js => js::SOURCE,
            Self::Go => "plugin.go",
        }
    }

    /// The file by which a folder is known to be in this language.
    fn mark(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Go => go::MARK,
            Self::Python | Self::Js => self.source(),
        }
    }

    fn is_used_in(self, folder: &Path) -> bool {
        folder.join(self.mark()).is_file() && (self != Self::Go || go::uses_sdk(folder))
    }

    pub(super) fn unpack_sdk(self, folder: &Path) -> anyhow::Result<()> {
        let place = match self {
            // Its bindings look for the WIT two folders up.
            Self::Rust => "rust/planbox-sdk",
            Self::Python | Self::Js | Self::Go => self.name(),
        };
        if self == Self::Go {
            // Go compiles every file there, and so also one of an earlier release.
            crate::paths::remove_folder(&folder.join(SDK).join(place));
        }
        kit::unpack("wit", &folder.join(WIT))?;
        kit::unpack(&format!("plugins/sdk-{}", self.name()), &folder.join(SDK).join(place))
    }
}

/// Gives the path of what the toolchain made, which may be anything.
pub async fn compile(draft: &Draft) -> anyhow::Result<PathBuf> {
    let (folder, built) = (&draft.folder, draft.folder.join(BUILT));
    let languages = [Language::Rust, Language::Python, Language::Js, Language::Go];
    let found: Vec<_> =
        languages.into_iter().filter(|language| language.is_used_in(folder)).collect();
    let marks = |languages: &[Language]| text::quoted(languages.iter().map(|it| it.mark()));
    // What an earlier build left must not pass for this one's.
    _ = std::fs::remove_file(&built);

    match found[..] {
        [] if folder.join(MAKEFILE).is_file() => make(draft).await?,
        [] => bail!(
            "{} has no source to build: it needs one of {} or `{MAKEFILE}`",
            folder.display(),
            marks(&languages)
        ),
        [language] => {
            language.unpack_sdk(folder)?;
            match language {
                Language::Rust => return rust::compile(folder).await,
                Language::Python => python::compile(draft).await?,
                Language::Js => js::compile(draft).await?,
                Language::Go => go::compile(draft).await?,
            }
        }
        _ => {
            bail!("{} has {}; keep the one that it is built from", folder.display(), marks(&found))
        }
    }
    ensure!(built.is_file(), "the build wrote no {BUILT}; a {MAKEFILE} must write $(OUT)");
    Ok(built)
}

/// For any other language.
async fn make(draft: &Draft) -> anyhow::Result<()> {
    kit::unpack("wit", &draft.folder.join(WIT))?;
    Exports::of(draft, |_| false).write_world(&draft.folder)?;
    let variables = [format!("WIT={WIT}"), format!("WORLD={WORLD}"), format!("OUT={BUILT}")];
    Tool::new("make", "apt install make, or xcode-select --install", &draft.folder)
        .args(variables)
        .run()
        .await
}
