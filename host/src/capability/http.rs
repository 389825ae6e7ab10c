//! The `http` interface.

use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use serde::{Deserialize, Serialize};

use super::{Call, Content, Fault, Problem};
use crate::grant::Grant;
use crate::journal::Kind;
use crate::net;

const MAX_REDIRECTS: usize = 10;

/// The grant is for the URL's host, and the client frames the message.
const RESERVED_HEADERS: [HeaderName; 4] =
    [header::HOST, header::CONTENT_LENGTH, header::TRANSFER_ENCODING, header::UPGRADE];

#[derive(Debug, Serialize)]
pub struct HttpRequest {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Content,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct HttpResponse {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Content,
}

fn failed(error: reqwest::Error) -> Problem {
    Problem::failed(net::explain(error))
}

pub fn parse_url(url: &str) -> Result<Url, Problem> {
    Url::parse(url).map_err(|error| Problem::invalid(format!("`{url}` is not a URL: {error}")))
}

pub fn grant_for(url: &Url) -> Result<Grant, Problem> {
    let host = url.host_str().filter(|_| matches!(url.scheme(), "http" | "https"));
    let host =
        host.ok_or_else(|| Problem::invalid(format!("`{url}` is not an http or https URL")))?;
    Ok(Grant::Net(host.to_owned(), url.port_or_known_default()))
}

impl Call {
    pub async fn fetch(&self, request: HttpRequest) -> Result<HttpResponse, Fault> {
        self.effect(Kind::Http, &request, |_| async { Ok(self.follow_redirects(&request).await?) })
            .await
    }

    /// Redirects are followed here, so that each host is checked against the grants.
    async fn follow_redirects(&self, request: &HttpRequest) -> Result<HttpResponse, Problem> {
        let mut method = Method::from_bytes(request.method.to_uppercase().as_bytes())
            .map_err(|_| Problem::invalid(format!("`{}` is not an HTTP method", request.method)))?;
        let mut url = parse_url(&request.url)?;
        let mut headers = header_map(&request.headers)?;
        let mut body = request.body.0.as_slice();
        for _ in 0..=MAX_REDIRECTS {
            self.require(&grant_for(&url)?)?;
            self.show_activity(&format!("{method} {url}"));

            let sending = self
                .host()
                .http
                .get(&url)
                .map_err(failed)?
                .request(method.clone(), url.clone())
                .headers(headers.clone());
            let response = sending.body(body.to_vec()).send().await.map_err(failed)?;
            let location = response
                .headers()
                .get(header::LOCATION)
                .filter(|_| response.status().is_redirection());
            let Some(next) = location.and_then(|location| url.join(location.to_str().ok()?).ok())
            else {
                return self.read_response(response).await;
            };
            // Any header may hold a secret that was meant for the first server alone.
            if next.origin() != url.origin() {
                headers.clear();
            }
            if !matches!(
                response.status(),
                StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
            ) && method != Method::HEAD
            {
                (method, body) = (Method::GET, &[]);
            }
            url = next;
        }
        Err(Problem::failed(format!("{} redirects more than {MAX_REDIRECTS} times", request.url)))
    }

    async fn read_response(
        &self,
        mut response: reqwest::Response,
    ) -> Result<HttpResponse, Problem> {
        let limit = self.limits().output_size;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            if body.len() as u64 > limit.0 {
                return Err(Problem::limit(
                    format_args!("the response from {} is larger than {limit}", response.url()),
                    "output_size",
                ));
            }
        }
        let as_text = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        };
        Ok(HttpResponse {
            status: response.status().as_u16(),
            headers: response.headers().iter().map(as_text).collect(),
            body: Content(body),
        })
    }
}

fn header_map(headers: &[(String, String)]) -> Result<HeaderMap, Problem> {
    let mut map = HeaderMap::new();
    for (name, value) in headers {
        let header = HeaderName::try_from(name)
            .ok()
            .filter(|name| !RESERVED_HEADERS.contains(name))
            .zip(HeaderValue::try_from(value).ok());
        header.and_then(|(name, value)| map.try_append(name, value).ok()).ok_or_else(|| {
            Problem::invalid(format!(
                "the header `{}` is malformed, holds a line break, or is the host's to set",
                name.escape_debug()
            ))
        })?;
    }
    Ok(map)
}
