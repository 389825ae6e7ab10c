//! A project, its servers and its workers.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::languages::variable;
use crate::support::model_server::{KEY, KEY_VARIABLE, ModelServer, Protocol, Reply, Request};
use crate::support::{Project, Ran, wait_until};

pub const GRANTS: &str = "allow = ['agent', 'run:sh', 'run:git', 'write:**', 'env:TOKEN']";
pub const STORE_KEYS: [(&str, &str); 2] =
    [("AWS_ACCESS_KEY_ID", "tester-id"), ("AWS_SECRET_ACCESS_KEY", "tester-secret")];

/// An agent for each file, which makes one edit in three calls.
pub const EDITS: &str = "
  - {id: files, skill: glob, inputs: {pattern: 'src/*'}, isolate: false}
  - id: edit
    foreach: ${files}
    prompt: ${item}
    verify: sh -c 'grep -qx 01 \"$0\"' ${item}";

/// The script of the model for [`EDITS`].
pub fn editing(request: &Request) -> Reply {
    let path = request.prompt.lines().find(|line| line.starts_with("src/")).unwrap();
    let reply = match request.turn {
        0 => Reply::call("read", json!({ "path": path })),
        1 => Reply::call("edit", json!({ "path": path, "old_string": "0", "new_string": "01" })),
        _ => Reply::text(format!("Edited {path}.")),
    };
    reply.tokens(100, 10)
}

/// Holds a script back until it is opened.
#[derive(Clone, Default)]
pub struct Gate(Arc<AtomicBool>);

impl Gate {
    pub fn open(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// [`editing`], whose second call waits here.
    pub fn model(&self) -> ModelServer {
        let gate = self.clone();
        ModelServer::start(move |request| {
            wait_until("the gate opens", || request.turn != 1 || gate.0.load(Ordering::Relaxed));
            editing(request)
        })
    }
}

pub struct Farm {
    pub project: Project,
    pub label: String,
    pub temporal: String,
    /// The `store` settings.
    pub store: String,
    pub more_settings: String,
    pub model: ModelServer,
}

impl Deref for Farm {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Farm {
    /// A repository with as many `files`, and a shared folder as its store. It has no tier.
    pub fn new(files: usize, model: ModelServer) -> Self {
        let mut project = Project::new();
        STORE_KEYS.iter().for_each(|(name, value)| _ = project.set_variable(name, value));
        project.set_variable("TOKEN", "the-coordinators-token");
        (0..files).for_each(|n| _ = project.write(format!("src/{n}"), "0\n"));
        project
            .write(".gitignore", "/plan.yaml\n/made/\n")
            .write(project.outside.join("store/.keep"), "");
        project.write(
            project.home.join(".gitconfig"),
            "[user]\nname = Ada\nemail = ada@example.com\n",
        );
        let farm = Self {
            label: format!("l{:x}", rand::random::<u64>()),
            temporal: variable("PLANBOX_TEMPORAL"),
            store: format!("store = 'file://{}/store'", project.outside.display()),
            more_settings: "lost_after = '6s'".to_owned(),
            project,
            model,
        };
        farm.sh("git init -q -b main --template= && git add . && git commit -qm Start");
        farm.configure_with("");
        farm
    }

    pub fn editing(files: usize) -> Self {
        Self::new(files, ModelServer::start(editing))
    }

    pub fn on_s3(mut self) -> Self {
        self.store = format!(
            "store = 's3://planbox/{}'\nstore_endpoint = 'http://{}'",
            self.label,
            variable("PLANBOX_S3")
        );
        self.configure_with("");
        self
    }

    pub fn workers_table(&self) -> String {
        format!(
            "[workers]\ntemporal = '{}'\n{}\n{}\n",
            self.temporal, self.store, self.more_settings
        )
    }

    pub fn configure_with(&self, more: &str) -> &Self {
        self.configure(&format!("{GRANTS}\n{}{more}", self.workers_table()));
        self
    }

    /// They run on its workers, unless they say otherwise.
    pub fn tasks(&self, tasks: &str) -> &Self {
        self.write(
            "plan.yaml",
            format!("version: 2\ndefaults: {{runs_on: {}}}\ntasks:{tasks}\n", self.label),
        );
        self
    }

    pub fn start(&self, args: &[&str]) -> Child {
        self.command(args).spawn().unwrap()
    }

    pub fn worker(&self, name: &str) -> Worker {
        self.worker_with(
            name,
            &format!("{GRANTS}\n{}", self.model.tier("sonnet", Protocol::Anthropic)),
        )
    }

    /// With a home and a cache of its own, and `config` before the `[workers]` table. It has not started.
    pub fn worker_with(&self, name: &str, config: &str) -> Worker {
        let mut machine = Project::new();
        let cache = machine.home.join("cache");
        machine.set_variable("XDG_CACHE_HOME", cache.to_str().unwrap());
        machine.set_variable(KEY_VARIABLE, KEY).set_variable("TOKEN", "the-workers-token");
        STORE_KEYS.iter().for_each(|(name, value)| _ = machine.set_variable(name, value));
        machine.configure(&format!("{config}\n{}", self.workers_table()));
        let args = ["worker", "--label", &self.label, "--name", name, "--jobs", "2"]
            .map(str::to_owned)
            .into();
        Worker {
            machine,
            args,
            hidden: self.root.clone(),
            program: env!("CARGO_BIN_EXE_planbox").into(),
            child: None,
        }
    }

    /// The files of a store that is a folder.
    pub fn objects(&self) -> Vec<PathBuf> {
        let entries = walkdir::WalkDir::new(self.outside.join("store/runs")).sort_by_file_name();
        entries
            .into_iter()
            .flatten()
            .filter(|it| it.file_type().is_file())
            .map(|it| it.into_path())
            .collect()
    }

    pub fn wait_for_calls(&self, count: usize) {
        wait_until("the model is called", || self.model.requests().len() >= count);
    }

    pub fn turns(&self) -> Vec<usize> {
        self.model.requests().iter().map(|request| request.turn).collect()
    }
}

pub struct Worker {
    pub machine: Project,
    pub args: Vec<String>,
    pub program: PathBuf,
    /// The project's folder, which it must do without.
    hidden: PathBuf,
    child: Option<Child>,
}

impl Worker {
    pub fn started(mut self) -> Self {
        self.start();
        wait_until("the worker is up", || self.log().contains("takes work"));
        self
    }

    pub fn start(&mut self) {
        let log = fs::File::options()
            .create(true)
            .append(true)
            .open(self.machine.root.join("log"))
            .unwrap();
        let mut command = self.machine.program("/usr/bin/unshare");
        command.args([
            "--mount",
            "--map-root-user",
            "/bin/sh",
            "-ec",
            r#"/bin/mount -t tmpfs none "$0"; exec "$@""#,
        ]);
        command
            .arg(&self.hidden)
            .arg(&self.program)
            .args(&self.args)
            .stdout(Stdio::null())
            .stderr(log);
        self.child = Some(command.spawn().unwrap());
    }

    pub fn log(&self) -> String {
        self.machine.read("log")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(self.child.as_ref().unwrap()), signal).unwrap();
    }

    /// Gives its exit code.
    pub fn end(&mut self, signal: Signal) -> Option<i32> {
        self.signal(signal);
        self.child.take().unwrap().wait().unwrap().code()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.child.is_some() {
            self.end(Signal::KILL);
        }
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}

/// A server that a test may kill. It keeps its state in a file.
pub struct OwnTemporal {
    pub address: String,
    folder: tempfile::TempDir,
    child: Option<Child>,
}

impl OwnTemporal {
    pub fn serve(farm: &mut Farm) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut server = Self { address, folder: tempfile::tempdir().unwrap(), child: None };
        server.start();
        farm.temporal.clone_from(&server.address);
        farm.configure_with("");
        wait_until("Temporal is up", || {
            farm.planbox(&["doctor", "--json"]).result()["workers"]["temporal"]["missing"].is_null()
        });
        server
    }

    pub fn start(&mut self) {
        let mut command = Command::new(format!("{}/temporal", variable("PLANBOX_SERVERS")));
        command.env_clear().env("HOME", self.folder.path()).current_dir(self.folder.path());
        command.args("server start-dev --headless --ip 127.0.0.1 --db-filename t.db --sqlite-pragma journal_mode=WAL".split(' '));
        command.args([
            "--sqlite-pragma",
            "synchronous=NORMAL",
            "--port",
            self.address.rsplit(':').next().unwrap(),
        ]);
        self.child = Some(
            command
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        );
        wait_until("Temporal listens", || TcpStream::connect(&self.address).is_ok());
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = (child.kill(), child.wait());
        }
    }

    /// Whether its database holds `text`.
    pub fn holds(&self, text: &str) -> bool {
        let files = fs::read_dir(self.folder.path())
            .unwrap()
            .flatten()
            .filter_map(|it| fs::read(it.path()).ok());
        files.into_iter().any(|content| String::from_utf8_lossy(&content).contains(text))
    }
}

impl Drop for OwnTemporal {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The lines of a run's journal that are of this kind.
pub fn lines(ran: &Ran, event: &str) -> Vec<Value> {
    let journal = ran.read("journal.jsonl");
    let all = journal.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    all.filter(|line| line["event"] == event).collect()
}
