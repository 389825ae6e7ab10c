//! Running an agent program within a call's grants and the run's budget.

use super::agent_options::{Options, Tool};
use super::call::Briefing;
use super::files::Refusal;
use super::port::{Bill, Wanted, budget_reached};
use super::{Call, Fault, Problem, View, agent_access};
use crate::backend::{self, Action, FailureKind, Job, Surroundings, Usage};
use crate::grant::{Denial, Grant, Grants};
use crate::report::Notes;
use crate::subprocess::Spec;

impl Call {
    pub(super) async fn run_program(
        &self,
        prompt: &str,
        name: &str,
        options: &Options,
        Briefing { instructions, reply_format }: Briefing,
    ) -> Result<(String, Usage), Fault> {
        let tier = self.tier_named(name)?;
        let backend::Kind::Program(program) = &tier.kind else {
            let message = format!("tier `{name}` is no longer an agent program");
            return Err(Problem::failed(message).into());
        };
        let grants = options.narrow(&self.grants);
        let mut job =
            Job { instructions, reply_format, ..self.job(prompt, name, options, &grants) };
        let withheld = self.share_mcp_variables(&job.mcp);
        let admit = |mut spec: Spec| {
            spec.env.retain(|name, _| {
                !withheld.contains(&name.as_str()) || tier.key_variables().any(|own| own == name)
            });
            self.host().tree.admit(spec)
        };
        let around = Surroundings {
            processes: &self.attempt.processes,
            admit: &admit,
            show: &|line| self.show_activity(line),
            permits: &|action| self.permits(&grants, action),
        };
        let (at_most, gives_cost) =
            ((!tier.gives_tokens()).then(Usage::default), tier.gives_cost());
        loop {
            let reservation =
                self.reserve(Wanted { tier: name.into(), gives_cost, at_most }).await?;
            let left = reservation.held.left;
            job.max_budget_usd = left.usd;
            self.show_activity(&format!("waiting for {name}"));
            let ran = program.run(&job, &around).await;
            let backend::Outcome { answer, usage, denials, models } =
                ran.map_err(|it| Problem::failed(format!("tier `{name}`: {it}")))?;
            self.note_models(models);
            let denials = denials.into_iter().map(|call| self.program_denial(call)).collect();
            self.note(Notes { denials, ..Notes::default() });
            let is_whole_job = answer.is_ok() && tier.gives_tokens();
            let spent =
                self.charge(reservation, Bill { tier: name.into(), usage, is_whole_job })?;
            match answer {
                Ok(text) => return Ok((text, usage)),
                // Other agents may hold the rest of the budget, and not have spent it yet.
                Err(it) if it.kind == FailureKind::CutOff && left.less(&usage).is_spent() => {
                    return Err(budget_reached(spent).into());
                }
                Err(failure) => self.survive(name, failure).await?,
            }
        }
    }

    fn program_denial(&self, call: String) -> Denial {
        let request = self.presentable(call);
        Denial { message: format!("the agent program denied {request}"), request, grant: None }
    }

    /// For an agent that asks first. A refusal that has a cause is noted with it.
    fn permits(&self, grants: &Grants, action: Action<'_>) -> bool {
        let view =
            || View::without_scratch(self.host(), grants.clone(), self.home.clone(), self.limits());
        let refusal = match action {
            Action::Read(path) => view().refusal_to_read(path),
            Action::Write(path) => view().refusal_to_write(path),
            Action::Run(argv) => {
                grants.check(&Grant::Run(argv.to_vec())).err().map(Refusal::Denied)
            }
        };
        let is_permitted = refusal.is_none();
        if let Some(Refusal::Denied(denial)) = refusal {
            self.deny(denial);
        }
        is_permitted
    }

    fn job(&self, prompt: &str, tier: &str, options: &Options, grants: &Grants) -> Job {
        Job {
            root: self.host().tree.root().to_owned(),
            prompt: prompt.to_owned(),
            task_id: self.context().instance.name.to_string(),
            plugin: self.plugin.name.clone(),
            tier: tier.to_owned(),
            attempt: self.context().number,
            may_read: options.has_any(&[Tool::Read, Tool::Edit]),
            may_search: options.has_any(&[Tool::Glob, Tool::Grep]),
            max_turns: options.max_turns,
            mcp: self.mcp_access(grants),
            access: agent_access::of(self.host(), self.home.as_deref(), grants),
            ..Job::default()
        }
    }
}
