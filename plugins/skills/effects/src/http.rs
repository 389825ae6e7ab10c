//! `http`: one request as a task.

use std::collections::BTreeMap;

use planbox_sdk::http::{self, Response};
use planbox_sdk::{Error, Outcome, Result, Skill, Value, json};
use serde::Deserialize;

use crate::input::{self, Word};
use crate::output::{self, Format};

/// How much of a refusal's body a message quotes.
const QUOTE_BYTES: usize = 2_000;

pub struct Fetch;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    url: String,
    method: Option<String>,
    #[serde(default)]
    query: BTreeMap<String, Word>,
    #[serde(default)]
    headers: BTreeMap<String, Word>,
    /// Apart from `headers`, so that a value which a ref brings in can never name a variable.
    #[serde(default)]
    env_headers: BTreeMap<String, EnvHeader>,
    body: Option<String>,
    json: Option<Value>,
    statuses: Option<Vec<u16>>,
    #[serde(default)]
    format: Format,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EnvHeader {
    env: String,
    #[serde(default)]
    prefix: String,
}

impl Skill for Fetch {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        let body = input.body()?;
        let usual = if body.is_some() { "POST" } else { "GET" };
        let method = input.method.as_deref().unwrap_or(usual).to_ascii_uppercase();
        let body = body.unwrap_or_default();
        let response = http::fetch(&method, &input.url(), &input.headers()?, body.as_bytes())?;
        if !input.accepts(response.status) {
            let summary = format!("{method} {} gave status {}", input.url, response.status);
            let message = output::with_quotes(summary, &[&response.body], QUOTE_BYTES);
            return Err(Error::failed(message));
        }
        let text = output::text("the response's body", &response.body);
        let result =
            json!({ "status": response.status, "headers": header_map(&response), "body": text });
        Ok(Outcome::text(input.format.apply(&text, &result)))
    }
}

impl Input {
    fn url(&self) -> String {
        let url = self.url.split_once('#').map_or(&*self.url, |(url, _fragment)| url);
        let pairs = self.query.iter().map(|(name, value)| (name, &value.0));
        match form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish() {
            query if query.is_empty() => url.to_owned(),
            query if url.contains('?') => format!("{url}&{query}"),
            query => format!("{url}?{query}"),
        }
    }

    fn headers(&self) -> Result<Vec<(String, String)>> {
        let mut headers = BTreeMap::new();
        if self.json.is_some() {
            headers.insert("content-type".to_owned(), "application/json".to_owned());
        }
        for (name, value) in &self.headers {
            headers.insert(name.to_ascii_lowercase(), value.0.clone());
        }
        for (name, EnvHeader { env, prefix }) in &self.env_headers {
            headers.insert(name.to_ascii_lowercase(), format!("{prefix}{}", input::variable(env)?));
        }
        Ok(headers.into_iter().collect())
    }

    fn body(&self) -> Result<Option<String>> {
        match (&self.body, &self.json) {
            (Some(_), Some(_)) => Err(Error::invalid("give `body` or `json`, not both")),
            (body, json) => Ok(body.clone().or_else(|| json.as_ref().map(Value::to_string))),
        }
    }

    fn accepts(&self, status: u16) -> bool {
        self.statuses
            .as_ref()
            .map_or((200..300).contains(&status), |listed| listed.contains(&status))
    }
}

/// A repeated header's values are joined with commas.
fn header_map(response: &Response) -> BTreeMap<&str, String> {
    let mut headers = BTreeMap::<_, String>::new();
    for (name, value) in &response.headers {
        headers
            .entry(name.as_str())
            .and_modify(|values| values.extend([", ", value]))
            .or_insert_with(|| value.clone());
    }
    headers
}

#[cfg(test)]
mod tests {
    use super::*;

    fn input(inputs: Value) -> Input {
        serde_json::from_value(inputs).unwrap()
    }

    #[test]
    fn query_values_stay_values() {
        for (url, query, sent) in [
            ("http://a/b", json!({}), "http://a/b"),
            ("http://a/b#c?", json!({ "n": 1 }), "http://a/b?n=1"),
            ("http://a/b?c=d", json!({ "q": "x&y=é #" }), "http://a/b?c=d&q=x%26y%3D%C3%A9+%23"),
        ] {
            assert_eq!(input(json!({ "url": url, "query": query })).url(), sent);
        }
    }

    #[test]
    fn body_and_json_exclude_each_other() {
        let both = input(json!({ "url": "http://a", "body": "b", "json": 1 }));
        assert_eq!(both.body(), Err(Error::invalid("give `body` or `json`, not both")));
    }
}
