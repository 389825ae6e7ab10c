//! Keeps other users of the machine, and other sites in the browser, away from the server.

use std::fmt;

use axum::Router;
use axum::extract::{Query, Request, State};
use axum::http::header::{
    AUTHORIZATION, CACHE_CONTROL, CONTENT_SECURITY_POLICY, HOST, ORIGIN, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderName, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;

use crate::digest::Digest;

const ON_EVERY_RESPONSE: [(HeaderName, &str); 4] = [
    (CACHE_CONTROL, "no-store"),
    (CONTENT_SECURITY_POLICY, "frame-ancestors 'none'"),
    (REFERRER_POLICY, "no-referrer"),
    (X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// It is in no cookie, since a browser would send that to every port of the machine.
#[derive(Clone, Copy)]
pub struct Token([u8; 16]);

#[derive(Deserialize)]
struct InAddress {
    token: String,
}

impl Token {
    pub fn new() -> Self {
        Self(rand::random())
    }

    /// By digests, so that the time of the comparison tells nothing.
    fn is(self, given: &str) -> bool {
        Digest::of(self.to_string()) == Digest::of(given)
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

pub fn around(app: Router, token: Token) -> Router {
    app.layer(middleware::from_fn_with_state(token, admit))
}

async fn admit(State(token): State<Token>, request: Request, next: Next) -> Response {
    let response = match refusal(&request, token) {
        Some(refusal) => refusal.into_response(),
        None => next.run(request).await,
    };
    (ON_EVERY_RESPONSE, response).into_response()
}

fn refusal(request: &Request, token: Token) -> Option<(StatusCode, &'static str)> {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST).unwrap_or_default();
    // Any port, since ssh may forward another. A foreign name may have been made to resolve here.
    if !host.parse().is_ok_and(|it: Authority| ["127.0.0.1", "localhost"].contains(&it.host())) {
        return Some((StatusCode::FORBIDDEN, "the Host is foreign; use 127.0.0.1 or localhost"));
    }
    if header(ORIGIN).is_some_and(|origin| origin.strip_prefix("http://") != Some(host)) {
        return Some((
            StatusCode::FORBIDDEN,
            "the Origin is foreign; use the page that planbox serves",
        ));
    }
    let in_address = Query::<InAddress>::try_from_uri(request.uri()).ok();
    let given = header(AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let given = given.or(in_address.as_ref().map(|query| query.token.as_str()));
    (!given.is_some_and(|given| token.is(given))).then_some((
        StatusCode::UNAUTHORIZED,
        "the token is missing or wrong; open the address that `planbox ui` printed",
    ))
}
