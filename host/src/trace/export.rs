//! Sending spans to a collector, in the background.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, ensure};
use opentelemetry::KeyValue;
use opentelemetry_otlp::{RetryPolicy, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::{SpanData, SpanExporter as _};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::{net, text};

const MAX_WAITING: usize = 1 << 16;
const MAX_BATCH: usize = 256;
const BATCH_DELAY: Duration = Duration::from_secs(1);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a request may go unanswered before the end of a run no longer waits for it.
const LAST_WAIT: Duration = Duration::from_secs(1);

pub struct Exporter {
    queue: mpsc::Sender<SpanData>,
    closing: CancellationToken,
    sending: Mutex<Option<JoinHandle<()>>>,
    health: watch::Receiver<Health>,
    /// Those that have ended, less those that the collector has taken.
    unsent: Arc<AtomicUsize>,
    /// With no path, which may hold a key.
    collector: String,
}

#[derive(Clone, Default)]
struct Health {
    /// When the request that is under way was sent.
    asked_at: Option<Instant>,
    /// Of the latest request that has ended.
    failure: Option<String>,
}

struct Sender {
    exporter: SpanExporter,
    timeout: Duration,
    health: watch::Sender<Health>,
    unsent: Arc<AtomicUsize>,
}

impl Exporter {
    /// `None` unless the variables ask for a trace.
    pub fn start<'a>(variable: impl Fn(&str) -> Option<&'a str>) -> anyhow::Result<Option<Self>> {
        let setting = |name: &str| {
            variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{name}"))
                .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{name}")))
        };
        let is_off = variable("OTEL_SDK_DISABLED")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"))
            || variable("OTEL_TRACES_EXPORTER")
                .is_some_and(|it| !it.to_lowercase().contains("otlp"));
        let Some(endpoint) = setting("ENDPOINT").filter(|_| !is_off) else { return Ok(None) };
        let url = match variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
            Some(whole) => Url::parse(whole),
            None => Url::parse(&format!("{}/v1/traces", endpoint.trim_end_matches('/'))),
        };
        let url = url.ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url =
            url.context("the OTLP endpoint is no URL; write one such as http://localhost:4318")?;
        ensure!(
            setting("PROTOCOL").is_none_or(|it| it.eq_ignore_ascii_case("http/protobuf")),
            "planbox sends only http/protobuf; set OTEL_EXPORTER_OTLP_PROTOCOL to that, and use the \
             collector's HTTP port"
        );
        let mut exporter = SpanExporter::builder()
            .with_http()
            .with_endpoint(url.as_str())
            .with_http_client(net::client_for(&url)?)
            .with_retry_policy(RetryPolicy::disabled())
            .build()
            .context("see the OTEL_EXPORTER_OTLP_* variables; planbox does not compress")?;
        let named = variable("OTEL_SERVICE_NAME").is_some()
            || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|it| it.contains("service.name="));
        let name = (!named).then(|| KeyValue::new("service.name", "planbox"));
        exporter.set_resource(&Resource::builder().with_attributes(name).build());

        let timeout = setting("TIMEOUT").and_then(|it| it.parse().ok()).map(Duration::from_millis);
        let ((queue, spans), closing) = (mpsc::channel(MAX_WAITING), CancellationToken::new());
        let sender = Sender {
            exporter,
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            health: watch::Sender::default(),
            unsent: Arc::default(),
        };
        Ok(Some(Self {
            queue,
            health: sender.health.subscribe(),
            unsent: Arc::clone(&sender.unsent),
            sending: Some(tokio::spawn(sender.run(spans, closing.clone()))).into(),
            closing,
            collector: url.origin().ascii_serialization(),
        }))
    }

    /// If too many wait, it is lost.
    pub fn add(&self, span: SpanData) {
        self.unsent.fetch_add(1, Ordering::Relaxed);
        _ = self.queue.try_send(span);
    }

    /// Waits only for as long as the collector keeps answering.
    pub async fn finish(&self) -> Result<(), String> {
        self.closing.cancel();
        let Some(mut sending) = self.sending.lock().take() else { return Ok(()) };
        let mut health = self.health.clone();
        loop {
            let asked_at = health.borrow_and_update().asked_at.unwrap_or_else(Instant::now);
            tokio::select! {
                _ = &mut sending => break,
                changed = timeout_at(asked_at + LAST_WAIT, health.changed()) => {
                    if !matches!(changed, Ok(Ok(()))) {
                        break;
                    }
                }
            }
        }
        sending.abort();
        let cause =
            health.borrow().failure.clone().unwrap_or_else(|| "it did not answer in time".into());
        match self.unsent.load(Ordering::Relaxed) {
            0 => Ok(()),
            lost => Err(format!(
                "{} did not reach {}: {cause}",
                text::count(lost, "span"),
                self.collector
            )),
        }
    }
}

impl Sender {
    async fn run(self, mut spans: mpsc::Receiver<SpanData>, closing: CancellationToken) {
        // This opens the connection, and finds a dead collector before the run's end has to.
        self.send(Vec::new()).await;
        loop {
            if spans.len() < MAX_BATCH {
                closing.run_until_cancelled(tokio::time::sleep(BATCH_DELAY)).await;
            }
            let is_closing = closing.is_cancelled();
            let batch =
                Vec::from_iter(std::iter::from_fn(|| spans.try_recv().ok()).take(MAX_BATCH));
            let is_sent = !batch.is_empty() && self.send(batch).await;
            if is_closing && !is_sent {
                return;
            }
        }
    }

    async fn send(&self, batch: Vec<SpanData>) -> bool {
        // After a request that timed out, the end of the run does not wait for the next.
        self.health.send_modify(|health| _ = health.asked_at.get_or_insert_with(Instant::now));
        let count = batch.len();
        let Ok(result) = timeout(self.timeout, self.exporter.export(batch)).await else {
            return false;
        };
        let failure = result.err().map(|error| error.to_string());
        let is_sent = failure.is_none();
        self.unsent.fetch_sub(if is_sent { count } else { 0 }, Ordering::Relaxed);
        self.health.send_replace(Health { asked_at: None, failure });
        is_sent
    }
}

impl Drop for Exporter {
    fn drop(&mut self) {
        self.sending.get_mut().iter().for_each(JoinHandle::abort);
    }
}
