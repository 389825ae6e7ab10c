//! `plugin test`.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use clap::Args;

use super::new::role_parser;
use crate::authoring::Draft;
use crate::authoring::Trial;
use crate::authoring::cases::{self, Ending, Listed, Pick, Suite};
use crate::cli::Exit;
use crate::cli::console::Console;
use crate::cli::output::{self, BAD, GOOD, ODD, STRONG, labelled};
use crate::history::runs::Wanted;
use crate::plugin::{Role, stale};
use crate::project::Machine;
use crate::{paths, text};

#[derive(Debug, Args)]
pub struct TestArgs {
    /// The plugin's folder, or that folder's name in plugins/
    #[arg(default_value = ".")]
    plugin: PathBuf,
    /// Run only the cases whose names hold this
    #[arg(long, value_name = "TEXT", conflicts_with = "from")]
    case: Option<String>,
    /// Make each failing case expect what the plugin gives now
    #[arg(long)]
    update: bool,
    /// Write a case from a task of an earlier run (a workspace, or `last`), and run it
    #[arg(long, num_args = 2, value_names = ["RUN", "TASK"], action = clap::ArgAction::Set)]
    from: Vec<String>,
    /// With --from: the attempt [default: the last that failed, else the last]
    #[arg(long, value_name = "N", requires = "from")]
    attempt: Option<usize>,
    /// With --from: the name to test, if the plugin serves several
    #[arg(long, requires = "from")]
    name: Option<String>,
    /// With --from: the role to test, if the plugin serves several
    #[arg(long, requires = "from", value_parser = role_parser(), ignore_case = true)]
    role: Option<Role>,
    /// Read this configuration last, for its limits
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
    updated: usize,
}

pub async fn test(machine: &Machine, args: &TestArgs) -> anyhow::Result<Exit> {
    let draft = Draft::find(&machine.current_dir, &args.plugin)?;
    let console = Console::new().quiet();
    let trial = Trial::open(machine, &draft.folder, args.config.clone(), &console).await?;
    for (role, name, _) in draft.manifest.entries() {
        trial.project.plugins.load(role, name).await?;
    }
    if let Some((warning, remedy)) = stale::warning(&draft.folder, &draft.component) {
        output::say(&labelled(ODD, "warning:", &format!("{warning}; {remedy}")));
    }
    let suites = match &args.from[..] {
        [run, task] => vec![record(machine, &draft, args, run, task)?],
        _ => Suite::all(&draft)?,
    };

    let mut tally = Tally::default();
    for suite in &suites {
        let file = paths::shorten(&suite.path, &machine.current_dir);
        run_suite(&trial, suite, file, args, &mut tally).await?;
    }
    let Tally { passed, failed, updated } = tally;
    ensure!(
        passed + failed + updated > 0,
        "no case's name holds `{}`",
        args.case.as_deref().unwrap_or_default()
    );
    let updated = if args.update { format!(", {updated} updated") } else { String::new() };
    output::print(&format!("{passed} passed, {failed} failed{updated}"))?;
    Ok(if failed == 0 { Exit::Success } else { Exit::Failure })
}

fn record(
    machine: &Machine,
    draft: &Draft,
    args: &TestArgs,
    run: &str,
    task: &str,
) -> anyhow::Result<Suite> {
    let run = &machine.find_run(Path::new(run), None, Wanted::Any)?;
    let pick =
        Pick { run, task, attempt: args.attempt, role: args.role, name: args.name.as_deref() };
    let (path, gaps) = cases::record(draft, &pick)?;
    let file = paths::shorten(&path, &machine.current_dir).display();
    let advice = "it holds what the task read, and its `expect` may be the very fault, so read it";
    output::say(&labelled(STRONG, "wrote", &format!("{file}; {advice}")));
    gaps.iter().for_each(|gap| output::say(&labelled(ODD, "warning:", gap)));
    Suite::read(&path, &draft.manifest)
}

/// `file` is the suite's name for people.
async fn run_suite(
    trial: &Trial,
    suite: &Suite,
    file: &Path,
    args: &TestArgs,
    tally: &mut Tally,
) -> anyhow::Result<()> {
    let is_chosen = |case: &Listed| args.case.as_ref().is_none_or(|part| case.name.contains(part));
    let mut changes = Vec::new();
    for (index, case) in suite.cases.iter().enumerate().filter(|(_, case)| is_chosen(case)) {
        let title = format!("{}: {}", file.display(), output::one_line(&case.name, 200));
        let ending = cases::run(trial, &suite.path, case).await.with_context(|| title.clone())?;
        let (style, label, count, details) = match ending {
            Ending::OffScript(how, log) => (BAD, "FAILED", &mut tally.failed, with_log(how, &log)),
            Ending::Observed(seen) if seen.meets(&case.expect) => {
                (GOOD, "ok", &mut tally.passed, String::new())
            }
            Ending::Observed(seen) if args.update => {
                changes.push((index, seen.as_expectation(&case.expect)));
                (ODD, "updated", &mut tally.updated, seen.diff(&case.expect))
            }
            Ending::Observed(seen) => {
                let hint = if case.expect.is_empty() {
                    "it expects nothing yet; --update takes this:\n"
                } else {
                    ""
                };
                let details = with_log(format!("{hint}{}", seen.diff(&case.expect)), &seen.log);
                (BAD, "FAILED", &mut tally.failed, details)
            }
        };
        *count += 1;
        output::say(&labelled(style, label, &format!("{title}\n{details}")));
    }
    if changes.is_empty() { Ok(()) } else { suite.update(&changes) }
}

fn with_log(details: String, log: &str) -> String {
    match log.trim() {
        "" => details,
        log => format!(
            "{}\nits log:\n  {}",
            details.trim_end(),
            text::clip(log, 16 << 10).replace('\n', "\n  ")
        ),
    }
}
