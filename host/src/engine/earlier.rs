//! Opening an earlier run, to resume or replay it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

use super::launch::{self, Intent, Launch};
use super::recover::into_text;
use super::{Conclusion, Machine, Purpose, Request, Source, check, import, vouch};
use crate::config::Config;
use crate::event::{Audience, Event, Question};
use crate::halt::Halt;
use crate::workspace::Workspace;
use crate::workspace::history::History;
use crate::workspace::journal::{Answered, Authority, Flags, Portable};
use crate::{paths, text};

/// A run, with the request that would make it again.
pub struct Earlier {
    pub path: PathBuf,
    pub history: History,
    /// Its flags are the remembered ones, overlaid with the new.
    pub request: Request,
    portable: Portable,
    lock: Option<Workspace>,
}

impl Earlier {
    /// Takes the run's lock, and changes nothing yet.
    pub fn lock(
        machine: &Machine,
        path: &Path,
        root: Option<&Path>,
        new: Flags,
        audience: &dyn Audience,
    ) -> anyhow::Result<Self> {
        History::expect_at(path)?;
        let lock = Workspace::open(path)?;
        let earlier = Self::read(machine, lock.path(), root, new, true, audience)?;
        Ok(Self { lock: Some(lock), ..earlier })
    }

    /// For a replay, which needs none of the run's grants.
    pub fn look_at(
        machine: &Machine,
        path: &Path,
        root: Option<&Path>,
        new: Flags,
        audience: &dyn Audience,
    ) -> anyhow::Result<Self> {
        History::expect_at(path)?;
        Self::read(machine, &path.canonicalize()?, root, new, false, audience)
    }

    fn read(
        machine: &Machine,
        path: &Path,
        root: Option<&Path>,
        new: Flags,
        is_resume: bool,
        audience: &dyn Audience,
    ) -> anyhow::Result<Self> {
        let history = History::load(path)?;
        history
            .losses
            .iter()
            .for_each(|it| audience.observe(Event::Notice { text: it.to_string() }));
        let started = &history.started;
        let recorded_root = paths::normalise(&path.join(&started.project_root));
        let is_vouched = vouch::holds(machine, path, &recorded_root, &started.flags);
        let project = match root {
            Some(root) => machine.folder(root, "--project-root")?,
            None => machine
                .folder(&recorded_root, "the run's project root")
                .context("if the project has moved, pass --project-root")?,
        };
        let project_flag =
            format!("--project-root {}", text::shell_word(&project.to_string_lossy()));
        ensure!(
            is_vouched || root.is_some() || machine.is_near(&project),
            "this run was not made here, and its project lies outside the current folder; pass {project_flag} if plugins may read it"
        );

        let mut remembered = started.flags.clone();
        if !is_vouched {
            let lost = flags_not_given(&std::mem::take(&mut remembered.authority), &new.authority);
            let text = format!(
                "this run was not made by you in this folder, so its remembered flags do not count: {lost}"
            );
            ensure!(
                lost.is_empty() || !is_resume || new.authority != Authority::default(),
                "{text}\nGive again those that you agree to"
            );
            remembered.reuse = None;
            if !lost.is_empty() {
                audience.observe(Event::Notice { text });
            }
        }
        // The run that it reused may have been deleted since.
        remembered.reuse.take_if(|donor| !is_resume || !donor.is_dir());
        let mut flags = remembered.overlaid(new.clone());

        let mut allow =
            Config::load(&machine.user, Some(&project), flags.authority.config.as_deref())?.allow;
        allow.extend(flags.authority.allow.iter().cloned());
        let portable = launch::portable(machine, &project, path, &allow);
        let restore = |recorded: Value| match is_resume {
            true => portable.restore(recorded),
            false => Ok(portable.decode(recorded)),
        };
        for (name, recorded) in
            started.flags.inputs.iter().filter(|it| !new.inputs.contains_key(it.0))
        {
            flags.inputs[name] = restore(recorded.clone()).map_err(|lost| {
                anyhow!(
                    "the input `{name}` holds {lost}; set that again, or give the input with -i"
                )
            })?;
        }

        let source = match started.plan_path.as_ref().map(|plan| project.join(plan)) {
            Some(file) if file.is_file() => import::source_of_run(file, &history, &portable)?,
            origin => {
                origin.iter().for_each(|file| {
                    audience.observe(Event::Notice {
                        text: format!("{} is gone, so the recorded plan is used", file.display()),
                    })
                });
                Source::Text {
                    text: into_text(restore(history.blobs.load(&started.plan)?).map_err(
                        |lost| anyhow!("the recorded plan holds {lost}; set that again"),
                    )?),
                    origin,
                }
            }
        };
        let request = Request { source, project_root: Some(project), workspace: None, flags };
        Ok(Self { path: path.to_owned(), history, request, portable, lock: None })
    }

    /// The remembered flags that let the run do more than `given` would, as they would be typed.
    pub fn flags_beyond(&self, given: &Authority) -> String {
        flags_not_given(&self.request.flags.authority, given)
    }

    /// Continues the run. A refusal leaves its workspace as it was.
    pub async fn resume(
        self,
        machine: &Machine,
        answers: &[(String, String)],
        audience: Arc<dyn Audience>,
        halt: Arc<Halt>,
    ) -> anyhow::Result<Conclusion> {
        let answers = answers
            .iter()
            .map(|(id, answer)| self.answer(id, answer))
            .collect::<anyhow::Result<Vec<_>>>()?;
        self.check_stuck_tasks()?;
        let Self { path, history, request, lock, .. } = self;
        let checked = check(machine, &request, Purpose::Resume(&history), &*audience).await?;
        ensure!(
            checked.casts.is_some(),
            "the plan was refused, so the run is as it was; mend the above and resume again"
        );

        let ended = launch::supervisor(&path).end_leftovers().await;
        if ended > 0 {
            audience.observe(Event::Notice {
                text: format!("ended the processes that the last launch left behind ({ended})"),
            });
        }
        let workspace = lock.context("the run is not locked")?;
        Launch {
            machine,
            flags: request.flags,
            workspace,
            intent: Intent::Resume(history, answers),
            audience,
            halt,
        }
        .run(checked)
        .await
    }

    /// Goes through the run again in a workspace that is thrown away.
    pub async fn replay(
        self,
        machine: &Machine,
        audience: Arc<dyn Audience>,
        halt: Arc<Halt>,
    ) -> anyhow::Result<Conclusion> {
        let Self { history, request, .. } = self;
        let checked = check(machine, &request, Purpose::Replay(&history), &*audience).await?;
        ensure!(checked.casts.is_some(), "the plan was refused; mend the above and replay again");
        let (_folder, workspace) = Workspace::temporary()?;
        Launch {
            machine,
            flags: request.flags,
            workspace,
            intent: Intent::Replay(history),
            audience,
            halt,
        }
        .run(checked)
        .await
    }

    fn answer(&self, id: &str, typed: &str) -> anyhow::Result<Answered> {
        let mut open = Vec::new();
        for request in self.history.open_questions() {
            let mut asked = self.portable.decode(self.history.blobs.load(&request.request)?);
            asked.as_object_mut().map(|fields| fields.insert("task".to_owned(), "".into()));
            open.push((request.digest, serde_json::from_value::<Question>(asked)?));
        }
        let Some((request, question)) = open.iter().rfind(|(_, question)| question.id == id) else {
            bail!(
                "--answer names no open question `{id}`; {}",
                text::suggest(id, open.iter().map(|(_, question)| question.id.as_str()))
            );
        };
        let answer = question.accept(typed).with_context(|| match question.choices.as_slice() {
            [] => format!("the answer to {id} is empty; write --answer {id}=TEXT"),
            choices => {
                format!("`{typed}` is no answer to {id}; use one of {}", text::quoted(choices))
            }
        })?;
        Ok(Answered { request: *request, answer: into_text(self.portable.encode(answer.into())) })
    }

    /// `--accept`, `--skip` and `--redo` must each have something to act on.
    fn check_stuck_tasks(&self) -> anyhow::Result<()> {
        let (history, flags) = (&self.history, &self.request.flags);
        let named = |name: &'_ String| {
            let name = name.clone();
            history
                .instances(None)
                .filter(move |past| past.started.task == name || history.label(past) == name)
        };
        for name in &flags.accept {
            ensure!(
                !flags.skip.contains(name),
                "`{name}` is named by both --accept and --skip; choose one"
            );
            ensure!(
                named(name).any(|past| !past.is_completed() && past.last_output().is_some()),
                "`{name}` has no rejected output to accept; use --skip {name} to go on without it"
            );
        }
        for name in &flags.redo {
            ensure!(
                !flags.accept.contains(name) && !flags.skip.contains(name),
                "`{name}` is named by --redo and by --accept or --skip; choose one"
            );
            ensure!(
                named(name).next().is_some(),
                "`{name}` has not run, so there is nothing to redo; {}",
                text::suggest(name, history.started.tasks.iter().map(String::as_str))
            );
        }
        for name in &flags.skip {
            let is_whole_task = !name.contains('[');
            let is_done = history.completed_task(name).is_some();
            ensure!(
                named(name).any(|past| !past.is_completed()) || (is_whole_task && !is_done),
                "`{name}` has completed or is no instance of this run, so there is nothing to skip"
            );
        }
        Ok(())
    }
}

/// The flags of `remembered` that `given` lacks, as they would be typed.
fn flags_not_given(remembered: &Authority, given: &Authority) -> String {
    let path_flag = |flag: &str, path: &PathBuf| {
        format!("{flag} {}", text::shell_word(&path.to_string_lossy()))
    };
    let grants = remembered
        .allow
        .iter()
        .filter(|grant| !given.allow.contains(grant))
        .map(|grant| grant.as_flag());
    let skills = remembered
        .skills
        .iter()
        .filter(|folder| !given.skills.contains(folder))
        .map(|folder| path_flag("--skills", folder));
    let config = remembered
        .config
        .iter()
        .filter(|_| given.config.is_none())
        .map(|file| path_flag("--config", file));
    grants
        .chain(skills)
        .chain(config)
        .chain((remembered.yes && !given.yes).then(|| "--yes".to_owned()))
        .collect::<Vec<_>>()
        .join(" ")
}
