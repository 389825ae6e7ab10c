//! `worker`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;
use tokio_util::sync::CancellationToken;

use super::exit::Exit;
use super::{output, signals};
use crate::config::Config;
use crate::grant::Grant;
use crate::project::Machine;
use crate::worker::{self, Settings};
use crate::{plan, report};

const MAX_LINE_BYTES: usize = 2000;

#[derive(Debug, Args)]
pub struct WorkerArgs {
    /// Take the tasks whose `runs_on` is this
    #[arg(long, value_parser = plan::label)]
    label: String,
    /// How many requests may run at once [default: 8, or the number of cores if higher]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Let tasks have this grant here, if their run gives it too (repeatable)
    #[arg(long, value_name = "GRANT")]
    allow: Vec<Grant>,
    /// What reports call it [default: the host's name and the process's id]
    #[arg(long)]
    name: Option<String>,
    /// The most that projects, plugins and copies may take while no job uses them
    #[arg(long, value_name = "SIZE", default_value = "20GB")]
    cache_size: ByteSize,
    /// Read this configuration after the user's
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn worker(machine: &Machine, args: WorkerArgs) -> anyhow::Result<Exit> {
    let mut config = Config::load(&machine.user, None, args.config.as_deref())?;
    config.allow.extend(args.allow);
    let by_host = || {
        format!("{}-{}", rustix::system::uname().nodename().to_string_lossy(), std::process::id())
    };
    let settings = Settings {
        name: args.name.unwrap_or_else(by_host),
        label: args.label,
        jobs: args.jobs.map_or(config.jobs, usize::from),
        cache_size: args.cache_size,
        config,
        log: |line| {
            output::say(&format!("{} {}", report::now(), output::one_line(line, MAX_LINE_BYTES)))
        },
    };
    let (halt, stop) = (signals::interruptible()?, CancellationToken::new());
    let on_signal = stop.clone().drop_guard();
    tokio::spawn(async move {
        halt.interrupted().await;
        drop(on_signal);
    });
    worker::serve(machine, settings, stop).await.map(|()| Exit::Success)
}
