//! Finding the run that `--reuse` names.

use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::event::{Event, Observer};
use crate::history::{History, runs};
use crate::journal::Flags;
use crate::project::Machine;
use crate::{paths, workspace};

pub struct ReusedRun {
    pub path: PathBuf,
    pub history: History,
}

/// `--reuse last` with no earlier run is a plain run, so that it can stand in a script.
pub fn open(
    machine: &Machine,
    flags: &Flags,
    project: &Path,
    (plan_name, plan_file): (&str, Option<&Path>),
    observer: &dyn Observer,
) -> anyhow::Result<Option<ReusedRun>> {
    let Some(run) = &flags.reuse else { return Ok(None) };
    let notice = |text| observer.observe(Event::Notice { text });
    let open = |path: &Path| {
        let history = History::load(path).context("cannot use the run that --reuse names")?;
        let name = paths::shorten(path, &machine.current_dir);
        history.losses.iter().for_each(|it| notice(format!("{}: {it}", name.display())));
        anyhow::Ok(ReusedRun { path: path.to_owned(), history })
    };
    if run != Path::new(runs::LAST) {
        return open(&machine.find_run(run, Some(project), runs::Wanted::Any)?).map(Some);
    }
    // One that is running has only some of its results yet, or is the run that is being resumed.
    let earlier = runs::of_plan(project, plan_name, plan_file);
    for path in earlier.iter().filter(|path| !workspace::is_running(path)) {
        let reused = open(path)?;
        if reused.history.instances(None).any(|past| past.is_completed()) {
            let name = paths::shorten(path, &machine.current_dir).display();
            notice(format!("reusing {name} (this plan's newest run that has results)"));
            return Ok(Some(reused));
        }
    }
    notice("no earlier run of this plan has results, so nothing is reused".to_owned());
    Ok(None)
}
