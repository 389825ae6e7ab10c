//! From grants to a program's confinement, and from what that refused back to a grant.

use std::path::{Path, PathBuf};

use super::Call;
use crate::grant::{Denial, Grant, Paths};
use crate::paths;
use crate::subprocess::{Confinement, Finished, Refused, confinement_available};
use crate::tree::Tree;

/// Starts the message of a denial that was guessed from a program's output.
const LIKELY: &str = "confinement probably kept";

impl Call {
    /// Landlock cannot leave out part of a folder, and `git` or a compiler must write somewhere in
    /// the project. So a program may write all of it, and whatever is granted beyond.
    pub(super) fn confinement(&self, temporary: PathBuf) -> Confinement {
        let project = self.host().tree.root();
        let scratch = self.host().workspace.path().join(self.context().scratch_folder());
        let writable = vec![project.to_owned(), scratch, temporary];
        let mut confinement = Confinement {
            writable,
            readable: Vec::from_iter(self.home.clone()),
            ..Confinement::default()
        };
        for grant in self.grants.held() {
            match grant {
                Grant::Write(paths) if !paths.base(project).starts_with(project) => {
                    self.make_granted_folder(paths);
                    confinement.writable.extend(Some(paths.base(project)).filter(|it| it.exists()));
                }
                Grant::Net(..) => confinement.tcp = true,
                _ => {}
            }
        }
        confinement
    }

    /// Landlock can allow only what exists. A name with an extension is taken for a file's.
    fn make_granted_folder(&self, granted: &Paths) {
        let (text, base) = (granted.text(), granted.base(self.host().tree.root()));
        let is_surely_folder = text.ends_with('/') || paths::split_glob(text).1.is_some();
        let is_folder = is_surely_folder || base.extension().is_none();
        if !is_folder || base.exists() || !confinement_available() {
            return;
        }
        let concern = match std::fs::create_dir_all(&base) {
            Ok(()) if is_surely_folder => return,
            Ok(()) => format!(
                "write:{text} named nothing, so it was made as a folder; if it is meant to be a \
                 file, create that before the run"
            ),
            Err(error) => format!("cannot make the folder of write:{text}: {error}"),
        };
        self.note_concerns([concern]);
    }

    /// Notes a denial for each thing that `program` seems to have failed on.
    pub(super) fn note_refusals(
        &self,
        tree: &Tree,
        program: &str,
        confinement: &Confinement,
        finished: &Finished,
        cwd: &Path,
    ) {
        for refused in confinement.likely_refused(finished, cwd) {
            let (act, need) = match refused {
                Refused::Tcp => ("using TCP".to_owned(), "net:localhost".to_owned()),
                Refused::Write(folder)
                    if tree.original().is_some_and(|it| folder.starts_with(it)) =>
                {
                    let message = format!(
                        "{LIKELY} `{program}` from {}, in the real project; a copy needs an \
                         environment of its own, which `setup` under [isolation] can make",
                        folder.display()
                    );
                    self.deny(Denial {
                        request: format!("read:{}", folder.display()),
                        message,
                        grant: None,
                    });
                    continue;
                }
                Refused::Write(folder)
                    if tree.copy().is_some_and(|it| folder.starts_with(it.seen_at())) =>
                {
                    continue;
                }
                Refused::Write(folder) => {
                    let glob = paths::escape(&folder.to_string_lossy());
                    let glob = glob.trim_end_matches('/');
                    (format!("writing in {}", folder.display()), format!("write:{glob}/**"))
                }
            };
            let denial = need.parse().ok().and_then(|need| self.grants.check(&need).err());
            if let Some(denial) = denial.filter(|_| confinement_available()) {
                let message = format!("{LIKELY} `{program}` from {act} ({})", denial.message);
                self.deny(Denial { message, ..denial });
            }
        }
    }

    /// `error`, and a line for each grant that the call's programs probably lacked.
    pub fn with_likely_grants(&self, mut error: String) -> String {
        for denial in self.notes.lock().denials.iter().filter(|it| it.message.starts_with(LIKELY)) {
            // An agent loop's error has it already.
            if !error.contains(&denial.message) {
                error = format!("{}\n{}", error.trim_end(), denial.message);
            }
        }
        error
    }
}
