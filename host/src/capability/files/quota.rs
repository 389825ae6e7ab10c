//! How much one call may write, through `files` and under its mounts together.

use std::sync::atomic::Ordering;

use crate::capability::{Call, Fatal};

/// The least that a file or folder counts for, so that a flood of empty ones is bounded too.
const BYTES_PER_FILE: u64 = 4096;

impl Call {
    pub fn charge_new_file(&self, size: u64) -> Result<(), Fatal> {
        self.charge_written(size.max(BYTES_PER_FILE.min(self.limits().write_size.0)))
    }

    pub fn charge_mounted_write(&self, offset: u64, size: u64) -> Result<(), Fatal> {
        let limit = self.limits().file_size;
        if offset.saturating_add(size) > limit.0 {
            return Err(Fatal::limit(format_args!("made a file larger than {limit}"), "file_size"));
        }
        self.charge_written(size)
    }

    fn charge_written(&self, size: u64) -> Result<(), Fatal> {
        let limit = self.limits().write_size;
        if self.used.written.fetch_add(size, Ordering::Relaxed).saturating_add(size) > limit.0 {
            return Err(Fatal::limit(format_args!("wrote more than {limit}"), "write_size"));
        }
        Ok(())
    }
}
