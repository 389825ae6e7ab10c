//! Where a plan comes from, and which project it is for.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::Value;

use super::sub_plans::Texts;
use crate::journal::Flags;
use crate::plan::{Code, Diagnostics, Plan, ProjectRoot};
use crate::project::Machine;
use crate::text;
use crate::yaml::Place;

/// What to check or run.
#[derive(Debug, Clone)]
pub struct PlanRequest {
    pub source: Source,
    /// Must match the plan's.
    pub project_root: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
    pub flags: Flags,
}

#[derive(Debug, Clone)]
pub enum Source {
    File(PathBuf),
    /// A Markdown file, with what its importer is told of the run that it was imported for.
    ImportedBefore {
        file: PathBuf,
        earlier: Value,
    },
    /// A plan with no file of its own, for the given `project_root`, whatever it declares.
    /// Plugins are also found beside `origin`, the file that it was made or recorded from.
    Text {
        text: String,
        origin: Option<PathBuf>,
    },
    /// As `Text`, for the plan that a run has recorded.
    Recorded {
        text: String,
        origin: Option<PathBuf>,
        sub_plans: Texts,
    },
}

pub fn is_markdown(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    extension == "md" || extension == "markdown"
}

/// Gives the plan's name for messages, its absolute path and its text.
pub fn read(
    machine: &Machine,
    source: &Source,
    max_size: u64,
    out: &mut Diagnostics,
) -> anyhow::Result<(Option<String>, Option<PathBuf>, Option<String>)> {
    let path = match source {
        Source::Text { text, .. } | Source::Recorded { text, .. } => {
            return Ok((None, None, Some(text.clone())));
        }
        Source::File(path) | Source::ImportedBefore { file: path, .. } => path,
    };
    let absolute = machine.current_dir.join(path);
    ensure!(absolute.exists(), "the plan {} does not exist; check the path", path.display());
    ensure!(
        !absolute.is_dir(),
        "{} is a folder; name the plan in it, such as plan.yaml",
        path.display()
    );
    let text = text::read_file(&absolute, max_size, "limits.plan_size");
    let text = text.map_err(|error| _ = out.general(Code::PlanInvalid, format!("{error:#}"))).ok();
    // A pipe has no folder to start relative paths from.
    let file = absolute.canonicalize().ok().filter(|file| file.is_file());
    Ok((Some(path.display().to_string()), file, text))
}

/// If the plan's root is refused, gives a folder that the user did mean, for the report.
pub fn project_root(
    machine: &Machine,
    request: &PlanRequest,
    plan: &Plan,
    file: Option<&Path>,
    out: &mut Diagnostics,
) -> anyhow::Result<PathBuf> {
    let flag = request
        .project_root
        .as_deref()
        .map(|root| machine.folder(root, "--project-root"))
        .transpose()?;
    let fallback = flag.clone().unwrap_or_else(|| machine.current_dir.clone());
    let plan_folder = file.and_then(Path::parent).unwrap_or(&machine.current_dir);
    let (declared, is_users_choice) = match (&request.source, &plan.project_root) {
        (Source::Text { .. } | Source::Recorded { .. }, _) | (_, None) => return Ok(fallback),
        (_, Some(ProjectRoot::Declared(path))) => (plan_folder.join(path), false),
        (_, Some(ProjectRoot::Chosen(path))) => (machine.current_dir.join(path), true),
    };
    let mut refuse = |message: String, help: String| {
        out.error(Code::ProjectRootMismatch, &Place::root().key("project_root"), message)
            .help(help);
        Ok(fallback.clone())
    };
    let Some(root) = declared.canonicalize().ok().filter(|root| root.is_dir()) else {
        return refuse(
            format!("the project root {} is not a folder", declared.display()),
            "correct it, or create the folder".to_owned(),
        );
    };
    let is_near = machine.is_near(&root) || root.starts_with(plan_folder);
    let consent = format!("--project-root {}", text::shell_word(&root.to_string_lossy()));
    match flag {
        Some(flag) if flag != root => refuse(
            format!(
                "the plan's project root is {}, but --project-root is {}",
                root.display(),
                flag.display()
            ),
            format!("change the plan, or pass {consent}"),
        ),
        None if !is_near && !is_users_choice => refuse(
            format!(
                "the project root {} lies outside the current folder, its work tree and the plan's folder",
                root.display()
            ),
            format!("pass {consent} if plugins may read it"),
        ),
        _ => Ok(root),
    }
}
