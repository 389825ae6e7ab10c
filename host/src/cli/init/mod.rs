//! `init`.

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use cap_std::fs::{Dir, OpenOptions};
use clap::Args;

use super::{Exit, output};
use crate::{config, paths, plan, text};

const PLAN: &str = "plan.yaml";
/// The plan's first line points editors here.
const SCHEMA: &str = ".planbox/plan.schema.json";

#[derive(Debug, Args)]
pub struct InitArgs {
    /// The project's folder, which is made if it is missing
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn init(InitArgs { folder }: &InitArgs) -> anyhow::Result<Exit> {
    let unwritable = |path: &Path| {
        format!("cannot write {}; make it writable, or name another folder", path.display())
    };
    // Through cap-std, so that a link in a cloned project cannot send a file elsewhere.
    let project = std::fs::create_dir_all(folder)
        .and_then(|()| Dir::open_ambient_dir(folder, cap_std::ambient_authority()))
        .with_context(|| unwritable(folder))?;
    let shown = |name| paths::shorten(&folder.join(name), Path::new(".")).to_owned();
    let schema = serde_json::to_string_pretty(&plan::json_schema())? + "\n";
    for (name, content) in [
        (PLAN, include_str!("plan.yaml")),
        (config::FILE_NAME, include_str!("planbox.toml.in")),
        (SCHEMA, &schema),
    ] {
        let path = shown(name);
        let is_new = create(&project, name.as_ref(), content).with_context(|| unwritable(&path))?;
        output::print(&if is_new {
            format!("wrote {}", path.display())
        } else {
            format!("kept  {}, which exists already", path.display())
        })?;
    }
    let plan = shown(PLAN);
    output::print(&format!("next: planbox run {}", text::shell_word(&plan.to_string_lossy())))?;
    Ok(Exit::Success)
}

/// Gives `false` if anything is at `path`, be it a link that leads nowhere.
fn create(project: &Dir, path: &Path, content: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), |parent| project.create_dir_all(parent))?;
    let mut file = match project.open_with(path, OpenOptions::new().write(true).create_new(true)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        opened => opened?,
    };
    // The next `init` would keep half a file.
    file.write_all(content.as_bytes()).inspect_err(|_| _ = project.remove_file(path))?;
    Ok(true)
}
