//! Running each language's own tools on a plugin's source.

mod go;
mod js;
mod python;
mod rust;

use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, anyhow, bail, ensure};
use indexmap::IndexSet;
use tokio::process::Command;

use super::{Draft, kit};
use crate::plugin::Role;
use crate::text;

/// All that planbox writes for a build, from the plugin's folder. Nothing else lies there.
const SDK: &str = ".sdk";
const WIT: &str = ".sdk/wit";
/// Where a toolchain that can be told so leaves its result.
const BUILT: &str = ".sdk/built.wasm";
/// The world that is written for each build, with just the plugin's exports.
const WORLD: &str = "this-plugin";

const MAKEFILE: &str = "Makefile";
const MAX_SOURCE_SIZE: u64 = 64 << 20;

/// One that has an SDK.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    Js,
    Go,
}

impl Language {
    pub fn name(self) -> &'static str {
        match self {
            Self::Rust => "rust",
            Self::Python => "python",
            Self::Js => "js",
            Self::Go => "go",
        }
    }

    /// The file with the author's functions.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "plugin.py",
            Self::Js => "plugin.js",
            Self::Go => "plugin.go",
        }
    }

    /// The file by which a folder is known to be in this language.
    fn mark(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Go => go::MARK,
            Self::Python | Self::Js => self.source(),
        }
    }

    fn is_used_in(self, folder: &Path) -> bool {
        folder.join(self.mark()).is_file() && (self != Self::Go || go::uses_sdk(folder))
    }

    pub(super) fn unpack_sdk(self, folder: &Path) -> anyhow::Result<()> {
        let place = match self {
            // Its bindings look for the WIT two folders up.
            Self::Rust => "rust/planbox-sdk",
            Self::Python | Self::Js | Self::Go => self.name(),
        };
        kit::unpack("wit", &folder.join(WIT))?;
        kit::unpack(&format!("plugins/sdk-{}", self.name()), &folder.join(SDK).join(place))
    }
}

/// Gives the path of what the toolchain made, which may be anything.
pub async fn compile(draft: &Draft) -> anyhow::Result<PathBuf> {
    let (folder, built) = (&draft.folder, draft.folder.join(BUILT));
    let languages = [Language::Rust, Language::Python, Language::Js, Language::Go];
    let found: Vec<_> =
        languages.into_iter().filter(|language| language.is_used_in(folder)).collect();
    let marks = |languages: &[Language]| text::quoted(languages.iter().map(|it| it.mark()));
    // What an earlier build left must not pass for this one's.
    _ = std::fs::remove_file(&built);

    match found[..] {
        [] if folder.join(MAKEFILE).is_file() => make(draft).await?,
        [] => bail!(
            "{} has no source to build: it needs one of {} or `{MAKEFILE}`",
            folder.display(),
            marks(&languages)
        ),
        [language] => {
            language.unpack_sdk(folder)?;
            match language {
                Language::Rust => return rust::compile(folder).await,
                Language::Python => python::compile(draft).await?,
                Language::Js => js::compile(draft).await?,
                Language::Go => go::compile(draft).await?,
            }
        }
        _ => {
            bail!("{} has {}; keep the one that it is built from", folder.display(), marks(&found))
        }
    }
    ensure!(built.is_file(), "the build wrote no {BUILT}; a {MAKEFILE} must write $(OUT)");
    Ok(built)
}

/// For any other language.
async fn make(draft: &Draft) -> anyhow::Result<()> {
    kit::unpack("wit", &draft.folder.join(WIT))?;
    Exports::of(draft, |_| false).write_world(&draft.folder)?;
    let variables = [format!("WIT={WIT}"), format!("WORLD={WORLD}"), format!("OUT={BUILT}")];
    Tool::new("make", "apt install make, or xcode-select --install", &draft.folder)
        .args(variables)
        .run()
        .await
}

/// An interface that a plugin in `role` exports only if it has the function.
#[derive(Clone, Copy)]
struct Extra {
    role: Role,
    interface: &'static str,
    python: &'static str,
    js: &'static str,
}

const EXTRAS: [Extra; 2] = [
    Extra { role: Role::Skill, interface: "bundle", python: "run_bundle", js: "runBundle" },
    Extra { role: Role::Validator, interface: "baseline", python: "capture", js: "capture" },
];

/// What a component is to export.
struct Exports {
    interfaces: IndexSet<&'static str>,
    /// The SDK fails the build if the plugin has one of these after all.
    left_out: Vec<Extra>,
}

impl Exports {
    fn of(draft: &Draft, is_defined: impl Fn(&Extra) -> bool) -> Self {
        let mut interfaces: IndexSet<_> =
            draft.manifest.entries().map(|(role, ..)| role.name()).collect();
        let extras = EXTRAS.into_iter().filter(|extra| interfaces.contains(extra.role.name()));
        let (defined, left_out): (Vec<_>, _) = extras.partition(is_defined);
        interfaces.extend(defined.iter().map(|extra| extra.interface));
        Self { interfaces, left_out }
    }

    fn write_world(&self, folder: &Path) -> anyhow::Result<()> {
        let exports = self.interfaces.iter().map(|name| format!("    export {name};\n"));
        let exports = String::from_iter(exports);
        let world = format!(
            "package planbox:plugin@1.1.0;\n\nworld {WORLD} {{\n    include host;\n{exports}}}\n"
        );
        kit::write(&folder.join(WIT).join("world.wit"), world)
    }
}

fn read_source(folder: &Path, name: &str) -> anyhow::Result<String> {
    text::read_file(&folder.join(name), MAX_SOURCE_SIZE, "the most that it may be")
}

/// A program of a toolchain. It is the user's own, and runs with their rights.
struct Tool {
    name: String,
    /// The command that installs it.
    install: &'static str,
    command: Command,
}

impl Tool {
    fn new(program: impl AsRef<OsStr>, install: &'static str, folder: &Path) -> Self {
        let mut command = Command::new(&program);
        // Standard output is for planbox's own result.
        command.current_dir(folder).stdin(Stdio::null()).stdout(io::stderr());
        let name = Path::new(&program).file_name().unwrap_or_default();
        Self { name: name.to_string_lossy().into_owned(), install, command }
    }

    fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    async fn run(self) -> anyhow::Result<()> {
        self.finish().await.map(drop)
    }

    /// Runs it, and gives its standard output.
    async fn read(mut self) -> anyhow::Result<String> {
        self.command.stdout(Stdio::piped());
        Ok(String::from_utf8_lossy(&self.finish().await?).into_owned())
    }

    async fn finish(self) -> anyhow::Result<Vec<u8>> {
        let Self { name, install, mut command } = self;
        let child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                anyhow!("`{name}` is not on the PATH; install it with: {install}")
            }
            _ => anyhow!("cannot start `{name}`: {error}"),
        })?;
        let ended = child.wait_with_output().await.with_context(|| format!("lost `{name}`"))?;
        ensure!(
            ended.status.success(),
            "`{name}` failed ({}); its messages are above",
            ended.status
        );
        Ok(ended.stdout)
    }
}
