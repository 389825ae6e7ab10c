//! One dispatch, from its order to its last checkpoint.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, anyhow, ensure};
use tempfile::TempDir;

use super::fetch::{Fetcher, Unready};
use super::mirror::Mirror;
use super::plugins::PluginSet;
use super::port::WorkerPort;
use super::share::Share;
use super::station::Station;
use crate::attempt::{Executor, Request, Worker};
use crate::capability::Host;
use crate::digest::Digest;
use crate::halt::{PauseReason, Stop};
use crate::journal::{Lost, Portable};
use crate::json::to_value;
use crate::project::hide_keys;
use crate::remote::files::Manifest;
use crate::remote::wire::{Checkpoint, Dispatch, End, Order, Outcome, Work};
use crate::remote::{self, Beat, Objects, Patience, Trouble};
use crate::workspace::Workspace;

/// The same on every worker.
const SHOWN_PATHS: [&str; 3] = ["/planbox/project", "/planbox/workspace", "/planbox/plugins"];

/// A dispatch that is ready to run. It holds what it needs in the cache.
struct Job {
    request: Request,
    port: Arc<WorkerPort>,
    plugins: Arc<PluginSet>,
    _mirror: Arc<Mirror>,
    _folder: TempDir,
}

/// Says how it ended, or gives `None` if it was stopped.
pub async fn carry_out(
    station: &Arc<Station>,
    order: &Order,
    beat: &Arc<Beat>,
) -> Result<Option<&'static str>, Trouble> {
    let (teller, workers) =
        (Arc::clone(station), station.config.workers.as_ref().context(remote::UNCONFIGURED)?);
    let patience = Patience {
        limit: workers.patience,
        halt: Arc::clone(&beat.halt),
        tell: Box::new(move |line| teller.log(line)),
    };
    let objects = Objects {
        store: Arc::clone(&station.link.store),
        patience: patience.into(),
        run: order.run,
    };
    // Temporal forgets an id in the end, and two tries must never mix their checkpoints.
    let (earlier, dispatch) =
        tokio::try_join!(objects.checkpoint(order.id, 0), objects.require(order.object))?;
    if earlier.is_some() {
        return Ok(None);
    }
    let dispatch: Dispatch = remote::parse(&dispatch)?;
    station.log(format!(
        "{} is {} of the run {}",
        order.id.short(8),
        dispatch.instance,
        order.run.short(8)
    ));
    let from = dispatch.files.now.clone();
    let prepared = tokio::select! {
        prepared = prepare(station, order, dispatch, &objects, beat) => prepared,
        () = beat.halt.interrupted() => return Ok(None),
    };
    match prepared {
        Ok(job) => job.run().await,
        Err(Unready::Trouble(trouble)) => Err(trouble),
        Err(Unready::Lacks(lacked)) => {
            let (worker, end) = (station.name.clone(), Some(End::Lacks(lacked)));
            let checkpoint = Checkpoint {
                worker,
                log: Vec::new(),
                from,
                files: None,
                workspace: Manifest::new(),
                unsettled: Vec::new(),
                end,
            };
            objects.put_checkpoint(order.id, 0, &checkpoint).await.map(|()| Some("asked for files"))
        }
    }
}

async fn prepare(
    station: &Station,
    order: &Order,
    dispatch: Dispatch,
    objects: &Objects,
    beat: &Arc<Beat>,
) -> Result<Job, Unready> {
    let Dispatch {
        requirements, project, files, plugins, workspace, work, recording, budget, ..
    } = dispatch;
    let lacks = station.lacks(&requirements);
    if !lacks.is_empty() {
        return Err(Trouble::lasting(lacks.join("; ")).into());
    }
    let (fetcher, from) = (Fetcher { cache: &station.cache, objects }, files.now.clone());
    let plugins = station
        .plugin_sets
        .get(plugins, |folder| PluginSet::open(folder, plugins, fetcher, station.config.limits))
        .await?;
    let both_allow = || {
        project
            .given
            .iter()
            .chain(&*station.ceiling)
            .filter(|it| station.allows(it) && project.allows(it))
    };
    let key = Digest::of(to_value(&project).to_string());
    let mirror = station
        .mirrors
        .get(key, |folder| {
            Mirror::open(folder, &project, &station.machine, both_allow().cloned().collect())
        })
        .await?;
    let tree = mirror.copy(files, objects).await?;

    let folder = station.cache.job_folder()?;
    let (machine, own) = (&station.machine, Workspace::create(folder.path())?);
    let salt = order.salt.to_bytes().into();
    let portable = machine
        .portable_with(salt, tree.root(), own.path(), &station.ceiling)
        .with_plugins_in(&plugins.folder);
    let [root, shown_workspace, shown_plugins] = SHOWN_PATHS.map(Path::new);
    hide_keys(&portable, &station.config, &station.models, &machine.environment);
    let mut lost = Vec::new();
    fetcher.write(own.path(), &workspace, |it| portable.import_file(&it, &mut lost)).await?;
    let work = portable.import(work, &mut lost);
    if let [Lost(name), ..] = &lost[..] {
        return Err(anyhow!(
            "its inputs or the run's artefacts hold the value of `{name}`, which is never sent; \
             give the worker the same value, and allow it with `env:`"
        )
        .into());
    }
    let Work { mut request, replies } =
        serde_json::from_value(work).context("a request cannot be read")?;
    request.recording = recording.0.into();
    admit(station, &mut request, &plugins).await?;

    let (scratch, host) = (
        request.context.scratch_folder(),
        Host {
            tree,
            workspace: own.into(),
            open_folders: Vec::new(),
            private: machine.user.all().map(Into::into).into(),
            environment: machine.environment.clone(),
            portable: portable.into(),
            shown_to_models: Some(
                Portable::new(root, shown_workspace).with_plugins_in(shown_plugins).into(),
            ),
            models: Arc::clone(&station.models),
            mcp: station.config.mcp.clone().into(),
            http: Arc::clone(&station.http),
            skills: plugins.plugins.clone(),
            script: None,
        },
    );
    if request.trace.has_scratch {
        host.workspace.create_scratch(&scratch)?;
    }
    let port = WorkerPort {
        worker: station.name.clone(),
        id: order.id,
        queue: Arc::clone(&station.link.queue),
        objects: objects.clone(),
        beat: Arc::clone(beat),
        host: host.into(),
        scratch,
        from,
        blobs: recording.1.into_iter().collect(),
        replies: replies.into_iter().collect(),
        share: Share::new(budget).into(),
        state: Default::default(),
    };
    *beat.activity.lock() = "setting up its copy".to_owned();
    port.host.tree.set_up().await?;
    beat.activity.lock().clear();
    Ok(Job { request, port: port.into(), plugins, _mirror: mirror, _folder: folder })
}

/// Compiles each plugin of the request, and puts it under the worker's ceiling.
async fn admit(station: &Station, request: &mut Request, set: &PluginSet) -> anyhow::Result<()> {
    let refusal = format!("the worker `{}` does not allow it", station.name);
    for (_, used) in Vec::from_iter(request.calls()) {
        let loaded = set.plugins.load(used.role, &used.name).await?;
        ensure!(
            loaded.digest == used.digest,
            "its {} `{}` differs from the run's; use one build of planbox for both, and resume",
            used.role,
            used.name
        );
        used.permissions.put_under(&station.ceiling, &refusal);
    }
    Ok(())
}

impl Job {
    async fn run(self) -> Result<Option<&'static str>, Trouble> {
        let (port, host) = (&self.port, &self.port.host);
        let worker = Worker { host: Arc::clone(host), plugins: Arc::clone(&self.plugins.plugins) };
        let response = worker.execute(self.request, port.clone()).await;
        let (need, trouble) = {
            let state = &mut *port.state.lock();
            (state.need.take(), state.trouble.take())
        };
        trouble.map_or(Ok(()), Err)?;
        if matches!(&response.stop, Some(Stop::Paused(pause)) if pause.reason == PauseReason::Interrupted)
        {
            return port.checkpoint(None).await.map(|()| None);
        }
        let said = if need.is_some() { "needs the run" } else { "is done" };
        let outcome = host.portable.encode(to_value(Outcome { response, need }));
        port.checkpoint(Some(End::Ran(outcome))).await.map(|()| Some(said))
    }
}
