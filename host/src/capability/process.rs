//! The `process` interface.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Call, Content, Fault, Problem, from_json};
use crate::grant::{Denial, Grant};
use crate::subprocess::{Confinement, RUN_VARIABLE, Spec};
use crate::workspace::journal::Kind;

/// All that a program gets of the user's environment: enough to find its own files.
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ"];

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
            self.show_activity(&argv.join(" "));
            let finished = self.services.supervisor.run(spec).await.map_err(|error| {
                Problem::new(
                    if error.kind() == ErrorKind::NotFound { Problem::NOT_FOUND } else { "failed" },
                    error.to_string(),
                )
            })?;
            if finished.timed_out {
                let seconds = options.timeout_s.unwrap_or_default();
                return Err(Problem::new(
                    "timeout",
                    format!("`{}` did not end within {seconds}s (timeout_s)", argv[0]),
                )
                .into());
            }
            Ok(Finished {
                exit_code: finished.exit_code,
                stdout: Content(finished.stdout),
                stderr: Content(finished.stderr),
                truncated: finished.truncated,
            })
        })
        .await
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

        let scratch = self.scratch()?;
        let mut env = self.services.environment.clone();
        env.retain(|name, _| INHERITED.contains(&name.as_str()));
        env.insert("TMPDIR".to_owned(), scratch.display().to_string());
        env.extend(options.env.clone());
        let mut argv = argv.to_vec();
        // From the project, as its grant is, or `cwd` could pick another program of that name.
        if argv[0].contains('/') {
            argv[0] = self.services.project.join(&argv[0]).display().to_string();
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
            confinement: Some(self.confinement(scratch)),
        })
    }

    /// Landlock cannot leave out part of a folder, and `git` or a compiler must write somewhere in
    /// the project. So a program may write all of it, and whatever is granted beyond.
    fn confinement(&self, scratch: PathBuf) -> Confinement {
        let project = &self.services.project;
        let mut confinement = Confinement { writable: vec![project.clone(), scratch], tcp: false };
        for grant in self.grants.held() {
            match grant {
                Grant::Write(paths) => confinement.writable.extend(
                    Some(paths.base(project))
                        .filter(|base| !base.starts_with(project) && base.exists()),
                ),
                Grant::Net(..) => confinement.tcp = true,
                _ => {}
            }
        }
        confinement
    }
}
