//! Whether a task works in a copy of the project, and what a copy lacks.

use planbox_sdk::Result;

use super::{git, output, printed};
use crate::added::Added;

/// Where the current task works.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Project,
    /// A copy that programs see at the project's path, with its ignored files.
    SamePath,
    /// A copy with a path of its own, from which the project cannot be read.
    OwnPath,
}

pub fn place() -> Result<Place> {
    if !Added::Place.applies() {
        return Ok(Place::Project);
    }
    let setting = git(&["config", "--type=bool", "planbox.samePath"]).run()?;
    Ok(match setting.stdout_text().trim() {
        "true" => Place::SamePath,
        "false" => Place::OwnPath,
        _ => Place::Project,
    })
}

/// The ignored files and folders that a throw-away copy does not have.
pub fn ignored_outside_copies() -> Result<Vec<String>> {
    let ignored = ["--others", "--ignored", "--exclude-standard", "--directory"];
    let list = git(&[&["ls-files", "-z"][..], &ignored, &["--", ":!.pharaoh"]].concat());
    let (here, there) = (output(&list)?, printed(&list.run_at("HEAD")?)?);
    let is_missing = |path: &&str| !there.split_terminator('\0').any(|other| other == *path);
    Ok(here.split_terminator('\0').filter(is_missing).map(String::from).collect())
}

pub fn is_ignored(path: &str) -> Result<bool> {
    Ok(git(&["check-ignore", "--quiet", "--", path]).run()?.success())
}
