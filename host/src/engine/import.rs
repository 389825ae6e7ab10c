//! Plans in Markdown, which a skill turns into ordinary ones each time that they are read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail};
use futures::future::BoxFuture;
use serde_json::{Map, Value, json};

use super::launch::{Intent, Launch};
use super::{Machine, Purpose, Request, Source, call_plan, check};
use crate::config::Limits;
use crate::event::Nobody;
use crate::workspace::Workspace;
use crate::workspace::journal::{Authority, Flags};
use crate::{paths, text, yaml};

const IMPORTER: &str = "import-markdown";

/// The source of the imported plan, if `request` is for a Markdown file. The future has a name
/// because it is recursive: an import is itself a plan that is checked.
pub(super) fn source<'a>(
    machine: &'a Machine,
    request: &'a Request,
) -> BoxFuture<'a, anyhow::Result<Option<Source>>> {
    Box::pin(async move {
        let Source::File(path) = &request.source else { return Ok(None) };
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if extension != "md" && extension != "markdown" {
            return Ok(None);
        }
        let root = request.project_root.as_deref();
        let plan = import(machine, path, root, &request.flags.authority).await?;
        Ok(Some(Source::Text { text: yaml::to_text(&plan)?, origin: Some(find(machine, path)?) }))
    })
}

/// Runs the importer on `path`, in a workspace that is thrown away.
pub async fn import(
    machine: &Machine,
    path: &Path,
    project_root: Option<&Path>,
    authority: &Authority,
) -> anyhow::Result<Value> {
    let root = machine.folder(project_root.unwrap_or(Path::new(".")), "--project-root")?;
    let file = find(machine, path)?;
    let text = text::read_file(&file, Limits::default().plan_size.0, "the most that is imported")?;
    let inputs = json!({ "path": paths::shorten(&file, &root).to_string_lossy(), "text": text });
    let call = call_plan(IMPORTER, inputs, Map::new())?;

    // The documents that a plan names lie beside it, which may be outside the project.
    let mut authority = authority.clone();
    let folder = paths::escape(&file.parent().unwrap_or(&file).to_string_lossy());
    authority.allow.push(format!("read:{folder}/*.md").parse()?);
    let request = Request {
        source: Source::Text { text: call, origin: Some(file) },
        project_root: Some(root),
        workspace: None,
        flags: Flags { authority, ..Flags::default() },
    };
    let checked = check(machine, &request, Purpose::Run, &Nobody).await?;
    let (_folder, workspace) = Workspace::temporary()?;
    let launch = Launch {
        machine,
        flags: request.flags,
        workspace,
        intent: Intent::Import,
        audience: Arc::new(Nobody),
        halt: Arc::default(),
    };
    let conclusion = launch.run(checked).await?;
    match (conclusion.last_output, conclusion.failed.first()) {
        (Some(plan @ Value::Object(_)), _) => Ok(plan),
        (Some(_), _) => bail!("`{IMPORTER}` must give a plan as a JSON object"),
        (None, Some(failed)) => bail!("{}", failed.reason),
        (None, None) => {
            bail!("cannot import {}: {}", path.display(), conclusion.reason.unwrap_or_default())
        }
    }
}

fn find(machine: &Machine, path: &Path) -> anyhow::Result<PathBuf> {
    let file = machine.current_dir.join(path).canonicalize().ok().filter(|file| file.is_file());
    file.with_context(|| format!("the plan {} does not exist; check the path", path.display()))
}
