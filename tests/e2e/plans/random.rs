//! Random DAGs with random failures, through the whole engine.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::scheduling::span;
use crate::support::Project;

#[derive(Debug, Clone)]
struct Script {
    /// Among the tasks before it, each read by a ref or only waited for.
    needs: Vec<(Index, bool)>,
    /// How many attempts of each instance give nothing. One retry is allowed.
    misses: Vec<usize>,
    fans_out: bool,
    mode: &'static str,
    max_failed: usize,
}

fn script() -> impl Strategy<Value = Script> {
    let misses = vec(select(vec![0, 0, 0, 0, 1, 2]), 1..4);
    let mode = select(vec!["inline", "subagents", "family-bundle"]);
    (vec(any::<(Index, bool)>(), 0..3), misses, any::<bool>(), mode, 0..2_usize).prop_map(
        |(needs, mut misses, fans_out, mode, max_failed)| {
            misses.truncate(if fans_out { usize::MAX } else { 1 });
            Script { needs, misses, fans_out, mode, max_failed: max_failed * usize::from(fans_out) }
        },
    )
}

impl Script {
    fn needs(&self, position: usize) -> impl Iterator<Item = (usize, bool)> {
        let needs = self.needs.iter().filter(move |_| position > 0);
        needs.map(move |(pick, reads)| (pick.index(position), *reads))
    }

    /// The task, with what the rules say must come of it after the `earlier` ones.
    fn task(&self, earlier: &[Value]) -> Value {
        let position = earlier.len();
        let needs = |by_ref| self.needs(position).filter(move |it| it.1 == by_ref).map(|it| it.0);
        let refs = Vec::from_iter(needs(true).map(|other| format!("${{t{other}}}")));
        let attempts = |&misses: &usize| {
            let output = json!({"task": position, "misses": misses, "read": refs});
            [vec![json!(""); misses], vec![output]].concat()
        };
        let mut task = json!({
            "id": format!("t{position}"),
            "depends_on": Vec::from_iter(needs(false).map(|other| format!("t{other}"))),
            "execution_mode": if self.mode == "inline" { "inline" } else { "subagents" },
            "inputs": {"attempts": attempts(&self.misses[0]), "sleep_ms": position % 3},
        });
        if self.fans_out {
            let item = |misses| json!({"attempts": attempts(misses), "key": misses % 2});
            task["foreach"] = self.misses.iter().map(item).collect();
            task["inputs"]["attempts"] = "${item.attempts}".into();
            task["parallel_group"] = task["id"].clone();
            task["execution_mode"] = self.mode.into();
            task["bundle_key"] = json!((self.mode == "family-bundle").then_some("${item.key}"));
            task["max_failed"] = self.max_failed.into();
        }
        if self.needs(position).any(|(other, _)| earlier[other]["expect"]["status"] != "completed")
        {
            task["expect"] = json!({"status": "skipped", "started_at": null});
            return task;
        }

        let status = |failed| if failed { "failed" } else { "completed" };
        let entry = |&misses: &usize| json!({"status": status(misses > 1), "attempts": vec![json!({}); misses.min(1) + 1]});
        let read = Vec::from_iter(needs(true).map(|other| &earlier[other]["gives"]));
        let passing = self.misses.iter().filter(|&&misses| misses <= 1);
        let values =
            Vec::from_iter(passing.map(|n| json!({"task": position, "misses": n, "read": read})));
        if self.fans_out {
            task["expect"] = json!({
                "status": status(self.misses.len() - values.len() > self.max_failed),
                "foreach_instances": Vec::from_iter(self.misses.iter().map(entry)),
            });
            task["gives"] = values.into();
        } else {
            task["expect"] = entry(&self.misses[0]);
            values.into_iter().for_each(|value| task["gives"] = value);
        }
        task
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 6,
        max_shrink_iters: 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn statuses_attempts_and_outputs_do_not_depend_on_jobs(scripts in vec(script(), 12..20)) {
        let mut tasks = Vec::new();
        scripts.iter().for_each(|script| tasks.push(script.task(&tasks)));
        let is_whole = tasks.iter().all(|task| task["expect"]["status"] == "completed");
        // The order in the file must not matter either.
        tasks.reverse();
        let plan = json!({"tasks": tasks, "expect": {"status": if is_whole { "completed" } else { "partial" }}});

        for jobs in ["1", "3", "32"] {
            let report = Project::new().expect(&plan.to_string(), &["--jobs", jobs]).report();
            let entry = |position: usize| &report["tasks"][format!("t{position}")];
            for (position, script) in scripts.iter().enumerate() {
                for (other, _) in script.needs(position).filter(|_| entry(position)["status"] != "skipped") {
                    prop_assert!(span(entry(other)).1 <= span(entry(position)).0);
                }
            }
        }
    }
}
