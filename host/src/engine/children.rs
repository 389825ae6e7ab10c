//! What a plugin call reaches of the engine: child plans, and its place in the inline lane.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::{Mutex, oneshot};
use tokio::task::JoinSet;

use super::cast::{self, Cast, Inheritance};
use super::driver::{self, Finished};
use super::prepare::refuse_gates;
use super::stage::{LaneRequest, Parent, Stage};
use crate::capability::{self, Call, Fault, Problem, to_value};
use crate::halt::Stop;
use crate::plan::{self, Code, Diagnostics, Plan, Settings, TaskIndex};
use crate::plugin::Plugins;
use crate::workspace::Layout;
use crate::workspace::journal::{self, Line};
use crate::workspace::report::{Notes, PlanStatus};

/// One for each running unit.
pub struct Bridge {
    this: Weak<Self>,
    stage: Arc<Stage>,
    /// The task, if it runs in the inline lane.
    inline: Option<TaskIndex>,
    /// How many questions of this unit and its descendants are open.
    asking: Mutex<usize>,
}

impl Bridge {
    pub fn new(stage: &Arc<Stage>, inline: Option<TaskIndex>) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            stage: Arc::clone(stage),
            inline,
            asking: Mutex::new(0),
        })
    }

    fn parent(&self) -> Option<&Self> {
        self.stage.parent.as_ref().map(|parent| &*parent.bridge)
    }

    async fn check(
        &self,
        caller: &Call,
        document: &Value,
    ) -> Result<(Plan, Vec<Cast>, Inheritance), Vec<plan::Problem>> {
        let (project, mut out) = (&self.stage.run.project, Diagnostics::default());
        let inheritance = Inheritance { grants: caller.grants.clone(), tier: caller.tier.clone() };
        let plan = plan::parse_child(document, &mut out);
        let (casts, needs) = cast::cast(&plan, project, Some(&inheritance), &mut out).await;
        if !caller.services.replaying {
            needs.report(project, &mut out);
        }
        refuse_gates(plan.tasks.iter(), &mut out);
        match casts.filter(|_| !out.has_errors()) {
            Some(casts) => Ok((plan, casts, inheritance)),
            None => {
                let denials = needs
                    .missing_grants()
                    .filter_map(|need| caller.grants.check(&need.grant).err());
                caller.note(Notes { denials: denials.collect(), ..Notes::default() });
                Err(out
                    .locate(document, None)
                    .into_iter()
                    .filter(plan::Problem::is_error)
                    .collect())
            }
        }
    }
}

#[async_trait]
impl capability::Engine for Bridge {
    fn plugins(&self) -> &Plugins {
        &self.stage.run.project.plugins
    }

    async fn run_children(
        &self,
        caller: &Call,
        document: Value,
        scope: Line,
        name: String,
    ) -> Result<Value, Fault> {
        let (run, attempt, depth) = (&self.stage.run, &caller.attempt, self.stage.depth() + 1);
        if depth >= run.live.len() {
            return Err(Problem::limit(
                format_args!("child tasks may be at most {} deep", depth - 1),
                "child_depth",
            )
            .into());
        }
        let (plan, casts, inheritance) =
            self.check(caller, &document).await.map_err(|problems| {
                let code = if problems.iter().all(|problem| problem.code == Code::MissingGrant) {
                    Problem::DENIED
                } else {
                    "invalid"
                };
                Problem::new(
                    code,
                    problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"),
                )
            })?;
        run.work_tree.take_for_children(&run.project, &casts, &run.services).await?;
        let parent = Parent {
            scope,
            depth,
            label: attempt.identity.label.clone(),
            lineage: format!("{}/{}.{name}", attempt.identity.lineage, attempt.number),
            layout: Layout::for_children(&attempt.identity.folder, attempt.number, &name),
            inheritance,
            bridge: self.this.upgrade().ok_or(Stop::Paused)?,
            given: Arc::clone(&attempt.trace.given),
        };
        let (stage, lane) = Stage::new(Arc::clone(run), plan, casts, Some(parent));

        // A task of its own keeps the children off the caller's stack and CPU time. The set ends
        // them if the caller is dropped.
        let mut children = JoinSet::new();
        children.spawn(driver::drive(Arc::clone(&stage), lane));
        let Finished { status, tasks, stop, .. } =
            children.join_all().await.pop().ok_or(Stop::Paused)?;

        let usage = tasks.values().map(|task| task.usage()).sum();
        let mut result = json!({ "status": status, "tasks": to_value(&tasks) });
        if plan::depth(&result) > journal::MAX_DEPTH {
            caller.note(Notes { usage, ..Notes::default() });
            let what = "the reports of its child tasks are nested too deep to be recorded";
            return Err(Problem::limit(what, "child_depth").into());
        }
        caller.note(Notes { usage, children: vec![result.clone()], ..Notes::default() });
        if status == PlanStatus::Paused || matches!(stop, Some(Stop::Diverged(_))) {
            return Err(stop.unwrap_or(Stop::Paused).into());
        }
        for (index, task) in stage.plan.tasks.iter().enumerate() {
            result["tasks"][&task.id]["output"] = stage.output_of(index).unwrap_or_default();
        }
        Ok(result)
    }

    async fn check_children(&self, caller: &Call, given: Value) -> Vec<String> {
        let (mut out, file) = (Diagnostics::default(), given.as_str());
        let read = file.map(|text| plan::read(text, caller.limits().plan_size.0, &mut out));
        let plan = match &read {
            Some(Some(document)) => plan::parse(document, &Settings::default(), &mut out),
            Some(None) => Plan::default(),
            None => plan::parse_child(&given, &mut out),
        };
        // Nothing runs, and someone else may run it later, so the caller's grants play no part.
        cast::cast(&plan, &self.stage.run.project, None, &mut out).await;
        out.iter_mut().filter(|it| it.code.is_about_the_run()).for_each(|it| _ = it.as_warning());
        if file.is_none() {
            refuse_gates(plan.tasks.iter(), &mut out);
        }
        let document = read.as_ref().and_then(Option::as_ref).map_or(&given, |read| &read.value);
        out.locate(document, file.map(|text| ("plan.yaml", text)))
            .iter()
            .filter(|problem| problem.is_error())
            .map(ToString::to_string)
            .collect()
    }

    async fn leave_lane(&self) {
        let mut asking = self.asking.lock().await;
        *asking += 1;
        if *asking == 1 {
            self.inline.map(|task| self.stage.lane.send(LaneRequest::Leave(task)));
            if let Some(parent) = self.parent() {
                parent.leave_lane().await;
            }
        }
    }

    async fn return_to_lane(&self) {
        let mut asking = self.asking.lock().await;
        *asking -= 1;
        if *asking == 0 {
            if let Some(parent) = self.parent() {
                parent.return_to_lane().await;
            }
            let (granted, turn) = oneshot::channel();
            if self.inline.is_some_and(|task| {
                self.stage.lane.send(LaneRequest::Return(task, granted)).is_ok()
            }) {
                _ = turn.await;
            }
        }
    }
}
