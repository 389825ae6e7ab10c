//! One call's store, and the limits on its memory and time.

use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::component::{ResourceTable, ResourceTableError};
use wasmtime::{Engine, ResourceLimiter, Store, Trap, UpdateDeadline};
use wasmtime_wasi::{I32Exit, WasiCtx};

use crate::capability::{Call, Fatal};
use crate::config::Limits;
use crate::duration::Period;
use crate::halt::Stop;

/// One Python component holds dozens of core instances.
const MAX_CORE_ITEMS: usize = 1024;
/// Each reserves gigabytes of address space.
const MAX_MEMORIES: usize = 16;
/// For what accompanies the largest value in one call.
const TRANSFER_MARGIN: u64 = 1 << 20;

pub struct State {
    pub call: Arc<Call>,
    pub table: ResourceTable,
    pub wasi: Option<WasiCtx>,
    memory_used: u64,
}

pub fn new(engine: &Engine, call: &Arc<Call>, wasi: Option<WasiCtx>) -> Store<State> {
    let mut table = ResourceTable::new();
    table.set_max_capacity(call.limits().handles);
    let mut store =
        Store::new(engine, State { call: Arc::clone(call), table, wasi, memory_used: 0 });
    store.limiter(|state| state);
    let transfer = call.limits().output_size.0.max(call.limits().file_size.0);
    store.set_hostcall_fuel(
        usize::try_from(transfer.saturating_mul(2).saturating_add(TRANSFER_MARGIN))
            .unwrap_or(usize::MAX),
    );
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(|_| {
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    store
}

impl State {
    /// A refusal ends the call, so that it reads as a limit and not as the guest's own abort.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let limit = self.call.limits().memory;
        self.memory_used = self.memory_used.saturating_add(bytes as u64);
        if self.memory_used > limit.0 {
            return Err(
                Fatal::limit(format_args!("used more than {limit} of memory"), "memory").into()
            );
        }
        Ok(true)
    }
}

impl ResourceLimiter for State {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_CORE_ITEMS
    }

    fn tables(&self) -> usize {
        MAX_CORE_ITEMS
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}

/// Runs `guest` until it returns, uses up its CPU time or its attempt's time, or is interrupted.
pub async fn supervise<T>(
    call: &Call,
    guest: impl Future<Output = wasmtime::Result<T>>,
) -> Result<T, Fatal> {
    tokio::select! {
        biased;
        () = call.attempt.port.interrupted() => Err(Stop::interrupted().into()),
        result = metered(call.limits(), guest) => result,
        allowed = call.attempt.clock.timed_out() => {
            Err(Fatal::Crash(format!("timed out after {} (the task's `timeout`, or limits.timeout)", Period(allowed))))
        }
    }
}

/// The guest yields at every tick, so the time of each poll adds up to what it has computed.
async fn metered<T>(
    limits: &Limits,
    guest: impl Future<Output = wasmtime::Result<T>>,
) -> Result<T, Fatal> {
    let thread_time =
        || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let mut guest = pin!(guest);
    let mut used = Duration::ZERO;
    std::future::poll_fn(|context| {
        let before = thread_time();
        if let Poll::Ready(result) = guest.as_mut().poll(context) {
            return Poll::Ready(result.map_err(|error| explain(&error, limits)));
        }
        used += thread_time().saturating_sub(before);
        if used > limits.cpu_time.0 {
            return Poll::Ready(Err(Fatal::limit(
                format_args!("used more than {} of CPU time", limits.cpu_time),
                "cpu_time",
            )));
        }
        Poll::Pending
    })
    .await
}

fn explain(error: &wasmtime::Error, limits: &Limits) -> Fatal {
    if let Some(fatal) = error.downcast_ref::<Fatal>() {
        return fatal.clone();
    }
    if let Some(I32Exit(code)) = error.downcast_ref() {
        return Fatal::Crash(format!("exited with code {code} instead of returning"));
    }
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        let held = format!("held more than {} files and other handles open", limits.handles);
        return Fatal::limit(held, "handles");
    }
    let cause = error.root_cause().to_string();
    match error.downcast_ref() {
        Some(Trap::StackOverflow) => Fatal::Crash("overflowed its stack".to_owned()),
        Some(Trap::MemoryOutOfBounds) => {
            Fatal::Crash("went out of bounds of its memory, as a stack overflow may".to_owned())
        }
        Some(Trap::UnreachableCodeReached) => {
            Fatal::Crash("trapped, as a panic or an abort does".to_owned())
        }
        // wasmtime keeps this error's type private.
        None if cause.contains("fuel allocated for hostcalls") => Fatal::limit(
            format_args!("handed over more than {} at once", limits.output_size),
            "output_size",
        ),
        _ => Fatal::Crash(format!("trapped: {cause}")),
    }
}
