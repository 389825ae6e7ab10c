//! The `tasks` interface.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::{Call, Fault, Problem, from_json};
use crate::workspace::journal::Kind;

impl Call {
    pub async fn run_tasks(&self, plan: &str) -> Result<Value, Fault> {
        let plan = self.child_plan(plan)?;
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
        from_json("child plan", json)
    }
}
