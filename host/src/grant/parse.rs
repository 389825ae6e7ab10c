//! Grants as text.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use url::Host;

use super::{Grant, Paths};
use crate::paths;

const FORMS: &str = "read:GLOB, write:GLOB, mount:DIR[:rw], run:PROGRAM [ARG…], net:HOST, env:NAME, \
    mcp:SERVER[/TOOL], agent or all";

#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not a grant: {fix}")]
pub struct InvalidGrant {
    text: String,
    fix: String,
}

impl FromStr for Grant {
    type Err = InvalidGrant;

    fn from_str(text: &str) -> Result<Self, InvalidGrant> {
        let (kind, what) = text.split_once(':').unwrap_or((text, ""));
        let grant = match (kind.trim().to_lowercase().as_str(), what.trim()) {
            ("agent", "") => Ok(Self::Agent),
            ("all", "") => Ok(Self::All),
            (_, "") => Err(format!("write {FORMS}")),
            ("read", glob) => parse_paths(glob).map(Self::Read),
            ("write", glob) => parse_paths(glob).map(Self::Write),
            ("mount", folder) => parse_mount(folder),
            ("run", "*") => Ok(Self::Run(Vec::new())),
            ("run", prefix) if prefix.ends_with('*') => {
                Err("it covers any further arguments; leave out the `*`".into())
            }
            ("run", prefix) => {
                Ok(Self::Run(prefix.split_whitespace().map(str::to_owned).collect()))
            }
            ("net", host) => parse_host(host),
            ("env", name) if name == "*" || is_one_name(name) => Ok(Self::Env(name.to_owned())),
            ("env", _) => Err("write one name, as in env:TOKEN".into()),
            ("mcp", tools) => parse_tools(tools),
            _ => Err(format!("write {FORMS}")),
        };
        grant.map_err(|fix| InvalidGrant { text: text.to_owned(), fix })
    }
}

fn is_one_name(text: &str) -> bool {
    !text.contains(['=', '*']) && !text.contains(char::is_whitespace)
}

/// Tools are offered as `mcp__SERVER__TOOL`, which must split in one way only.
pub fn is_server_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    name.split('_').all(is_part)
}

fn parse_tools(text: &str) -> Result<Grant, String> {
    match text.split_once('/').unwrap_or((text, "*")) {
        (server, "*") if server == "*" || is_server_name(server) => {
            Ok(Grant::Mcp(server.to_owned(), None))
        }
        (server, tool) if is_server_name(server) && !tool.is_empty() && is_one_name(tool) => {
            Ok(Grant::Mcp(server.to_owned(), Some(tool.to_owned())))
        }
        _ => Err("write a server or one of its tools, as in mcp:tickets/create".into()),
    }
}

fn parse_paths(glob: &str) -> Result<Paths, String> {
    let (base, below) = if glob == "*" { ("", None) } else { paths::split_glob(glob) };
    let base = match base.strip_prefix("~/") {
        Some(rest) => std::env::home_dir().ok_or("`~` is unknown; set HOME")?.join(rest),
        None => PathBuf::from(base),
    };
    let below = below.map(paths::compile_glob).transpose()?;
    Ok(Paths { text: glob.to_owned(), base, below })
}

fn parse_mount(text: &str) -> Result<Grant, String> {
    let writable = text.strip_suffix(":rw");
    let folder = parse_paths(writable.or(text.strip_suffix(":ro")).unwrap_or(text).trim_end())?;
    if folder.below.is_some() || folder.text.is_empty() {
        return Err("name one folder, not a glob".into());
    }
    Ok(Grant::Mount { folder, writable: writable.is_some() })
}

/// A URL stands for its host.
fn parse_host(text: &str) -> Result<Grant, String> {
    let authority = text
        .split_once("://")
        .map_or(text, |(_, rest)| rest.split(['/', '?', '#']).next().unwrap_or(rest));
    let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
        Some((host, port)) => {
            (host, Some(port.parse().map_err(|_| format!("`{port}` is not a port"))?))
        }
        None => (authority, None),
    };
    let hosts = host_pattern(host)
        .ok_or("write a host, as in net:example.com, net:*.example.com or net:localhost:8080")?;
    Ok(Grant::Net(hosts, port))
}

/// Spelled as a request's URL spells its host, since the two are compared as text.
fn host_pattern(text: &str) -> Option<String> {
    if text == "*" {
        return Some(text.to_owned());
    }
    let (wildcard, name) = text.strip_prefix("*.").map_or(("", text), |name| ("*.", name));
    match Host::parse(name).ok()? {
        Host::Domain(domain) => (!domain.contains('*')).then(|| format!("{wildcard}{domain}")),
        address => wildcard.is_empty().then(|| address.to_string()),
    }
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(paths) => write!(f, "read:{}", paths.text),
            Self::Write(paths) => write!(f, "write:{}", paths.text),
            Self::Mount { folder, writable } => {
                let is_ambiguous = folder.text.ends_with(":ro") || folder.text.ends_with(":rw");
                let access = if is_ambiguous { ":ro" } else { "" };
                write!(f, "mount:{}{}", folder.text, if *writable { ":rw" } else { access })
            }
            Self::Run(prefix) if prefix.is_empty() => f.write_str("run:*"),
            Self::Run(prefix) => write!(f, "run:{}", prefix.join(" ")),
            Self::Net(host, Some(port)) => write!(f, "net:{host}:{port}"),
            Self::Net(host, None) => write!(f, "net:{host}"),
            Self::Env(name) => write!(f, "env:{name}"),
            Self::Mcp(server, Some(tool)) => write!(f, "mcp:{server}/{tool}"),
            Self::Mcp(server, None) => write!(f, "mcp:{server}"),
            Self::Agent => f.write_str("agent"),
            Self::All => f.write_str("all"),
        }
    }
}

impl Serialize for Grant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Grant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
