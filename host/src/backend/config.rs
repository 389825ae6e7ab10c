//! A `[models.TIER]` table of `planbox.toml`.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU64;
use std::time::Duration;

use reqwest::Url;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::usage::Prices;
use crate::duration::Period;

/// The tiers that exist without configuration, each with its model on the Anthropic API.
pub(super) const DEFAULT_TIERS: [(&str, &str); 3] =
    [("haiku", "claude-haiku-5-5"), ("sonnet", "claude-sonnet-5-6"), ("opus", "claude-opus-5-6")];

/// What planbox must be sure of in a request, to keep a conversation and a budget.
const OWN_FIELDS: [&str; 9] = [
    "model",
    "messages",
    "input",
    "system",
    "instructions",
    "tools",
    "max_tokens",
    "max_output_tokens",
    "max_completion_tokens",
];

/// A tier's settings, checked against its back end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Settings")]
pub struct ModelConfig(pub(super) Settings);

/// What runs a tier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Responses API.
    Openai,
    /// Any server that speaks Chat Completions.
    OpenaiCompatible,
    /// The `claude` program.
    ClaudeCode,
    /// The `codex` program.
    Codex,
    /// Any agent that speaks the Agent Client Protocol.
    Acp,
    /// Any program that reads a prompt and prints an answer.
    Command,
}

/// The model or agent program behind a tier.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Settings {
    pub backend: Backend,
    /// The model's id.
    pub model: Option<String>,
    /// Where the API is.
    pub base_url: Option<String>,
    /// The name of the variable that holds the key.
    pub api_key_env: Option<String>,
    /// The name of the variable that holds a bearer token, in place of a key.
    pub bearer_token_env: Option<String>,
    /// Further headers of each request.
    #[serde(skip_serializing)]
    pub headers: Option<BTreeMap<String, String>>,
    /// Further headers, each with the variable that holds its value.
    pub env_headers: Option<BTreeMap<String, String>>,
    /// Further fields of each request.
    pub extra_body: Option<Map<String, Value>>,
    /// US dollars for a million tokens.
    pub usd_per_mtok: Option<Prices>,
    /// How hard the model is to think, in the vendor's words, such as `low` or `high`.
    pub effort: Option<String>,
    /// The longest reply, thinking included.
    pub max_output_tokens: Option<NonZeroU64>,
    /// How often a failed request is sent again.
    pub max_retries: Option<u32>,
    /// How long one request, or one run of the program, may take.
    pub timeout: Option<Period>,
    /// How long a stream may be silent, or Codex may sleep after it was turned away.
    pub idle_timeout: Option<Period>,
    /// The program and its first arguments.
    pub command: Option<Vec<String>>,
    /// Arguments to pass after planbox's own.
    pub args: Option<Vec<String>>,
}

impl Backend {
    /// The variables that it finds its key in without being told, the usual one first.
    pub(super) fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"],
            Self::Openai => &["OPENAI_API_KEY"],
            Self::ClaudeCode => {
                &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]
            }
            Self::Codex => &["CODEX_API_KEY", "OPENAI_API_KEY"],
            Self::OpenaiCompatible | Self::Acp | Self::Command => &[],
        }
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Settings {
    pub fn new(backend: Backend, model: Option<&str>) -> Self {
        Self {
            backend,
            model: model.map(str::to_owned),
            base_url: None,
            api_key_env: None,
            bearer_token_env: None,
            headers: None,
            env_headers: None,
            extra_body: None,
            usd_per_mtok: None,
            effort: None,
            max_output_tokens: None,
            max_retries: None,
            timeout: None,
            idle_timeout: None,
            command: None,
            args: None,
        }
    }

    /// The variables that may hold this tier's key, or another secret of its own.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        self.named_variables().chain(self.backend.key_variables().iter().copied())
    }

    fn named_variables(&self) -> impl Iterator<Item = &str> {
        let of_headers = self.env_headers.iter().flat_map(BTreeMap::values);
        self.api_key_env.iter().chain(&self.bearer_token_env).chain(of_headers).map(String::as_str)
    }

    pub fn timeout(&self) -> Option<Duration> {
        self.timeout.map(|Period(timeout)| timeout)
    }

    fn check_keys(&self) -> Result<(), String> {
        use Backend::{Acp, Anthropic, ClaudeCode, Codex, Command, Openai, OpenaiCompatible};
        let backend = self.backend;
        let api = matches!(backend, Anthropic | Openai | OpenaiCompatible);
        // The key, whether it is set, whether it applies, and whether it is required.
        let keys = [
            ("model", self.model.is_some(), backend != Command, api),
            ("base_url", self.base_url.is_some(), api, backend == OpenaiCompatible),
            (
                "usd_per_mtok",
                self.usd_per_mtok.is_some(),
                api || matches!(backend, Codex | Acp),
                false,
            ),
            ("effort", self.effort.is_some(), !matches!(backend, Acp | Command), false),
            ("bearer_token_env", self.bearer_token_env.is_some(), api, false),
            ("headers", self.headers.is_some(), api, false),
            ("env_headers", self.env_headers.is_some(), api, false),
            ("extra_body", self.extra_body.is_some(), api, false),
            ("idle_timeout", self.idle_timeout.is_some(), api || backend == Codex, false),
            ("max_output_tokens", self.max_output_tokens.is_some(), api, false),
            ("max_retries", self.max_retries.is_some(), api, false),
            ("command", self.command.is_some(), !api, matches!(backend, Acp | Command)),
            ("args", self.args.is_some(), matches!(backend, ClaudeCode | Codex), false),
        ];
        for (key, is_set, applies, is_required) in keys {
            if is_set && !applies {
                return Err(format!("`{key}` does not apply to the `{backend}` back end"));
            }
            if is_required && !is_set {
                return Err(format!("the `{backend}` back end needs `{key}`"));
            }
        }
        let mut extra = self.extra_body.iter().flat_map(Map::keys);
        match extra.find(|field| OWN_FIELDS.contains(&field.as_str())) {
            Some(field) => Err(format!("`extra_body` cannot set `{field}`, which planbox sends")),
            None => Ok(()),
        }
    }

    fn check_values(&self) -> Result<(), &'static str> {
        if !self.api_key_env.as_deref().is_none_or(is_variable_name) {
            Err("`api_key_env` takes the name of an environment variable, not the key itself")
        } else if !self.named_variables().all(is_variable_name) {
            Err("`bearer_token_env` and `env_headers` take names of variables, not their values")
        } else if self.api_key_env.is_some() && self.bearer_token_env.is_some() {
            Err("give either `api_key_env` or `bearer_token_env`")
        } else if self.model.as_ref().is_some_and(|model| model.trim().is_empty()) {
            Err("`model` is empty")
        } else if self.command.as_ref().is_some_and(Vec::is_empty) {
            Err("`command` needs at least a program")
        } else if !self.usd_per_mtok.iter().all(Prices::are_valid) {
            Err("each price in `usd_per_mtok` must be 0 or more")
        } else {
            Ok(())
        }
    }
}

impl TryFrom<Settings> for ModelConfig {
    type Error = String;

    fn try_from(settings: Settings) -> Result<Self, String> {
        settings.check_keys()?;
        settings.check_values()?;
        if let Some(url) = &settings.base_url {
            parse_base_url(url).map_err(|problem| format!("`base_url` {problem}"))?;
        }
        Ok(Self(settings))
    }
}

/// The error completes a sentence that starts with where the URL came from.
pub(super) fn parse_base_url(text: &str) -> Result<Url, &'static str> {
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            Err("must not hold a user name or password; name the key with `api_key_env`")
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err("must be a URL that starts with http:// or https://"),
    }
}

pub(super) fn is_variable_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// A variable's value. Blank counts as unset, and a pasted line break is no part of a key.
pub(super) fn variable<'a>(env: &'a BTreeMap<String, String>, name: &str) -> Option<&'a str> {
    env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named() {
        for (table, expected) in [
            ("backend = 'gpt'", "unknown variant `gpt`"),
            ("backend = 'codex'\nmodle = 'x'", "unknown field `modle`"),
            ("backend = 'anthropic'", "the `anthropic` back end needs `model`"),
            ("backend = 'openai-compatible'\nmodel = 'x'", "needs `base_url`"),
            ("backend = 'command'", "needs `command`"),
            ("backend = 'command'\ncommand = []", "needs at least a program"),
            ("backend = 'claude-code'\nmax_retries = 1", "does not apply to the `claude-code`"),
            ("backend = 'openai'\nmodel = 'x'\nargs = []", "`args` does not apply"),
            ("backend = 'openai'\nmodel = ' '", "`model` is empty"),
            ("backend = 'openai'\nmodel = 'x'\nbase_url = 'localhost:80'", "starts with http://"),
            ("backend = 'openai'\nmodel = 'x'\nbase_url = 'http://a:b@c'", "or password"),
            ("backend = 'codex'\napi_key_env = 'sk-abc'", "not the key itself"),
            ("backend = 'openai'\nmodel = 'x'\nenv_headers.A = 'b-c'", "not their values"),
            ("backend = 'openai'\nmodel = 'x'\nextra_body.tools = []", "cannot set `tools`"),
            ("backend = 'codex'\ntimeout = 60", "a number and a unit"),
            ("backend = 'codex'\nusd_per_mtok = { input = nan, output = 1 }", "0 or more"),
        ] {
            let error = toml::from_str::<ModelConfig>(table).unwrap_err();
            assert!(error.message().contains(expected), "{table}: {error}");
        }
    }
}
