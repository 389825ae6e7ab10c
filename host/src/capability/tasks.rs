//! The `tasks` interface.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::{Call, Fatal, Fault, Problem, from_json};
use crate::plan;
use crate::workspace::journal::Kind;

impl Call {
    pub async fn run_tasks(&self, plan: &str) -> Result<Value, Fault> {
        let plan = self.child_plan(plan)?;
        self.count_children(&plan)?;
        let number = self.child_plans.fetch_add(1, Ordering::Relaxed) + 1;
        let name = match self.tape.lock().position().call.as_str() {
            "skill" => number.to_string(),
            call => format!("{}.{number}", call.replace(['/', ':'], "-")),
        };
        let attempt = &self.attempt;
        self.effect(Kind::Tasks, &plan, |scope| {
            attempt.seat.away(attempt.engine.run_children(self, plan.clone(), scope, name))
        })
        .await
    }

    pub async fn check_tasks(&self, plan: &str) -> Result<Vec<String>, Fault> {
        let plan = self.child_plan(plan)?;
        self.effect(Kind::Check, &plan, |_| async {
            Ok(self.attempt.engine.check_children(self, plan.clone()).await)
        })
        .await
    }

    pub async fn list_plugins(&self) -> Result<Value, Fault> {
        self.effect(Kind::Plugins, (), |_| async {
            Ok(self.attempt.engine.plugins().catalog.describe())
        })
        .await
    }

    fn child_plan(&self, json: &str) -> Result<Value, Problem> {
        let limit = self.limits().plan_size;
        if json.len() as u64 > limit.0 {
            return Err(Problem::limit(
                format_args!("the child plan is larger than {limit}"),
                "plan_size",
            ));
        }
        let (plan, limit) = (from_json("child plan", json)?, self.limits().plan_depth);
        if plan::depth(&plan) > limit {
            return Err(Problem::limit(
                format_args!("the child plan is nested more than {limit} deep"),
                "plan_depth",
            ));
        }
        Ok(plan)
    }

    fn count_children(&self, plan: &Value) -> Result<(), Fatal> {
        let (count, limit) =
            (plan["tasks"].as_array().map_or(0, Vec::len) as u64, self.limits().child_tasks);
        if self.child_tasks.fetch_add(count, Ordering::Relaxed) + count > limit {
            return Err(Fatal::limit(
                format_args!("ran more than {limit} child tasks"),
                "child_tasks",
            ));
        }
        Ok(())
    }
}
