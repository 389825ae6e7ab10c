//! What `--reuse` would leave to run.

use super::import::check;
use crate::check::{PlanRequest, Purpose};
use crate::event::Silent;
use crate::plan::Mode;
use crate::project::Machine;
use crate::run::{Conclusion, Intent, Launch};
use crate::workspace::Workspace;

/// For a valid plan. `None` if there is no run to reuse.
pub async fn forecast(
    machine: &Machine,
    request: &PlanRequest,
) -> anyhow::Result<Option<Conclusion>> {
    let mut request = request.clone();
    // The mode has no part in what is reused, and this way nobody is asked for one.
    request.flags.mode = Some(Mode::Subagents);
    let checked = check(machine, &request, Purpose::Check, &Silent).await?;
    if checked.reused.is_none() {
        return Ok(None);
    }
    let (_folder, workspace) = Workspace::temporary()?;
    Launch::unobserved(machine, request.flags, workspace, Intent::Forecast)
        .run(checked)
        .await
        .map(Some)
}
