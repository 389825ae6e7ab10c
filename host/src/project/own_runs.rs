//! Tells the user's own runs from those that came with a cloned project.
//!
//! A journal remembers its grants, but anyone can write a journal. So each launch leaves a token
//! in the user's private folder, for exactly its workspace, project and flags.

use std::path::Path;

use super::Machine;
use crate::digest::Digest;
use crate::journal::Flags;
use crate::json::to_value;

const KIND: &str = "runs";

fn token(workspace: &Path, project: &Path, flags: &Flags) -> Digest {
    let flags = to_value((&flags.authority, &flags.reuse)).to_string();
    Digest::of_parts([
        workspace.as_os_str().as_encoded_bytes(),
        project.as_os_str().as_encoded_bytes(),
        flags.as_bytes(),
    ])
}

/// If the token cannot be left, a resume only asks for the flags again.
pub fn remember(machine: &Machine, workspace: &Path, project: &Path, flags: &Flags) {
    _ = machine.user.state.write(KIND, token(workspace, project, flags), &[]);
}

pub fn is_remembered(machine: &Machine, workspace: &Path, project: &Path, flags: &Flags) -> bool {
    machine.user.state.read(KIND, token(workspace, project, flags)).is_some()
}
