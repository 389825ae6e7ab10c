//! Fetching a component from a URL.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use futures::{Stream, TryStreamExt, stream};
use reqwest::{Response, Url, header};
use tokio::time::timeout;

use crate::config::Limits;
use crate::net;

pub const SCHEMES: &str =
    "a plugin's address starts with https:// or oci://; http:// is for this machine alone";
/// How long a server may send nothing.
pub const PATIENCE: Duration = Duration::from_secs(60);
const SILENT: &str = "the server stopped answering; try again";
const MAX_REDIRECTS: usize = 10;

pub fn admit(url: &Url) -> anyhow::Result<()> {
    ensure!(url.scheme() == "https" || (url.scheme() == "http" && net::is_loopback(url)), SCHEMES);
    ensure!(
        url.username().is_empty() && url.password().is_none(),
        "a user name or password in the address would be written to the lock file; use a registry for a private plugin"
    );
    Ok(())
}

pub async fn get(url: &Url, limits: &Limits) -> anyhow::Result<Bytes> {
    let mut url = url.clone();
    for _ in 0..=MAX_REDIRECTS {
        let request = net::client_for(&url)?.get(url.clone()).send();
        let response = timeout(PATIENCE, request).await.ok().context(SILENT)??;
        let status = response.status();
        match response.headers().get(header::LOCATION) {
            Some(location) if status.is_redirection() => url = redirect(&url, location.to_str()?)?,
            _ if status.is_success() => return collect(body(response), limits).await,
            _ => bail!("the server answered {status}; check the address"),
        }
    }
    bail!("it redirects more than {MAX_REDIRECTS} times; check the address")
}

fn redirect(from: &Url, location: &str) -> anyhow::Result<Url> {
    let to = from.join(location)?;
    admit(&to).with_context(|| format!("it redirects to {to}"))?;
    ensure!(net::is_loopback(from) || !net::is_loopback(&to), "it redirects to this machine: {to}");
    Ok(to)
}

fn body(response: Response) -> impl Stream<Item = reqwest::Result<Bytes>> {
    stream::try_unfold(response, |mut response| async move {
        Ok(response.chunk().await?.map(|chunk| (chunk, response)))
    })
}

/// Stops as soon as there is more than a component may be.
pub async fn collect<E: std::error::Error + Send + Sync + 'static>(
    chunks: impl Stream<Item = Result<Bytes, E>>,
    limits: &Limits,
) -> anyhow::Result<Bytes> {
    let (mut chunks, mut bytes, limit) = (pin!(chunks), Vec::new(), limits.component_size);
    loop {
        let chunk = timeout(PATIENCE, chunks.try_next()).await.ok().context(SILENT)?;
        let Some(chunk) = chunk.context("the download is incomplete or has changed")? else {
            return Ok(bytes.into());
        };
        bytes.extend_from_slice(&chunk);
        ensure!(bytes.len() as u64 <= limit.0, "it is larger than {limit} (limits.component_size)");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_leads_neither_to_plain_http_nor_to_this_machine() {
        let from = Url::parse("https://a.example/x").unwrap();
        for (location, is_followed) in [
            ("/y", true),
            ("https://b.example/y", true),
            ("http://a.example/y", false),
            ("http://127.0.0.1/y", false),
            ("https://localhost/y", false),
            ("file:///y", false),
        ] {
            assert_eq!(redirect(&from, location).is_ok(), is_followed, "{location}");
        }
    }
}
