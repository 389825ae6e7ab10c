//! `clean`.

use std::time::Duration;

use anyhow::ensure;
use bytesize::ByteSize;
use clap::Args;
use jiff::{Span, SpanRelativeTo};

use super::console::Console;
use super::exit::Exit;
use super::named_run::ProjectOfRuns;
use super::output;
use crate::event::Observer;
use crate::manager::clean::{self, Choice, OldRun};
use crate::project::Machine;
use crate::question::Question;
use crate::text;
use crate::workspace::runs::name_of;

#[derive(Debug, Args)]
pub struct CleanArgs {
    /// Keep the newest N runs
    #[arg(long, value_name = "N", default_value_t = 0)]
    keep: usize,
    /// Remove only runs that have done nothing for this long, such as 12h, 7d or 2w
    #[arg(long, value_name = "TIME", value_parser = age)]
    older_than: Option<Duration>,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask first
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    project: ProjectOfRuns,
}

fn age(text: &str) -> Result<Duration, &'static str> {
    let span = text.to_lowercase().parse::<Span>();
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    signed.and_then(Duration::try_from).or(Err("write a number and a unit, such as 12h, 7d or 2w"))
}

pub async fn clean(machine: &Machine, args: &CleanArgs) -> anyhow::Result<Exit> {
    let project = machine.project_of_runs(args.project.named())?;
    let choice = Choice { keep: args.keep, older_than: args.older_than.unwrap_or_default() };
    let mut chosen = Vec::new();
    for OldRun { workspace, verdict } in clean::old_runs(&project, &choice) {
        match verdict {
            Ok(bytes) => chosen.push((workspace, ByteSize(bytes))),
            Err(why) => output::print(&format!("spared {}: {why}", name_of(&workspace)))?,
        }
    }
    if chosen.is_empty() {
        return output::print("No run to remove.").map(|()| Exit::Success);
    }
    if args.dry_run || !args.yes {
        for (workspace, size) in &chosen {
            output::print(&format!("would remove {} ({size})", name_of(workspace)))?;
        }
        let all = total(chosen.iter().map(|(_, size)| *size));
        if args.dry_run {
            return output::print(&format!("Would free {all}.")).map(|()| Exit::Success);
        }
        if !is_agreed(&all).await? {
            return output::print("Nothing was removed.").map(|()| Exit::Success);
        }
    }
    let (mut freed, mut exit) = (Vec::new(), Exit::Success);
    for (workspace, size) in chosen {
        match clean::remove(machine, &workspace).await {
            Ok(stored) => {
                let more = if stored > 0 {
                    format!(", and {} in the store", ByteSize(stored))
                } else {
                    String::new()
                };
                output::print(&format!("removed {} ({size}{more})", name_of(&workspace)))?;
                freed.push(size + stored);
            }
            Err(error) => {
                output::error(&format!("{error:#}"));
                exit = Exit::Failure;
            }
        }
    }
    output::print(&format!("Freed {}.", total(freed.into_iter())))?;
    Ok(exit)
}

fn total(sizes: impl ExactSizeIterator<Item = ByteSize>) -> String {
    let runs = text::count(sizes.len(), "run");
    format!("{} in {runs}", ByteSize(sizes.map(|size| size.0).sum()))
}

async fn is_agreed(all: &str) -> anyhow::Result<bool> {
    let console = Console::new();
    ensure!(
        console.is_present(),
        "nothing was removed, since there is no terminal to ask at; pass --yes"
    );
    let question = Question {
        id: "clean".to_owned(),
        task: String::new(),
        text: format!("Remove {all}, with their outputs?"),
        choices: vec!["yes".to_owned(), "no".to_owned()],
    };
    Ok(console.ask(&question).await.is_some_and(|answer| answer == "yes"))
}
