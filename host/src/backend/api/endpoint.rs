//! Getting a JSON request to a server and its answer back, with retries.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use reqwest::{Client, Response, Url};
use serde_json::Value;

use super::gate::Gate;
use super::protocol::nonsense;
use super::rejection::{Rejection, Retry};
use crate::backend::Failure;
use crate::backend::config::variable;
use crate::backend::failure::excerpt;
use crate::duration::Period;

const MAX_RESPONSE_BYTES: usize = 32 << 20;
/// How many retries are free while other calls get through. A request that is too large for the
/// account's rate never will.
const MAX_FREE_RETRIES: u32 = 50;

/// One URL, and what the tiers that use it share.
pub(in crate::backend) struct Endpoint {
    url: Url,
    client: OnceLock<Result<Client, String>>,
    gate: Gate,
}

/// An API key. It has no `Debug`.
pub(super) struct Key {
    pub variable: String,
    value: String,
}

/// One tier's use of an endpoint.
pub(super) struct Caller {
    pub endpoint: Arc<Endpoint>,
    pub headers: Vec<(&'static str, String)>,
    pub key: Option<Key>,
    pub timeout: Duration,
    pub max_retries: u32,
}

impl Endpoint {
    pub(super) fn new(url: Url) -> Self {
        Self { url, client: OnceLock::new(), gate: Gate::new() }
    }

    fn client(&self) -> Result<&Client, Failure> {
        let client = self
            .client
            .get_or_init(|| crate::net::client_for(&self.url).map_err(|it| root_cause(&it)));
        client.as_ref().map_err(|cause| Failure::failed(format!("cannot set up HTTP: {cause}")))
    }
}

impl fmt::Display for Endpoint {
    /// Leaves out the query, where some services take a key.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }
}

impl Key {
    pub fn read(env: &BTreeMap<String, String>, name: &str) -> Result<Self, String> {
        match variable(env, name) {
            None => Err(format!(
                "{name} is not set; set it to the API key, or name another variable in `api_key_env`"
            )),
            Some(value) if !value.chars().all(|c| c.is_ascii_graphic()) => {
                Err(format!("{name} holds characters that no API key has; set it to the key alone"))
            }
            Some(value) => Ok(Self { variable: name.to_owned(), value: value.to_owned() }),
        }
    }

    pub fn value(&self) -> &str {
        &self.value
    }
}

impl Caller {
    pub async fn post(
        &self,
        request: &Value,
        waiting: &(dyn Fn(bool) + Sync),
    ) -> Result<Value, Failure> {
        let (client, gate) = (self.endpoint.client()?, &self.endpoint.gate);
        let (mut retries, mut free_retries, mut successes) = (0, 0, gate.successes());
        loop {
            let permit = announced(gate.enter(), waiting).await;
            let Rejection { failure, retry, wait } = match self.try_once(client, request).await {
                Ok(response) => {
                    permit.succeeded();
                    return Ok(response);
                }
                Err(rejection) => rejection,
            };
            let others_got_through =
                std::mem::replace(&mut successes, gate.successes()) < successes;
            if retry == Retry::Together && others_got_through && free_retries < MAX_FREE_RETRIES {
                (retries, free_retries) = (0, free_retries + 1);
            }
            let wait = wait.unwrap_or_else(|| back_off(retries));
            match retry {
                Retry::Never => return Err(failure),
                Retry::Together => permit.turned_away(wait),
                Retry::Alone => drop(permit),
            }
            if retries == self.max_retries {
                return Err(failure);
            }
            retries += 1;
            announced(tokio::time::sleep(wait), waiting).await;
        }
    }

    /// Some servers quote the key that they were sent. One of a few letters is a placeholder.
    pub fn hide_key(&self, text: &str) -> String {
        match self.key.as_ref().filter(|key| key.value.len() > 4) {
            Some(key) => text.replace(&key.value, &format!("${}", key.variable)),
            None => text.to_owned(),
        }
    }

    async fn try_once(&self, client: &Client, request: &Value) -> Result<Value, Rejection> {
        let builder = client.post(self.endpoint.url.clone()).timeout(self.timeout).json(request);
        let builder =
            self.headers.iter().fold(builder, |it, (name, value)| it.header(*name, value));
        let mut response = builder.send().await.map_err(|error| self.no_answer(&error))?;
        let body = self.body(&mut response).await?;
        let status = response.status();

        let give_up = |failure| Rejection::new(Retry::Never, failure);
        if status.is_redirection() {
            let message = format!("{} redirects elsewhere; correct `base_url`", self.endpoint);
            return Err(give_up(Failure::failed(message)));
        }
        // The key is hidden before a message is shortened, which could cut it in two.
        let text = self.hide_key(&String::from_utf8_lossy(&body));
        match serde_json::from_slice::<Value>(&body) {
            Ok(json) if status.is_success() && !reports_only_an_error(&json) => Ok(json),
            Err(_) if status.is_success() => {
                Err(give_up(nonsense(&format!("it is not JSON: {}", excerpt(&text)))))
            }
            _ => Err(Rejection::read(status, response.headers(), &text, Timestamp::now())),
        }
    }

    async fn body(&self, response: &mut Response) -> Result<Vec<u8>, Rejection> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.no_answer(&error))? {
            if body.len() + chunk.len() > MAX_RESPONSE_BYTES {
                let failure = nonsense(&format!("it is over {} MiB", MAX_RESPONSE_BYTES >> 20));
                return Err(Rejection::new(Retry::Never, failure));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    fn no_answer(&self, error: &reqwest::Error) -> Rejection {
        let (endpoint, cause) = (&self.endpoint, root_cause(error));
        let message = if error.is_connect() {
            format!("cannot connect to {endpoint}: {cause}")
        } else if error.is_timeout() {
            format!("{endpoint} gave no answer in {} (the tier's `timeout`)", Period(self.timeout))
        } else {
            format!("the connection to {endpoint} broke: {cause}")
        };
        Rejection::new(Retry::Alone, Failure::failed(message))
    }
}

/// Gateways send errors with status 200. One that comes with usage was billed, and is a reply.
fn reports_only_an_error(response: &Value) -> bool {
    !response["error"].is_null() && response["usage"].is_null()
}

/// Half a second, doubling up to eight, less up to a quarter.
fn back_off(retries: u32) -> Duration {
    Duration::from_millis(500 << retries.min(4)).mul_f64(rand::random_range(0.75..=1.0))
}

/// Tells `waiting` of a wait's start and end, even if it is dropped midway.
async fn announced<T>(wait: impl Future<Output = T>, waiting: &(dyn Fn(bool) + Sync)) -> T {
    struct Over<'a>(&'a (dyn Fn(bool) + Sync));
    impl Drop for Over<'_> {
        fn drop(&mut self) {
            self.0(false);
        }
    }

    let mut wait = pin!(wait);
    if let Some(at_once) = wait.as_mut().now_or_never() {
        return at_once;
    }
    waiting(true);
    let _over = Over(waiting);
    wait.await
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
