//! One run's objects in the store. Each is checked when it is read.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::wire::{Checkpoint, Lacked, WIRE};
use super::{Patience, Trouble};
use crate::digest::Digest;
use crate::journal::read_json;
use crate::json::to_value;

/// A reader finds an object whole, or not at all.
#[async_trait]
pub trait Store: Send + Sync {
    async fn put(&self, key: &str, content: Vec<u8>) -> Result<(), Trouble>;

    async fn get(&self, key: &str) -> Result<Option<Vec<u8>>, Trouble>;

    /// Removes all below `folder`, and gives how many bytes that was.
    async fn remove(&self, folder: &str) -> Result<u64, Trouble>;
}

#[derive(Clone)]
pub struct Objects {
    pub store: Arc<dyn Store>,
    pub patience: Arc<Patience>,
    pub run: Digest,
}

impl Objects {
    pub async fn put(&self, content: Vec<u8>) -> Result<Digest, Trouble> {
        let digest = Digest::of(&content);
        self.write(&self.key(&Lacked::Object(digest)), content).await.map(|()| digest)
    }

    pub async fn put_json(&self, value: &impl Serialize) -> Result<Digest, Trouble> {
        self.put(json(value)?).await
    }

    pub async fn get(&self, digest: Digest) -> Result<Option<Vec<u8>>, Trouble> {
        let key = self.key(&Lacked::Object(digest));
        match self.read(&key).await? {
            Some(content) if Digest::of(&content) != digest => Err(changed(&key)),
            found => Ok(found),
        }
    }

    /// For one that has been put there.
    pub async fn require(&self, digest: Digest) -> Result<Vec<u8>, Trouble> {
        self.get(digest).await?.ok_or_else(|| self.missing(&Lacked::Object(digest)))
    }

    pub async fn put_base(&self, base: &Lacked, pack: Vec<u8>) -> Result<(), Trouble> {
        self.write(&self.key(base), seal(pack)).await
    }

    pub async fn base(&self, base: &Lacked) -> Result<Option<Vec<u8>>, Trouble> {
        self.read_sealed(&self.key(base)).await
    }

    pub async fn put_checkpoint(
        &self,
        id: Digest,
        number: usize,
        it: &Checkpoint,
    ) -> Result<(), Trouble> {
        self.write(&self.checkpoint_key(id, number), seal(json(it)?)).await
    }

    pub async fn checkpoint(
        &self,
        id: Digest,
        number: usize,
    ) -> Result<Option<Checkpoint>, Trouble> {
        self.read_sealed(&self.checkpoint_key(id, number))
            .await?
            .map(|json| parse(&json))
            .transpose()
    }

    pub fn missing(&self, lacked: &Lacked) -> Trouble {
        missing(&self.key(lacked))
    }

    pub fn missing_checkpoint(&self, id: Digest, number: usize) -> Trouble {
        missing(&self.checkpoint_key(id, number))
    }

    /// Gives how many bytes they were.
    pub async fn remove_all(&self) -> Result<u64, Trouble> {
        self.store.remove(&self.folder()).await
    }

    pub fn key(&self, lacked: &Lacked) -> String {
        match lacked {
            Lacked::Object(digest) => format!("{}/objects/{}", self.folder(), digest.hex()),
            base => {
                format!("{}/bases/{}", self.folder(), Digest::of(to_value(base).to_string()).hex())
            }
        }
    }

    fn folder(&self) -> String {
        format!("runs/{}", self.run.short(32))
    }

    fn checkpoint_key(&self, id: Digest, number: usize) -> String {
        format!("{}/dispatches/{}/{number}", self.folder(), id.short(32))
    }

    async fn write(&self, key: &str, content: Vec<u8>) -> Result<(), Trouble> {
        self.patience.try_for(|| self.store.put(key, content.clone())).await
    }

    async fn read(&self, key: &str) -> Result<Option<Vec<u8>>, Trouble> {
        self.patience.try_for(|| self.store.get(key)).await
    }

    async fn read_sealed(&self, key: &str) -> Result<Option<Vec<u8>>, Trouble> {
        self.read(key).await?.map(|sealed| unseal(sealed, key)).transpose()
    }
}

pub fn json(value: &impl Serialize) -> Result<Vec<u8>, Trouble> {
    serde_json::to_vec(value)
        .map_err(|error| Trouble::lasting(format_args!("cannot send it: {error}")))
}

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Trouble> {
    read_json(json)
        .map_err(|error| Trouble::lasting(format_args!("a message cannot be read: {error}")))
}

/// For an object whose name does not follow from its content: a first line with the version and a digest.
fn seal(content: Vec<u8>) -> Vec<u8> {
    [format!("{WIRE} {}\n", Digest::of(&content).hex()).into_bytes(), content].concat()
}

fn unseal(mut sealed: Vec<u8>, key: &str) -> Result<Vec<u8>, Trouble> {
    let end = sealed.iter().position(|&byte| byte == b'\n').ok_or_else(|| changed(key))?;
    let content = sealed.split_off(end + 1);
    match str::from_utf8(&sealed).ok().and_then(|line| line.trim_end().split_once(' ')) {
        Some((WIRE, digest)) if digest == Digest::of(&content).hex() => Ok(content),
        Some((wire, _)) if wire != WIRE && wire.starts_with("wire") => {
            Err(Trouble::lasting(format_args!(
                "the object {key} is of {wire}, and this planbox speaks {WIRE}; use one release for the run and its workers"
            )))
        }
        _ => Err(changed(key)),
    }
}

fn changed(key: &str) -> Trouble {
    Trouble::lasting(format_args!(
        "the object {key} was changed in the store; find out what else writes there"
    ))
}

fn missing(key: &str) -> Trouble {
    Trouble::lasting(format_args!(
        "the object {key} is missing from the store; see that all use one store, and that nothing removes a run's objects"
    ))
}
