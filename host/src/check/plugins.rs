//! Gives each task the plugins that it names, and checks what those need.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::Value;

use super::granted::{Allowed, Granted, Inheritance, TaskPlugins};
use super::needs::{Need, Needs};
use crate::digest::Digest;
use crate::grant::Grant;
use crate::ids::RuleId;
use crate::plan::{BodyKind, Code, Diagnostics, Named, Plan, Ref, Task, Template};
use crate::plugin::{self, Plugin, Role};
use crate::project::Project;
use crate::remote::wire::Requirements;
use crate::report::PluginDigests;
use crate::sandbox::LoadError;
use crate::text;
use crate::yaml::Place;

const DEFAULT_EXTENSION: &str = "txt";

struct Finder<'a> {
    project: &'a Project,
    inheritance: Option<&'a Inheritance>,
    out: &'a mut Diagnostics,
    loaded: HashMap<(Role, &'a str), Result<Granted, LoadError>>,
    needs: Needs,
    /// Most tasks of a long plan have the same plugins.
    digests: HashSet<PluginDigests>,
    /// If workers run the task that is being checked: their label, and what it needs of them so far.
    remote: Option<(String, Requirements)>,
}

/// Gives none if a plugin is unknown or broken. Missing grants and tiers are left in [`Needs`].
pub async fn find(
    plan: &Plan,
    project: &Project,
    inheritance: Option<&Inheritance>,
    out: &mut Diagnostics,
) -> (Option<Vec<TaskPlugins>>, Needs) {
    let mut named: IndexSet<_> = plan.all_tasks().into_iter().flat_map(named_by).collect();
    named.extend(helpers_in(plan.closing_refs()));
    let loaded = futures::future::join_all(
        named.iter().map(|&(role, name)| project.plugins.load(role, name)),
    )
    .await;
    let loaded = named
        .into_iter()
        .zip(loaded.into_iter().map(|plugin| Ok(Granted::new(plugin?, project, inheritance))));
    let mut finder = Finder {
        digests: HashSet::new(),
        project,
        inheritance,
        out,
        loaded: loaded.collect(),
        needs: Needs::default(),
        remote: None,
    };
    let label = inheritance.and_then(|caller| caller.label.as_deref());
    (finder.plan(plan, &Allowed::new(), label), finder.needs)
}

fn helpers_in(refs: Vec<&Ref>) -> impl Iterator<Item = (Role, &str)> {
    refs.into_iter().flat_map(|it| &it.calls).map(|call| (Role::Helper, call.helper.as_str()))
}

fn named_by(task: &Task) -> Vec<(Role, &str)> {
    let closing = task.body.iter().flat_map(|body| helpers_in(body.plan.closing_refs()));
    let helpers = helpers_in(task.refs()).chain(closing);
    (task.skill.iter().map(|skill| (Role::Skill, skill.name.as_str())))
        .chain(task.rules.iter().map(|rule| (Role::Validator, rule.validator.plugin.name.as_str())))
        .chain(task.policies().map(|policy| (Role::Policy, policy.plugin.name.as_str())))
        .chain(helpers)
        .collect()
}

fn rule_ids(validators: &[Granted]) -> Vec<RuleId> {
    let names = || validators.iter().map(|validator| &validator.plugin.name);
    let id = |(position, name): (usize, &String)| RuleId {
        validator: name.clone(),
        occurrence: names().take(position).filter(|earlier| *earlier == name).count(),
    };
    names().enumerate().map(id).collect()
}

/// One use of a plugin.
struct Use<'a> {
    role: Role,
    named: &'a Named,
    /// Its inputs or configuration, and where they stand.
    given: (&'a Template, &'a Place),
}

impl Finder<'_> {
    fn plan(
        &mut self,
        plan: &Plan,
        allowed: &Allowed,
        label: Option<&str>,
    ) -> Option<Vec<TaskPlugins>> {
        let found: Vec<_> =
            plan.tasks.iter().map(|it| self.task(it, allowed.clone(), label)).collect();
        let closing = self.helpers(plan.closing_refs(), allowed);
        let mut found: Vec<_> = found.into_iter().collect::<Option<_>>()?;
        // `outputs` and `until` are resolved as refs of the last task.
        for (name, helper) in closing? {
            found.last_mut()?.helpers.entry(name).or_insert(helper);
        }
        Some(found)
    }

    fn helpers(&mut self, refs: Vec<&Ref>, allowed: &Allowed) -> Option<HashMap<String, Granted>> {
        let mut helpers = Vec::new();
        for found in refs {
            for call in &found.calls {
                let helper = self.find(Role::Helper, &call.helper, &found.place);
                helpers.push(helper.map(|helper| (call.helper.clone(), helper.within(allowed))));
            }
        }
        helpers.into_iter().collect()
    }

    fn task(
        &mut self,
        task: &Task,
        mut allowed: Allowed,
        label: Option<&str>,
    ) -> Option<TaskPlugins> {
        let label = task.runs_on.as_deref().or(label).filter(|_| !self.project.is_local);
        self.remote = label.map(|label| (label.to_owned(), Requirements::default()));
        allowed.extend(self.allow(task));
        let default_tier =
            self.inheritance.map_or(&self.project.config.default_model, |caller| &caller.tier);
        let tier = task.model.as_ref().map_or(default_tier, |model| &model.name).clone();
        let mut find =
            |role, named, given| self.check_use(task, &Use { role, named, given }, &allowed, &tier);

        let inputs_place = task.place.key("inputs");
        let skill = task
            .skill
            .as_ref()
            .and_then(|named| find(Role::Skill, named, (&task.inputs, &inputs_place)));
        let policies: Vec<_> = task
            .policies()
            .map(|it| find(Role::Policy, &it.plugin, (&it.config, &it.config_place)))
            .collect();
        let validators = task.rules.iter().map(|rule| &rule.validator);
        let validators: Vec<_> = validators
            .map(|it| find(Role::Validator, &it.plugin, (&it.config, &it.config_place)))
            .collect();
        let on_workers = self.remote.take().map(|(label, requirements)| {
            self.needs.labels.entry(label).or_default().add(&requirements);
            Box::new(requirements)
        });
        let helpers = self.helpers(task.refs(), &allowed);
        let inner = match &task.body {
            Some(body) => self.plan(&body.plan, &allowed, label)?,
            None if skill.is_none() => return None,
            None => Vec::new(),
        };

        let helpers = helpers?;
        let policies: Vec<_> = policies.into_iter().collect::<Option<_>>()?;
        let validators: Vec<_> = validators.into_iter().collect::<Option<_>>()?;
        let mut by_id = |digest: fn(&Plugin) -> Digest| {
            let all = policies.iter().chain(&validators).chain(helpers.values()).chain(&skill);
            let id = |Granted { plugin, .. }: &Granted| format!("{}/{}", plugin.role, plugin.name);
            let digests = Arc::new(BTreeMap::from_iter(all.map(|it| (id(it), digest(&it.plugin)))));
            self.digests.insert(Arc::clone(&digests));
            self.digests.get(&digests).cloned().unwrap_or(digests)
        };
        let (digests, versions) = (by_id(|it| it.digest), by_id(|it| it.version.current()));
        let may_write = validators.iter().chain(&skill).any(Granted::may_write);
        let extension = validators.iter().rev().find_map(|it| it.plugin.entry.extension.clone());
        let extension =
            extension.or(task.body.as_ref().map(|body| match (&body.kind, &inner[..]) {
                (BodyKind::Repeated, [repeated]) => repeated.extension.clone(),
                _ => "json".to_owned(),
            }));
        Some(TaskPlugins {
            edits_files: skill.as_ref().is_some_and(|skill| self.edits_files(skill)),
            digests,
            versions,
            extension: extension.unwrap_or_else(|| DEFAULT_EXTENSION.to_owned()),
            rules: rule_ids(&validators),
            has_instructions: task.project_instructions
                && self.inheritance.is_none_or(|caller| caller.has_instructions),
            may_write,
            on_workers,
            skill,
            inner: inner.into(),
            allowed,
            validators,
            policies,
            helpers,
            tier,
        })
    }

    /// What a skill requires counts too, since it cannot run until that is granted.
    fn edits_files(&self, Granted { plugin, grants }: &Granted) -> bool {
        let writes = |grant: &Grant| matches!(grant, Grant::Write(_));
        let key = (plugin.role, plugin.name.clone());
        let mut required = self.needs.grants.values().filter(|need| need.plugins.contains(&key));
        // A program's own writes are for its author to order.
        let is_program = plugin.entry.requests.iter().any(|it| matches!(it, Grant::Run(_)))
            && !plugin.entry.requests.contains(&Grant::Agent);
        let may_write = plugin.entry.requests.iter().any(writes) && grants.held().any(writes);
        !is_program && (may_write || required.any(|need| writes(&need.grant)))
    }

    fn allow(&mut self, task: &Task) -> Option<Arc<[Grant]>> {
        let parse = |Named { name, place }: &Named| {
            let refuse =
                |error| _ = self.out.error(Code::SchemaViolation, place, format!("{error}"));
            name.parse().map_err(refuse).ok()
        };
        Some(task.allow.as_ref()?.iter().filter_map(parse).collect())
    }

    fn find(&mut self, role: Role, name: &str, place: &Place) -> Option<Granted> {
        let catalog = &self.project.plugins.catalog;
        match self.loaded.get(&(role, name))? {
            Ok(granted) => {
                if self
                    .needs
                    .plugins
                    .insert((role, name.to_owned()), Arc::clone(&granted.plugin))
                    .is_none()
                {
                    note_oddities(self.project, &granted.plugin, place, self.out);
                }
                return Some(granted.clone());
            }
            Err(error @ LoadError::Broken(..)) => {
                _ = self.out.error(Code::PluginInvalid, place, error.to_string())
            }
            Err(LoadError::Unknown(..)) => {
                let code = match role {
                    Role::Skill => Code::UnknownSkill,
                    Role::Validator => Code::UnknownValidator,
                    Role::Policy => Code::UnknownPolicy,
                    Role::Helper => Code::UnknownHelper,
                };
                let unknown =
                    self.out.unknown(code, place, (role.name(), name), catalog.names(role));
                if let Some((other, ..)) = catalog.offers().find(|offer| offer.1 == name) {
                    unknown.help(format!("`{name}` is a {other}, not a {role}"));
                } else if text::nearest(name, catalog.names(role)).is_none() {
                    unknown.help("add its folder with --skills DIR; `planbox plugin list` shows what is installed");
                }
            }
        }
        None
    }

    fn check_use(
        &mut self,
        task: &Task,
        used: &Use<'_>,
        allowed: &Allowed,
        tier: &str,
    ) -> Option<Granted> {
        let granted = self.find(used.role, &used.named.name, &used.named.place)?.within(allowed);
        let (plugin, (given, unknown)) = (&granted.plugin, used.given.0.outline());
        for mismatch in plugin.input_schema.iter().flat_map(|schema| schema.check(&given, &unknown))
        {
            let place = place_of(&mismatch.pointer, &given, used.given.1);
            let found = self.out.error(
                Code::InvalidInput,
                &place,
                format!("`{}`: {}", plugin.name, mismatch.message),
            );
            found.help(
                mismatch
                    .help
                    .unwrap_or_else(|| format!("see `planbox plugin inspect {}`", plugin.name)),
            );
        }

        let as_path = |prefix: &str, value: &str| {
            let is_path = ["read:", "write:"].contains(&prefix);
            format!(
                "{prefix}{}",
                if is_path { crate::paths::escape(value) } else { value.to_owned() }
            )
        };
        let mut required: Vec<Grant> = Vec::new();
        for pattern in &plugin.entry.requires {
            for need in pattern.fill(&given, as_path).iter().filter_map(|text| text.parse().ok()) {
                // Inputs name a program, but its arguments may not be known until the task runs.
                let narrower = granted.grants.with_arguments(&need).filter(|_| !pattern.is_fixed());
                required.push(narrower.cloned().unwrap_or(need));
            }
        }
        let mut tiers: Vec<_> = plugin
            .entry
            .tiers
            .iter()
            .flat_map(|pattern| pattern.fill(&given, |prefix, value| format!("{prefix}{value}")))
            .collect();
        if tiers.is_empty() && required.contains(&Grant::Agent) {
            tiers.push(tier.to_owned());
        }
        if let Some((_, remote)) = &mut self.remote {
            // A policy runs here, but the tiers that it names are for the skill.
            remote.tiers.extend(std::mem::take(&mut tiers));
            remote.grants.extend(
                required.iter().filter(|_| used.role != Role::Policy).map(ToString::to_string),
            );
        }
        for tier in tiers {
            let model = task.model.as_ref().filter(|model| model.name == tier);
            self.needs
                .tiers
                .entry(tier)
                .or_insert_with(|| model.unwrap_or(used.named).place.clone());
        }
        required.into_iter().for_each(|grant| self.require(&granted, grant, &used.named.place));
        Some(granted)
    }

    fn require(&mut self, Granted { plugin, grants }: &Granted, grant: Grant, place: &Place) {
        let is_granted = match grants.check(&grant) {
            Err(denial) if denial.grant.is_none() => {
                self.out.error(
                    Code::SchemaViolation,
                    place,
                    format!("`{}` cannot work here: {}", plugin.name, denial.message),
                );
                return;
            }
            checked => checked.is_ok(),
        };
        let need = self.needs.grants.entry(grant.to_string());
        let need = need.or_insert_with(|| Need {
            grant,
            place: place.clone(),
            plugins: IndexSet::new(),
            is_granted: true,
            is_local: false,
        });
        need.is_local |= self.remote.is_none() || plugin.role == Role::Policy;
        need.plugins.insert((plugin.role, plugin.name.clone()));
        need.is_granted &= is_granted;
    }
}

/// Warns when a plugin hides another, needs a build, or would like more than the user allows.
fn note_oddities(project: &Project, plugin: &Plugin, place: &Place, out: &mut Diagnostics) {
    let Ok([used, hidden @ ..]) = project.plugins.catalog.find(plugin.role, &plugin.name) else {
        return;
    };
    let about = format!("the {} `{}` ({})", plugin.role, plugin.name, used.package.origin());
    if !hidden.is_empty() {
        let origins: Vec<_> = hidden.iter().map(|offer| offer.package.origin()).collect();
        out.error(
            Code::PluginHidden,
            place,
            format!("{about} hides another: {}", origins.join(", ")),
        )
        .as_warning();
    }
    if let (Some(folder), plugin::Code::File(component)) =
        (&used.package.location, &used.package.code)
        && let Some((warning, remedy)) = plugin::stale::warning(folder, component)
    {
        let message = format!("the {} `{}` is out of date: {warning}", plugin.role, plugin.name);
        out.error(Code::PluginStale, place, message).as_warning().help(remedy);
    }
    if used.package.manifest.limits.over(project.config.limits) != plugin.limits {
        out.error(Code::PluginLimit, place, format!("{about} asks for higher limits than it gets"))
            .as_warning()
            .help("raise them under `[limits]` in planbox.toml");
    }
}

fn place_of(pointer: &str, mut value: &Value, root: &Place) -> Place {
    pointer.split('/').skip(1).fold(root.clone(), |place, token| {
        let key = token.replace("~1", "/").replace("~0", "~");
        match key.parse::<usize>() {
            Ok(index) if value.is_array() => {
                value = &value[index];
                place.index(index)
            }
            _ => {
                value = &value[&key];
                place.key(&key)
            }
        }
    })
}
