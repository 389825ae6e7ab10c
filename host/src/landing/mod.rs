//! Bringing the changes of isolated instances into the project, or into the copy of their caller.
//!
//! Changes that wait go together as a batch. They are merged, rechecked and journalled, and only
//! then written. A batch that fails is split, until the one that is to blame stands alone.

mod batch;
mod gate;
mod target;
mod ticket;
mod turns;

pub use gate::Pass;
pub use target::Target;
pub use ticket::{Conflict, Recheck, Ticket, Verdict};
pub use turns::Turn;
