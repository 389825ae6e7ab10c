//! Opening an earlier run, to resume or replay it.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::Value;

use super::import;
use crate::check::{PlanRequest, Source};
use crate::config::Config;
use crate::event::{Event, Observer};
use crate::history::History;
use crate::journal::{Answered, Authority, Flags, Portable};
use crate::json::into_text;
use crate::project::{Machine, own_runs};
use crate::question::Question;
use crate::report::FailureKind;
use crate::workspace::Workspace;
use crate::{ids, paths, text};

/// A run, with the request that would make it again.
pub struct Earlier {
    pub history: History,
    /// Its flags are the remembered ones, overlaid with the new.
    pub request: PlanRequest,
    portable: Portable,
    pub(super) lock: Option<Workspace>,
}

impl Earlier {
    /// Takes the run's lock, and changes nothing yet.
    pub fn lock(
        machine: &Machine,
        path: &Path,
        root: Option<&Path>,
        new: Flags,
        observer: &dyn Observer,
    ) -> anyhow::Result<Self> {
        History::expect_at(path)?;
        let lock = Workspace::open(path)?;
        let earlier = Self::read(machine, lock.path(), root, new, true, observer)?;
        Ok(Self { lock: Some(lock), ..earlier })
    }

    /// For a replay, which needs none of the run's grants.
    pub fn look_at(
        machine: &Machine,
        path: &Path,
        root: Option<&Path>,
        new: Flags,
        observer: &dyn Observer,
    ) -> anyhow::Result<Self> {
        History::expect_at(path)?;
        Self::read(machine, &path.canonicalize()?, root, new, false, observer)
    }

    fn read(
        machine: &Machine,
        path: &Path,
        root: Option<&Path>,
        new: Flags,
        is_resume: bool,
        observer: &dyn Observer,
    ) -> anyhow::Result<Self> {
        let history = History::load(path)?;
        history
            .losses
            .iter()
            .for_each(|it| observer.observe(Event::Notice { text: it.to_string() }));
        let started = &history.started;
        let recorded_root = paths::normalise(&path.join(&started.project_root));
        let is_own = own_runs::is_remembered(machine, path, &recorded_root, &started.flags);
        let project = match root {
            Some(root) => machine.folder(root, "--project-root")?,
            None => machine
                .folder(&recorded_root, "the run's project root")
                .context("if the project has moved, pass --project-root")?,
        };
        let project_flag =
            format!("--project-root {}", text::shell_word(&project.to_string_lossy()));
        ensure!(
            is_own || root.is_some() || machine.is_near(&project),
            "this run was not made here, and its project lies outside the current folder; pass {project_flag} if plugins may read it"
        );

        ensure!(
            new.branch.is_none() || new.branch == started.flags.branch,
            "a run keeps to the branch or the checkout that it began on; leave out --branch"
        );

        let mut remembered = started.flags.clone();
        if !is_own {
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
                observer.observe(Event::Notice { text });
            }
        }
        // The run that it reused may have been deleted since.
        remembered.reuse.take_if(|reused| !is_resume || !reused.is_dir());
        let mut flags = remembered.overlaid(new.clone());

        let mut allow =
            Config::load(&machine.user, Some(&project), flags.authority.config.as_deref())?.allow;
        allow.extend(flags.authority.allow.iter().cloned());
        let portable = machine.portable(&project, path, &allow);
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
                    observer.observe(Event::Notice {
                        text: format!("{} is gone, so the recorded plan is used", file.display()),
                    })
                });
                let text = |stored| {
                    let lost = |lost| anyhow!("the recorded plan holds {lost}; set that again");
                    anyhow::Ok(into_text(restore(history.blobs.load(stored)?).map_err(lost)?))
                };
                let sub_plans =
                    started.sub_plans.iter().map(|(path, it)| Ok((path.clone(), text(it)?)));
                let sub_plans = sub_plans.collect::<anyhow::Result<_>>()?;
                Source::Recorded { text: text(&started.plan)?, origin, sub_plans }
            }
        };
        let request = PlanRequest { source, project_root: Some(project), workspace: None, flags };
        Ok(Self { history, request, portable, lock: None })
    }

    /// The remembered flags that let the run do more than `given` would, as they would be typed.
    pub fn flags_beyond(&self, given: &Authority) -> String {
        flags_not_given(&self.request.flags.authority, given)
    }

    pub(super) fn answer(&self, id: &str, typed: &str) -> anyhow::Result<Answered> {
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
    pub(super) fn check_stuck_tasks(&self) -> anyhow::Result<()> {
        let (history, flags) = (&self.history, &self.request.flags);
        let declared = history.declared();
        let named = |typed: &'_ String| {
            let typed = typed.clone();
            declared.iter().filter(move |(name, _)| ids::means(&typed, name)).map(|(_, past)| *past)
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
            for (_, _, ended) in
                named(name).filter(|it| !it.is_completed()).filter_map(|it| it.last_output())
            {
                ensure!(
                    !ended.was_refused() && ended.report.failure != Some(FailureKind::Conflict),
                    "the changes of `{name}` cannot land, so --accept cannot let them count: {}\n\
                     Resume without it, or with --redo {name} to drop them",
                    ended.report.errors.join("; ")
                );
            }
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
            let is_whole_task = !name.contains(['[', '@']);
            let is_done = history.completed_task(ids::top_task(name)).is_some();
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
