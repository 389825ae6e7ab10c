//! Compiled components, kept in the user's own folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};

use wasmtime::Engine;
use wasmtime::component::Component;

use crate::config::PrivateDir;
use crate::digest::Digest;

const KIND: &str = "components";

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
    pub fn load(&self) -> Option<Component> {
        let path = self.folder.path(KIND, self.key).ok()?;
        fs::read(&path).ok()?.split_last_chunk().filter(|(code, sum)| checksum(code) == **sum)?;
        // SAFETY: This is native code, so it must be what `serialize` gave. The folder is the
        // user's alone, no grant reaches it, and its files are only ever replaced by rename.
        #[allow(unsafe_code)]
        let component = unsafe { Component::deserialize_file(self.engine, path) };
        component.ok()
    }

    /// Failing is no error: without a cache planbox is only slower to start.
    pub fn store(&self, component: &Component) {
        if let Ok(mut code) = component.serialize() {
            code.extend(checksum(&code));
            _ = self.folder.write(KIND, self.key, &code);
        }
    }
}

/// wasmtime would run code that a failing disk has changed.
fn checksum(code: &[u8]) -> [u8; 4] {
    crc32fast::hash(code).to_le_bytes()
}
