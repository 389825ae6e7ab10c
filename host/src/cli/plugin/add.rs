//! `plugin add` and `plugin remove`.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use clap::Args;

use crate::cli::Exit;
use crate::cli::args::ProjectArgs;
use crate::cli::console::Console;
use crate::cli::output::{self, STRONG, labelled};
use crate::config::{Config, Limits};
use crate::event::Observer;
use crate::plugin::{self, Catalog, Code, Entry, Role};
use crate::project::Machine;
use crate::question::Question;
use crate::registry::{self, Candidate, LOCK_FILE, Name, Pin, Shelf, Source};

#[derive(Debug, Args)]
pub struct AddArgs {
    /// A .wasm file, a built plugin's folder, an https:// address or oci://HOST/REPOSITORY:TAG
    source: String,
    /// Its name in planbox.lock [default: the one name that it serves, else its file's]
    #[arg(long)]
    name: Option<Name>,
    /// Add it without asking; this gives no grant
    #[arg(long)]
    yes: bool,
    #[command(flatten)]
    project: LockArgs,
}

#[derive(Debug, Args)]
pub struct RemoveArgs {
    /// Its name in planbox.lock
    name: Name,
    #[command(flatten)]
    project: LockArgs,
}

/// These commands load no other plugin, so they can mend a lock file whose plugins are gone.
#[derive(Debug, Args)]
pub struct LockArgs {
    /// The project [default: the current folder]
    #[arg(long, value_name = "DIR")]
    project_root: Option<PathBuf>,
    /// Read this configuration last, and trust it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl LockArgs {
    pub fn root_and_limits(&self, machine: &Machine) -> anyhow::Result<(PathBuf, Limits)> {
        let args =
            ProjectArgs { project_root: self.project_root.clone(), ..ProjectArgs::default() };
        let root = args.root(machine)?;
        let limits = Config::load(&machine.user, Some(&root), self.config.as_deref())?.limits;
        Ok((root, limits))
    }
}

pub async fn add(machine: &Machine, args: AddArgs) -> anyhow::Result<Exit> {
    let (root, limits) = args.project.root_and_limits(machine)?;
    let shelf = Shelf::new(&root, &machine.user, limits);
    let mut lock = shelf.lock()?;
    let candidate = if args.source.contains("://") {
        Candidate::fetch(args.source.parse()?, args.name, &limits).await?
    } else {
        Candidate::read(args.source.as_ref(), args.name, &limits)?
    };
    let (name, pin) = (&candidate.name, candidate.pin());
    let replaced = lock.insert(name, pin.clone())?;
    candidate.check(limits, &machine.user.cache).await?;

    output::say(&labelled(STRONG, "plugin", &describe(&candidate, &root, &limits)));
    if let Some(question) = question(&candidate, replaced.as_ref()).filter(|_| !args.yes) {
        confirm(question).await?;
    }
    shelf.add(&candidate)?;

    let done = match replaced {
        None => format!("Added `{name}` to {LOCK_FILE}."),
        Some(old) if old == pin => format!("`{name}` is up to date."),
        Some(old) => format!("Updated `{name}` in {LOCK_FILE}; it was {}.", old.digest),
    };
    output::print(&match pin.source {
        Source::Local => {
            format!("{done} Commit {} with it.", registry::local_copy(name, &pin).display())
        }
        _ => done,
    })?;
    Ok(Exit::Success)
}

pub fn remove(machine: &Machine, args: &RemoveArgs) -> anyhow::Result<Exit> {
    let (root, limits) = args.project.root_and_limits(machine)?;
    Shelf::new(&root, &machine.user, limits).remove(&args.name)?;
    output::print(&format!("Removed `{}` from {LOCK_FILE}.", args.name))?;
    Ok(Exit::Success)
}

fn describe(candidate: &Candidate, root: &Path, limits: &Limits) -> String {
    let Candidate { name, origin, digest, manifest, .. } = candidate;
    let folders = plugin::FOLDERS.map(|folder| root.join(folder));
    let others = Catalog::discover(&folders, Vec::new(), limits);
    let version = output::one_line(manifest.version.as_deref().unwrap_or_default(), 40);
    let mut lines = vec![
        format!("{name} {version}").trim_end().to_owned(),
        format!("from {origin}"),
        digest.to_string(),
    ];
    for (role, name, entry) in manifest.entries() {
        let description = output::one_line(&entry.description, 200);
        lines.push(format!("{role} `{name}`  {description}").trim_end().to_owned());
        lines.extend(rivalry(&others, role, name, entry));
        lines.extend(entry.requests.iter().map(|grant| {
            format!(
                "  requests {}: {}",
                output::one_line(&grant.to_string(), 400),
                grant.consequence()
            )
        }));
        if entry.requests.is_empty() {
            lines.push("  requests no grant".to_owned());
        }
    }
    lines.join("\n")
}

/// What becomes of another plugin with the same name.
fn rivalry(others: &Catalog, role: Role, name: &str, entry: &Entry) -> Option<String> {
    let other = &others.find(role, name).ok()?.first()?.package;
    Some(match other.code {
        Code::BuiltIn(_) => "  replaces the built-in".to_owned(),
        Code::Prompt if entry.implements_skill_md => format!("  replaces {}", other.origin()),
        _ => format!("  is hidden by {}", other.origin()),
    })
}

/// An update that wants nothing more needs no answer.
fn question(candidate: &Candidate, replaced: Option<&Pin>) -> Option<String> {
    let name = &candidate.name;
    let Some(replaced) = replaced else { return Some(format!("Add `{name}`?")) };
    let more = replaced.unlisted_in(&candidate.manifest);
    (!more.is_empty()).then(|| format!("This version adds {}. Update `{name}`?", more.join(", ")))
}

async fn confirm(text: String) -> anyhow::Result<()> {
    let console = Console::new();
    if !console.is_present() {
        bail!("{text} There is no terminal to ask on; pass --yes to agree");
    }
    let choices = vec!["yes".to_owned(), "no".to_owned()];
    let question = Question { id: "add".to_owned(), task: String::new(), text, choices };
    ensure!(console.ask(&question).await.as_deref() == Some("yes"), "nothing was added");
    Ok(())
}
