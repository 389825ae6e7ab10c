//! A command on a real pseudo-terminal, for what planbox does only when a person is there.

#![allow(unsafe_code, reason = "the standard library cannot open a pseudo-terminal")]

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::{ffi::OsStrExt, fs::OpenOptionsExt, process::CommandExt};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Mutex;
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::{PATIENCE, Project, Ran};

/// Standard input and standard error are the terminal. Standard output stays a pipe.
pub struct Terminal<'a> {
    project: &'a Project,
    child: Child,
    keyboard: File,
    chunks: Receiver<Vec<u8>>,
    screen: Vec<u8>,
    /// How much of the screen earlier waits have passed.
    seen: usize,
    size: (u16, u16),
}

impl<'a> Terminal<'a> {
    /// Starts planbox with `args`. `TERM` is not set, so there is no live view and no colour.
    pub fn start(project: &'a Project, args: &[&str]) -> Self {
        Self::spawn(project, project.command(args), (0, 0), false)
    }

    /// The same on an xterm of this size, which standard output goes to as well.
    pub fn xterm(project: &'a Project, args: &[&str], columns: u16, rows: u16) -> Self {
        let mut command = project.command(args);
        command.env("TERM", "xterm");
        Self::spawn(project, command, (columns, rows), true)
    }

    fn spawn(
        project: &'a Project,
        mut command: Command,
        size: (u16, u16),
        has_stdout: bool,
    ) -> Self {
        let keyboard = open("/dev/ptmx".into());
        let line = open(other_end(&keyboard));
        let window = libc::winsize { ws_col: size.0, ws_row: size.1, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: the descriptor is open, and this request reads one `winsize`.
        assert_eq!(unsafe { libc::ioctl(line.as_raw_fd(), libc::TIOCSWINSZ, &window) }, 0);
        if has_stdout {
            command.stdout(line.try_clone().unwrap());
        }
        command.stdin(line.try_clone().unwrap()).stderr(line);
        // SAFETY: both are bare system calls, which a forked child may make, on an open descriptor.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(BorrowedFd::borrow_raw(libc::STDIN_FILENO))?)
            });
        }
        let (sender, chunks) = mpsc::channel();
        let mut display = keyboard.try_clone().unwrap();
        thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                _ = sender.send(buffer[..length].to_vec());
            }
        });
        let child = command.spawn().unwrap();
        Self { project, child, keyboard, chunks, screen: Vec::new(), seen: 0, size }
    }

    /// The id of planbox's process.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits for `text` to appear after whatever the last wait found.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        loop {
            let mut windows = self.screen[self.seen..].windows(text.len());
            if let Some(at) = windows.position(|window| window == text.as_bytes()) {
                self.seen += at + text.len();
                return self;
            }
            let Ok(chunk) = self.chunks.recv_timeout(PATIENCE) else {
                panic!("{text:?} did not appear in:\n{}", String::from_utf8_lossy(&self.screen));
            };
            self.screen.extend(chunk);
        }
    }

    /// What an [`xterm`](Self::xterm) shows, as of the end of the text that the last wait found.
    pub fn picture(&self) -> String {
        let mut emulator = vt100::Parser::new(self.size.1, self.size.0, 0);
        emulator.process(&self.screen[..self.seen]);
        let rows = emulator.screen().rows(0, self.size.0).map(|row| row.trim_end().to_owned());
        rows.collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }

    /// Types `keys`: `"yes\n"` is an answer, `"\x03"` is Ctrl-C and `"\x04"` is Ctrl-D.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for `question` and the prompt after it, then types `answer` and Enter.
    #[track_caller]
    pub fn answer(&mut self, question: &str, answer: &str) -> &mut Self {
        self.wait_for(question).wait_for("> ").press(answer).press("\n")
    }

    /// Waits for the end. `stderr` is all that the terminal showed, with `\n` for its line ends.
    pub fn finish(mut self) -> Ran {
        let ran = self.project.wait(self.child);
        self.screen.extend(self.chunks.iter().flatten());
        Ran { stderr: String::from_utf8_lossy(&self.screen).replace("\r\n", "\n"), ..ran }
    }
}

impl Project {
    /// `planbox run plan.yaml` on a terminal, with these answers typed ahead.
    pub fn run_typing(&self, args: &[&str], answers: &[&str]) -> Ran {
        let mut terminal = Terminal::start(self, &[&["run", "plan.yaml"], args].concat());
        terminal.press(&(answers.join("\n") + "\n"));
        terminal.finish()
    }
}

fn open(path: PathBuf) -> File {
    File::options().read(true).write(true).custom_flags(libc::O_NOCTTY).open(path).unwrap()
}

fn other_end(master: &File) -> PathBuf {
    static NAME_BUFFER: Mutex<()> = Mutex::new(());
    let (_held, master) = (NAME_BUFFER.lock().unwrap(), master.as_raw_fd());
    // SAFETY: the descriptor is open, the name is not null, and the lock guards its static buffer.
    let name = unsafe {
        assert!(libc::grantpt(master) == 0 && libc::unlockpt(master) == 0);
        let name = libc::ptsname(master);
        assert!(!name.is_null());
        CStr::from_ptr(name)
    };
    OsStr::from_bytes(name.to_bytes()).into()
}
