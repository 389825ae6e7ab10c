//! Getting a JSON request to a server and its answer back, with retries.

use std::error::Error;
use std::fmt;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Response, Url};
use serde_json::Value;

use super::gate::Gate;
use super::headers::Headers;
use super::protocol::{Protocol, nonsense};
use super::rejection::{Rejection, Retry};
use crate::backend::Failure;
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

/// One tier's use of an endpoint.
pub(super) struct Caller {
    pub endpoint: Arc<Endpoint>,
    pub protocol: &'static dyn Protocol,
    pub headers: Headers,
    pub timeout: Duration,
    pub idle_timeout: Duration,
    pub max_retries: u32,
}

/// Who hears of a call's progress.
pub struct Listener<'a> {
    /// Hears `true` when the call starts to wait for a back-off or for its turn at the endpoint,
    /// and `false` when that wait is over.
    pub waiting: &'a (dyn Fn(bool) + Sync),
    /// Takes one line on what the model is doing.
    pub show: &'a (dyn Fn(&str) + Sync),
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

impl Caller {
    /// Adds to `broken` what came of each stream that did not reach its end, since that was billed.
    pub async fn post(
        &self,
        request: &Value,
        Listener { waiting, show }: &Listener<'_>,
        broken: &mut Vec<Value>,
    ) -> Result<Value, Rejection> {
        let client = self.endpoint.client().map_err(|it| Rejection::new(Retry::Never, it))?;
        let gate = &self.endpoint.gate;
        let (mut retries, mut free_retries, mut successes) = (0, 0, gate.successes());
        loop {
            let permit = announced(gate.enter(), *waiting).await;
            let rejection = match self.try_once(client, request, *show, broken).await {
                Ok(response) => {
                    permit.succeeded();
                    return Ok(response);
                }
                Err(rejection) => rejection,
            };
            let others_got_through =
                std::mem::replace(&mut successes, gate.successes()) < successes;
            if rejection.retry == Retry::Together
                && others_got_through
                && free_retries < MAX_FREE_RETRIES
            {
                (retries, free_retries) = (0, free_retries + 1);
            }
            let wait = rejection.wait.unwrap_or_else(|| back_off(retries));
            match rejection.retry {
                Retry::Never | Retry::Changed => return Err(rejection),
                Retry::Together => permit.turned_away(wait),
                Retry::Alone => drop(permit),
            }
            if retries == self.max_retries {
                return Err(rejection);
            }
            retries += 1;
            announced(tokio::time::sleep(wait), *waiting).await;
        }
    }

    async fn try_once(
        &self,
        client: &Client,
        request: &Value,
        show: &(dyn Fn(&str) + Sync),
        broken: &mut Vec<Value>,
    ) -> Result<Value, Rejection> {
        let builder = client.post(self.endpoint.url.clone()).timeout(self.timeout).json(request);
        let sent = builder.headers(self.headers.map.clone()).send().await;
        let response = sent.map_err(|error| self.no_answer(&error))?;
        let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if !response.status().is_success() || !kind.is_some_and(|it| it.contains("event-stream")) {
            return self.read_whole(response).await;
        }
        let mut assembly = self.protocol.assembly();
        let read = self.read_stream(response, &mut *assembly, show).await;
        let response = assembly.response();
        match read {
            Ok(()) if reports_only_an_error(&response) => Err(Rejection::in_stream(
                &self.headers.hide(&response.to_string()),
                Timestamp::now(),
            )),
            Ok(()) => Ok(response),
            Err(rejection) => {
                broken.push(response);
                Err(rejection)
            }
        }
    }

    async fn read_whole(&self, mut response: Response) -> Result<Value, Rejection> {
        let (body, status) = (self.body(&mut response).await?, response.status());
        let give_up = |failure| Rejection::new(Retry::Never, failure);
        if status.is_redirection() {
            let message = format!("{} redirects elsewhere; correct `base_url`", self.endpoint);
            return Err(give_up(Failure::failed(message)));
        }
        // The key is hidden before a message is shortened, which could cut it in two.
        let text = self.headers.hide(&String::from_utf8_lossy(&body));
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

    pub(super) fn no_answer(&self, error: &reqwest::Error) -> Rejection {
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
