//! Tells the user's own runs from those that came with a cloned project.
//!
//! A journal remembers its grants, but anyone can write a journal. So each launch leaves a token
//! in the user's private folder, for exactly its workspace, project and flags.

use std::path::Path;

use super::Machine;
use crate::capability::to_value;
use crate::digest::Digest;
use crate::workspace::journal::Flags;

const KIND: &str = "runs";

fn token(workspace: &Path, project: &Path, flags: &Flags) -> Digest {
    let flags = to_value((&flags.authority, &flags.reuse)).to_string();
    Digest::of_parts([
        workspace.as_os_str().as_encoded_bytes(),
        project.as_os_str().as_encoded_bytes(),
        flags.as_bytes(),
    ])
}

/// If it cannot be left, a resume only asks for the flags again.
pub fn leave(machine: &Machine, workspace: &Path, project: &Path, flags: &Flags) {
    _ = machine.user.state.write(KIND, token(workspace, project, flags), &[]);
}

/// The user's own random bytes, for the checks of recorded secrets. If they cannot be kept, a
/// resume only repeats the work whose record holds a secret.
pub fn salt(machine: &Machine) -> Vec<u8> {
    let new: [u8; 32] = rand::random();
    machine.user.state.read_or_create("salt", Digest::of("salt"), &new).unwrap_or(new.to_vec())
}

pub fn holds(machine: &Machine, workspace: &Path, project: &Path, flags: &Flags) -> bool {
    machine.user.state.read(KIND, token(workspace, project, flags)).is_some()
}
