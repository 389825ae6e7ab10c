//! What goes wrong with the servers, and how long to wait for them.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::duration::Period;
use crate::halt::Halt;

const RETRY_INTERVAL: Duration = Duration::from_millis(500);

/// Its message names the cause and the fix.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Trouble {
    pub message: String,
    /// Whether a restart of a server could be all that it is.
    pub may_pass: bool,
    /// Whether a server refused the login.
    pub is_login: bool,
}

pub struct Patience {
    pub limit: Period,
    /// Once this is interrupted, nothing is tried again.
    pub halt: Arc<Halt>,
    /// Is told when a wait begins.
    pub tell: Box<dyn Fn(String) + Send + Sync>,
}

impl Trouble {
    pub fn lasting(message: impl fmt::Display) -> Self {
        Self { message: format!("{message:#}"), may_pass: false, is_login: false }
    }

    pub fn login(message: impl fmt::Display) -> Self {
        Self { is_login: true, ..Self::lasting(message) }
    }

    /// Whether a server could not be used, so that what it holds may be sound.
    pub fn is_of_access(&self) -> bool {
        self.may_pass || self.is_login
    }

    pub fn passing(message: impl fmt::Display) -> Self {
        Self { may_pass: true, ..Self::lasting(message) }
    }
}

impl From<anyhow::Error> for Trouble {
    fn from(error: anyhow::Error) -> Self {
        Self::lasting(error)
    }
}

impl From<std::io::Error> for Trouble {
    fn from(error: std::io::Error) -> Self {
        Self::lasting(error)
    }
}

impl Patience {
    pub fn none() -> Self {
        Self { limit: Period(Duration::ZERO), halt: Arc::default(), tell: Box::new(drop) }
    }

    /// Tries until it works, or the trouble has lasted too long.
    pub async fn try_for<T, F>(&self, work: impl Fn() -> F) -> Result<T, Trouble>
    where
        F: Future<Output = Result<T, Trouble>>,
    {
        let mut since = None;
        loop {
            let trouble = match work().await {
                Err(trouble) if trouble.may_pass && !self.halt.is_interrupted() => trouble,
                result => return result,
            };
            let start = since.get_or_insert_with(|| {
                (self.tell)(format!("{trouble}; waiting for up to {}", self.limit));
                Instant::now()
            });
            if start.elapsed() >= self.limit.0 {
                return Err(trouble);
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    }
}
