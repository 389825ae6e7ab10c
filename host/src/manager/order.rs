//! What a manager can be told to do, and the checks and the workspace that each order needs.

use anyhow::{Context, ensure};
use tempfile::TempDir;

use super::earlier::Earlier;
use super::import::check;
use crate::check::{Checked, PlanRequest, Purpose};
use crate::event::{Event, Observer};
use crate::journal::Flags;
use crate::project::Machine;
use crate::run::Intent;
use crate::tree;
use crate::workspace::{Workspace, runs};

pub enum Order {
    /// A plan that is refused still gets a workspace and a report.
    Run(PlanRequest),
    /// For a plan that a model wrote. If it is refused it leaves nothing, and its `workspace_dir`
    /// does not count, since by that it could write anywhere with no grant.
    RunInProject(PlanRequest),
    /// With answers, by the ids of their questions. A refusal leaves the run as it was.
    Resume(Box<Earlier>, Vec<(String, String)>),
    /// Goes through a run again, in a workspace that is thrown away.
    Replay(Box<Earlier>),
}

pub(super) struct Ready {
    pub checked: Checked,
    pub flags: Flags,
    pub workspace: Workspace,
    pub intent: Intent,
    /// Holds a workspace that is thrown away.
    pub folder: Option<TempDir>,
}

impl Order {
    pub(super) async fn prepare(
        self,
        machine: &Machine,
        observer: &dyn Observer,
    ) -> anyhow::Result<Ready> {
        match self {
            Self::Run(request) => {
                let checked = check(machine, &request, Purpose::Run, observer).await?;
                let workspace = chosen_workspace(machine, &request, &checked)?;
                Ok(Ready {
                    checked,
                    flags: request.flags,
                    workspace,
                    intent: Intent::Run,
                    folder: None,
                })
            }
            Self::RunInProject(request) => {
                let checked = check(machine, &request, Purpose::Run, observer).await?;
                ensure!(checked.plugins.is_some(), "the plan was refused");
                let workspace = runs::create(&checked.project.root, &checked.plan.name)?;
                Ok(Ready {
                    checked,
                    flags: request.flags,
                    workspace,
                    intent: Intent::Run,
                    folder: None,
                })
            }
            Self::Resume(earlier, answers) => resume(machine, *earlier, &answers, observer).await,
            Self::Replay(earlier) => {
                let Earlier { history, request, .. } = *earlier;
                let checked = check(machine, &request, Purpose::Replay(&history), observer).await?;
                ensure!(
                    checked.plugins.is_some(),
                    "the plan was refused; mend the above and replay again"
                );
                let ((folder, workspace), intent) =
                    (Workspace::temporary()?, Intent::Replay(history));
                Ok(Ready { checked, flags: request.flags, workspace, intent, folder: Some(folder) })
            }
        }
    }
}

/// That of the flag, else that of the plan, else a new one among the project's runs.
fn chosen_workspace(
    machine: &Machine,
    request: &PlanRequest,
    Checked { plan, project, plugins, .. }: &Checked,
) -> anyhow::Result<Workspace> {
    let named = request.workspace.as_ref().map(|folder| machine.current_dir.join(folder));
    let declared = plan.workspace_dir.as_ref().filter(|_| plugins.is_some());
    match named.or(declared.map(|folder| project.root.join(folder))) {
        Some(folder) => project.admit_workspace(&folder).and_then(|()| Workspace::create(&folder)),
        None => runs::create(&project.root, &plan.name),
    }
}

async fn resume(
    machine: &Machine,
    earlier: Earlier,
    answers: &[(String, String)],
    observer: &dyn Observer,
) -> anyhow::Result<Ready> {
    let answers = answers.iter().map(|(id, answer)| earlier.answer(id, answer));
    let answers = answers.collect::<anyhow::Result<_>>()?;
    earlier.check_stuck_tasks()?;
    let Earlier { history, request, lock, .. } = earlier;
    let workspace = lock.context("the run is not locked")?;
    let checked = check(machine, &request, Purpose::Resume(&history), observer).await?;
    ensure!(
        checked.plugins.is_some(),
        "the plan was refused, so the run is as it was; mend the above and resume again"
    );
    let ended = tree::end_stray_processes(workspace.path()).await;
    if ended > 0 {
        let text = format!("ended the processes that the last launch left behind ({ended})");
        observer.observe(Event::Notice { text });
    }
    let intent = Intent::Resume(history, answers);
    Ok(Ready { checked, flags: request.flags, workspace, intent, folder: None })
}
