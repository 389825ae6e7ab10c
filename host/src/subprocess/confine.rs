//! Limits on a child's writes and TCP use, through Landlock where the kernel has it.

use std::io;
use std::path::PathBuf;

use tokio::process::{Child, Command};

/// What a program may change. It can still read whatever its user can, unless that is `hidden`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Confinement {
    /// Files, and folders with all below them. One that does not exist allows nothing.
    pub writable: Vec<PathBuf>,
    /// Whether it may connect to and bind TCP ports.
    pub tcp: bool,
    /// A folder whose files it can neither read nor run, apart from the `readable` ones.
    pub hidden: Option<PathBuf>,
    pub readable: Vec<PathBuf>,
}

/// Whether this kernel enforces a [`Confinement`]'s limits on writes. TCP takes Linux 6.7.
pub fn confinement_available() -> bool {
    kernel::is_available()
}

impl Confinement {
    /// Landlock binds the thread that asks for it and what that thread starts, so a thread that
    /// lives only for this does the spawning.
    pub(super) fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let runtime = tokio::runtime::Handle::current();
        let confined = || {
            kernel::restrict_this_thread(self)?;
            let _entered = runtime.enter();
            command.spawn()
        };
        std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().spawn_scoped(scope, confined)?;
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

#[cfg(target_os = "linux")]
mod kernel {
    use std::io;
    use std::path::{Path, PathBuf};

    use landlock::{
        ABI, Access, AccessFs, AccessNet, CompatLevel, Compatible, Ruleset, RulesetAttr,
        RulesetCreatedAttr, RulesetError, path_beneath_rules,
    };

    use super::Confinement;

    /// Ordinary programs write to these: sinks, pseudo-terminals, shared memory and semaphores.
    const DEVICES: [&str; 7] =
        ["/dev/null", "/dev/zero", "/dev/full", "/dev/ptmx", "/dev/pts", "/dev/tty", "/dev/shm"];

    pub fn is_available() -> bool {
        Ruleset::default()
            .set_compatibility(CompatLevel::HardRequirement)
            .handle_access(AccessFs::from_write(ABI::V1))
            .and_then(Ruleset::create)
            .is_ok()
    }

    pub fn restrict_this_thread(confinement: &Confinement) -> io::Result<()> {
        restrict(confinement).map_err(io::Error::other)
    }

    fn restrict(confinement: &Confinement) -> Result<(), RulesetError> {
        let writes = AccessFs::from_write(ABI::V4);
        let reads = AccessFs::ReadFile | AccessFs::Execute;
        let handled = if confinement.hidden.is_some() { writes | reads } else { writes };
        let mut ruleset = Ruleset::default().handle_access(handled)?;
        if !confinement.tcp {
            ruleset = ruleset.handle_access(AccessNet::from_all(ABI::V4))?;
        }
        let mut ruleset = (ruleset.create()?)
            .add_rules(path_beneath_rules(DEVICES, writes))?
            .add_rules(path_beneath_rules(&confinement.writable, handled))?;
        if let Some(hidden) = &confinement.hidden {
            let readable = all_but(hidden).chain(confinement.readable.iter().cloned());
            ruleset = ruleset.add_rules(path_beneath_rules(readable, reads))?;
        }
        ruleset.restrict_self().map(drop)
    }

    /// Landlock can only allow, so this lists what lies beside `folder` and each folder above it.
    /// A link is left out, since it may lead there.
    fn all_but(folder: &Path) -> impl Iterator<Item = PathBuf> {
        let beside = folder.ancestors().skip(1).flat_map(std::fs::read_dir).flatten().flatten();
        let plain = beside.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        plain.map(|entry| entry.path()).filter(move |path| !folder.starts_with(path))
    }
}

#[cfg(not(target_os = "linux"))]
mod kernel {
    pub fn is_available() -> bool {
        false
    }

    pub fn restrict_this_thread(_: &super::Confinement) -> std::io::Result<()> {
        Ok(())
    }
}
