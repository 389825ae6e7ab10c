//! Which instance is meant.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// An instance within its plan. It displays as `map` or `map[3]`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InstanceName {
    pub task: String,
    /// Its place in a `foreach` list.
    pub index: Option<usize>,
}

/// An instance within its run. It displays after its callers, as in `map[3]/child`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstancePath {
    /// `None` in the top plan.
    pub plan: Option<Arc<ChildPlanId>>,
    pub name: InstanceName,
    /// Names it by its item's content, and so survives edits to the list.
    pub key: String,
}

/// One `tasks.run` call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChildPlanId {
    pub caller: Arc<InstancePath>,
    pub attempt: u32,
    /// Tells it from the attempt's other child plans.
    pub call: String,
}

impl InstanceName {
    pub fn new(task: impl Into<String>, index: Option<usize>) -> Self {
        Self { task: task.into(), index }
    }

    /// Whether the user means it, or its whole task, by one of `typed`.
    pub fn is_among(&self, typed: &[String]) -> bool {
        typed.iter().any(|typed| *typed == self.task || *typed == self.to_string())
    }
}

impl InstancePath {
    /// The instance of the top plan that it runs within, which may be itself.
    pub fn top(&self) -> &Self {
        self.plan.as_ref().map_or(self, |plan| plan.caller.top())
    }

    /// Its key after those of its callers, which is the same in every launch.
    pub fn lasting_name(&self) -> String {
        match self.plan.as_deref() {
            Some(ChildPlanId { caller, attempt, call }) => {
                format!("{}/{attempt}.{call}/{}", caller.lasting_name(), self.key)
            }
            None => self.key.clone(),
        }
    }
}

/// The task of the top plan in a displayed or typed [`InstancePath`].
pub fn top_task(path: &str) -> &str {
    path.split(['[', '/']).next().unwrap_or_default()
}

/// The key of the top plan's instance in a recorded [`InstancePath::lasting_name`].
pub fn top_key(lasting_name: &str) -> &str {
    lasting_name.split('/').next().unwrap_or_default()
}

impl fmt::Display for InstanceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.task)?;
        self.index.map_or(Ok(()), |index| write!(f, "[{index}]"))
    }
}

impl fmt::Display for InstancePath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.plan.iter().try_for_each(|plan| write!(f, "{}/", plan.caller))?;
        self.name.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_is_named_after_its_caller() {
        let name = InstanceName::new("map", Some(3));
        let caller = Arc::new(InstancePath { plan: None, name, key: "map[ab.0]".into() });
        let plan = ChildPlanId { caller: Arc::clone(&caller), attempt: 2, call: "1".into() };
        let name = InstanceName::new("child", None);
        let child = InstancePath { plan: Some(plan.into()), name, key: "child".into() };

        assert_eq!(child.to_string(), "map[3]/child");
        assert_eq!(child.lasting_name(), "map[ab.0]/2.1/child");
        assert_eq!(child.top(), &*caller);
        assert_eq!(top_task(&child.to_string()), caller.name.task);
        assert_eq!(top_key(&child.lasting_name()), caller.key);
    }
}
