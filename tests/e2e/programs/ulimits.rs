//! Runs under the limits that shared machines set.

use serde_json::json;

use super::{SH, shell_task, with_task};
use crate::support::{Project, Ran};

fn hundred_at_once(script: &str, limit: &str) -> Ran {
    let mut task = shell_task(script);
    task["foreach"] = (0..100).collect();
    task["execution_mode"] = json!("subagents");
    task["parallel_group"] = json!("all");
    let project = with_task(&task);
    let ran = project.wait(project.start_after(limit, &[SH, &["-j", "100"]].concat())).exits(0);
    for instance in ran.task("a")["foreach_instances"].as_array().unwrap() {
        assert_eq!(instance["attempts"].as_array().unwrap().len(), 1, "{instance}");
    }
    ran
}

/// Succeeds only once all hundred have started.
const MEET: &str = "touch up.$$; tries=0; until set -- up.*; [ $# -ge 100 ]; do
    [ $((tries += 1)) -lt 240 ] && [ ! -e failed ] || { : > failed; exit 1; }; sleep 0.5; done";

#[test]
fn a_soft_limit_on_descriptors_holds_back_no_job_and_is_given_to_programs() {
    let ran = hundred_at_once(&format!("{MEET}; ulimit -Sn"), "ulimit -Sn 256");
    assert_eq!(ran.read("artefacts/a/99.txt"), "256\n");
}

#[test]
fn under_a_hard_limit_on_descriptors_programs_take_turns() {
    hundred_at_once("sleep 1", "ulimit -n 256");
}

#[test]
#[cfg(target_os = "linux")]
fn a_hundred_jobs_fit_in_four_gigabytes_of_address_space() {
    let as_on_64_cores = "export TOKIO_WORKER_THREADS=64 RAYON_NUM_THREADS=64 MALLOC_ARENA_MAX=512";
    hundred_at_once(MEET, &format!("{as_on_64_cores} && ulimit -v 4000000"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_memory_grows_under_a_cap_on_address_space() {
    let project = Project::with_plan("tasks: [{id: a, skill: read-file, inputs: {path: big}}]");
    let text = "a".repeat(16 << 20);
    project.write("big", &text);
    let ran = project.wait(project.start_after("ulimit -v 4000000", &[])).exits(0);
    assert!(ran.read("artefacts/a.txt") == text);
}
