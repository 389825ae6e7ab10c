//! Waiting for one dispatch.

use std::time::Duration;

use super::Fleet;
use crate::capability::Port;
use crate::capability::port::News;
use crate::remote::wire::Order;
use crate::remote::{Ending, Trouble, Watched};

const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// For a worker to end its programs and store what it has.
const CANCEL_TIME: Duration = Duration::from_secs(15);

/// Starts the order unless that has been done, and waits for its end. An interrupt cancels it.
pub async fn see_through(
    fleet: &Fleet,
    label: &str,
    order: &Order,
    port: &dyn Port,
) -> Result<Ending, Trouble> {
    let (queue, patience) = (&fleet.link().await?.queue, &fleet.patience);
    patience.try_for(|| queue.start(label, order)).await?;
    let look = async || match queue.watch(order.id).await? {
        Watched::Queued => {
            port.report(News::Activity(format!("waiting for a worker of `{label}`")));
            fleet.require_worker(label).await
        }
        Watched::Running(worker, activity) => {
            let text = if activity.is_empty() {
                format!("on {worker}")
            } else {
                format!("on {worker}: {activity}")
            };
            port.report(News::Activity(text));
            Ok(())
        }
        Watched::Over => Ok(()),
    };
    let watching = async {
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            if let Err(trouble) = patience.try_for(&look).await {
                return trouble;
            }
        }
    };
    // A long poll may fail at any time, so only `watching` decides that the server is gone.
    let ending = async {
        loop {
            match queue.ending(order.id).await {
                Err(trouble) if trouble.may_pass => tokio::time::sleep(LOOK_INTERVAL).await,
                ending => return ending,
            }
        }
    };
    tokio::select! {
        ending = ending => return ending,
        trouble = watching => if !patience.halt.is_interrupted() { return Err(Trouble { may_pass: true, ..trouble }) },
        () = patience.halt.interrupted() => {}
    }
    let cancelled = async { queue.cancel(order.id).await.and(queue.ending(order.id).await) };
    tokio::time::timeout(CANCEL_TIME, cancelled)
        .await
        .unwrap_or_else(|_| Err(Trouble::passing("its worker did not stop in time")))
}
