//! The user's program that fills a copy with what its tests need.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};

use super::copy::PrivateCopy;
use super::enclose::enclose;
use crate::digest::Digest;
use crate::grant::{self, Grant, Grants};
use crate::journal::Snapshot;
use crate::subprocess::{Confinement, Processes, Spec, is_always_inherited};
use crate::{paths, text};

const TIMEOUT: Duration = Duration::from_secs(60 * 60);
const MAX_OUTPUT_BYTES: usize = 8 << 20;
const LAST_LINES: usize = 20;

/// Fails with the grant that `argv` lacks. No plugin is involved, so `all` covers it.
pub fn is_granted(argv: &[String], given: &[Grant]) -> Result<(), grant::Denial> {
    let need = Grant::Run(argv.to_vec());
    Grants::new(Arc::default(), given.to_vec(), std::slice::from_ref(&need)).check(&need)
}

/// Only what it writes to ignored paths stays.
pub async fn run(
    copy: &Arc<PrivateCopy>,
    root: &Path,
    given: &[Grant],
    processes: &Processes,
) -> anyhow::Result<()> {
    let Some(argv) = copy.pool.settings.isolation.setup() else { return Ok(()) };
    let read = Arc::clone(copy);
    let (before, files) = tokio::task::spawn_blocking(move || read_files(&read)).await??;
    if copy.set_up_for() == Some(files) {
        return Ok(());
    }
    is_granted(argv, given).map_err(|denial| anyhow!("`setup` was {}", denial.message))?;
    copy.note_setup(None)?;
    let finished = processes.run(spec(copy, argv, root, given, processes)?).await;
    processes.end().await?;
    let (written, command) = (Arc::clone(copy), argv.join(" "));
    tokio::task::spawn_blocking(move || written.check_out(&before)).await??;

    let finished = finished.with_context(|| format!("`setup` ({command}) cannot start"))?;
    ensure!(!finished.timed_out, "`setup` ({command}) did not end within an hour");
    if finished.exit_code != Some(0) {
        let output = [finished.stdout, finished.stderr].concat();
        let output = anstream::adapter::strip_str(&String::from_utf8_lossy(&output)).to_string();
        let lines = Vec::from_iter(output.trim().lines());
        let how = finished
            .exit_code
            .map_or("was ended by a signal".to_owned(), |code| format!("exited with {code}"));
        bail!(
            "`setup` ({command}) {how} in a copy; mend it under [isolation], or give it `net:` or \
             `write:` if it needs those. It ended with:\n{}",
            text::clip(&lines[lines.len().saturating_sub(LAST_LINES)..].join("\n"), 4000)
        );
    }
    copy.note_setup(Some(files))
}

/// The copy as it is, and a digest of `setup` and its files.
fn read_files(copy: &PrivateCopy) -> anyhow::Result<(Snapshot, Digest)> {
    let (isolation, now) = (&copy.pool.settings.isolation, copy.now()?.snapshot);
    let mut parts = isolation.setup.clone().unwrap_or_default();
    for glob in isolation.setup_files.iter().flatten() {
        let matcher = paths::compile_glob(glob.trim_start_matches("./"))
            .map_err(|error| anyhow!("`setup_files`: {error}"))?;
        for (path, entry) in copy.folder.store.entries(Some(&now.files))? {
            if path.strip_prefix(&copy.pool.project.prefix).is_ok_and(|path| matcher.is_match(path))
            {
                parts.extend([path.display().to_string(), entry.id.to_string()]);
            }
        }
    }
    Ok((now, Digest::of_parts(&parts)))
}

fn spec(
    copy: &PrivateCopy,
    argv: &[String],
    root: &Path,
    given: &[Grant],
    processes: &Processes,
) -> anyhow::Result<Spec> {
    let (settings, temporary) = (&copy.pool.settings, processes.temporary_folder(root)?);
    let mut env = settings.environment.clone();
    env.retain(|name, _| is_always_inherited(name));
    env.insert("TMPDIR".to_owned(), temporary.display().to_string());
    let mut confinement = Confinement { writable: vec![temporary], ..Confinement::default() };
    for grant in given {
        match grant {
            Grant::Write(paths) => confinement.writable.push(paths.base(&settings.root)),
            Grant::Net(..) | Grant::All => confinement.tcp = true,
            _ => {}
        }
    }
    let mut spec = Spec {
        argv: argv.to_vec(),
        cwd: root.to_owned(),
        env,
        timeout: Some(TIMEOUT),
        max_output: MAX_OUTPUT_BYTES,
        confinement: Some(confinement),
        ..Spec::default()
    };
    enclose(copy, &mut spec);
    Ok(spec)
}
