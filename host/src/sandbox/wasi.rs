//! The WASI that a guest sees: a log, recorded clocks, seeded randomness and its granted mounts.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use rand::SeedableRng;
use rand::rngs::StdRng;
use tokio::io::AsyncWrite;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamResult};
use wasmtime_wasi::{FsPerms, HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use super::store::State;
use crate::capability::{Call, Fatal};

const MAX_RANDOM_BYTES: u64 = 1 << 20;
const WRITE_CHUNK: usize = 1 << 16;
const CLOCK_RESOLUTION: Duration = Duration::from_millis(1);

pub async fn context(call: &Arc<Call>) -> Result<WasiCtx, Fatal> {
    let mounts = call.mounts().await?;
    let mut random = StdRng::from_seed(call.seed());
    let mut wasi = WasiCtx::builder();
    wasi.stdout(Log(Arc::clone(call)))
        .stderr(Log(Arc::clone(call)))
        .wall_clock(Clock(Arc::clone(call)))
        .monotonic_clock(Clock(Arc::clone(call)))
        .insecure_random_seed(rand::RngExt::random(&mut random))
        .insecure_random(StdRng::from_rng(&mut random))
        .secure_random(random)
        .max_random_size(MAX_RANDOM_BYTES)
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false);
    for mount in mounts {
        let permissions = || if mount.writable { FsPerms::ReadWrite } else { FsPerms::ReadOnly };
        for name in &mount.names {
            wasi.preopened_dir(call.host().tree.locate(&mount.folder), name, permissions())
                .map_err(|error| {
                    Fatal::Crash(format!("cannot mount {}: {error}", mount.folder.display()))
                })?;
        }
    }
    Ok(wasi.build())
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        // A component that imports WASI always has one. The default gives nothing either.
        WasiCtxView { ctx: self.wasi.get_or_insert_with(WasiCtx::default), table: &mut self.table }
    }
}

struct Clock(Arc<Call>);

impl HostWallClock for Clock {
    fn resolution(&self) -> Duration {
        CLOCK_RESOLUTION
    }

    fn now(&self) -> Duration {
        self.0.read_clock()
    }
}

impl HostMonotonicClock for Clock {
    fn resolution(&self) -> u64 {
        CLOCK_RESOLUTION.as_nanos() as u64
    }

    fn now(&self) -> u64 {
        u64::try_from(self.0.read_clock().as_nanos()).unwrap_or(u64::MAX)
    }
}

/// Standard output and error. It is never full: past the limit, the log drops what it is given.
#[derive(Clone)]
struct Log(Arc<Call>);

impl IsTerminal for Log {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Log {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Log {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.0.write_log(&bytes);
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(WRITE_CHUNK)
    }
}

#[async_trait::async_trait]
impl Pollable for Log {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Log {
    fn poll_write(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.write_log(bytes);
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
