//! What a plan's `outputs` and `until` give, once its tasks have ended.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::job::Job;
use super::resolve::{Resolver, Unresolved};
use super::running_plan::RunningPlan;
use super::slots::Priority;
use crate::ids::InstancePath;
use crate::plan::Condition;
use crate::yaml::Spellings;

/// Resolves refs as the plan's last task would, which has their helpers.
pub struct Closing {
    job: Arc<Job>,
    path: Arc<InstancePath>,
}

impl RunningPlan {
    pub async fn closing(self: &Arc<Self>) -> Closing {
        let last = self.plan.tasks.len().saturating_sub(1);
        let job = Job::new(self, last, self.run.slots.take(Priority::Begun).await, false);
        // No task has an empty key, so no record of the task's own helpers is taken.
        Closing { job, path: self.path(last, None, "").into() }
    }
}

impl Closing {
    pub async fn holds(&self, until: &Condition) -> Result<bool, Unresolved> {
        self.resolver().holds(until).await
    }

    /// Its `outputs`, or else each task's value by its id.
    pub async fn value(&self) -> Result<(Value, Spellings), Unresolved> {
        let (RunningPlan { plan, results, .. }, resolver) = (&*self.job.plan, self.resolver());
        if let Some(outputs) = &plan.outputs {
            let spellings = resolver.spellings_with(outputs, plan.output_spellings());
            return Ok((resolver.template(outputs).await?, spellings));
        }
        let (mut values, mut spellings) = (Map::new(), Vec::new());
        for (task, result) in plan.tasks.iter().zip(results) {
            let (value, spelled) = result.read(task, &[]).map_err(Unresolved::Ref)?;
            values.insert(task.id.clone(), value.into_owned());
            spellings.push((task.id.as_str(), spelled));
        }
        Ok((values.into(), Spellings::mapping(spellings.into_iter())))
    }

    fn resolver(&self) -> Resolver<'_> {
        Resolver { job: &self.job, path: &self.path, item: None }
    }
}
