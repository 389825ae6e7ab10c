//! Where the texts of a plan's sub-plans come from.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

use crate::config::Limits;
use crate::journal::{Started, Stored};
use crate::json::into_text;
use crate::plan::{self, Diagnostics, Files, Plan, Settings};
use crate::project::{Machine, work_tree_around};
use crate::yaml::Document;
use crate::{grant, text};

/// By their paths from the top plan's folder.
pub type Texts = IndexMap<PathBuf, String>;

/// For the plan in `file`, which the user has named `label`.
pub fn parse_file(
    machine: &Machine,
    (label, file): (&Path, &Path),
    limits: &Limits,
    document: &Document,
    settings: &Settings,
    out: &mut Diagnostics,
) -> Plan {
    let (folder, max_size) = (file.parent().unwrap_or(file), limits.plan_size.0);
    let read = |path: &Path| {
        let found = folder.join(path).canonicalize().ok().filter(|found| found.is_file());
        let found =
            found.ok_or("there is no such file; its path starts at the file that names it")?;
        // Its text would reach messages and the journal, with no grant.
        let extension = found.extension().unwrap_or_default().to_ascii_lowercase();
        if !["yaml", "yml", "json"].iter().any(|known| extension == *known)
            || grant::is_secret(&found)
        {
            return Err("a sub-plan is a .yaml, .yml or .json file that holds no secret".to_owned());
        }
        if !found.starts_with(work_tree_around(folder)) && !machine.is_near(&found) {
            return Err(
                "it lies outside the plan's folder and the work tree; copy it there".to_owned()
            );
        }
        text::read_file(&found, max_size, "limits.plan_size").map_err(|error| format!("{error:#}"))
    };
    let files = Files { top: Some(label), read: &read, max_size, max_depth: limits.plan_depth };
    plan::parse_with(Some(&files), document, settings, out)
}

/// For a plan as a run has recorded it, which has passed the limits then.
pub fn parse_recorded(
    (top, texts): (Option<&Path>, &Texts),
    document: &Document,
    settings: &Settings,
    out: &mut Diagnostics,
) -> Plan {
    let read =
        |path: &Path| texts.get(path).cloned().ok_or("the run has not recorded it".to_owned());
    let Limits { plan_size, plan_depth, .. } = Limits::default();
    let max_size = plan_size.0.max(texts.values().map(|text| text.len() as u64).sum());
    let files = Files { top, read: &read, max_size, max_depth: plan_depth };
    plan::parse_with(Some(&files), document, settings, out)
}

/// Whatever can be read of a launch's plan, which the checks may have refused.
pub fn recorded_plan(
    started: &Started,
    settings: &Settings,
    load: impl Fn(&Stored) -> anyhow::Result<Value>,
) -> anyhow::Result<Plan> {
    let text = |(path, stored): (&PathBuf, _)| Ok((path.clone(), into_text(load(stored)?)));
    let texts = started.sub_plans.iter().map(text).collect::<anyhow::Result<_>>()?;
    let ignored = &mut Diagnostics::default();
    let document = plan::read(&into_text(load(&started.plan)?), u64::MAX, ignored);
    let files = (started.plan_path.as_deref(), &texts);
    Ok(document.map(|it| parse_recorded(files, &it, settings, ignored)).unwrap_or_default())
}
