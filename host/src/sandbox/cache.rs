//! Compiled components, kept in the user's own folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::config::PrivateDir;
use crate::digest::Digest;

const KIND: &str = "components";

/// What wasmtime compiled, and nothing else.
pub struct NativeCode(Place);

enum Place {
    File(PathBuf),
    Memory(Vec<u8>),
}

impl NativeCode {
    #[allow(unsafe_code)]
    pub fn load(&self, engine: &Engine) -> wasmtime::Result<Component> {
        match &self.0 {
            // SAFETY: The folder is the user's alone, no grant reaches it, and its files are only
            // ever replaced by rename.
            Place::File(path) => unsafe { Component::deserialize_file(engine, path) },
            // SAFETY: It comes straight from the compiler.
            Place::Memory(code) => unsafe { Component::deserialize(engine, code) },
        }
    }
}

/// The place of one component's native code, which ends in its checksum.
pub struct Entry<'a> {
    folder: &'a PrivateDir,
    engine: &'a Engine,
    key: Digest,
}

impl<'a> Entry<'a> {
    pub fn new(folder: &'a PrivateDir, engine: &'a Engine, component: Digest) -> Self {
        let mut target = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut target);
        let key = Digest::of_parts([component.as_ref(), &target.finish().to_le_bytes()]);
        Self { folder, engine, key }
    }

    /// `None` if it is missing or damaged, or if someone else could have written it.
    pub fn find(&self) -> Option<NativeCode> {
        let path = self.folder.path(KIND, self.key).ok()?;
        fs::read(&path).ok()?.split_last_chunk().filter(|(code, sum)| checksum(code) == **sum)?;
        Some(NativeCode(Place::File(path)))
    }

    pub fn compile(&self, wasm: &[u8]) -> wasmtime::Result<NativeCode> {
        let code = self.engine.precompile_component(wasm)?;
        // Without a cache planbox is only slower to start.
        _ = self.folder.write(KIND, self.key, &[&code[..], &checksum(&code)].concat());
        Ok(NativeCode(Place::Memory(code)))
    }
}

/// wasmtime would run code that a failing disk has changed.
fn checksum(code: &[u8]) -> [u8; 4] {
    crc32fast::hash(code).to_le_bytes()
}
