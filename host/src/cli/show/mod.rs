//! `show`.

mod attempts;
mod follow;
mod tables;

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anstyle::Style;
use anyhow::Context;
use clap::Args;

use super::named_run::ProjectOfRuns;
use super::output::{self, BAD, FAINT, GOOD, LIVE, ODD, labelled};
use super::{Exit, layout, named_run};
use crate::history::runs;
use crate::project::Machine;
use crate::view::{self, Allowance, Run, RunState, State, page};
use crate::workspace;

#[derive(Debug, Args)]
pub struct ShowArgs {
    /// The run's name or workspace, or `last`
    #[arg(default_value = runs::LAST)]
    run: PathBuf,
    /// A task, an instance such as 'map[3]', or a child task such as 'map[3]/check'
    task: Option<String>,
    /// List the project's runs
    #[arg(long, conflicts_with_all = ["run", "task", "html"])]
    list: bool,
    /// Write the run as one page that needs no network
    #[arg(long, value_name = "FILE", conflicts_with_all = ["task", "json"])]
    html: Option<PathBuf>,
    /// Follow the run until it stops, and exit with its code
    #[arg(short, long, conflicts_with_all = ["task", "list", "html", "json"])]
    follow: bool,
    /// Print all of it as JSON
    #[arg(long)]
    json: bool,
    /// Cut no text short, and leave out no row
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    project: ProjectOfRuns,
}

/// Where and how a run is being shown.
#[derive(Clone)]
struct Reader {
    /// The run, as it would be typed here.
    run: String,
    width: usize,
    wants_all: bool,
}

pub fn show(machine: &Machine, args: &ShowArgs) -> anyhow::Result<Exit> {
    let terminal = layout::size_of(io::stdout()).filter(|_| !args.verbose);
    let width = terminal.map_or(usize::MAX, |(width, _)| width);
    if args.list {
        return list(machine, args).map(|()| Exit::Success);
    }
    let (path, run, task) =
        named_run::open(machine, args.project.named(), &args.run, args.task.as_deref())?;
    run.losses().iter().for_each(|loss| output::say(&labelled(ODD, "warning:", loss)));
    let reader = Reader { run: named_run::typed(machine, &path), width, wants_all: args.verbose };
    if args.follow {
        return reader.follow(run);
    }
    match (&args.html, task) {
        (Some(file), _) => write_page(&run, file)?,
        (None, Some(task)) if args.json => {
            output::result(&run.task(task, Allowance::WHOLE)?, true)?
        }
        (None, Some(task)) => {
            output::print_styled(&reader.task(&run.task(task, Allowance::WHOLE)?))?
        }
        (None, None) if args.json => output::result(&run.overview(), true)?,
        (None, None) => output::print_styled(&reader.overview(&run.overview()))?,
    }
    Ok(Exit::Success)
}

fn list(machine: &Machine, args: &ShowArgs) -> anyhow::Result<()> {
    let listed = view::list(&machine.project_of_runs(args.project.named())?);
    if args.json {
        output::result(&listed, true)
    } else if listed.is_empty() {
        output::print(&format!(
            "There is no run in {}. Start one with `planbox run plan.yaml`.",
            workspace::runs::FOLDER
        ))
    } else {
        output::print_styled(&tables::runs(&listed, &machine.current_dir))
    }
}

fn write_page(run: &Run, file: &Path) -> anyhow::Result<()> {
    output::expect_own_file(file, page::OPENING, "--html")?;
    let written = File::create(file).map_err(Into::into).and_then(|file| {
        let mut file = BufWriter::with_capacity(1 << 16, file);
        page::write(run, &mut file)?;
        anyhow::Ok(file.flush()?)
    });
    written.with_context(|| {
        format!("cannot write {}; name a file in a folder that you can write to", file.display())
    })?;
    output::say(&labelled(GOOD, "wrote", &format!("{}; open it in a browser", file.display())));
    Ok(())
}

fn style_of(state: State) -> Style {
    match state {
        State::Completed => GOOD,
        State::Failed | State::Blocked => BAD,
        State::Running => LIVE,
        State::Waiting | State::Stopped => ODD,
        State::Pending | State::Skipped => FAINT,
    }
}

fn style_of_run(state: RunState) -> Style {
    match state {
        RunState::Completed => GOOD,
        RunState::Running => LIVE,
        RunState::Paused => ODD,
        RunState::Crashed | RunState::Partial | RunState::Aborted | RunState::Failed => BAD,
    }
}
