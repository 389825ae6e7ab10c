//! Answers that another process sends to a run which is still going.
//!
//! They pass through the user's own folder. In the workspace, a granted program could write one,
//! and so approve its own plan.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use jiff::Timestamp;

use crate::config::PrivateDir;
use crate::digest::Digest;
use crate::question::Question;

const KIND: &str = "answers";
pub const POLL: Duration = Duration::from_millis(50);

/// Those for one launch. A later launch takes none that was meant for this one.
pub struct Answers {
    pub state: PrivateDir,
    pub workspace: PathBuf,
    pub launched_at: Timestamp,
}

impl Answers {
    pub fn send(&self, question: &Question, answer: &str) -> io::Result<()> {
        self.state.write(KIND, self.key(question), answer.as_bytes())
    }

    pub fn is_waiting(&self, question: &Question) -> bool {
        self.state.read(KIND, self.key(question)).is_some()
    }

    /// Removes the answer that waits. Of the run and the sender, only one can get it.
    pub fn take(&self, question: &Question) -> Option<String> {
        let path = self.state.path(KIND, self.key(question)).ok()?;
        let answer = fs::read_to_string(&path).ok()?;
        fs::remove_file(path).ok().map(|()| answer)
    }

    pub async fn receive(&self, question: &Question) -> String {
        loop {
            if let Some(answer) = self.take(question).and_then(|sent| question.accept(&sent)) {
                return answer;
            }
            tokio::time::sleep(POLL).await;
        }
    }

    fn key(&self, question: &Question) -> Digest {
        Digest::of_parts([
            self.workspace.as_os_str().as_encoded_bytes(),
            self.launched_at.to_string().as_bytes(),
            question.id.as_bytes(),
        ])
    }
}
