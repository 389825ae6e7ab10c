//! Plugin folders as their authors have them.

use std::fs;
use std::path::Path;

use super::{Project, Ran, repository};

impl Project {
    /// `planbox plugin`, with the words of `line`.
    pub fn plugin(&self, line: &str) -> Ran {
        self.planbox(&Vec::from_iter(std::iter::once("plugin").chain(line.split(' '))))
    }

    /// Copies a file or folder of the repository, without what a build there may have left.
    pub fn copy_in(&self, from: impl AsRef<Path>, to: impl AsRef<Path>) -> &Self {
        let (from, to) = (repository().join(from), to.as_ref());
        if from.is_file() {
            return self.write(to, fs::read(from).unwrap());
        }
        for name in fs::read_dir(&from).unwrap().map(|entry| entry.unwrap().file_name()) {
            if name != ".sdk" && name != "target" {
                self.copy_in(from.join(&name), to.join(&name));
            }
        }
        self
    }

    /// Gives `plugins/tour` its manifest, and these files of cases.
    pub fn describe_tour(&self, suites: &[&str]) -> &Self {
        for suite in suites {
            let to = format!("plugins/tour/tests/{suite}.yaml");
            self.copy_in(format!("tests/languages/cases/{suite}.yaml"), to);
        }
        self.copy_in("tests/languages/plugin.toml", "plugins/tour/plugin.toml")
    }
}
