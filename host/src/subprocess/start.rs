//! From a [`Spec`] to a running child.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::{Child, Command};

use super::{RUN_VARIABLE, Spec, descriptors, find};

/// The child leads a session, and so a process group, of its own.
#[allow(unsafe_code, reason = "the standard library cannot start a session or set a limit")]
pub(super) fn start(spec: &Spec, run_id: &str, mark: u64) -> io::Result<Child> {
    let Some((name, arguments)) = spec.argv.split_first() else {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "no program was named"));
    };
    let namespace = spec.namespace.clone();
    let locate = |path: &Path| namespace.as_ref().map_or_else(|| path.into(), |it| it.locate(path));
    if !locate(&spec.cwd).is_dir() {
        let message = format!("there is no folder `{}` to run in", spec.cwd.display());
        return Err(io::Error::new(io::ErrorKind::NotFound, message));
    }
    let mut command = Command::new(find_among(name, &spec.env, &spec.cwd, locate)?);
    let cwd = CString::new(spec.cwd.as_os_str().as_encoded_bytes())?;
    command
        .arg0(name)
        .args(arguments)
        .env_clear()
        .envs(&spec.env)
        .env(RUN_VARIABLE, run_id)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true);
    let prepare = move || {
        // A new session has no terminal, so a prompt fails at once. In the user's session, the
        // kernel would stop the program until its time was up.
        rustix::process::setsid()?;
        find::mark_this_process(mark);
        namespace.iter().try_for_each(|namespace| namespace.enter())?;
        rustix::process::chdir(&*cwd)?;
        Ok(descriptors::restore_limit()?)
    };
    // SAFETY: `prepare` only makes system calls. It takes no lock and allocates nothing.
    unsafe { command.pre_exec(prepare) };
    match &spec.confinement {
        Some(confinement) => confinement.spawn(command),
        None => command.spawn(),
    }
}

/// The file that `name` stands for: a path from `cwd` if it has a slash, else a match on `PATH`.
///
/// Relative `PATH` entries are passed over, or a project could supply its own `git`.
pub fn find_program(name: &str, env: &BTreeMap<String, String>, cwd: &Path) -> io::Result<PathBuf> {
    find_among(name, env, cwd, Path::to_owned)
}

/// Whether every program gets this variable of the user's: enough to find its files, and to commit.
pub fn is_always_inherited(variable: &str) -> bool {
    ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "EMAIL"].contains(&variable)
        || ["GIT_AUTHOR_", "GIT_COMMITTER_"].iter().any(|prefix| variable.starts_with(prefix))
}

fn find_among(
    name: &str,
    env: &BTreeMap<String, String>,
    cwd: &Path,
    locate: impl Fn(&Path) -> PathBuf,
) -> io::Result<PathBuf> {
    let is_executable = |path: &Path| is_executable(&locate(path));
    let (found, place) = if name.contains('/') {
        let path = std::path::absolute(cwd.join(name))?;
        (is_executable(&path).then_some(path), "is not an executable file")
    } else {
        let folders = env.get("PATH").into_iter().flat_map(std::env::split_paths);
        let mut paths = folders.filter(|folder| folder.is_absolute()).map(|f| f.join(name));
        (paths.find(|path| is_executable(path)), "is not on the PATH")
    };
    found.ok_or_else(|| io::Error::new(io::ErrorKind::NotFound, format!("`{name}` {place}")))
}

fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}
