//! `plugin inspect`.

use anyhow::{Context, bail};
use clap::Args;
use serde_json::{Value, json};

use crate::cli::args::ProjectArgs;
use crate::cli::{Exit, output};
use crate::plugin::{Package, Role};
use crate::project::Machine;
use crate::sandbox::Plugins;
use crate::text;

#[derive(Debug, Args)]
pub struct InspectArgs {
    /// A plugin's name, or the path of its folder or .wasm file
    plugin: String,
    #[command(flatten)]
    project: ProjectArgs,
    /// Print JSON, not YAML
    #[arg(long)]
    json: bool,
}

pub async fn inspect(machine: &Machine, args: InspectArgs) -> anyhow::Result<Exit> {
    let project = args.project.open(machine).await?;
    let (name, limits) = (args.plugin.as_str(), project.config.limits);
    let (plugins, served): (_, Vec<(Role, String)>) = if name.contains(['/', '.']) {
        let path = machine.current_dir.join(name);
        let package = Package::at(&path, &limits)?;
        let package = package.with_context(|| {
            format!("{name} is no .wasm file, and no folder with a plugin.toml or SKILL.md")
        })?;
        let served =
            package.manifest.entries().map(|(role, name, _)| (role, name.to_owned())).collect();
        (Plugins::new(&[path], limits, machine.user.cache.clone())?.into(), served)
    } else {
        let catalog = &project.plugins.catalog;
        let roles = Role::ALL
            .into_iter()
            .filter(|&role| catalog.find(role, name).map_or(true, |offers| !offers.is_empty()));
        let served: Vec<_> = roles.map(|role| (role, name.to_owned())).collect();
        if served.is_empty() {
            bail!(
                "there is no plugin `{name}`; {}",
                text::suggest(name, catalog.offers().map(|offer| offer.1))
            );
        }
        (project.plugins, served)
    };
    let mut described = Vec::new();
    for (role, name) in served {
        described.push(describe(&plugins, role, &name).await?);
    }
    output::result(&described, args.json)?;
    Ok(Exit::Success)
}

async fn describe(plugins: &Plugins, role: Role, name: &str) -> anyhow::Result<Value> {
    let plugin = plugins.load(role, name).await?;
    let offers = plugins.catalog.find(role, name).unwrap_or_default();
    let (entry, limits) = (&plugin.entry, plugin.limits);
    let mut described = json!({
        "name": name,
        "role": role,
        "description": entry.description,
        "version": offers.first().and_then(|offer| offer.package.manifest.version.as_ref()),
        "origin": offers.first().map(|offer| offer.package.origin()),
        "hides": offers.iter().skip(1).map(|offer| offer.package.origin()).collect::<Vec<_>>(),
        "digest": plugin.digest,
        "requests": entry.requests,
        "requires": entry.requires,
        "runs_bundles": (role == Role::Skill).then(|| plugin.component.runs_bundles()),
        "captures_baseline": (role == Role::Validator).then(|| plugin.component.captures_baseline()),
        "extension": entry.extension,
        "limits": {
            "memory": limits.memory,
            "cpu_time": limits.cpu_time,
            "timeout": limits.timeout,
            "output_size": limits.output_size,
            "log_size": limits.log_size,
        },
        "input_schema": entry.input_schema,
    });
    described
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    Ok(described)
}
