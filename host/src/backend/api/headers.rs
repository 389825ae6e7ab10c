//! The headers of a tier's requests, and keeping their values out of messages.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};

use super::protocol::Protocol;
use crate::backend::config::{Settings, variable};

/// A shorter value is a placeholder, and would be found in ordinary words.
const MIN_SECRET_BYTES: usize = 5;
/// Anthropic's SDKs send this one's value as a bearer token.
const TOKEN_VARIABLE: &str = "ANTHROPIC_AUTH_TOKEN";

/// It has no `Debug`.
#[derive(Default)]
pub(super) struct Headers {
    pub map: HeaderMap,
    /// Where the key or the token came from.
    pub key_variable: Option<String>,
    /// Each value, and what stands for it in a message.
    secrets: Vec<(String, String)>,
}

impl Headers {
    pub fn new(
        protocol: &dyn Protocol,
        settings: &Settings,
        env: &BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let mut headers = Self::default();
        let known = settings.backend.key_variables();
        let usual = known.iter().find(|name| variable(env, name).is_some());
        let usual = usual.or(known.first()).copied();
        let named = settings.api_key_env.as_deref().or(settings.bearer_token_env.as_deref());
        if let Some(name) = named.or(usual) {
            let is_token =
                settings.bearer_token_env.is_some() || (named.is_none() && name == TOKEN_VARIABLE);
            let key = read_key(env, name)?;
            match protocol.key_header().filter(|_| !is_token) {
                Some(header) => headers.add(header, key)?,
                None => headers.add("authorization", &format!("Bearer {key}"))?,
            }
            headers.secrets.push((key.to_owned(), format!("${name}")));
            headers.key_variable = Some(name.to_owned());
        }
        protocol.headers().iter().try_for_each(|(header, value)| headers.add(header, value))?;
        for (header, value) in settings.headers.iter().flatten() {
            headers.add(header, value)?;
            headers.secrets.push((value.clone(), format!("[{header}]")));
        }
        for (header, name) in settings.env_headers.iter().flatten() {
            let unset =
                || format!("{name} is not set; set it to the value of the header `{header}`");
            let value = variable(env, name).ok_or_else(unset)?;
            headers.add(header, value)?;
            headers.secrets.push((value.to_owned(), format!("${name}")));
        }
        Ok(headers)
    }

    /// Some servers quote what they were sent.
    pub fn hide(&self, text: &str) -> String {
        let secrets = self.secrets.iter().filter(|(value, _)| value.len() >= MIN_SECRET_BYTES);
        secrets.fold(text.to_owned(), |text, (value, name)| text.replace(value, name))
    }

    fn add(&mut self, header: &str, value: &str) -> Result<(), String> {
        let name: HeaderName =
            header.parse().map_err(|_| format!("`{header}` cannot name a header"))?;
        let mut value = HeaderValue::try_from(value).map_err(|_| {
            format!("the value of `{header}` holds characters that no header may have")
        })?;
        value.set_sensitive(true);
        self.map.insert(name, value);
        Ok(())
    }
}

fn read_key<'a>(env: &'a BTreeMap<String, String>, name: &str) -> Result<&'a str, String> {
    match variable(env, name) {
        None => Err(format!(
            "{name} is not set; set it to the API key, or name another variable in `api_key_env`"
        )),
        Some(value) if !value.chars().all(|c| c.is_ascii_graphic()) => {
            Err(format!("{name} holds characters that no API key has; set it to the key alone"))
        }
        Some(value) => Ok(value),
    }
}
