//! Asking the user for the grants that a plan lacks.

use super::{Needs, TaskPlugins, plugins};
use crate::event::Observer;
use crate::plan::{Diagnostics, Plan};
use crate::project::Project;
use crate::question::Question;
use crate::text;

/// On a terminal, asks once for all missing grants, and remembers a yes.
pub async fn find_plugins(
    plan: &Plan,
    project: &Project,
    will_run: bool,
    observer: &dyn Observer,
    out: &mut Diagnostics,
) -> anyhow::Result<(Option<Vec<TaskPlugins>>, Needs)> {
    let (found, needs) = plugins::find(plan, project, None, out).await;
    let may_ask = will_run && observer.may_grant() && !out.has_errors();
    let can_run = needs.tiers.keys().all(|tier| project.models.tier(tier).is_ok());
    if !may_ask || !can_run || needs.missing_grants().next().is_none() {
        return Ok((found, needs));
    }
    let lines = needs.missing_grants().map(|need| {
        format!(
            "\n  {} needs {}: {}",
            text::quoted(need.plugins.iter().map(|(_, name)| name)),
            need.grant,
            need.grant.consequence()
        )
    });
    let text = format!(
        "This plan needs grants:{}\nAllow them, and remember that for these plugins in this project?",
        String::from_iter(lines)
    );
    let question = Question {
        id: "grants".to_owned(),
        task: String::new(),
        text,
        choices: vec!["yes".to_owned(), "no".to_owned()],
    };
    if observer.ask(&question).await.as_deref() != Some("yes") {
        return Ok((found, needs));
    }
    for need in needs.missing_grants() {
        for plugin in need.plugins.iter().filter_map(|key| needs.plugins.get(key)) {
            project.trust.lock().remember(plugin.digest, &plugin.name, need.grant.clone())?;
        }
    }
    Ok(plugins::find(plan, project, None, &mut Diagnostics::default()).await)
}
