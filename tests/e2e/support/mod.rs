//! A project in a temporary folder, and the binary run on it with a cleared environment.

pub mod browser;
mod drafts;
pub mod expect;
pub mod fake_agent;
pub mod hand_made;
mod http;
pub mod listener;
pub mod mcp_client;
pub mod model_server;
pub mod probe;
pub mod prompting;
pub mod real_agents;
mod terminal;
pub mod troubled;
pub mod ui;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

pub use terminal::Terminal;

/// Long enough for any wait on a busy machine. Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The public data that ignored tests read.
pub fn shared(path: &str) -> PathBuf {
    let folder =
        std::env::var_os("PLANBOX_SHARED").map_or(repository().join("../shared"), PathBuf::from);
    folder.join(path).canonicalize().expect("this test needs ../shared, or PLANBOX_SHARED")
}

/// The README's first block of code in `language`.
pub fn readme_block(language: &str) -> String {
    let readme = fs::read_to_string(repository().join("README.md")).unwrap();
    let (_, rest) = readme.split_once(&format!("```{language}\n")).unwrap();
    rest.split("```").next().unwrap().to_owned()
}

pub fn yaml(text: &str) -> Value {
    serde_yaml::from_str(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

/// Waits for something that another process brings about.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

/// Whether the process with this id exists, and is no zombie.
pub fn is_alive(pid: &str) -> bool {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.trim()));
    stat.is_ok_and(|stat| !stat.rsplit_once(") ").unwrap().1.starts_with('Z'))
}

pub struct Project {
    folder: Arc<TempDir>,
    /// The project root, and the folder that commands run in.
    pub root: PathBuf,
    /// Beside the project: what no plugin may reach without a grant.
    pub outside: PathBuf,
    pub home: PathBuf,
    variables: Vec<(String, String)>,
}

impl Project {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let [root, outside, home] = ["project", "outside", "home"].map(|name| {
            let path = folder.path().canonicalize().unwrap().join(name);
            fs::create_dir(&path).unwrap();
            path
        });
        Self { folder: folder.into(), root, outside, home, variables: Vec::new() }
    }

    /// A project whose `plan.yaml` is `body` after the three required top lines.
    pub fn with_plan(body: &str) -> Self {
        let project = Self::new();
        project.plan(body);
        project
    }

    /// `body` may be indented as a whole.
    pub fn plan(&self, body: &str) -> &Self {
        let lines = || body.lines().skip_while(|line| line.trim().is_empty());
        let indent = lines().next().map_or(0, |first| first.len() - first.trim_start().len());
        let body: Vec<_> = lines().map(|line| line.get(indent..).unwrap_or_default()).collect();
        self.write(
            "plan.yaml",
            format!("name: test\nversion: 1\nproject_root: .\n{}\n", body.join("\n")),
        )
    }

    /// `path` is from the project root, or absolute.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    /// Writes an executable shell script.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Written by a child: a file that this process had open could be busy when it is run.
        let mut writer = Command::new("/bin/sh");
        writer.args(["-c", "cat > \"$0\" && chmod +x \"$0\""]).arg(path).stdin(Stdio::piped());
        let mut writer = writer.spawn().unwrap();
        write!(writer.stdin.take().unwrap(), "#!/bin/sh\n{body}\n").unwrap();
        assert!(writer.wait().unwrap().success());
        self
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.root.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Writes the user's own `planbox.toml`, which needs no trust.
    pub fn configure(&self, toml: &str) -> &Self {
        self.write(self.home.join(".config/planbox/planbox.toml"), toml)
    }

    /// Puts one of `tests/components` into the project's `plugins/`.
    pub fn install(&self, component: &str) -> &Self {
        let built = repository().join(format!("tests/components/dist/test-{component}.wasm"));
        self.write(format!("plugins/{component}.wasm"), fs::read(built).unwrap())
    }

    pub fn set_variable(&mut self, name: &str, value: &str) -> &mut Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    /// `program` in the project, with a cleared environment. The PATH has the test's own
    /// `home/bin` and a few system tools, so no agent program of this machine can be found.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("HOME", &self.home)
            .env("PATH", format!("{}/bin:{}", self.home.display(), system_tools().display()))
            // Shared, so that each component is compiled once for all tests.
            .env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"))
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    /// What a script prints, which must succeed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let child = self.program("/bin/sh").args(["-ec", script]).spawn().unwrap();
        self.wait(child).exits(0).stdout.trim_end().to_owned()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_planbox"));
        command.args(args);
        command
    }

    pub fn planbox(&self, args: &[&str]) -> Ran {
        self.wait(self.command(args).spawn().unwrap())
    }

    pub fn planbox_with_input(&self, args: &[&str], input: &str) -> Ran {
        let mut child = self.command(args).stdin(Stdio::piped()).spawn().unwrap();
        // A command that refuses its arguments reads nothing.
        _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        self.wait(child)
    }

    /// Waits for a command that was started in this project.
    pub fn wait(&self, child: Child) -> Ran {
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert!(!stderr.contains("thread '"), "planbox panicked:\n{stderr}");
        Ran { code: output.status.code(), stdout, stderr, _folder: Arc::clone(&self.folder) }
    }

    /// [`run`](Self::run) with 1 GiB of data, two minutes of CPU time and 256 descriptors.
    pub fn run_capped(&self, args: &[&str]) -> Ran {
        self.wait(self.start_after("ulimit -d 1048576 && ulimit -t 120 && ulimit -n 256", args))
    }

    /// Starts [`run`](Self::run) from a shell that has first run `setup`.
    pub fn start_after(&self, setup: &str, args: &[&str]) -> Child {
        let script = format!("{setup} && exec \"$@\"");
        let mut shell = self.program("/bin/sh");
        shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_planbox"), "run", "plan.yaml"]);
        shell.args(args).spawn().unwrap()
    }

    /// [`run`](Self::run), bound by the files' modes even if the tests run as root.
    #[allow(unsafe_code, reason = "the standard library cannot drop a capability")]
    pub fn run_unprivileged(&self, args: &[&str]) -> Ran {
        let mut command = self.command(&[&["run", "plan.yaml"], args].concat());
        // SAFETY: These are bare system calls. They fail for a user who has nothing to drop.
        #[cfg(target_os = "linux")]
        unsafe {
            const DAC_OVERRIDE: libc::c_ulong = 1;
            const DAC_READ_SEARCH: libc::c_ulong = 2;
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                libc::prctl(libc::PR_CAPBSET_DROP, DAC_OVERRIDE);
                libc::prctl(libc::PR_CAPBSET_DROP, DAC_READ_SEARCH);
                Ok(())
            });
        }
        self.wait(command.spawn().unwrap())
    }

    /// `planbox run plan.yaml`, with more arguments.
    pub fn run(&self, args: &[&str]) -> Ran {
        self.planbox(&[&["run", "plan.yaml"], args].concat())
    }
}

/// A folder of links to the only system programs that tests may start.
fn system_tools() -> &'static Path {
    const TOOLS: &str = "sh cat echo printf sleep true false touch mkdir rm cp mv ln ls env head tail tr sed grep \
                         awk wc cut sort date dirname basename chmod mkfifo seq test tee cmp git kill setsid";
    static FOLDER: std::sync::OnceLock<PathBuf> = std::sync::OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
        fs::create_dir_all(&folder).unwrap();
        for tool in TOOLS.split_whitespace() {
            let places = ["/usr/bin", "/bin", "/usr/local/bin", "/opt/homebrew/bin"];
            let mut found =
                places.iter().map(|place| Path::new(place).join(tool)).filter(|path| path.exists());
            // An earlier test run may have made the link.
            _ = found.next().map(|path| std::os::unix::fs::symlink(path, folder.join(tool)));
        }
        folder
    })
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// So that the workspace outlives a project that was never named.
    _folder: Arc<TempDir>,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard error holds `part`.
    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert_has(&self.stderr, part);
        self
    }

    /// Whether `text` is in what the command printed, or anywhere in its workspace.
    pub fn holds(&self, text: &str) -> bool {
        let mut grep = Command::new(system_tools().join("grep"));
        let is_stored =
            grep.args(["-rqFe", text]).arg(self.workspace()).status().unwrap().success();
        is_stored || self.stdout.contains(text) || self.stderr.contains(text)
    }

    /// Standard output, which is YAML or JSON.
    pub fn result(&self) -> Value {
        yaml(&self.stdout)
    }

    #[track_caller]
    pub fn workspace(&self) -> PathBuf {
        let result = self.result();
        let report =
            result["report_path"].as_str().unwrap_or_else(|| panic!("no report:\n{}", self.stderr));
        Path::new(report).parent().unwrap().to_owned()
    }

    /// A file of the workspace, such as `artefacts/a.txt`.
    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.workspace().join(path))
            .unwrap_or_else(|error| panic!("{path}: {error}\n{}", self.stderr))
    }

    #[track_caller]
    pub fn report(&self) -> Value {
        yaml(&self.read("report.yaml"))
    }

    /// A task's entry in the report.
    #[track_caller]
    pub fn task(&self, id: &str) -> Value {
        self.report()["tasks"][id].take()
    }
}
