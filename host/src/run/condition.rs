//! Deciding a `when` or an `until`.

use super::resolve::{Resolver, Unresolved};
use crate::plan::{Condition, Undecided};

impl Resolver<'_> {
    /// Resolves only the refs that the answer depends on.
    pub async fn holds(&self, condition: &Condition) -> Result<bool, Unresolved> {
        let broken =
            |why| Unresolved::Ref(format!("its condition `{condition}` cannot be decided: {why}"));
        let mut known = vec![None; condition.refs.len()];
        loop {
            match condition.holds(&known) {
                Ok(holds) => return Ok(holds),
                Err(Undecided::Fault(why)) => return Err(broken(why)),
                Err(Undecided::Needs(position)) => {
                    match self.value(&condition.refs[position]).await {
                        Ok(value) => known[position] = Some(value),
                        Err(Unresolved::Ref(why)) => return Err(broken(why)),
                        Err(stop) => return Err(stop),
                    }
                }
            }
        }
    }
}
