//! A task's note of its work, so that its commits still count when it is started afresh.

use planbox_sdk::Result;
use serde::{Deserialize, Serialize};

use crate::artefact;
use crate::git::{self, Place, State};

const NOTE: &str = "unfinished";

#[derive(Serialize, Deserialize)]
struct Note {
    title: String,
    began_at: String,
    ended_at: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    in_copy: Option<WorkInCopy>,
}

/// The host may move this work to a new copy, where its commits have other ids.
#[derive(Serialize, Deserialize)]
struct WorkInCopy {
    stamps: Vec<String>,
    /// Left uncommitted. Unlike files in the project, the user cannot have edited them since.
    files: Vec<String>,
}

/// The state to start from. Asks first about the user's uncommitted files, apart from `known` ones.
pub fn start(title: &str, known: &[String], place: Place) -> Result<State> {
    let in_copy = match place {
        Place::Project => None,
        Place::SamePath | Place::OwnPath => load(title)?.and_then(|note| note.in_copy),
    };
    if let Some(WorkInCopy { stamps, files }) = in_copy {
        let mut now = State::agreed(&[known, &files].concat())?;
        now.uncommitted.retain(|path| !files.contains(path));
        let latest = git::latest_stamps(stamps.len())?;
        let own = latest.iter().take_while(|stamp| stamps.contains(stamp)).count();
        return now.back_to(git::ancestor(own)?);
    }

    let now = State::agreed(known)?;
    let no_task_came_between = |earlier: &Note| {
        git::commits_since(&earlier.ended_at)
            .is_ok_and(|commits| !commits.iter().any(|it| it.is("test") || it.is("feat")))
    };
    match load(title)?.filter(no_task_came_between) {
        Some(earlier) => now.back_to(earlier.began_at),
        None => Ok(now),
    }
}

pub fn save(title: &str, start: &State, now: &State, place: Place) -> Result<()> {
    let work_in_copy = || {
        // After a rewritten history no commit counts as the task's.
        let commits = git::commits_since(&start.head).unwrap_or_default();
        let mut files = now.uncommitted.clone();
        files.retain(|path| !start.uncommitted.contains(path));
        git::latest_stamps(commits.len()).map(|stamps| WorkInCopy { stamps, files })
    };
    let note = Note {
        title: title.to_owned(),
        began_at: start.head.clone(),
        ended_at: now.head.clone(),
        in_copy: (place != Place::Project).then(work_in_copy).transpose()?,
    };
    artefact::save(&artefact::own(NOTE), &note)
}

fn load(title: &str) -> Result<Option<Note>> {
    Ok(artefact::load(&artefact::own(NOTE))?.filter(|note: &Note| note.title == title))
}
