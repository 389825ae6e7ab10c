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

/// An instance within its run. It displays after its callers, as in `map[3]/child`, and
/// within a loop with its round, as in `mend/test@2`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InstancePath {
    /// `None` in the top plan.
    pub plan: Option<Arc<ChildPlanId>>,
    pub name: InstanceName,
    /// Names it by its item's content, and so survives edits to the list.
    pub key: String,
}

/// One run of a plan within an instance.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChildPlanId {
    pub caller: Arc<InstancePath>,
    pub origin: Origin,
}

/// It displays as the name of the child plan's folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Origin {
    /// A `tasks.run` call. `call` tells it from the attempt's others.
    Call { attempt: u32, call: String },
    /// A group or a sub-plan, which is the same in each attempt.
    Body,
    /// Of a loop, from 1.
    Round(usize),
}

impl InstanceName {
    pub fn new(task: impl Into<String>, index: Option<usize>) -> Self {
        Self { task: task.into(), index }
    }
}

impl InstancePath {
    /// The instance of the top plan that it runs within, which may be itself.
    pub fn top(&self) -> &Self {
        self.plan.as_ref().map_or(self, |plan| plan.caller.top())
    }

    /// Whether the plan's files name it, rather than a plugin.
    pub fn is_declared(&self) -> bool {
        self.plan.as_deref().is_none_or(|ChildPlanId { caller, origin }| {
            !matches!(origin, Origin::Call { .. }) && caller.is_declared()
        })
    }

    /// Whether the user means it by one of `typed`.
    pub fn is_among(&self, typed: &[String]) -> bool {
        !typed.is_empty() && self.is_declared() && is_among(&self.to_string(), typed)
    }

    /// Whether the user means an instance within it by one of `typed`.
    pub fn holds_one_of(&self, typed: &[String]) -> bool {
        let mut outer = typed.iter().flat_map(|typed| outer_paths(typed));
        self.is_declared() && outer.any(|outer| means(outer, &self.to_string()))
    }

    /// Its key after those of its callers, which is the same in every launch.
    pub fn lasting_name(&self) -> String {
        match self.plan.as_deref() {
            Some(ChildPlanId { caller, origin }) => {
                format!("{}/{origin}/{}", caller.lasting_name(), self.key)
            }
            None => self.key.clone(),
        }
    }

    /// The same for all rounds of a declared instance, and for the child tasks that it runs.
    pub fn owner(&self) -> String {
        match self.plan.as_deref() {
            Some(plan) if self.is_declared() => format!("{}/{}", plan.caller.owner(), self.key),
            Some(plan) => plan.caller.owner(),
            None => self.key.clone(),
        }
    }
}

/// Whether `typed` stands for a displayed [`InstancePath`]. An index or a round that it leaves
/// out means any.
pub fn means(typed: &str, path: &str) -> bool {
    fn parts(name: &str) -> [&str; 3] {
        let (name, round) = name.split_at(name.find('@').unwrap_or(name.len()));
        let (task, index) = name.split_at(name.find('[').unwrap_or(name.len()));
        [task, index, round]
    }
    let fits = |([task, index, round], own): ([&str; 3], [&str; 3])| {
        task == own[0] && ["", own[1]].contains(&index) && ["", own[2]].contains(&round)
    };
    let (typed, path) = (typed.split('/').map(parts), path.split('/').map(parts));
    typed.clone().count() == path.clone().count() && typed.zip(path).all(fits)
}

pub fn is_among(path: &str, typed: &[String]) -> bool {
    typed.iter().any(|typed| means(typed, path))
}

/// Those of the instances that `path` lies within.
pub fn outer_paths(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at])
}

/// The ids in a displayed or typed [`InstancePath`], from the top plan inwards.
pub fn tasks_in(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').map(top_task)
}

/// The task of the top plan in a displayed or typed [`InstancePath`].
pub fn top_task(path: &str) -> &str {
    path.split(['[', '@', '/']).next().unwrap_or_default()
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
        match self.plan.as_deref() {
            Some(ChildPlanId { caller, origin: Origin::Round(round) }) => {
                write!(f, "{caller}/{}@{round}", self.name)
            }
            Some(ChildPlanId { caller, .. }) => write!(f, "{caller}/{}", self.name),
            None => self.name.fmt(f),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call { attempt, call } => write!(f, "{attempt}.{call}"),
            Self::Body => f.write_str("tasks"),
            Self::Round(round) => write!(f, "round-{round}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_is_named_after_its_caller() {
        let name = InstanceName::new("map", Some(3));
        let caller = Arc::new(InstancePath { plan: None, name, key: "map[ab.0]".into() });
        let origin = Origin::Call { attempt: 2, call: "1".into() };
        let plan = ChildPlanId { caller: Arc::clone(&caller), origin };
        let name = InstanceName::new("child", None);
        let child = InstancePath { plan: Some(plan.into()), name, key: "child".into() };

        assert_eq!(child.to_string(), "map[3]/child");
        assert_eq!(child.lasting_name(), "map[ab.0]/2.1/child");
        assert_eq!(child.top(), &*caller);
        assert_eq!(top_task(&child.to_string()), caller.name.task);
        assert_eq!(top_key(&child.lasting_name()), caller.key);
        assert!(!child.is_among(&["map/child".into()]));
    }

    #[test]
    fn a_typed_name_may_leave_out_indices_and_rounds() {
        for typed in ["g/t", "g[1]/t", "g/t[2]", "g/t@3", "g[1]/t[2]@3"] {
            assert!(means(typed, "g[1]/t[2]@3"), "{typed}");
        }
        for typed in ["g", "t", "g/t/u", "g[2]/t", "g/t[1]", "g/t@2", "g@3/t", "g/", ""] {
            assert!(!means(typed, "g[1]/t[2]@3"), "{typed}");
        }
    }
}
