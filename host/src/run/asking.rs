//! Waiting for a person's answer, from the run's own terminal or from another process.

use std::future::pending;
use std::time::Duration;

use super::state::Run;
use crate::halt::Stop;
use crate::question::Question;

/// No slot is held between one job and the next, so one look cannot tell that a run is idle.
const IDLE_LOOKS: u32 = 10;
const LOOK_INTERVAL: Duration = Duration::from_millis(10);
/// A run that pauses sooner than this tells of its questions in its summary alone.
const NOTICE_DELAY: Duration = Duration::from_secs(1);

/// With nobody at the run itself, it waits only for as long as other work goes on.
pub async fn answer(run: &Run, question: &Question) -> Result<Option<String>, Stop> {
    let halt = &run.record.halt;
    let sent = async {
        match &run.answers {
            Some(answers) => answers.receive(question).await,
            None => pending().await,
        }
    };
    let sent = async {
        let answer = sent.await;
        run.notice(format!("{} has its answer to {}", question.task, question.id));
        answer
    };
    if run.observer.is_present() {
        let either = async {
            tokio::select! {
                typed = run.observer.ask(question) => typed,
                answer = sent => Some(answer),
            }
        };
        return halt.unless_paused(either).await;
    }
    if run.answers.is_none() {
        return Ok(None);
    }
    Ok(tokio::select! {
        answer = sent => Some(answer),
        _ = halt.unless_paused(idle(run)) => None,
        never = announce(run, question) => never,
    })
}

async fn announce(run: &Run, Question { id, task, text, .. }: &Question) -> Option<String> {
    tokio::time::sleep(NOTICE_DELAY).await;
    run.notice(format!(
        "{task} waits for `planbox answer {id} TEXT`, while other tasks go on. It asks: {text}"
    ));
    pending().await
}

/// Returns to all that wait at once, since each of them then takes a slot.
async fn idle(run: &Run) {
    let look = async {
        let mut idle_looks = 0;
        while idle_looks < IDLE_LOOKS {
            tokio::time::sleep(LOOK_INTERVAL).await;
            let is_idle = run.slots.are_all_free() && !run.record.halt.is_busy();
            idle_looks = if is_idle { idle_looks + 1 } else { 0 };
        }
        run.gathered.went_idle.notify_waiters();
    };
    tokio::select! {
        () = run.gathered.went_idle.notified() => {}
        () = look => {}
    }
}
