//! For those who write plugins: starting one, building it and testing it.

mod build;
pub mod cases;
mod kit;
mod no_run;
mod scaffold;
mod toolchain;
mod trial;

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

pub use build::build;
pub use scaffold::scaffold;
pub use toolchain::Language;
pub use trial::Trial;

use crate::config::Limits;
use crate::plugin::manifest::{self, Manifest};
use crate::plugin::{self, Code, Package};

/// A plugin's folder, as its author has it.
pub struct Draft {
    /// Absolute.
    pub folder: PathBuf,
    pub manifest: Manifest,
    /// It may not be built yet.
    pub component: PathBuf,
}

impl Draft {
    /// `named` is a folder, or the name of one among the plugins of `current_dir`.
    pub fn find(current_dir: &Path, named: &Path) -> anyhow::Result<Self> {
        let places = std::iter::once("").chain(plugin::FOLDERS);
        let folders = places.filter_map(|place| {
            current_dir.join(place).join(named).canonicalize().ok().filter(|path| path.is_dir())
        });
        let mut folders = folders.peekable();
        ensure!(
            folders.peek().is_some(),
            "{} is no folder, here or in plugins/; correct it, or start a plugin with `planbox plugin new`",
            named.display()
        );
        let found = folders.find_map(|folder| Self::at(folder).transpose());
        found.with_context(|| {
            format!(
                "there is no {} in {}; name the plugin's folder",
                manifest::FILE_NAME,
                crate::paths::normalise(&current_dir.join(named)).display()
            )
        })?
    }

    fn at(folder: PathBuf) -> anyhow::Result<Option<Self>> {
        Ok(match Package::at(&folder, &Limits::default())? {
            Some(Package { manifest, code: Code::File(component), .. }) => {
                Some(Self { folder, manifest, component })
            }
            _ => None,
        })
    }
}
