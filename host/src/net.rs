//! What every HTTP client in planbox has in common.

use std::collections::hash_map::{Entry, HashMap};
use std::net::IpAddr;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Client, Url, redirect};

pub const USER_AGENT: &str = concat!("planbox/", env!("CARGO_PKG_VERSION"));
pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Call this before building a client in any other way. Calling it again does nothing.
#[expect(deprecated, reason = "the provider with post-quantum key exchange is a long C build")]
pub fn install_tls() {
    rustls::crypto::ring::default_provider().install_default().ok();
}

/// A client for `url`'s server. It follows no redirect, since one would take a key or a grant along.
pub fn client_for(url: &Url) -> reqwest::Result<Client> {
    install_tls();
    let mut builder = Client::builder()
        .user_agent(USER_AGENT)
        .connect_timeout(CONNECT_TIMEOUT)
        .redirect(redirect::Policy::none());
    if url.scheme() == "http" {
        // A local server should work on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(url) {
        builder = builder.no_proxy();
    }
    builder.build()
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// reqwest's own message leaves out the cause.
pub fn explain(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(error))
}

/// A client for each server, made on first use.
#[derive(Debug, Default)]
pub struct Clients(Mutex<HashMap<String, reqwest::Client>>);

impl Clients {
    pub fn get(&self, url: &Url) -> reqwest::Result<reqwest::Client> {
        Ok(match self.0.lock().entry(url.origin().ascii_serialization()) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(client_for(url)?).clone(),
        })
    }
}
