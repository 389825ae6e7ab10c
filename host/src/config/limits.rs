//! What a plan or plugin may use. docs/security.md states each default.

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::duration::Period;

/// Lists each limit once, for the type that holds them all and the type that changes some.
macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr,)+) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
        pub struct Limits {
            $($(#[$doc])* pub $name: $type,)+
        }

        /// The `[limits]` table of a configuration or a manifest.
        #[derive(Debug, Clone, Copy, Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct LimitChanges {
            $($name: Option<$type>,)+
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)+ }
            }
        }

        impl Limits {
            /// The lower of each limit.
            pub fn min(self, other: Self) -> Self {
                Self { $($name: self.$name.min(other.$name),)+ }
            }
        }

        impl LimitChanges {
            pub fn over(self, base: Limits) -> Limits {
                Limits { $($name: self.$name.unwrap_or(base.$name),)+ }
            }
        }
    };
}

limits! {
    /// All of one call's memories and tables.
    memory: ByteSize = ByteSize::mib(512),
    /// For one call, without the time that it waits.
    cpu_time: Period = Period::seconds(30),
    /// For one attempt, unless its task sets a `timeout`.
    timeout: Period = Period::seconds(60 * 60),
    /// What a plugin returns, and what a program or server sends it.
    output_size: ByteSize = ByteSize::mib(32),
    /// For one call. The rest is dropped.
    log_size: ByteSize = ByteSize::mib(1),
    /// One file that a plugin reads or writes.
    file_size: ByteSize = ByteSize::mib(64),
    /// All that one call writes to files.
    write_size: ByteSize = ByteSize::mib(256),
    /// How often one call may reach outside its sandbox.
    effects: u64 = 500_000,
    /// All that one call's effects add to the journal.
    journal_size: ByteSize = ByteSize::gib(1),
    /// The files, streams and conversations that one call holds open. Files use up descriptors,
    /// which all tasks share.
    handles: usize = 128,
    /// In all the plans that one call runs.
    child_tasks: u64 = 10_000,
    component_size: ByteSize = ByteSize::mib(128),
    compile_time: Period = Period::seconds(10 * 60),
    /// With its aliases expanded.
    plan_size: ByteSize = ByteSize::mib(32),
    /// How deep a plan's lists and mappings lie within each other.
    plan_depth: usize = 64,
    /// In a whole run, child tasks included.
    instances: u64 = 1_000_000,
    child_depth: usize = 8,
}
