//! The life of one process group: feed it, drain it, end it.

use std::io;
use std::pin::pin;
use std::process::ExitStatus;
use std::time::Duration;

use futures::FutureExt;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStdin};
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::{sleep, timeout};

use super::{Finished, Spec, interrupted};

/// How long a process has between SIGTERM and SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(2);
/// How often to look whether processes that are not our children have gone.
pub(super) const POLL: Duration = Duration::from_millis(10);
/// How long to read on after the group's end, if a process outside it holds a pipe open.
const LAST_OUTPUT: Duration = Duration::from_millis(250);

enum Ending {
    Exited,
    TimedOut,
    Unwanted,
}

/// Runs `child` until it exits, its time is up or `unwanted` resolves, then ends its group.
pub(super) async fn supervise(
    mut child: Child,
    spec: &Spec,
    unwanted: impl Future<Output = ()>,
) -> io::Result<Finished> {
    let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
    let group = group.ok_or_else(|| io::Error::other("the child has no process id"))?;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let mut stdout = Capture { lines: spec.lines.clone(), ..Capture::default() };
    let mut stderr = Capture::default();

    let life = async {
        let ending = tokio::select! {
            biased;
            _ = child.wait() => Ending::Exited,
            () = sleep(spec.timeout.unwrap_or(Duration::MAX)) => Ending::TimedOut,
            () = unwanted => Ending::Unwanted,
            () = feed(pipes.0, &spec.stdin).then(|()| std::future::pending()) => Ending::Exited,
        };
        (ending, end_group(&mut child, group).await)
    };
    let output = async {
        tokio::join!(stdout.drain(pipes.1, spec.max_output), stderr.drain(pipes.2, spec.max_output))
    };
    let (ending, status) = {
        let (mut life, mut output) = (pin!(life), pin!(output));
        tokio::select! {
            _ = &mut output => life.await,
            ended = &mut life => timeout(LAST_OUTPUT, output).map(|_| ended).await,
        }
    };

    if matches!(ending, Ending::Unwanted) {
        return Err(interrupted());
    }
    Ok(Finished {
        exit_code: status?.code(),
        truncated: stdout.truncated || stderr.truncated,
        stdout: stdout.bytes,
        stderr: stderr.bytes,
        timed_out: matches!(ending, Ending::TimedOut),
    })
}

/// Writes the input and closes the pipe. A program is free not to read it.
async fn feed(pipe: Option<ChildStdin>, input: &[u8]) {
    if let Some(mut pipe) = pipe {
        pipe.write_all(input).await.ok();
    }
}

async fn end_group(leader: &mut Child, group: Pid) -> io::Result<ExitStatus> {
    for signal in [Signal::TERM, Signal::KILL] {
        // Signalling fails when the group is empty already.
        kill_process_group(group, signal).ok();
        if timeout(GRACE, emptied(leader, group)).await.is_ok() {
            break;
        }
        // The leader may have moved to another group.
        leader.start_kill().ok();
    }
    leader.wait().await
}

async fn emptied(leader: &mut Child, group: Pid) {
    leader.wait().await.ok();
    while test_kill_process_group(group).is_ok() && !super::find::only_zombies_in(group) {
        sleep(POLL).await;
    }
}

#[derive(Default)]
struct Capture {
    bytes: Vec<u8>,
    truncated: bool,
    lines: Option<UnboundedSender<Vec<u8>>>,
    /// Where the first line starts that has not been sent.
    sent: usize,
}

impl Capture {
    /// Reads past the limit too, so that the writer never blocks.
    async fn drain(&mut self, pipe: Option<impl AsyncRead + Unpin>, limit: usize) {
        let Some(mut pipe) = pipe else { return };
        let mut buffer = vec![0; 64 * 1024];
        while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
            let kept = length.min(limit - self.bytes.len());
            self.bytes.extend_from_slice(&buffer[..kept]);
            self.truncated |= kept < length;
            self.send_lines(self.bytes.len() - kept);
        }
    }

    /// Those that end in the bytes from `new` on.
    fn send_lines(&mut self, new: usize) {
        let Some(lines) = &self.lines else { return };
        for end in (new..self.bytes.len()).filter(|&at| self.bytes[at] == b'\n') {
            if end > self.sent {
                _ = lines.send(self.bytes[self.sent..end].to_vec());
            }
            self.sent = end + 1;
        }
    }
}
