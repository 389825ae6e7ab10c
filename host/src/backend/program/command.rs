//! Any program that reads a prompt on standard input and answers on standard output.

use super::job::{Job, Outcome, ended_badly};
use crate::backend::{Failure, FailureKind, Usage};
use crate::subprocess::Finished;

/// From `sysexits.h`: try again later.
const EX_TEMPFAIL: i32 = 75;

/// Who is asking, for the program's environment.
pub(super) fn variables(job: &Job) -> [(String, String); 4] {
    [
        ("PLANBOX_TASK", job.task_id.clone()),
        ("PLANBOX_PLUGIN", job.plugin.clone()),
        ("PLANBOX_MODEL", job.tier.clone()),
        ("PLANBOX_ATTEMPT", job.attempt.to_string()),
    ]
    .map(|(name, value)| (name.to_owned(), value))
}

pub(super) fn read(finished: &Finished) -> Outcome {
    let answer = match finished.exit_code {
        Some(0) => Ok(String::from_utf8_lossy(&finished.stdout).into()),
        Some(EX_TEMPFAIL) => {
            let stderr = String::from_utf8_lossy(&finished.stderr);
            let resets_at = stderr.split_whitespace().last().and_then(|word| word.parse().ok());
            Err(Failure { kind: FailureKind::Quota { resets_at }, ..ended_badly(finished) })
        }
        _ => Err(ended_badly(finished)),
    };
    Outcome { answer, usage: Usage::default(), denials: Vec::new(), models: Vec::new() }
}
