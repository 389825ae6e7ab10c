//! Reads a reply that comes as server-sent events.

use std::convert::Infallible;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures::StreamExt;
use jiff::Timestamp;
use reqwest::Response;
use serde_json::{Value, json};
use sse_stream::SseStream;

use super::endpoint::Caller;
use super::protocol::{Assembly, State, nonsense};
use super::rejection::{Rejection, Retry};
use crate::backend::Failure;
use crate::backend::failure::excerpt;
use crate::duration::Period;

/// Each token comes in an event of a few hundred bytes.
const MAX_BYTES: usize = 64 << 20;
const SHOW_EVERY: Duration = Duration::from_secs(1);

impl Caller {
    /// Succeeds only once the stream has said that its turn is whole.
    pub(super) async fn read_stream(
        &self,
        response: Response,
        assembly: &mut dyn Assembly,
        show: &(dyn Fn(&str) + Sync),
    ) -> Result<(), Rejection> {
        let mut fault = None;
        let chunks = futures::stream::unfold(
            (response, 0, &mut fault),
            |(mut response, mut bytes, fault)| async move {
                let chunk = self.next_chunk(&mut response, &mut bytes).await;
                let chunk = chunk.map_err(|rejection| *fault = Some(rejection)).ok()??;
                Some((Ok::<_, Infallible>(chunk), (response, bytes, fault)))
            },
        );
        self.take_events(SseStream::from_bytes_stream(chunks), assembly, show).await?;
        if assembly.state() != State::Unfinished {
            return Ok(());
        }
        let message = format!("the reply from {} broke off before its end", self.endpoint);
        Err(fault.unwrap_or_else(|| Rejection::new(Retry::Alone, Failure::failed(message))))
    }

    async fn next_chunk(
        &self,
        response: &mut Response,
        bytes: &mut usize,
    ) -> Result<Option<bytes::Bytes>, Rejection> {
        let Ok(chunk) = tokio::time::timeout(self.idle_timeout, response.chunk()).await else {
            let (endpoint, time) = (&self.endpoint, Period(self.idle_timeout));
            let message = format!("{endpoint} was silent for {time} (the tier's `idle_timeout`)");
            return Err(Rejection::new(Retry::Alone, Failure::failed(message)));
        };
        let chunk = chunk.map_err(|error| self.no_answer(&error))?;
        *bytes += chunk.as_ref().map_or(0, bytes::Bytes::len);
        if *bytes > MAX_BYTES {
            return Err(senseless(&format!("it is over {} MiB", MAX_BYTES >> 20)));
        }
        Ok(chunk)
    }

    async fn take_events(
        &self,
        events: impl futures::Stream<Item = Result<sse_stream::Sse, sse_stream::Error>>,
        assembly: &mut dyn Assembly,
        show: &(dyn Fn(&str) + Sync),
    ) -> Result<(), Rejection> {
        let (mut events, mut activity) = (pin!(events), Activity::new());
        while assembly.state() != State::Ended
            && let Some(event) = events.next().await
        {
            let event =
                event.map_err(|error| senseless(&format!("its stream is malformed ({error})")))?;
            let data = match event.data.as_deref().map(str::trim) {
                None | Some("") => continue,
                Some("[DONE]") => break,
                Some(data) => data,
            };
            let event: Value = serde_json::from_str(data).map_err(|_| {
                senseless(&format!("an event is not JSON: {}", excerpt(&self.headers.hide(data))))
            })?;
            let error = Some(&event["error"]).filter(|error| !error.is_null());
            if let Some(error) = error.or((event["type"] == "error").then_some(&event)) {
                let body = self.headers.hide(&json!({ "error": error }).to_string());
                return Err(Rejection::in_stream(&body, Timestamp::now()));
            }
            activity.note(assembly.take(&event)).iter().for_each(|line| show(line));
        }
        Ok(())
    }
}

/// What the model is doing, and for how long. Its words stay out, since a piece cannot be masked.
struct Activity {
    doing: String,
    since: Instant,
    shown: Instant,
}

impl Activity {
    fn new() -> Self {
        Self { doing: String::new(), since: Instant::now(), shown: Instant::now() }
    }

    /// Gives a line to show, when there is a new one.
    fn note(&mut self, doing: Option<String>) -> Option<String> {
        let now = Instant::now();
        if let Some(doing) = doing.filter(|doing| *doing != self.doing) {
            *self = Self { doing, since: now, shown: now };
            return Some(self.doing.clone());
        }
        (!self.doing.is_empty() && now - self.shown >= SHOW_EVERY).then(|| {
            self.shown = now;
            format!("{} for {} s", self.doing, (now - self.since).as_secs())
        })
    }
}

fn senseless(what: &str) -> Rejection {
    Rejection::new(Retry::Never, nonsense(what))
}
