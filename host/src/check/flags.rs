//! Whether the plan can run as the flags say, and with whoever is there to ask.

use std::sync::LazyLock;

use super::Needs;
use crate::event::Observer;
use crate::grant::Grant;
use crate::history::History;
use crate::journal::Flags;
use crate::plan::{self, Code, Diagnostics, Plan};
use crate::project::Project;
use crate::remote;
use crate::{ids, text, tree};

const SET_A_MODE: &str =
    "set `execution_mode` on the task or under `defaults`, or pass --mode subagents";

pub fn check_budget(flags: &Flags, needs: &Needs, project: &Project, out: &mut Diagnostics) {
    for (name, place) in &needs.tiers {
        let Ok(tier) = project.models.tier(name) else { continue };
        if flags.budget_usd.is_some() && !tier.gives_cost() {
            out.error(
                Code::MissingTier,
                place,
                format!("tier `{name}` gives no cost, so --budget-usd cannot hold"),
            )
            .help(format!("set `usd_per_mtok` under [models.{name}], or use --budget-tokens"));
        } else if flags.budget_tokens.is_some() && !tier.gives_tokens() {
            out.error(
                Code::MissingTier,
                place,
                format!("tier `{name}` counts no tokens, so --budget-tokens does not limit it"),
            )
            .as_warning();
        }
    }
}

/// A plugin may ask for a copy too, which then fails if the grant is missing.
pub fn check_setup(plan: &Plan, flags: &Flags, project: &Project, out: &mut Diagnostics) {
    let makes_copies =
        flags.branch.is_some() || plan.all_tasks().iter().any(|task| task.is_isolated);
    if let Some(argv) =
        project.config.isolation.setup().filter(|_| makes_copies || plan.isolation.setup.is_some())
        && tree::is_setup_granted(argv, &project.config.allow).is_err()
    {
        let grant = Grant::Run(argv[..1].to_vec());
        out.general(Code::MissingGrant, format!("`setup` needs the grant `{grant}`"))
            .help(format!("add {}", grant.as_flag()));
    }
}

pub fn check_gate(
    plan: &Plan,
    flags: &Flags,
    resumed: Option<&History>,
    observer: &dyn Observer,
    out: &mut Diagnostics,
) {
    let was_decided = |id: &String| resumed.is_some_and(|history| history.gates.contains_key(id));
    if !observer.is_present() {
        refuse_gates(
            plan.tasks.iter().filter(|task| flags.selects(&task.id) && !was_decided(&task.id)),
            out,
        );
    }
    let inner = plan.tasks.iter().flat_map(|task| &task.body).flat_map(|it| it.plan.all_tasks());
    for task in inner.filter(|task| task.dispatch.is_none()) {
        let message =
            format!("`{}` has no execution mode, and only the top plan asks for one", task.id);
        out.error(Code::ExecutionModeGateCannotPrompt, &task.place.key("foreach"), message)
            .help(SET_A_MODE);
    }
}

pub fn check_nesting(plan: &Plan, limit: usize, out: &mut Diagnostics) {
    let is_too_deep = |task: &&plan::Task| task.body.iter().any(|it| it.plan.nesting() >= limit);
    for task in plan.tasks.iter().filter(is_too_deep) {
        let message = format!("the tasks within `{}` lie more than {limit} deep", task.id);
        out.error(Code::PlanInvalid, &task.place.key("id"), message)
            .help("raise limits.child_depth");
    }
}

/// Reports each task whose mode would have to be asked for.
pub fn refuse_gates<'a>(tasks: impl Iterator<Item = &'a plan::Task>, out: &mut Diagnostics) {
    for task in tasks.filter(|task| task.dispatch.is_none()) {
        let message =
            format!("`{}` has no execution mode, and there is no terminal to ask for one", task.id);
        out.error(Code::ExecutionModeGateCannotPrompt, &task.place.key("foreach"), message)
            .help(SET_A_MODE);
    }
}

pub fn check_selection(plan: &Plan, flags: &Flags, earlier: &[&History], out: &mut Diagnostics) {
    for id in flags.only.iter().filter(|id| plan.find(id).is_none() && !plan.tasks.is_empty()) {
        unknown_task("--only", id, plan, out);
    }
    for (flag, named) in [("--accept", &flags.accept), ("--skip", &flags.skip)] {
        named
            .iter()
            .filter(|_| !plan.tasks.is_empty())
            .for_each(|it| check_name(flag, it, plan, out));
    }
    for task in plan.tasks.iter().filter(|task| flags.selects(&task.id)) {
        for left_out in task.reads.iter().map(|&index| &plan.tasks[index].id).filter(|id| {
            !flags.selects(id) && earlier.iter().all(|history| history.completed_task(id).is_none())
        }) {
            out.error(
                Code::TaskLeftOut,
                &task.place.key("id"),
                format!("`{}` reads `{left_out}`, which --only leaves out", task.id),
            )
            .help(format!(
                "add --only {left_out}, or name a run in which it completed with --reuse"
            ));
        }
    }
}

fn check_name(flag: &str, name: &str, mut plan: &Plan, out: &mut Diagnostics) {
    static NO_TASKS: LazyLock<Plan> = LazyLock::new(Plan::default);
    for id in ids::tasks_in(name) {
        let Some(index) = plan.find(id) else { return unknown_task(flag, id, plan, out) };
        plan = plan.tasks[index].body.as_ref().map_or(&NO_TASKS, |body| &body.plan);
    }
}

fn unknown_task(flag: &str, id: &str, plan: &Plan, out: &mut Diagnostics) {
    out.general(Code::UnknownTask, format!("{flag} names the unknown task `{id}`"))
        .help(text::suggest(id, plan.ids()));
}

/// A run can find out the rest only from the workers themselves.
pub fn check_workers(plan: &Plan, project: &Project, out: &mut Diagnostics) {
    let unconfigured = project.config.workers.is_none().then_some(remote::UNCONFIGURED);
    let first =
        plan.all_tasks().into_iter().find(|task| task.runs_on.is_some() && !project.is_local);
    if let Some((why, task)) = remote::ABSENT.or(unconfigured).zip(first) {
        let trust = project
            .config
            .untrusted
            .as_ref()
            .map_or("", |_| "; a project's planbox.toml needs `planbox trust`");
        out.error(
            Code::MissingWorkers,
            &task.place.key("id"),
            format!("`{}` runs on workers, but {why}", task.id),
        )
        .help(format!("--local runs it on this machine{trust}"));
    }
}
