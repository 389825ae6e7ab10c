//! HTTP requests, under a `net:` grant.

use crate::bindings::host::http as host;
use crate::{Error, Result};

/// A server's answer.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Response {
    /// The status code. One such as 404 is not an error.
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    /// The whole body.
    pub body: Vec<u8>,
}

/// Makes one request, and follows redirects to granted hosts.
pub fn fetch(
    method: &str,
    url: &str,
    headers: &[(String, String)],
    body: &[u8],
) -> Result<Response> {
    let host::Response { status, headers, body } =
        host::fetch(method, url, headers, body).map_err(Error::from_host)?;
    Ok(Response { status, headers, body })
}
