//! The names of things in a run. They become text only in the journal and for people.

mod call;
mod cause;
mod instance;
mod object;

pub use call::{CallId, EffectId, RuleId};
pub use cause::{ErrorCode, SkipCause};
pub use instance::{ChildPlanId, InstanceName, InstancePath, top_key, top_task};
pub use object::ObjectId;
