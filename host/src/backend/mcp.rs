//! A `[mcp.NAME]` table of `planbox.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::{HeaderName, HeaderValue};
use serde::Deserialize;

use super::config::{is_variable_name, variable};
use crate::duration::Period;
use crate::subprocess::find_program;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// An MCP server. It holds the names of the variables with its secrets, and never their values.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "Table")]
pub struct McpServer {
    pub transport: McpTransport,
    /// For its start, and for each call.
    pub timeout: Duration,
}

#[derive(Debug, Clone, PartialEq)]
pub enum McpTransport {
    Stdio {
        /// Never empty.
        command: Vec<String>,
        env: BTreeMap<String, String>,
        pass_env: Vec<String>,
    },
    Http {
        url: Url,
        bearer_token_env: Option<String>,
        /// Each header, with the variable that holds its value.
        env_headers: BTreeMap<String, String>,
    },
}

/// A server that an agent program may use.
#[derive(Debug, Clone, PartialEq)]
pub struct McpAccess {
    pub name: String,
    pub server: McpServer,
    /// `None` for all of them.
    pub tools: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    command: Option<Vec<String>>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    pass_env: Vec<String>,
    url: Option<String>,
    bearer_token_env: Option<String>,
    #[serde(default)]
    env_headers: BTreeMap<String, String>,
    timeout: Option<Period>,
}

impl McpServer {
    /// The variables that it is given. Their values count as keys.
    pub fn variables(&self) -> Vec<&str> {
        match &self.transport {
            McpTransport::Stdio { pass_env, .. } => pass_env.iter().map(String::as_str).collect(),
            McpTransport::Http { bearer_token_env, env_headers, .. } => {
                bearer_token_env.iter().chain(env_headers.values()).map(String::as_str).collect()
            }
        }
    }

    /// Whether it could be started or asked. If not, gives the cause and the fix.
    pub fn check(&self, env: &BTreeMap<String, String>, project: &Path) -> Result<(), String> {
        if let Some(name) = self.variables().iter().find(|name| variable(env, name).is_none()) {
            return Err(format!("{name} is not set; set it before the run"));
        }
        match &self.transport {
            McpTransport::Stdio { command, .. } => find_program(&command[0], env, project)
                .map(drop)
                .map_err(|problem| format!("{problem}; install it, or correct `command`")),
            McpTransport::Http { .. } => self.headers(env).map(drop),
        }
    }

    /// For a message that may quote its URL, where some take a key.
    pub fn without_query(&self, message: String) -> String {
        match &self.transport {
            McpTransport::Http { url, .. } if let Some(query) = url.query() => {
                message.replace(&format!("?{query}"), "")
            }
            _ => message,
        }
    }

    /// What each request to it carries.
    pub fn headers(
        &self,
        env: &BTreeMap<String, String>,
    ) -> Result<Vec<(HeaderName, HeaderValue)>, String> {
        let header = |(header, prefix, name): (&str, &str, &str)| {
            let value = format!("{prefix}{}", variable(env, name).unwrap_or_default());
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| format!("{name} holds characters that no header may have"))?;
            value.set_sensitive(true);
            Ok((header.parse().map_err(|_| format!("`{header}` cannot name a header"))?, value))
        };
        self.header_sources().into_iter().map(header).collect()
    }

    /// Each header's name, the start of its value, and the variable that holds the rest.
    pub fn header_sources(&self) -> Vec<(&str, &str, &str)> {
        let McpTransport::Http { bearer_token_env, env_headers, .. } = &self.transport else {
            return Vec::new();
        };
        let token = bearer_token_env.iter().map(|name| ("Authorization", "Bearer ", &**name));
        token.chain(env_headers.iter().map(|(header, name)| (&**header, "", &**name))).collect()
    }
}

impl fmt::Display for McpServer {
    /// Leaves out the arguments and the query, where some take a key.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.transport {
            McpTransport::Stdio { command, .. } => write!(f, "runs {}", command[0]),
            McpTransport::Http { url, .. } => {
                write!(f, "at {}{}", url.origin().ascii_serialization(), url.path())
            }
        }
    }
}

impl TryFrom<Table> for McpServer {
    type Error = &'static str;

    fn try_from(table: Table) -> Result<Self, Self::Error> {
        let Table { command, env, pass_env, url, bearer_token_env, env_headers, timeout } = table;
        let transport = match (command, url) {
            (Some(command), None) if command.is_empty() => Err("`command` needs a program"),
            (Some(_), None) if bearer_token_env.is_some() || !env_headers.is_empty() => {
                Err("a `command` gets no headers; name its variables in `pass_env`")
            }
            (Some(command), None) => Ok(McpTransport::Stdio { command, env, pass_env }),
            (None, Some(_)) if !env.is_empty() || !pass_env.is_empty() => {
                Err("a `url` gets no variables; use `bearer_token_env` or `env_headers`")
            }
            (None, Some(url)) => {
                Ok(McpTransport::Http { url: parse_url(&url)?, bearer_token_env, env_headers })
            }
            _ => Err("an MCP server needs either `command` or `url`"),
        }?;
        let server = Self { transport, timeout: timeout.map_or(DEFAULT_TIMEOUT, |it| it.0) };
        let are_names = server.variables().into_iter().all(is_variable_name);
        are_names.then_some(server).ok_or("give the name of an environment variable, not its value")
    }
}

fn parse_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("`url` must not hold a user name or password; use `env_headers`")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("`url` must start with http:// or https://"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named() {
        for (table, expected) in [
            ("", "either `command` or `url`"),
            ("command = ['a']\nurl = 'http://h'", "either `command` or `url`"),
            ("command = []", "needs a program"),
            ("command = ['a']\nbearer_token_env = 'T'", "gets no headers"),
            ("url = 'http://h'\npass_env = ['T']", "gets no variables"),
            ("url = 'h:80'", "must start with http://"),
            ("url = 'http://a:b@h'", "or password"),
            ("url = 'http://h'\nenv_headers.X-Key = 'sk-1'", "not its value"),
        ] {
            let error = toml::from_str::<McpServer>(table).unwrap_err();
            assert!(error.message().contains(expected), "{table}: {error}");
        }
    }
}
