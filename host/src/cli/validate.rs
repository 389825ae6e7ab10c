//! `validate`: one validator on one text, as a plan in a workspace that is thrown away.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use clap::Args;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::args::{ProjectArgs, RunArgs};
use super::console::Console;
use super::{Exit, output, run};
use crate::config::Limits;
use crate::grant::Grant;
use crate::manager::Order;
use crate::project::Machine;
use crate::report::{FailureKind, PlanStatus};
use crate::{text, yaml};

#[derive(Debug, Args)]
pub struct ValidateArgs {
    /// The validator's name
    schema: String,
    /// What to validate [default: standard input]
    file: Option<PathBuf>,
    /// The validator's `schema_context`, as YAML or JSON
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// Give the validator a grant (repeatable)
    #[arg(long, value_name = "GRANT")]
    allow: Vec<Grant>,
    #[command(flatten)]
    project: ProjectArgs,
    /// Print the result as JSON, not YAML
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Validated {
    valid: bool,
    errors: Vec<String>,
    /// What refs would read.
    parsed: Option<Value>,
}

pub async fn validate(machine: &Machine, args: ValidateArgs) -> anyhow::Result<Exit> {
    let inputs = Map::from_iter([("output".to_owned(), read_text(args.file.as_deref())?.into())]);
    let context = args.context.as_deref().map(read_context).transpose()?.unwrap_or(json!({}));
    let rule = Map::from_iter([
        ("expected_output_schema".to_owned(), args.schema.into()),
        ("schema_context".to_owned(), crate::plan::literal(context)),
        ("retry_on_validation_fail".to_owned(), 0.into()),
    ]);
    let workspace = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
    let run_args = RunArgs {
        allow: args.allow,
        project: args.project,
        workspace: Some(workspace.path().to_owned()),
        ..RunArgs::default()
    };
    let mut request = run::one_task(machine, "mock-emit", inputs, rule, &run_args)?;
    request.flags.only_own_validators = true;
    let console = Arc::new(Console::new().quiet());
    let conclusion = run::launch(machine, Order::Run(request), console).await?;

    let errors = match (conclusion.status, conclusion.failed.first()) {
        (PlanStatus::Completed, _) => Vec::new(),
        (PlanStatus::Partial, Some(failed))
            if matches!(failed.kind, Some(FailureKind::Validation | FailureKind::Blocked)) =>
        {
            failed.errors.clone()
        }
        (PlanStatus::Aborted, None) => return Ok(Exit::Refused),
        (_, Some(failed)) => bail!("the text could not be judged: {}", failed.reason),
        (_, None) => {
            bail!("the text could not be judged: {}", conclusion.reason.unwrap_or_default())
        }
    };
    let valid = errors.is_empty();
    output::result(&Validated { valid, errors, parsed: conclusion.last_output() }, args.json)?;
    Ok(if valid { Exit::Success } else { Exit::Failure })
}

fn read_text(file: Option<&Path>) -> anyhow::Result<String> {
    let max_size = Limits::default().output_size.0;
    if let Some(file) = file.filter(|&file| file != "-") {
        return text::read_file(file, max_size, "limits.output_size");
    }
    let mut bytes = Vec::new();
    std::io::stdin().take(max_size + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_size, "standard input is larger than limits.output_size");
    text::decode(&bytes).context("cannot read standard input")
}

fn read_context(file: &Path) -> anyhow::Result<Value> {
    let max_size = Limits::default().plan_size.0;
    let document = yaml::read(&text::read_file(file, max_size, "limits.plan_size")?, max_size);
    let document =
        document.with_context(|| format!("{} is not valid YAML or JSON", file.display()))?;
    match document.duplicate_keys.first() {
        Some(key) => bail!("{} has the key `{key}` twice; keep one", file.display()),
        None if document.value.is_object() || document.value.is_null() => Ok(document.value),
        None => bail!("{} must hold a mapping; write `key: value` lines", file.display()),
    }
}
