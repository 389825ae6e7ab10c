//! `check`.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::args::PlanArgs;
use super::console::Console;
use super::{Exit, output};
use crate::check::{Checked, PlanRequest, Purpose, Source};
use crate::event::Observer;
use crate::manager;
use crate::plan::Problem;
use crate::project::Machine;
use crate::recover::Finding;

#[derive(Serialize)]
struct Findings<'a> {
    /// `valid` or `invalid`.
    status: &'static str,
    /// Tasks in one wave do not depend on one another. Waves are no barriers.
    waves: Vec<Vec<&'a str>>,
    grants: Vec<GrantUse<'a>>,
    /// What each tier resolves to, or why it does not.
    tiers: IndexMap<&'a str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reuse: Option<Forecast>,
    errors: Vec<&'a Problem>,
    warnings: Vec<&'a Problem>,
}

/// What a run with `--reuse` would do.
#[derive(Serialize)]
struct Forecast {
    reused_instances: usize,
    would_run: Vec<Finding>,
    /// These follow something that would run, and are reused if that changes nothing for them.
    undecided_tasks: Vec<String>,
}

#[derive(Serialize)]
struct GrantUse<'a> {
    grant: String,
    plugins: Vec<&'a str>,
    /// Whether the run stops without it.
    required: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    granted: Option<bool>,
}

pub async fn check(machine: &Machine, args: PlanArgs) -> anyhow::Result<Exit> {
    let request = args.run.request(machine, Source::File(args.plan))?;
    let (findings, is_valid) = findings(machine, &request, &Console::new()).await?;
    output::result(&findings, args.run.json)?;
    Ok(if is_valid { Exit::Success } else { Exit::Refused })
}

/// What `check` prints, and whether the plan is valid.
pub async fn findings(
    machine: &Machine,
    request: &PlanRequest,
    observer: &dyn Observer,
) -> anyhow::Result<(serde_json::Value, bool)> {
    let checked = manager::check(machine, request, Purpose::Check, observer).await?;
    let is_valid = checked.plugins.is_some();
    let (errors, warnings) = checked.problems.iter().partition(|problem| problem.is_error());
    let models = &checked.project.models;
    let describe =
        |tier| models.tier(tier).map_or_else(|missing| missing.to_string(), ToString::to_string);
    let findings = Findings {
        status: if is_valid { "valid" } else { "invalid" },
        waves: if is_valid { waves(&checked) } else { Vec::new() },
        grants: grants(&checked),
        tiers: checked.needs.tiers.keys().map(|tier| (tier.as_str(), describe(tier))).collect(),
        reuse: if is_valid && request.flags.reuse.is_some() {
            Some(forecast(machine, request, &checked).await?)
        } else {
            None
        },
        errors,
        warnings,
    };
    Ok((serde_json::to_value(findings)?, is_valid))
}

async fn forecast(
    machine: &Machine,
    request: &PlanRequest,
    checked: &Checked,
) -> anyhow::Result<Forecast> {
    let Some(conclusion) = manager::forecast(machine, request).await? else {
        let would_run =
            checked.plan.ids().map(|id| Finding::runs(id, "there is no earlier run")).collect();
        return Ok(Forecast { reused_instances: 0, would_run, undecided_tasks: Vec::new() });
    };
    let mut undecided_tasks = conclusion.skipped;
    undecided_tasks.retain(|task| request.flags.selects(task));
    Ok(Forecast {
        reused_instances: conclusion.instances.reused,
        would_run: conclusion.findings,
        undecided_tasks,
    })
}

fn waves(checked: &Checked) -> Vec<Vec<&str>> {
    let mut waves: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    checked.plan.tasks.iter().for_each(|task| waves.entry(task.wave).or_default().push(&task.id));
    waves.into_values().collect()
}

/// The required grants, then those that plugins could also use.
fn grants(checked: &Checked) -> Vec<GrantUse<'_>> {
    let needs = &checked.needs;
    let mut requested: IndexMap<String, Vec<&str>> = IndexMap::new();
    for plugin in needs.plugins.values() {
        let optional = plugin
            .entry
            .requests
            .iter()
            .map(ToString::to_string)
            .filter(|grant| !needs.grants.contains_key(grant));
        optional.for_each(|grant| requested.entry(grant).or_default().push(&plugin.name));
    }
    let required = needs.grants.iter().map(|(grant, need)| GrantUse {
        grant: grant.clone(),
        plugins: need.plugins.iter().map(|(_, name)| name.as_str()).collect(),
        required: true,
        granted: Some(need.is_granted),
    });
    required
        .chain(requested.into_iter().map(|(grant, plugins)| GrantUse {
            grant,
            plugins,
            required: false,
            granted: None,
        }))
        .collect()
}
