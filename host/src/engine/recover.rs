//! On a resume: what an instance takes over from the sessions before.

use super::instance::Instance;
use crate::halt::Stop;
use crate::workspace::journal::InstanceStarted;

impl Instance<'_> {
    /// Whether the instance goes on from an earlier record, rather than beginning afresh.
    pub(super) async fn recover(&mut self, _now: &InstanceStarted) -> Result<bool, Stop> {
        Ok(false)
    }
}
