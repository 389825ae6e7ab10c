//! What Landlock lets through, and what the user is told when it does not.

use serde_json::json;

use super::{SH, shell, shell_task, with_check, with_task};
use crate::support::assert_has;
use crate::support::listener::Listener;
use crate::support::probe::allowing;

#[test]
#[ignore = "needs a kernel with Landlock, and Python"]
fn locks_ptys_and_unix_sockets_work() {
    let program = r#"
import multiprocessing, os, pty, socket, tempfile
with multiprocessing.Lock(), multiprocessing.Pool(2) as pool, multiprocessing.Manager() as manager:
    assert pool.map(abs, manager.list([-1])) == [1]
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("sh", ["sh", "-c", "printf pty > /dev/tty; read -r line"])
assert os.read(terminal, 3) == b"pty"
socket.socket(socket.AF_UNIX).bind(os.path.join(tempfile.mkdtemp(), "server.sock"))
open("/dev/stdout", "w").write("done")
"#;
    let project = crate::languages::equipped();
    project.write("main.py", program);
    project.plan("tasks: [{id: a, skill: command, inputs: {argv: [python3, main.py]}}]");
    assert_eq!(project.run(&["--allow", "run:python3"]).exits(0).read("artefacts/a.txt"), "done");
}

#[test]
#[ignore = "needs a kernel with Landlock"]
fn a_granted_folder_need_not_exist() {
    for (folder, ending) in [("new", ""), ("a/b", "/**"), ("v1.2", "/"), ("logs", "/*.txt")] {
        let folder = format!("../outside/{folder}");
        let project = shell(&format!("mkdir -p {folder} && echo made > {folder}/a.txt"));
        let ran = project.run(&allowing(&["run:sh", &format!("write:{folder}{ending}")])).exits(0);
        assert_eq!(project.read(format!("{folder}/a.txt")), "made\n");
        assert_eq!(ran.holds("it was made as a folder"), ending.is_empty());
    }
}

#[test]
#[ignore = "needs a kernel with Landlock"]
fn a_granted_file_is_not_made_a_folder() {
    let project = shell("echo made > ../outside/a.txt");
    let ran = project.run(&allowing(&["run:sh", "write:../outside/a.txt"])).exits(1);
    ran.says(&format!("--allow 'write:{}/**'", project.outside.display()));
    assert!(!project.outside.join("a.txt").exists());
}

#[test]
#[ignore = "needs a kernel with Landlock"]
fn a_refused_write_names_the_grant_that_lets_the_run_resume() {
    let script = "mkdir -p ~/.cache/tool && echo made > ~/.cache/tool/a";
    for project in [shell(script), with_check(&shell_task("echo a"), script)] {
        let grant = format!("write:{}/.cache/**", project.home.display());
        let task = project.run(SH).exits(1).task("a");
        assert_has(&task["reason"], &format!("--allow '{grant}'"));
        assert_eq!(task["denials"][0]["grant"], grant);
        project.planbox(&["resume", "--allow", &grant]).exits(0);
    }
}

#[test]
#[ignore = "needs a kernel with Landlock's TCP rules, and bash"]
fn a_refused_connection_names_the_grant() {
    let listener = Listener::answering("200 OK", "");
    let project = shell(&format!("/bin/bash -c ': > /dev/tcp/127.0.0.1/{}'", listener.port));
    assert_has(&project.run(SH).exits(1).task("a")["reason"], "--allow net:localhost");
    project.run(&allowing(&["run:sh", "net:localhost"])).exits(0);
}

#[test]
#[ignore = "needs a kernel with Landlock"]
fn the_guess_is_no_part_of_what_the_program_printed() {
    let mut task = shell_task("touch ../outside/a");
    task["inputs"]["exit_codes"] = json!([1]);
    let ran = with_task(&task).run(SH).exits(0);
    let stderr = "touch: cannot touch '../outside/a': Permission denied\n";
    assert_eq!(crate::support::probe::output(&ran, "a")["stderr"], stderr);
}
