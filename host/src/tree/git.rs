//! Running git for planbox's own ends. It runs no hook and reaches no server.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, bail, ensure};

use crate::ids::ObjectId;
use crate::subprocess::{RUN_VARIABLE, find_program};

/// The first that can be told to pass over the user's settings.
const OLDEST: (u32, u32) = (2, 32);
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.commitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
];
/// Any other variable of git's could point it at another repository or index.
const KEPT_VARIABLES: [&str; 4] = ["GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_EXEC_PATH"];

#[derive(Clone)]
pub struct Git {
    program: PathBuf,
    environment: BTreeMap<String, String>,
}

/// One command, which has not run yet.
#[must_use]
pub struct Invocation {
    command: Command,
    name: String,
    input: Vec<u8>,
}

impl Git {
    /// Its processes carry the mark of the run, so that a resume ends those that a kill left.
    pub fn find(environment: &BTreeMap<String, String>, run: &str) -> anyhow::Result<Self> {
        let (major, minor) = OLDEST;
        let needed = format!("private copies need git {major}.{minor} or later");
        let program = find_program("git", environment, Path::new("/"))
            .map_err(|error| anyhow::anyhow!("{needed}, and {error}; install it"))?;
        let mut environment = environment.clone();
        environment.retain(|name, _| {
            !name.starts_with("GIT_") || KEPT_VARIABLES.iter().any(|kept| name.starts_with(kept))
        });
        let own = [("LC_ALL", "C"), ("GIT_OPTIONAL_LOCKS", "0"), ("GIT_ALLOW_PROTOCOL", "")];
        let own = own.into_iter().chain([(RUN_VARIABLE, run)]);
        environment.extend(own.map(|(name, value)| (name.to_owned(), value.to_owned())));

        let git = Self { program, environment };
        let version = git.at(Path::new("/"), &["version"]).line()?;
        let mut numbers = version.split([' ', '.']).filter_map(|word| word.parse().ok());
        let found = numbers.next().zip(numbers.next());
        ensure!(found >= Some(OLDEST), "{needed}, and this is `{version}`; upgrade it");
        Ok(git)
    }

    pub fn at(&self, folder: &Path, arguments: &[&str]) -> Invocation {
        let mut command = Command::new(&self.program);
        command.args(SETTINGS.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        // In a group of its own, so that Ctrl-C does not end it in the middle of a landing.
        command.current_dir(folder).env_clear().envs(&self.environment).process_group(0);
        let is_name = |word: &&&str| !word.starts_with('-') && !word.contains('=');
        let name = arguments.iter().find(is_name).map(ToString::to_string).unwrap_or_default();
        Invocation { command, name, input: Vec::new() }
    }
}

impl Invocation {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn work_tree(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self.env("GIT_WORK_TREE", folder)
    }

    pub fn index(self, file: &Path) -> Self {
        self.env("GIT_INDEX_FILE", file)
    }

    pub fn input(self, input: impl Into<Vec<u8>>) -> Self {
        Self { input: input.into(), ..self }
    }

    /// For `-z --stdin`.
    pub fn input_paths(self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let line = |path: &Path| [path.as_os_str().as_bytes(), b"\0"].concat();
        self.input(paths.into_iter().flat_map(|path| line(path.as_ref())).collect::<Vec<_>>())
    }

    /// Whatever its exit code.
    pub fn output(&mut self) -> anyhow::Result<Output> {
        let command =
            self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            command.spawn().with_context(|| format!("cannot start git {}", self.name))?;
        let (stdin, input) = (child.stdin.take().filter(|_| !self.input.is_empty()), &self.input);
        std::thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its exit code says why.
                std::thread::Builder::new()
                    .spawn_scoped(scope, move || _ = stdin.write_all(input))?;
            }
            Ok(child.wait_with_output()?)
        })
    }

    /// What it prints, or `None` if it answers no with the exit code 1.
    pub fn answer(mut self) -> anyhow::Result<Option<Vec<u8>>> {
        let output = self.output()?;
        match output.status.code() {
            Some(0) => Ok(Some(output.stdout)),
            Some(1) => Ok(None),
            _ => self.failed(&output),
        }
    }

    pub fn bytes(mut self) -> anyhow::Result<Vec<u8>> {
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { self.failed(&output) }
    }

    pub fn run(self) -> anyhow::Result<()> {
        self.bytes().map(drop)
    }

    pub fn line(self) -> anyhow::Result<String> {
        self.bytes().map(|bytes| line(&bytes))
    }

    pub fn id(self) -> anyhow::Result<ObjectId> {
        Ok(self.line()?.try_into()?)
    }

    /// For `-z`.
    pub fn paths(self) -> anyhow::Result<Vec<PathBuf>> {
        Ok(fields(&self.bytes()?).map(path).collect())
    }

    fn failed<T>(&self, output: &Output) -> anyhow::Result<T> {
        bail!("git {} failed ({}): {}", self.name, output.status, line(&output.stderr))
    }
}

pub fn line(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

/// Of what `-z` prints.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// As git reads it in a list of paths, and in its settings.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
