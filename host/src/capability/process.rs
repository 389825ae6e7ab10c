//! The `process` and `copies` interfaces.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Content, Fatal, Fault, Problem, from_json};
use crate::grant::{Denial, Grant};
use crate::ids::ErrorCode;
use crate::journal::Kind;
use crate::subprocess::{RUN_VARIABLE, Spec, is_always_inherited};
use crate::tree::{self, Tree};

/// Where a signing agent is, which a program gets under that variable's `env:` grant. Other
/// granted variables are secrets, and a program could print them.
const SIGNING: [&str; 4] = ["SSH_AUTH_SOCK", "GNUPGHOME", "GPG_AGENT_INFO", "GPG_TTY"];

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    cwd: Option<String>,
    stdin: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    timeout_s: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Finished {
    pub exit_code: Option<i32>,
    pub stdout: Content,
    pub stderr: Content,
    pub truncated: bool,
}

impl Call {
    pub async fn run_process(&self, argv: Vec<String>, options: &str) -> Result<Finished, Fault> {
        let options: Options = from_json("options", options)?;
        self.effect(Kind::Process, json!({ "argv": argv, "options": options }), |_| async {
            let spec = self.process_spec(&argv, &options)?;
            self.run_in(&self.host().tree, spec, &argv, &options).await
        })
        .await
    }

    /// The `copies` interface.
    pub async fn run_in_copy(
        &self,
        commit: String,
        argv: Vec<String>,
        options: &str,
    ) -> Result<Finished, Fault> {
        let options: Options = from_json("options", options)?;
        self.effect(
            Kind::Process,
            json!({ "argv": argv, "options": options, "commit": commit }),
            |_| async {
                let (mut spec, own, commit) =
                    (self.process_spec(&argv, &options)?, &self.host().tree, commit.clone());
                let copy = match own.copied(move |place| place.copy_at(&commit, None)).await {
                    Ok(copy) => copy,
                    Err(error) => {
                        let why = tree::unless_disk_full(&error)?;
                        return Err(Problem::failed(format!(
                            "cannot make a copy of the project: {why}"
                        ))
                        .into());
                    }
                };
                let moved = |path: &Path| {
                    path.strip_prefix(own.root()).map_or(path.into(), |it| copy.root().join(it))
                };
                spec.cwd = moved(&spec.cwd);
                spec.argv[0] = moved(spec.argv[0].as_ref()).display().to_string();
                self.run_in(&copy, spec, &argv, &options).await
            },
        )
        .await
    }

    async fn run_in(
        &self,
        tree: &Tree,
        spec: Spec,
        argv: &[String],
        options: &Options,
    ) -> Result<Finished, Fault> {
        self.show_activity(&argv.join(" "));
        let spec = tree.admit(spec);
        let (confinement, cwd) = (spec.confinement.clone(), spec.cwd.clone());
        // What is left running in a throw-away copy must be gone before its next use.
        let own = (!std::ptr::eq(tree, &self.host().tree)).then(|| tree.processes());
        let mut finished = own.as_ref().unwrap_or(&self.attempt.processes).run(spec).await;
        if let Some(own) = &own {
            finished = own.end().await.and(finished);
        }
        let finished = finished.map_err(|error| {
            let is_missing = error.kind() == ErrorKind::NotFound;
            Problem::new(
                if is_missing { ErrorCode::NotFound } else { ErrorCode::Failed },
                error.to_string(),
            )
        })?;
        if let Some(confinement) = confinement {
            self.note_refusals(tree, &argv[0], &confinement, &finished, &cwd);
        }
        if finished.timed_out {
            let seconds = options.timeout_s.unwrap_or_default();
            let message = format!("`{}` did not end within {seconds}s (timeout_s)", argv[0]);
            return Err(Problem::new(ErrorCode::Timeout, message).into());
        }
        Ok(Finished {
            exit_code: finished.exit_code,
            stdout: Content(finished.stdout),
            stderr: Content(finished.stderr),
            truncated: finished.truncated,
        })
    }

    /// Ends what the call's programs left running, so that nothing changes files once it is judged.
    pub async fn end_processes(&self) -> Result<(), Fatal> {
        self.mcp.close().await;
        // The skill that started the agent may still need its own.
        if self.briefing.is_some() {
            return Ok(());
        }
        let ended = self.attempt.processes.end().await;
        ended.map_err(|error| Fatal::Crash(format!("may have left a program running: {error}")))
    }

    fn process_spec(&self, argv: &[String], options: &Options) -> Result<Spec, Fault> {
        if argv.first().is_none_or(String::is_empty) {
            return Err(Problem::invalid("`argv` must start with a program").into());
        }
        let need = Grant::Run(argv.to_vec());
        self.require(&need)?;
        // These would make the grant's name stand for some other code.
        let redirects = |name: &&String| {
            ["PATH", RUN_VARIABLE].contains(&name.as_str())
                || name.starts_with("LD_")
                || name.starts_with("DYLD_")
                || name.contains('=')
        };
        if let Some(name) = options.env.keys().find(redirects) {
            return Err(self
                .deny(Denial::outright(&need, &format!("a plugin cannot set {name}")))
                .into());
        }
        let cwd = self.folder(options.cwd.as_deref().unwrap_or("."))?;
        let timeout = options.timeout_s.map(Duration::try_from_secs_f64).transpose();

        let temporary = self.attempt.processes.temporary_folder(self.host().tree.root());
        let temporary = temporary.map_err(|error| Problem::failed(error.to_string()))?;
        let mut env = self.host().environment.clone();
        env.retain(|name, _| self.passes_on(name));
        env.insert("TMPDIR".to_owned(), temporary.display().to_string());
        env.extend(options.env.clone());
        let mut argv = argv.to_vec();
        // From the project, as its grant is, or `cwd` could pick another program of that name.
        if argv[0].contains('/') {
            argv[0] = self.host().tree.root().join(&argv[0]).display().to_string();
        }
        Ok(Spec {
            argv,
            cwd,
            env,
            stdin: options.stdin.clone().unwrap_or_default().into_bytes(),
            timeout: timeout.map_err(|_| {
                Problem::invalid("`timeout_s` must be a number of seconds, 0 or more")
            })?,
            max_output: usize::try_from(self.limits().output_size.0).unwrap_or(usize::MAX),
            confinement: Some(self.confinement(temporary)),
            ..Spec::default()
        })
    }

    fn passes_on(&self, variable: &str) -> bool {
        is_always_inherited(variable)
            || (SIGNING.contains(&variable) && self.grants.allows(&Grant::Env(variable.to_owned())))
    }
}
