//! From a tier's name to what runs it, or to what is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::Path;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::Endpoints;
use super::config::{DEFAULT_TIERS, Settings, variable};
use super::{Api, Backend, ModelConfig, Program};
use crate::subprocess::find_program;
use crate::text;

/// Every tier of a run.
pub struct Models {
    tiers: IndexMap<String, Result<Tier, Missing>>,
    keys: BTreeMap<String, String>,
}

/// A tier that is ready for use. It displays as a one-line summary.
pub struct Tier {
    /// What runs it.
    pub kind: Kind,
    settings: Settings,
}

/// The two ways to reach a model.
#[derive(Debug)]
pub enum Kind {
    /// Turn by turn, with the tools in planbox's hands.
    Api(Api),
    /// A whole job at a time, with the program's own tools.
    Program(Program),
}

/// What a plugin may know of a tier.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// What runs it.
    pub backend: Backend,
    /// The model's id, where one is named.
    pub model: Option<String>,
    /// Project paths that the back end does not write, though a broad grant covers them.
    pub read_only_paths: Vec<String>,
}

/// Why a tier cannot be used, and the fix.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("tier `{tier}` cannot be used: {reason}")]
pub struct Missing {
    /// The tier's name.
    pub tier: String,
    /// The cause and the fix.
    pub reason: String,
}

impl Models {
    /// Resolves the tiers without starting or contacting anything. The default tiers exist only
    /// while none is configured, so that no prompt goes to a vendor that the user did not choose.
    pub fn new(
        configured: IndexMap<String, ModelConfig>,
        env: &BTreeMap<String, String>,
        project_root: &Path,
    ) -> Self {
        let wanted: Vec<_> = if configured.is_empty() {
            default_tiers(env, project_root)
        } else {
            configured.into_iter().map(|(name, config)| (name, Ok(config.0))).collect()
        };
        let key_variables: BTreeSet<_> = wanted
            .iter()
            .flat_map(|(_, settings)| settings)
            .flat_map(Settings::key_variables)
            .collect();

        let mut endpoints = Endpoints::default();
        let mut resolve = |name: &str, settings: Settings| {
            let kind = match settings.backend {
                Backend::Anthropic | Backend::Openai | Backend::OpenaiCompatible => {
                    Kind::Api(Api::new(&settings, env, &mut endpoints)?)
                }
                Backend::ClaudeCode | Backend::Codex | Backend::Acp | Backend::Command => {
                    let env = without_others_keys(env, &key_variables, &settings);
                    Kind::Program(Program::new(name, &settings, env, project_root)?)
                }
            };
            Ok(Tier { kind, settings })
        };
        let tiers = wanted.iter().cloned().map(|(name, settings)| {
            let tier = settings.and_then(|settings| resolve(&name, settings));
            (name.clone(), tier.map_err(|reason| Missing { tier: name, reason }))
        });

        let well_known = [Backend::ClaudeCode, Backend::Codex].map(Backend::key_variables).concat();
        let keys = (key_variables.iter().chain(&well_known))
            .filter_map(|&name| Some((name.to_owned(), variable(env, name)?.to_owned())));
        Self { tiers: tiers.collect(), keys: keys.collect() }
    }

    /// The tier of this name.
    pub fn tier(&self, name: &str) -> Result<&Tier, Missing> {
        if let Some(tier) = self.tiers.get(name) {
            return tier.as_ref().map_err(Missing::clone);
        }
        let known = text::quoted(self.names());
        let reason =
            format!("it is not configured; add [models.{name}] to planbox.toml, or use {known}");
        Err(Missing { tier: name.to_owned(), reason })
    }

    /// Every tier's name, usable or not.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tiers.keys().map(String::as_str)
    }

    /// The name and value of each variable that is set and holds a tier's or a vendor's key.
    pub fn key_variables(&self) -> &BTreeMap<String, String> {
        &self.keys
    }
}

impl fmt::Debug for Models {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(&self.tiers).finish()
    }
}

impl Tier {
    /// What a plugin may know of it.
    pub fn describe(&self) -> Description {
        let backend = self.settings.backend;
        let model = match &self.kind {
            Kind::Api(_) => self.settings.model.clone(),
            Kind::Program(program) => program.model().map(str::to_owned),
        };
        let read_only_paths = match &self.kind {
            Kind::Api(_) => Vec::new(),
            Kind::Program(program) => program.read_only_paths(),
        };
        Description { backend, model, read_only_paths }
    }

    /// Where its replies come from: the API's address, or the program and its arguments.
    pub fn source(&self) -> Value {
        let Settings { base_url, command, args, effort, extra_body, .. } = &self.settings;
        // Records hold a digest of this, which must stay the same for a tier that lacks these.
        match (effort, extra_body) {
            (None, None) => json!([base_url, command, args]),
            _ => json!([base_url, command, args, effort, extra_body]),
        }
    }

    /// The variables that may hold its key.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        self.settings.key_variables()
    }

    /// Whether its calls come with a cost, which a budget in dollars needs.
    pub fn gives_cost(&self) -> bool {
        self.settings.backend == Backend::ClaudeCode || self.settings.usd_per_mtok.is_some()
    }

    /// Whether its calls come with token counts. If not sure to, their zeros mean "unknown".
    pub fn gives_tokens(&self) -> bool {
        !matches!(self.settings.backend, Backend::Acp | Backend::Command)
    }
}

impl fmt::Debug for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tier({self})")
    }
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Description { backend, model, .. } = self.describe();
        write!(f, "{backend}")?;
        if let Some(model) = model {
            write!(f, ", model {model}")?;
        }
        match &self.kind {
            Kind::Api(api) => write!(f, ", at {api}"),
            Kind::Program(program) => write!(f, ", runs {program}"),
        }
    }
}

fn default_tiers(
    env: &BTreeMap<String, String>,
    project_root: &Path,
) -> Vec<(String, Result<Settings, String>)> {
    let has_claude = find_program("claude", env, project_root).is_ok();
    let has_key = Backend::Anthropic.key_variables().iter().any(|it| variable(env, it).is_some());
    let settings = |name, model| {
        if has_claude {
            Ok(Settings::new(Backend::ClaudeCode, None))
        } else if has_key {
            Ok(Settings::new(Backend::Anthropic, Some(model)))
        } else {
            Err(format!(
                "no model is set up; put Claude Code (`claude`) on the PATH, \
                 set ANTHROPIC_API_KEY, or add [models.{name}] to planbox.toml"
            ))
        }
    };
    DEFAULT_TIERS.map(|(name, model)| (name.to_owned(), settings(name, model))).into()
}

fn without_others_keys(
    env: &BTreeMap<String, String>,
    key_variables: &BTreeSet<&str>,
    own: &Settings,
) -> BTreeMap<String, String> {
    let mut env = env.clone();
    env.retain(|name, _| {
        !key_variables.contains(name.as_str()) || own.key_variables().any(|own| own == name)
    });
    env
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::Job;

    fn models(config: &str, env: &[(&str, &str)]) -> Models {
        let env = env.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Models::new(toml::from_str(config).unwrap(), &env, Path::new("/"))
    }

    #[track_caller]
    fn check(config: &str, env: &[(&str, &str)], expected: &str) {
        let models = models(config, env);
        let said = models.tier("opus").map_or_else(|it| it.to_string(), Tier::to_string);
        assert!(said.contains(expected), "{said}");
        assert!(!format!("{said} {models:?}").contains("s3cret"));
    }

    #[test]
    fn the_default_is_claude_code_and_then_the_anthropic_api() {
        let folder = tempfile::tempdir().unwrap();
        std::os::unix::fs::symlink("/bin/sh", folder.path().join("claude")).unwrap();
        let (path, key) = (folder.path().to_str().unwrap(), ("ANTHROPIC_API_KEY", "s3cret"));
        check("", &[("PATH", path), key], &format!("claude-code, model opus, runs {path}/claude"));
        check("", &[key], "claude-opus-5-6, at https://api.anthropic.com/v1/messages");
        check("", &[("ANTHROPIC_API_KEY", " ")], "set ANTHROPIC_API_KEY, or add [models.opus]");
        check("fast.backend = 'codex'", &[key], "add [models.opus] to planbox.toml, or use `fast`");
    }

    #[test]
    fn what_is_missing_is_named() {
        let openai = "opus = { backend = 'openai', model = 'm' }";
        check(openai, &[], "OPENAI_API_KEY is not set");
        check(openai, &[("OPENAI_API_KEY", "s3cret\nmore")], "OPENAI_API_KEY holds characters");
        check("opus.backend = 'codex'", &[], "`codex` is not on the PATH");
        check("opus = { backend = 'command', command = ['./no'] }", &[], "`./no` is not an exec");
    }

    #[test]
    fn a_base_url_works_as_people_write_it() {
        for (backend, base_url, expected) in [
            ("anthropic", "http://h", "http://h/v1/messages"),
            ("anthropic", "http://h/v1/", "http://h/v1/messages"),
            ("anthropic", "http://h/proxy", "http://h/proxy/v1/messages"),
            ("openai", "http://h/openai/v1?k=s3cret", "http://h/openai/v1/responses"),
            ("openai-compatible", "http://h:1", "http://h:1/v1/chat/completions"),
            ("openai-compatible", "http://h/v4/chat/completions", "http://h/v4/chat/completions"),
        ] {
            let table = format!("backend = '{backend}', base_url = '{base_url}', model = 'm'");
            let models = models(&format!("opus = {{ {table}, api_key_env = 'K' }}"), &[("K", "k")]);
            let summary = models.tier("opus").unwrap().to_string();
            assert_eq!(summary, format!("{backend}, model m, at {expected}, key from K"));
        }
    }

    #[test]
    fn a_plugin_is_told_that_codex_cannot_commit() {
        for (backend, paths) in [("codex", &[".git"][..]), ("claude-code", &[])] {
            let table = format!("opus = {{ backend = '{backend}', command = ['/bin/sh'] }}");
            assert_eq!(models(&table, &[]).tier("opus").unwrap().describe().read_only_paths, paths);
        }
    }

    #[test]
    fn a_program_gets_its_own_key_and_no_other_tiers() {
        let config = "
            api = { backend = 'openai', model = 'm', api_key_env = 'THEIRS' }
            own = { backend = 'command', command = ['/bin/sh'], api_key_env = 'MINE' }";
        let models = models(config, &[("THEIRS", "1"), ("MINE", "2\n"), ("HOME", "/h")]);
        let Kind::Program(program) = &models.tier("own").unwrap().kind else { panic!() };
        let env = program.invocation(&Job::default()).env;
        assert_eq!(["THEIRS", "MINE", "HOME"].map(|it| env.contains_key(it)), [false, true, true]);
        assert_eq!(models.key_variables().values().collect::<Vec<_>>(), ["2", "1"]);
    }
}
