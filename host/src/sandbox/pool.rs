//! Memories and stacks that are mapped once, and wiped between calls.
//!
//! Mapping them anew is most of what a short call costs. But a pool has a fixed size, so it only
//! ever saves time: a call that finds it full, or a component that might outgrow it, goes without.

use tokio::sync::{Semaphore, SemaphorePermit};
use wasmparser::{Parser, Payload};
use wasmtime::component::Component;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

use super::cache::NativeCode;
use super::link::Linkers;

/// Calls at once. One that only computes is soon gone, so few are needed.
const SEATS: u32 = 16;
const TABLES_PER_SEAT: u32 = 4;
const TABLE_ENTRIES: usize = 1 << 14;
/// Of each memory, this much is wiped in place. The rest goes back to the system.
const KEPT_BYTES: usize = 256 << 10;

pub struct Pool {
    pub linkers: Linkers,
    seats: Semaphore,
}

impl Pool {
    /// Reserves over 100 GiB of address space, and fails where the system has less.
    pub fn new(mut config: Config) -> anyhow::Result<Self> {
        let mut pool = PoolingAllocationConfig::new();
        // A heap for exceptions and references takes the place of a memory.
        pool.total_memories(2 * SEATS)
            .total_gc_heaps(SEATS)
            .total_stacks(SEATS)
            .total_tables(SEATS * TABLES_PER_SEAT)
            .total_core_instances(u32::MAX)
            .max_memories_per_component(1)
            .max_tables_per_component(TABLES_PER_SEAT)
            .table_elements(TABLE_ENTRIES)
            .table_keep_resident(TABLE_ENTRIES * size_of::<usize>())
            .linear_memory_keep_resident(KEPT_BYTES)
            .pagemap_scan(Enabled::Auto);
        let engine = Engine::new(config.allocation_strategy(pool))?;
        Ok(Self { linkers: Linkers::new(&engine)?, seats: Semaphore::new(SEATS as usize) })
    }

    /// `None` unless the component `wasm` would behave here just as it does outside.
    pub fn admit(&self, wasm: &[u8], code: &NativeCode) -> Option<Component> {
        // Loading refuses what starts too large, but not what may grow.
        let stays_small = |payload| match payload {
            Ok(Payload::TableSection(tables)) => tables.into_iter().all(|table| {
                table.is_ok_and(|it| it.ty.maximum.is_some_and(|max| max <= TABLE_ENTRIES as u64))
            }),
            Ok(Payload::MemorySection(memories)) => {
                memories.into_iter().all(|memory| memory.is_ok_and(|it| !it.memory64))
            }
            other => other.is_ok(),
        };
        Parser::new(0).parse_all(wasm).all(stays_small).then(|| code.load(self.engine()).ok())?
    }

    pub fn engine(&self) -> &Engine {
        self.linkers.engine()
    }

    /// It must outlive the call's store.
    pub fn free_seat(&self) -> Option<SemaphorePermit<'_>> {
        self.seats.try_acquire().ok()
    }
}
