//! Plans that say what should come of them.
//!
//! The plan and each of its tasks may have `expect`, a [pattern](assert_fits) for its part of the
//! report, and a task may have `gives`, its exact value. Both are taken out before the run. The
//! status is `completed` unless `expect` names another. A task's `id` defaults to `t` and its
//! position, its `skill` to `mock-emit`, and its `inputs` to none.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::{Project, Ran, yaml};

/// Asserts that `found` fits `pattern`, which is YAML. A mapping there lists only some keys, null
/// stands for a key that is missing, and `…` for any text.
#[track_caller]
pub fn assert_fits(found: &Value, pattern: &str) {
    assert_fits_value(found, &yaml(pattern));
}

#[track_caller]
pub fn assert_fits_value(found: &Value, pattern: &Value) {
    if let Some(misfit) = misfit(found, pattern) {
        panic!("{misfit}, in:\n{found:#}");
    }
}

fn misfit(found: &Value, pattern: &Value) -> Option<String> {
    match (found, pattern) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .find_map(|(key, field)| Some(format!(".{key}{}", misfit(&found[key], field)?))),
        (Value::Array(found), Value::Array(items)) if found.len() == items.len() => {
            let mut pairs = found.iter().zip(items).enumerate();
            pairs.find_map(|(at, (found, item))| Some(format!("[{at}]{}", misfit(found, item)?)))
        }
        (Value::String(text), Value::String(pattern)) if text_fits(text, pattern) => None,
        _ => (found != pattern).then(|| format!(" is {found}, not {pattern}")),
    }
}

fn text_fits(text: &str, pattern: &str) -> bool {
    let Some((start, more)) = pattern.split_once('…') else { return text == pattern };
    let (middle, end) = more.rsplit_once('…').unwrap_or(("", more));
    let inside = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let skip = |rest, part| Some(str::split_once(rest, part)?.1);
    inside.and_then(|inside| middle.split('…').try_fold(inside, skip)).is_some()
}

/// Runs `plan` in a new project.
#[track_caller]
pub fn expect(plan: &str) -> Ran {
    Project::new().expect(plan, &[])
}

impl Project {
    /// Writes `plan` to `plan.yaml` and runs it, with the `probe` component at hand.
    #[track_caller]
    pub fn expect(&self, plan: &str, args: &[&str]) -> Ran {
        let mut plan = yaml(plan);
        let mut expected = take_expectation(&mut plan);
        let mut values = Vec::new();
        for (index, task) in plan["tasks"].as_array_mut().unwrap().iter_mut().enumerate() {
            fill(task, json!({"id": format!("t{index}"), "skill": "mock-emit", "inputs": {}}));
            let id = task["id"].as_str().unwrap().to_owned();
            expected["tasks"][&id] = take_expectation(task);
            values.extend(take(task, "gives").map(|value| (id, value)));
        }
        self.install("probe").plan(&serde_yaml::to_string(&plan).unwrap());

        let ran = self.run(args);
        let report = ran.report();
        assert_eq!(report["errors"], json!([]), "{}", ran.stderr);
        for (id, pattern) in expected["tasks"].as_object().unwrap() {
            let misfit = misfit(&report["tasks"][id], pattern);
            assert!(misfit.is_none(), "{id}{}, in:\n{:#}", misfit.unwrap(), report["tasks"][id]);
        }
        assert_fits_value(&report, &expected);
        for (id, value) in values {
            let folder = ran.workspace().join("runs").join(&id);
            assert_eq!(value_of(&report["tasks"][&id], &folder), value, "{id}");
        }
        ran.exits(match expected["status"].as_str().unwrap() {
            "completed" => 0,
            "partial" | "failed" => 1,
            "aborted" => 2,
            _ => 3,
        })
    }
}

fn take(mapping: &mut Value, key: &str) -> Option<Value> {
    mapping.as_object_mut().unwrap().shift_remove(key)
}

fn take_expectation(mapping: &mut Value) -> Value {
    let mut expected = take(mapping, "expect").unwrap_or(Map::new().into());
    fill(&mut expected, json!({"status": "completed"}));
    expected
}

fn fill(mapping: &mut Value, defaults: Value) {
    for (key, default) in defaults.as_object().unwrap() {
        mapping.as_object_mut().unwrap().entry(key).or_insert_with(|| default.clone());
    }
}

/// What `return.json` holds, or for a fan-out those of the instances that completed.
fn value_of(entry: &Value, folder: &Path) -> Value {
    if let Some(instances) = entry["foreach_instances"].as_array() {
        let completed = instances.iter().filter(|instance| instance["status"] == "completed");
        return completed.map(|it| value_of(it, &folder.join(it["index"].to_string()))).collect();
    }
    let mut value: Value =
        serde_json::from_slice(&std::fs::read(folder.join("return.json")).unwrap()).unwrap();
    if value.as_object().unwrap().keys().eq(["output"]) { value["output"].take() } else { value }
}
