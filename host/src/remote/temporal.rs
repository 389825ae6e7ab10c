//! The queue: Temporal's standalone activities. There is no workflow, since the journal is one.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use temporalio_client::errors::{
    ActivityInteractionError, ActivityResultError, ClientConnectError, StartActivityError,
};
use temporalio_client::tonic::{Code, IntoRequest, Status};
use temporalio_client::{
    ActivityDescribeOptions, ActivityExecutionInfoLike, ActivityExecutionStatus,
    ActivityIdConflictPolicy, ActivityIdReusePolicy, ActivityStartOptions, Client, ClientOptions,
    ClientTlsOptions, Connection, ConnectionOptions, TlsOptions,
};
use temporalio_common::RetryPolicy;
use temporalio_common::protos::temporal::api::workflowservice::v1::DescribeNamespaceRequest;
use temporalio_macros::activities;
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio_util::sync::CancellationToken;
use url::Url;

use super::Trouble;
use super::Variables;
use super::queue::{Beat, Ending, Queue, Service, Watched};
use super::wire::{Inquiry, Offer, Order, WIRE};
use crate::config::{Tls, TlsFiles, Workers};
use crate::digest::Digest;
use crate::net;

/// A task's own time-out ends it long before.
const MAX_DISPATCH_TIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const INQUIRY_TIME: Duration = Duration::from_secs(4);
const CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// A cancellation reaches a worker only in the reply to a heartbeat.
const BEAT_INTERVAL: Duration = Duration::from_secs(1);
const INQUIRY_SLOTS: usize = 4;

pub struct Temporal {
    client: Client,
    address: String,
    lost_after: Duration,
}

struct Activities(Arc<dyn Service>);

#[activities]
impl Activities {
    #[activity(name = "planbox.dispatch")]
    async fn dispatch(
        self: Arc<Self>,
        context: ActivityContext,
        order: Order,
    ) -> Result<Ending, ActivityError> {
        let beat = Arc::<Beat>::default();
        let beating = async {
            loop {
                let activity = beat.activity.lock().clone();
                // Text can always be converted.
                _ = context.record_heartbeat(activity).await;
                tokio::time::sleep(BEAT_INTERVAL / 2).await;
                if context.is_cancelled() {
                    beat.halt.interrupt();
                }
            }
        };
        tokio::select! {
            ending = self.0.carry_out(order, Arc::clone(&beat)) => Ok(ending),
            never = beating => never,
        }
    }

    #[activity(name = "planbox.inquiry")]
    async fn inquiry(
        self: Arc<Self>,
        _context: ActivityContext,
        inquiry: Inquiry,
    ) -> Result<Offer, ActivityError> {
        Ok(self.0.answer(inquiry).await)
    }
}

impl Temporal {
    pub async fn connect(
        config: &Workers,
        variables: &Variables,
        name: &str,
    ) -> Result<Self, Trouble> {
        let (address, tls) = (&config.temporal, tls_options(&config.tls)?);
        let url =
            Url::parse(&format!("{}://{address}", if tls.is_some() { "https" } else { "http" }));
        let url = url.ok().filter(|url| url.path() == "/" && url.username().is_empty());
        let url =
            url.context("`temporal` under [workers] must be HOST:PORT, such as localhost:7233")?;
        let key = config.api_key_env.as_ref().map(|name| {
            let key =
                variables.get(name).map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
            key.with_context(|| {
                format!("{name}, which `api_key_env` under [workers] names, is not set")
            })
        });
        if key.is_some() && tls.is_none() && !net::is_loopback(&url) {
            return Err(Trouble::lasting(
                "Temporal's key would travel in the clear; set `tls = true` under [workers]",
            ));
        }
        net::install_tls();
        let options = ConnectionOptions::new(url)
            .identity(name)
            .maybe_tls_options(tls)
            .maybe_api_key(key.transpose()?)
            .connect_timeout(net::CONNECT_TIMEOUT)
            .build();
        let connection =
            in_time(address, Connection::connect(options)).await?.map_err(|error| match error {
                ClientConnectError::SystemInfoCallError(status) => trouble(address, &status),
                other => unreachable_for(
                    address,
                    format_args!("{}", anyhow::Error::from(other).root_cause()),
                ),
            })?;
        let client = Client::new(connection, ClientOptions::new(&config.namespace).build());
        let client = client.map_err(Trouble::lasting)?;
        let temporal = Self { client, address: address.clone(), lost_after: config.lost_after.0 };
        temporal.check_namespace(&config.namespace).await.map(|()| temporal)
    }

    async fn check_namespace(&self, namespace: &str) -> Result<(), Trouble> {
        let request =
            DescribeNamespaceRequest { namespace: namespace.to_owned(), ..Default::default() };
        let mut service = self.client.connection().workflow_service();
        let described =
            match in_time(&self.address, service.describe_namespace(request.into_request())).await?
            {
                Err(status) if status.code() == Code::NotFound => {
                    return Err(Trouble::lasting(format_args!(
                        "Temporal has no namespace `{namespace}`; create it, or correct `namespace`"
                    )));
                }
                described => {
                    described.map_err(|status| trouble(&self.address, &status))?.into_inner()
                }
            };
        let capabilities = described.namespace_info.and_then(|info| info.capabilities);
        capabilities.filter(|it| it.standalone_activities).map(drop).ok_or_else(|| {
            Trouble::lasting("Temporal has no standalone activities; use server 1.31 or later, with `activity.enableStandalone`")
        })
    }

    fn start_trouble(&self, error: StartActivityError) -> Trouble {
        match error {
            StartActivityError::Rpc(status) => trouble(&self.address, &status),
            other => Trouble::lasting(other),
        }
    }

    /// `None` if Temporal does not know the activity, or no longer.
    fn unless_unknown<T>(
        &self,
        result: Result<T, ActivityInteractionError>,
    ) -> Result<Option<T>, Trouble> {
        match result {
            Ok(value) => Ok(Some(value)),
            Err(ActivityInteractionError::NotFound(_)) => Ok(None),
            Err(ActivityInteractionError::Rpc(status)) => Err(trouble(&self.address, &status)),
            Err(other) => Err(Trouble::lasting(other)),
        }
    }
}

#[async_trait]
impl Queue for Temporal {
    async fn start(&self, label: &str, order: &Order) -> Result<(), Trouble> {
        let options = ActivityStartOptions::with_start_to_close_timeout(
            work_queue(label),
            name_of(order.id),
            MAX_DISPATCH_TIME,
        )
        .heartbeat_timeout(self.lost_after)
        .retry_policy(once())
        .id_conflict_policy(ActivityIdConflictPolicy::UseExisting)
        .id_reuse_policy(ActivityIdReusePolicy::RejectDuplicate)
        .build();
        match in_time(
            &self.address,
            self.client.start_activity(Activities::dispatch, order.clone(), options),
        )
        .await?
        {
            Ok(_) | Err(StartActivityError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(self.start_trouble(error)),
        }
    }

    async fn ending(&self, id: Digest) -> Result<Ending, Trouble> {
        match self
            .client
            .get_activity_handle(Activities::dispatch, name_of(id), None)
            .result()
            .await
        {
            Ok(ending) => Ok(ending),
            Err(ActivityResultError::Rpc(status)) => Err(trouble(&self.address, &status)),
            Err(_) => Ok(Ending::Lost),
        }
    }

    async fn watch(&self, id: Digest) -> Result<Watched, Trouble> {
        let handle = self.client.get_activity_handle(Activities::dispatch, name_of(id), None);
        let options = ActivityDescribeOptions::builder().include_heartbeat_details(true).build();
        let described =
            self.unless_unknown(in_time(&self.address, handle.describe(options)).await?)?;
        let Some(described) =
            described.filter(|it| it.status() == ActivityExecutionStatus::Running)
        else {
            return Ok(Watched::Over);
        };
        if described.last_started_time().is_none() {
            return Ok(Watched::Queued);
        }
        let activity = described.heartbeat_details().await.ok().flatten().unwrap_or_default();
        Ok(Watched::Running(described.raw_info().last_worker_identity.clone(), activity))
    }

    async fn cancel(&self, id: Digest) -> Result<(), Trouble> {
        let handle = self.client.get_activity_handle(Activities::dispatch, name_of(id), None);
        match in_time(&self.address, handle.cancel(Default::default())).await? {
            // It is over, or was cancelled before.
            Err(ActivityInteractionError::Rpc(status))
                if status.code() == Code::FailedPrecondition =>
            {
                Ok(())
            }
            result => self.unless_unknown(result).map(drop),
        }
    }

    async fn inquire(&self, label: &str, inquiry: &Inquiry) -> Result<Option<Offer>, Trouble> {
        // A worker that has just died may still be handed the first.
        for _ in 0..2 {
            let id = name_of(Digest::random());
            let options = ActivityStartOptions::with_schedule_to_close_timeout(
                inquiry_queue(label),
                id,
                INQUIRY_TIME / 2,
            );
            let start = self.client.start_activity(
                Activities::inquiry,
                inquiry.clone(),
                options.retry_policy(once()).build(),
            );
            let handle =
                in_time(&self.address, start).await?.map_err(|error| self.start_trouble(error))?;
            match in_time(&self.address, handle.result()).await? {
                Ok(offer) => return Ok(Some(offer)),
                Err(ActivityResultError::Rpc(status)) => {
                    return Err(trouble(&self.address, &status));
                }
                Err(_) => {}
            }
        }
        Ok(None)
    }

    async fn serve(
        &self,
        label: &str,
        jobs: usize,
        service: Arc<dyn Service>,
        stop: CancellationToken,
    ) -> anyhow::Result<()> {
        // Inquiries have slots of their own, so that a busy worker answers them too.
        let queues = [(work_queue(label), jobs), (inquiry_queue(label), INQUIRY_SLOTS)];
        let (client, tokio) = (self.client.clone(), tokio::runtime::Handle::current());
        let serve_both = async move || {
            let runtime = Runtime::from_current_tokio(Default::default())?;
            let serve = |(queue, slots)| {
                serve_queue(&runtime, client.clone(), (queue, slots), Arc::clone(&service), &stop)
            };
            futures::future::try_join_all(queues.map(serve)).await.map(drop)
        };
        // A worker's future must stay on one thread.
        tokio::task::spawn_blocking(move || tokio.block_on(serve_both())).await?
    }
}

async fn serve_queue(
    runtime: &Runtime,
    client: Client,
    (queue, slots): (String, usize),
    service: Arc<dyn Service>,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let fixed = || FixedSizeSlotSupplier::new(slots.max(1));
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(fixed())
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(2))
        .local_activity_task_slot_supplier(fixed())
        .nexus_task_slot_supplier(fixed());
    let options = WorkerOptions::new(queue)
        .tuner(tuner.build())
        .max_heartbeat_throttle_interval(BEAT_INTERVAL)
        .register_activities(Activities(service));
    let mut worker = Worker::new(runtime, client, options.build())
        .map_err(|error| anyhow::anyhow!("{error}"))?;
    let shut_down = worker.shutdown_handle();
    let stopping = async {
        stop.cancelled().await;
        shut_down();
        std::future::pending().await
    };
    tokio::select! {
        ran = worker.run() => ran.context("the worker cannot take work from Temporal"),
        never = stopping => never,
    }
}

fn work_queue(label: &str) -> String {
    format!("planbox/{label}/{WIRE}")
}

/// It has no version, so that a worker of another one can say so.
fn inquiry_queue(label: &str) -> String {
    format!("planbox/{label}")
}

fn name_of(id: Digest) -> String {
    id.short(32)
}

/// Only the run may decide to try again, since it knows what was paid for.
fn once() -> RetryPolicy {
    RetryPolicy::builder().maximum_attempts(1).build()
}

fn tls_options(tls: &Tls) -> anyhow::Result<Option<TlsOptions>> {
    let TlsFiles { ca, cert, key, domain } = match tls {
        Tls::Switch(is_on) => return Ok(is_on.then(|| TlsOptions::builder().build())),
        Tls::Files(files) => files,
    };
    let read = |path: &Path| {
        std::fs::read(path).with_context(|| {
            format!("cannot read {}, which `tls` under [workers] names", path.display())
        })
    };
    let own = match (cert, key) {
        (Some(cert), Some(key)) => Some(
            ClientTlsOptions::builder()
                .client_cert(read(cert)?)
                .client_private_key(read(key)?)
                .build(),
        ),
        (None, None) => None,
        _ => anyhow::bail!("`tls` under [workers] needs both `cert` and `key`, or neither"),
    };
    let options =
        TlsOptions::builder().maybe_server_root_ca_cert(ca.as_deref().map(read).transpose()?);
    Ok(Some(options.maybe_domain(domain.clone()).maybe_client_tls_options(own).build()))
}

async fn in_time<T>(address: &str, call: impl Future<Output = T>) -> Result<T, Trouble> {
    tokio::time::timeout(CALL_TIMEOUT, call)
        .await
        .map_err(|_| unreachable_for(address, format_args!("no answer")))
}

fn trouble(address: &str, status: &Status) -> Trouble {
    match status.code() {
        Code::Unauthenticated | Code::PermissionDenied => Trouble::login(format_args!(
            "Temporal at {address} refused the login; check `api_key_env` and `tls` under [workers]"
        )),
        Code::InvalidArgument | Code::Unimplemented => Trouble::lasting(format_args!(
            "Temporal at {address} refused a request: {}",
            status.message()
        )),
        _ => {
            let causes = std::iter::successors(std::error::Error::source(status), |it| it.source());
            let cause =
                causes.last().map_or_else(|| status.message().to_owned(), ToString::to_string);
            unreachable_for(address, format_args!("{cause}"))
        }
    }
}

fn unreachable_for(address: &str, cause: std::fmt::Arguments<'_>) -> Trouble {
    Trouble::passing(format_args!(
        "cannot reach Temporal at {address} ({cause}); check that it is up, and `temporal` and `tls` under [workers]"
    ))
}
