//! Getting objects: from the cache, or else from the store.

use std::path::Path;

use cap_std::fs::Dir;
use futures::{StreamExt, TryStreamExt};

use super::cache::Cache;
use crate::digest::Digest;
use crate::remote::files::{self, Manifest};
use crate::remote::wire::Lacked;
use crate::remote::{Objects, Trouble};

const AT_ONCE: usize = 16;

/// Why a job cannot begin.
pub enum Unready {
    /// The run sends these only when it is asked.
    Lacks(Vec<Lacked>),
    Trouble(Trouble),
}

impl<T: Into<Trouble>> From<T> for Unready {
    fn from(trouble: T) -> Self {
        Self::Trouble(trouble.into())
    }
}

#[derive(Clone, Copy)]
pub struct Fetcher<'a> {
    pub cache: &'a Cache,
    pub objects: &'a Objects,
}

impl Fetcher<'_> {
    pub async fn object(self, digest: Digest) -> Result<Option<Vec<u8>>, Trouble> {
        if let Some(content) = self.cache.object(digest) {
            return Ok(Some(content));
        }
        Ok(self
            .objects
            .get(digest)
            .await?
            .inspect(|content| self.cache.keep_object(digest, content)))
    }

    /// Writes the files of `manifest`, each as `adapt` makes it.
    pub async fn write(
        self,
        folder: &Path,
        manifest: &Manifest,
        mut adapt: impl FnMut(Vec<u8>) -> Vec<u8>,
    ) -> Result<(), Unready> {
        let (dir, mut lacked) =
            (Dir::open_ambient_dir(folder, cap_std::ambient_authority())?, Vec::new());
        let fetch = |(name, file): (_, files::File)| async move {
            self.object(file.digest).await.map(|it| (name, file, it))
        };
        let mut fetched =
            futures::stream::iter(manifest.clone()).map(fetch).buffer_unordered(AT_ONCE);
        while let Some((name, file, content)) = fetched.try_next().await? {
            match content {
                Some(content) => files::write(&dir, Path::new(&name), file, &adapt(content))?,
                None => lacked.push(Lacked::Object(file.digest)),
            }
        }
        if lacked.is_empty() { Ok(()) } else { Err(Unready::Lacks(lacked)) }
    }
}
