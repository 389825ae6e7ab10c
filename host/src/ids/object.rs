//! The name of something that git stores.

use std::ffi::OsStr;
use std::fmt;

use serde::{Deserialize, Serialize};

/// Of a file's content, a tree or a commit. It is only ever hexadecimal, so one from a journal is
/// safe among git's arguments.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ObjectId(String);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not the id of a git object")]
pub struct NoObjectId(String);

impl TryFrom<String> for ObjectId {
    type Error = NoObjectId;

    fn try_from(text: String) -> Result<Self, NoObjectId> {
        let is_id = [40, 64].contains(&text.len()) && text.bytes().all(|it| it.is_ascii_hexdigit());
        if is_id { Ok(Self(text)) } else { Err(NoObjectId(text)) }
    }
}

impl ObjectId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl AsRef<OsStr> for ObjectId {
    fn as_ref(&self) -> &OsStr {
        self.0.as_ref()
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
