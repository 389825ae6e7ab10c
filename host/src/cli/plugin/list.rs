//! `plugin list`.

use clap::Args;
use serde::Serialize;

use crate::cli::args::ProjectArgs;
use crate::cli::layout::{self, Cell};
use crate::cli::{Exit, output};
use crate::paths;
use crate::plugin::Role;
use crate::project::Machine;

#[derive(Debug, Args)]
pub struct ListArgs {
    #[command(flatten)]
    project: ProjectArgs,
    /// Print JSON, not a table
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    role: Role,
    name: &'a str,
    origin: String,
    description: &'a str,
    /// The origins of those with the same name that are found later.
    hides: Vec<String>,
}

pub async fn list(machine: &Machine, args: &ListArgs) -> anyhow::Result<Exit> {
    let project = args.project.open(machine).await?;
    let catalog = &project.plugins.catalog;
    let usable = catalog.offers().filter(|&(role, name, _)| catalog.find(role, name).is_ok());
    let mut listed: Vec<_> = usable
        .filter_map(|(role, name, offers)| {
            let (used, hidden) = offers.split_first()?;
            let hides = hidden.iter().map(|offer| offer.package.origin()).collect();
            Some(Listed {
                role,
                name,
                origin: used.package.origin(),
                description: &used.entry.description,
                hides,
            })
        })
        .collect();
    listed.sort_by_key(|plugin| (plugin.role, plugin.name));
    for broken in catalog.broken() {
        output::say(&output::labelled(
            output::ODD,
            "warning:",
            &format!("`{}` is left out: {}", broken.name, broken.error),
        ));
    }
    if args.json {
        output::result(&listed, true)?;
    } else {
        let row = |plugin: &Listed<'_>| {
            let origin =
                paths::shorten(plugin.origin.as_ref(), &machine.current_dir).display().to_string();
            [
                plugin.role.to_string(),
                plugin.name.to_owned(),
                origin,
                output::one_line(plugin.description, 90),
            ]
            .map(|text| Cell::plain(&text))
        };
        let heading = ["ROLE", "NAME", "FROM", "DESCRIPTION"].map(Cell::plain);
        let rows: Vec<_> = std::iter::once(heading).chain(listed.iter().map(row)).collect();
        output::print_styled(&layout::table(&rows, 1, usize::MAX))?;
    }
    Ok(Exit::Success)
}
