//! A mutex without poisoning.

use std::sync::{MutexGuard, PoisonError};

/// A panic in one task ends the run anyway, so others need not fail on its lock first.
#[derive(Debug, Default)]
pub struct Mutex<T>(std::sync::Mutex<T>);

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self(std::sync::Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Default> Mutex<T> {
    pub fn take(&self) -> T {
        std::mem::take(&mut self.lock())
    }
}
