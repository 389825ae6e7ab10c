//! The `tasks` interface.

use std::sync::atomic::Ordering;

use serde_json::Value;

use super::port::Children;
use super::{Call, Fatal, Fault, Problem, from_json};
use crate::ids::CallId;
use crate::journal::Kind;
use crate::plan;

impl Call {
    pub async fn run_tasks(&self, plan: &str) -> Result<Value, Fault> {
        let plan = self.child_plan(plan)?;
        self.count_children(&plan)?;
        let number = self.used.child_plans.fetch_add(1, Ordering::Relaxed) + 1;
        self.effect(Kind::Tasks, &plan, |effect| {
            let call = match &effect.id.call {
                CallId::Skill => number.to_string(),
                call => format!("{}.{number}", call.to_string().replace(['/', ':'], "-")),
            };
            self.run_children(Children {
                plan: plan.clone(),
                effect: effect.id,
                call,
                permissions: self.grants.permissions(),
                tier: self.tier.clone(),
                has_instructions: self.has_instructions(),
                given: self.attempt.trace.lock().given.clone(),
            })
        })
        .await
    }

    async fn run_children(&self, children: Children) -> Result<Value, Fault> {
        let ran = self.attempt.port.run_children(children);
        let (result, notes) = self.attempt.clock.standing_still(ran).await;
        self.note(notes);
        result
    }

    pub async fn check_tasks(&self, plan: &str) -> Result<Vec<String>, Fault> {
        let plan = self.child_plan(plan)?;
        self.effect(Kind::Check, &plan, |_| async {
            Ok(self.attempt.port.check_children(plan.clone(), self.limits().plan_size.0).await)
        })
        .await
    }

    pub async fn list_plugins(&self) -> Result<Value, Fault> {
        self.effect(Kind::Plugins, (), |_| async { Ok(self.host().skills.describe()) }).await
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
        if self.used.child_tasks.fetch_add(count, Ordering::Relaxed) + count > limit {
            return Err(Fatal::limit(
                format_args!("ran more than {limit} child tasks"),
                "child_tasks",
            ));
        }
        Ok(())
    }
}
