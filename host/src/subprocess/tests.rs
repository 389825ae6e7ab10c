use std::fs;
use std::os::unix::process::CommandExt;

use tempfile::TempDir;

use super::*;

struct Fixture {
    folder: TempDir,
    supervisor: Supervisor,
    processes: Processes,
}

impl Fixture {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let supervisor = Supervisor::new(crate::digest::Digest::random().short(32));
        Self { processes: supervisor.processes(), supervisor, folder }
    }

    fn sh(&self, script: &str) -> Spec {
        Spec {
            argv: ["sh", "-c", script].map(String::from).into(),
            cwd: self.folder.path().into(),
            env: [("PATH".into(), "/usr/bin:/bin".into())].into(),
            max_output: 1 << 24,
            ..Spec::default()
        }
    }

    async fn run(&self, spec: Spec) -> Finished {
        self.processes.run(spec).await.unwrap()
    }

    /// Waits for the script to write a process id to the file `pid`.
    async fn pid(&self) -> String {
        loop {
            match fs::read_to_string(self.folder.path().join("pid")) {
                Ok(pid) if pid.ends_with('\n') => return pid.trim().to_owned(),
                _ => tokio::time::sleep(group::POLL).await,
            }
        }
    }
}

fn is_alive(pid: &str) -> bool {
    if cfg!(target_os = "linux") {
        return fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|it| !it.contains(") Z"));
    }
    let pid = rustix::process::Pid::from_raw(pid.parse().unwrap()).unwrap();
    rustix::process::test_kill_process(pid).is_ok()
}

#[tokio::test]
async fn gives_both_streams_and_the_exit_code() {
    let fixture = Fixture::new();
    let spec = Spec { stdin: b"in".into(), ..fixture.sh("cat; printf err >&2; exit 3") };
    let (stdout, stderr) = (b"in".into(), b"err".into());
    let expected = Finished { exit_code: Some(3), stdout, stderr, ..Finished::default() };
    assert_eq!(fixture.run(spec).await, expected);
}

#[tokio::test]
async fn inherits_no_variable() {
    let fixture = Fixture::new();
    let finished = fixture.run(Spec { argv: vec!["env".into()], ..fixture.sh("") }).await;
    let expected = format!("PATH=/usr/bin:/bin\nPLANBOX_RUN={}\n", fixture.supervisor.0.id);
    assert_eq!(String::from_utf8_lossy(&finished.stdout), expected);
}

#[tokio::test]
async fn drains_while_it_feeds_and_keeps_only_the_limit() {
    let fixture = Fixture::new();
    let spec = Spec { stdin: vec![b'x'; 4 << 20], max_output: 100, ..fixture.sh("cat") };
    let finished = fixture.run(spec).await;
    assert_eq!((finished.exit_code, finished.stdout.len()), (Some(0), 100));
    assert!(finished.truncated);
}

#[tokio::test]
async fn input_need_not_be_read() {
    let fixture = Fixture::new();
    let finished = fixture.run(Spec { stdin: vec![0; 4 << 20], ..fixture.sh("true") }).await;
    assert_eq!(finished.exit_code, Some(0));
}

#[tokio::test]
async fn the_group_ends_with_its_leader() {
    let fixture = Fixture::new();
    let finished = fixture.run(fixture.sh("sleep 600 & echo $! >pid; printf done")).await;
    assert_eq!((finished.exit_code, finished.stdout), (Some(0), b"done".into()));
    assert!(!is_alive(&fixture.pid().await));
}

#[tokio::test]
async fn a_time_out_asks_first_and_then_kills() {
    let fixture = Fixture::new();
    let script = "trap 'printf asked' TERM; while :; do sleep 1; done";
    let spec = Spec { timeout: Some(Duration::from_secs(1)), ..fixture.sh(script) };
    let finished = fixture.run(spec).await;
    assert_eq!((finished.exit_code, finished.stdout), (None, b"asked".into()));
    assert!(finished.timed_out);
}

#[tokio::test]
async fn dropping_the_future_ends_the_group() {
    let fixture = Fixture::new();
    let pid = tokio::select! {
        _ = fixture.run(fixture.sh("sleep 600 & echo $! >pid; wait")) => panic!("ended early"),
        pid = fixture.pid() => pid,
    };
    fixture.supervisor.0.closing.closed().await;
    assert!(!is_alive(&pid));
}

#[tokio::test]
async fn shutdown_interrupts_what_runs_and_starts_nothing_more() {
    let fixture = Fixture::new();
    let running = fixture.processes.run(fixture.sh("echo $$ >pid; sleep 600"));
    let (running, ()) = tokio::join!(running, async {
        let pid = fixture.pid().await;
        fixture.supervisor.shutdown().await;
        assert!(!is_alive(&pid));
    });
    for result in [running, fixture.processes.run(fixture.sh("true")).await] {
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::Interrupted);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_daemon_that_holds_the_pipes_delays_nothing_and_ends_at_shutdown() {
    let fixture = Fixture::new();
    let script = "setsid sh -c 'echo $$ >pid; sleep 600' & until [ -s pid ]; do sleep 0.01; done";
    assert_eq!(fixture.run(fixture.sh(script)).await.exit_code, Some(0));
    let pid = fixture.pid().await;
    assert!(is_alive(&pid));
    fixture.supervisor.shutdown().await;
    assert!(!is_alive(&pid));
}

/// It leaves its session, clears its environment, and is adopted when its parent exits.
#[cfg(target_os = "linux")]
const DAEMON: &str = "(env -i setsid /bin/sh -c 'echo $$ >pid; exec sleep 600' &)
                      until [ -s pid ]; do sleep 0.01; done";

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_daemon_ends_with_its_own_set_and_no_other() {
    let fixture = Fixture::new();
    fixture.run(fixture.sh(DAEMON)).await;
    let pid = fixture.pid().await;
    let other = fixture.supervisor.processes();
    other.run(fixture.sh("true")).await.unwrap();
    other.end().await.unwrap();
    assert!(is_alive(&pid));
    fixture.processes.end().await.unwrap();
    assert!(!is_alive(&pid));
    assert_eq!(fixture.run(fixture.sh("true")).await.exit_code, Some(0));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_a_set_ends_its_daemons_and_removes_its_folder() {
    let fixture = Fixture::new();
    let processes = fixture.supervisor.processes();
    let temporary = processes.temporary_folder(fixture.folder.path()).unwrap();
    processes.run(fixture.sh(DAEMON)).await.unwrap();
    drop(processes);
    fixture.supervisor.0.closing.closed().await;
    assert!(!is_alive(&fixture.pid().await) && !temporary.exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn leftovers_of_this_run_end_and_those_of_another_stay() {
    let fixture = Fixture::new();
    let start = |run: &str, script: &str| {
        let mut command = std::process::Command::new("sh");
        command.args(["-c", script]).current_dir(&fixture.folder).env(RUN_VARIABLE, run);
        command.process_group(0).spawn().unwrap()
    };
    let mut other = start(&format!("{}-2", fixture.supervisor.0.id), "exec sleep 600");
    let unmarked_child = "env -i /bin/sh -c 'echo $$ >pid; exec sleep 600' & wait";
    let mut own = start(&fixture.supervisor.0.id, unmarked_child);
    let pid = fixture.pid().await;

    assert!(fixture.supervisor.end_leftovers().await >= 1);
    assert!(!own.wait().unwrap().success() && !is_alive(&pid));
    assert_eq!(other.try_wait().unwrap(), None);
    other.kill().unwrap();
    other.wait().unwrap();
}

#[tokio::test]
async fn confinement_limits_writes_where_the_kernel_has_it() {
    let fixture = Fixture::new();
    let path = |name| fixture.folder.path().join(name);
    fs::create_dir(path("open")).unwrap();
    fs::write(path("file"), "").unwrap();
    let writable = vec![path("open"), path("file"), path("absent")];
    let script = "echo >/dev/null && echo >open/new && echo >file && echo ok; echo >closed";
    let confinement = Some(Confinement { writable, tcp: false, ..Confinement::default() });
    assert_eq!(fixture.run(Spec { confinement, ..fixture.sh(script) }).await.stdout, b"ok\n");
    assert_eq!(path("closed").exists(), !confinement_available());
    fs::write(path("host"), "the host itself stays free").unwrap();
}

#[tokio::test]
async fn says_why_a_program_cannot_start() {
    let fixture = Fixture::new();
    fs::copy("/bin/sh", fixture.folder.path().join("planted")).unwrap();
    for (argv, expected) in [
        (vec![], "no program was named"),
        (vec!["planted".into()], "`planted` is not on the PATH"),
        (vec!["./absent".into()], "`./absent` is not an executable file"),
    ] {
        let spec = Spec { argv, env: [("PATH".into(), ".:".into())].into(), ..fixture.sh("") };
        assert_eq!(fixture.processes.run(spec).await.unwrap_err().to_string(), expected);
    }
}
