//! The names of things in a run. They become text only in the journal and for people.

mod call;
mod cause;
mod instance;
mod object;

pub use call::{CallId, EffectId, RuleId};
pub use cause::{ErrorCode, Skip, SkipCause};
pub use instance::{
    ChildPlanId, InstanceName, InstancePath, Origin, is_among, means, outer_paths, tasks_in,
    top_key, top_task,
};
pub use object::ObjectId;
