//! `planbox ui`: the page of a project's runs, served on loopback.

mod guard;
mod reading;
mod routes;
mod steering;

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use tokio::net::TcpListener;

use self::guard::Token;
use self::reading::Runs;
use self::routes::Shared;
use self::steering::Steering;
use crate::project::Machine;

pub struct Server {
    listener: TcpListener,
    token: Token,
    shared: Arc<Shared>,
}

impl Server {
    /// Port 0 is any that is free.
    pub async fn bind(machine: &Machine, project: PathBuf, port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.with_context(|| {
            format!("cannot listen on port {port}; choose another with --port, or leave that out")
        })?;
        let shared =
            Shared { steering: Steering::new(machine, &project), runs: Runs::new(project) };
        Ok(Self { listener, token: Token::new(), shared: shared.into() })
    }

    /// Whoever has this can read and steer the runs.
    pub fn address(&self) -> anyhow::Result<String> {
        Ok(format!("http://{}/?token={}", self.listener.local_addr()?, self.token))
    }

    /// Afterwards the runs that it has resumed are paused.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let app = guard::around(routes::all(Arc::clone(&self.shared)), self.token);
        let served = tokio::select! {
            served = axum::serve(self.listener, app) => served,
            () = stop => Ok(()),
        };
        self.shared.steering.stop_all().await;
        Ok(served?)
    }
}
