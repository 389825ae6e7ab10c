//! Rules that WASI lacks for files under a mount: limits on writing, no links and no pipes.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime::component::{Linker, Resource};
use wasmtime::{Result, StoreContextMut};
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{
    DynOutputStream, FsError, FsResult, OutputStream, Pollable, StreamError, StreamResult,
};

use super::store::State;
use crate::capability::Call;

/// The version must be the one that wasmtime-wasi defines, or these would replace nothing.
const INTERFACE: &str = "wasi:filesystem/types@0.2.12";

type Fd = Resource<Descriptor>;
type Stream = Resource<DynOutputStream>;

/// Replaces each of WASI's functions that makes, opens or grows a file.
pub fn guard(linker: &mut Linker<State>) -> Result<()> {
    let mut types = linker.allow_shadowing(true).instance(INTERFACE)?;
    macro_rules! replace {
        ($($name:literal => $method:ident($($parameter:ident),+),)+) => {$(
            types.func_wrap_async(
                concat!("[method]descriptor.", $name),
                |mut store: StoreContextMut<'_, State>, ($($parameter,)+)| {
                    Box::new(async move { reply(Mounted(store.data_mut()).$method($($parameter),+).await) })
                },
            )?;
        )+};
    }
    replace! {
        "open-at" => open(folder, follow, path, how, access),
        "create-directory-at" => create_folder(folder, path),
        "set-size" => set_size(file, size),
        "write" => write(file, bytes, offset),
        "write-via-stream" => stream_at(file, offset),
        "append-via-stream" => stream_at_end(file),
    }
    // A link that leads out of the mount would mislead whatever opens it later.
    let refuse = || reply::<()>(Err(ErrorCode::NotPermitted.into()));
    types.func_wrap("[method]descriptor.symlink-at", move |_, _: (Fd, String, String)| refuse())?;
    types.func_wrap(
        "[method]descriptor.link-at",
        move |_, _: (Fd, PathFlags, String, Fd, String)| refuse(),
    )?;
    linker.allow_shadowing(false);
    Ok(())
}

fn reply<T>(result: FsResult<T>) -> Result<(Result<T, ErrorCode>,)> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

fn again(fd: &Fd) -> Fd {
    Resource::new_borrow(fd.rep())
}

struct Mounted<'a>(&'a mut State);

impl Mounted<'_> {
    async fn open(
        self,
        folder: Fd,
        follow: PathFlags,
        path: String,
        how: OpenFlags,
        access: DescriptorFlags,
    ) -> FsResult<Fd> {
        use DescriptorType::{Directory, RegularFile, SymbolicLink};

        match self.0.filesystem().stat_at(again(&folder), follow, path.clone()).await {
            Ok(found) if matches!(found.type_, RegularFile | Directory | SymbolicLink) => {}
            // Opening a pipe or a device could hold a thread for ever.
            Ok(_) => return Err(ErrorCode::NotPermitted.into()),
            Err(_) if how.contains(OpenFlags::CREATE) => {
                self.0.call.charge_new_file(0).map_err(FsError::trap)?
            }
            Err(_) => {}
        }
        self.0.filesystem().open_at(folder, follow, path, how, access).await
    }

    async fn create_folder(self, folder: Fd, path: String) -> FsResult<()> {
        self.0.call.charge_new_file(0).map_err(FsError::trap)?;
        self.0.filesystem().create_directory_at(folder, path).await
    }

    async fn set_size(self, file: Fd, size: u64) -> FsResult<()> {
        let before = self.0.filesystem().stat(again(&file)).await?.size;
        if size > before {
            self.0.call.charge_mounted_write(before, size - before).map_err(FsError::trap)?;
        }
        self.0.filesystem().set_size(file, size).await
    }

    async fn write(self, file: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        self.0.call.charge_mounted_write(offset, bytes.len() as u64).map_err(FsError::trap)?;
        self.0.filesystem().write(file, bytes, offset).await
    }

    async fn stream_at(self, file: Fd, offset: u64) -> FsResult<Stream> {
        let stream = self.0.filesystem().write_via_stream(file, offset)?;
        self.metered(stream, offset)
    }

    async fn stream_at_end(self, file: Fd) -> FsResult<Stream> {
        let offset = self.0.filesystem().stat(again(&file)).await?.size;
        let stream = self.0.filesystem().append_via_stream(file)?;
        self.metered(stream, offset)
    }

    fn metered(self, stream: Stream, offset: u64) -> FsResult<Stream> {
        let (stream, call) = (self.0.table.delete(stream)?, Arc::clone(&self.0.call));
        Ok(self.0.table.push::<DynOutputStream>(Box::new(Metered { stream, call, offset }))?)
    }
}

struct Metered {
    stream: DynOutputStream,
    call: Arc<Call>,
    offset: u64,
}

impl Metered {
    fn charge(&mut self, bytes: &Bytes) -> StreamResult<()> {
        let charged = self.call.charge_mounted_write(self.offset, bytes.len() as u64);
        self.offset = self.offset.saturating_add(bytes.len() as u64);
        charged.map_err(|fatal| StreamError::Trap(fatal.into()))
    }
}

#[async_trait::async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.stream.write(bytes)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.charge(&bytes)?;
        self.stream.blocking_write_and_flush(bytes).await
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write()
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

#[async_trait::async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}
