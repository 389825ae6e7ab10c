//! Keeps a project's work tree to one run at a time, for plugins whose manifest asks for that.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::check::TaskPlugins;
use crate::config::UserDirs;
use crate::digest::Digest;
use crate::event::{Event, Observer};
use crate::history::{self, History, PastInstance};
use crate::journal::Flags;
use crate::json::to_value;
use crate::plan::Task;
use crate::plugin::Role;
use crate::project::{Machine, Project, work_tree_around};
use crate::report::{PluginDigests, Status};
use crate::{ids, text, tree, workspace};

/// The kind of file, in the user's state folder, that holds a [`Holder`].
const KIND: &str = "work-trees";

pub struct WorkTree {
    path: PathBuf,
    user: UserDirs,
    /// The folder itself, so that no program can remove the lock. The system frees it however the
    /// process ends.
    lock: OnceCell<File>,
}

/// The run that took a work tree last.
#[derive(Serialize, Deserialize)]
struct Holder {
    workspace: PathBuf,
    /// Tells the run from others, wherever it has moved.
    run_started_at: Timestamp,
    taken_at: Timestamp,
}

impl WorkTree {
    pub fn of(machine: &Machine, project: &Project) -> Self {
        let path = work_tree_around(&project.root).to_owned();
        Self { path, user: machine.user.clone(), lock: OnceCell::new() }
    }

    /// Takes it if a task, or unfinished work in `history`, needs it. One in a copy never does.
    pub async fn take_if_needed<'a>(
        &self,
        project: &Project,
        tasks: impl IntoIterator<Item = (&'a Task, &'a TaskPlugins)>,
        history: Option<&History>,
    ) -> anyhow::Result<()> {
        let goes_on = history.is_some_and(|it| unfinished(project, it).next().is_some());
        if goes_on || tasks.into_iter().any(|task| is_needed_by_task(project, task)) {
            self.lock.get_or_try_init(|| self.acquire()).await?;
        }
        Ok(())
    }

    pub fn is_held(&self) -> bool {
        self.lock.initialized()
    }

    async fn acquire(&self) -> anyhow::Result<File> {
        let path = self.path.clone();
        let lock = move || File::open(path).and_then(|it| workspace::lock(&it).map(|()| it));
        let (locked, tree) = (tokio::task::spawn_blocking(lock).await?, self.path.display());
        let last = self.holder().map(|holder| holder.workspace);
        let file = match (locked, &last) {
            (Err(error), Some(run))
                if error.kind() == ErrorKind::WouldBlock && workspace::is_running(run) =>
            {
                let run = run.to_string_lossy();
                bail!(
                    "the run {run} needs the work tree {tree} to itself, and so does this one; \
                     wait for it, stop it with `planbox cancel {}`, or use another work tree",
                    text::shell_word(&run)
                )
            }
            (Err(error), _) if error.kind() == ErrorKind::WouldBlock => bail!(
                "another run needs the work tree {tree} to itself, and so does this one; \
                 wait for it, or use another work tree"
            ),
            (locked, _) => locked.with_context(|| format!("cannot lock the work tree {tree}"))?,
        };
        // The programs of a run that was killed may still be at work there.
        if let Some(run) = last.filter(|run| !workspace::is_running(run)) {
            tree::end_stray_processes(&run).await;
        }
        Ok(file)
    }

    /// The unfinished instances that would take another run's changes for their own, if they went
    /// on. Each comes with that run.
    pub fn overtaken<'a>(
        &self,
        project: &'a Project,
        history: &'a History,
        flags: &Flags,
    ) -> Vec<(&'a PastInstance, PathBuf)> {
        let other = self.holder().filter(|it| it.run_started_at != history.first_started_at);
        let Some(other) = other else { return Vec::new() };
        let is_accepted = |past| ids::is_among(&history.name(past).to_string(), &flags.accept);
        unfinished(project, history)
            .filter(|past| past.started.at < other.taken_at && !is_accepted(past))
            .map(|past| (past, other.workspace.clone()))
            .collect()
    }

    /// Tells later runs that this one has had the work tree, if it has.
    pub fn sign(&self, workspace: &Path, observer: &dyn Observer) {
        let sign = || {
            let workspace = workspace.to_owned();
            let run_started_at = history::opening(&workspace)?.at;
            let holder = to_value(Holder { workspace, run_started_at, taken_at: Timestamp::now() });
            anyhow::Ok(self.user.state.write(KIND, self.key(), holder.to_string().as_bytes())?)
        };
        if self.lock.initialized()
            && let Err(error) = sign()
        {
            let text = format!(
                "cannot note that this run uses the work tree ({error:#}), so a paused run that is \
                 resumed there may take these changes for its own"
            );
            observer.observe(Event::Notice { text });
        }
    }

    fn holder(&self) -> Option<Holder> {
        serde_json::from_slice(&self.user.state.read(KIND, self.key())?).ok()
    }

    fn key(&self) -> Digest {
        Digest::of(self.path.as_os_str().as_encoded_bytes())
    }
}

fn is_needed_by_task(project: &Project, (task, plugins): (&Task, &TaskPlugins)) -> bool {
    let mut inner = plugins.inner_tasks(task);
    !task.is_isolated
        && (is_needed_by(project, &plugins.digests)
            || inner.any(|it| is_needed_by_task(project, it)))
}

fn is_needed_by(project: &Project, plugins: &PluginDigests) -> bool {
    plugins.keys().filter_map(|id| Role::of_id(id)).any(|(role, name)| {
        let offer = project.plugins.catalog.find(role, name).ok().and_then(<[_]>::first);
        offer.is_some_and(|offer| offer.entry.exclusive_work_tree)
    })
}

/// The instances of the top plan that needed the work tree, and that a resume takes up again.
fn unfinished<'a>(
    project: &'a Project,
    history: &'a History,
) -> impl Iterator<Item = &'a PastInstance> {
    history.instances(None).filter(move |past| {
        let status = past.ended.as_ref().map(|ended| ended.status);
        !matches!(status, Some(Status::Completed | Status::Skipped))
            && past.copy().is_none()
            && history.started.flags.branch.is_none()
            && (history.footprint(past).children.iter().chain([past]))
                .any(|part| part.copy().is_none() && is_needed_by(project, &part.started.plugins))
    })
}
