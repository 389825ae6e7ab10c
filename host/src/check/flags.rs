//! Whether the plan can run as the flags say, and with whoever is there to ask.

use super::Needs;
use crate::event::Observer;
use crate::grant::Grant;
use crate::history::History;
use crate::journal::Flags;
use crate::plan::{self, Code, Diagnostics, Plan};
use crate::project::Project;
use crate::{ids, text, tree};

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
    let makes_copies = flags.branch.is_some() || plan.tasks.iter().any(|task| task.is_isolated);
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
}

/// Reports each task whose mode would have to be asked for.
pub fn refuse_gates<'a>(tasks: impl Iterator<Item = &'a plan::Task>, out: &mut Diagnostics) {
    for task in tasks.filter(|task| task.dispatch.is_none()) {
        let message =
            format!("`{}` has no execution mode, and there is no terminal to ask for one", task.id);
        out.error(Code::ExecutionModeGateCannotPrompt, &task.place.key("foreach"), message)
            .help("set `execution_mode` on the task or under `defaults`, or pass --mode subagents");
    }
}

pub fn check_selection(plan: &Plan, flags: &Flags, earlier: &[&History], out: &mut Diagnostics) {
    for (flag, named) in
        [("--only", &flags.only), ("--accept", &flags.accept), ("--skip", &flags.skip)]
    {
        let tasks = named.iter().map(|id| if flag == "--only" { id } else { ids::top_task(id) });
        for id in tasks.filter(|id| plan.find(id).is_none() && !plan.tasks.is_empty()) {
            out.general(Code::UnknownTask, format!("{flag} names the unknown task `{id}`"))
                .help(text::suggest(id, plan.ids()));
        }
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
