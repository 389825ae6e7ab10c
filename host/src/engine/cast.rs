//! Gives each task the plugins that it names, and checks what those need.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::Project;
use crate::digest::Digest;
use crate::grant::{Grant, Grants};
use crate::plan::{Code, Diagnostics, Named, Plan, Task, Template};
use crate::plugin::{self, LoadError, Plugin, Role};
use crate::text;
use crate::workspace::report::PluginDigests;
use crate::yaml::Place;

const DEFAULT_EXTENSION: &str = "txt";

/// A plugin with what it may do in one task.
#[derive(Clone)]
pub struct Actor {
    pub plugin: Arc<Plugin>,
    pub grants: Grants,
}

/// The plugins of one task.
pub struct Cast {
    pub skill: Actor,
    pub on_fail: Actor,
    /// Each rule's validator and policy.
    pub rules: Vec<(Actor, Actor)>,
    pub helpers: HashMap<String, Actor>,
    /// For the report.
    pub digests: PluginDigests,
    /// For the journal.
    pub versions: PluginDigests,
    pub extension: String,
    pub tier: String,
}

/// What a child plan takes over from the call that runs it.
#[derive(Clone)]
pub struct Inheritance {
    pub grants: Grants,
    pub tier: String,
}

/// What a plan needs from the user.
#[derive(Default)]
pub struct Needs {
    /// Every plugin that the plan names.
    pub plugins: IndexMap<(Role, String), Arc<Plugin>>,
    /// By the grant's text.
    pub grants: IndexMap<String, Need>,
    /// Each with the first place that uses it.
    pub tiers: IndexMap<String, Place>,
}

pub struct Need {
    pub grant: Grant,
    pub place: Place,
    pub plugins: IndexSet<(Role, String)>,
    pub is_granted: bool,
}

pub struct Casting<'a> {
    project: &'a Project,
    inheritance: Option<&'a Inheritance>,
    out: &'a mut Diagnostics,
    loaded: HashMap<(Role, &'a str), Result<Actor, LoadError>>,
    needs: Needs,
}

/// Gives no casts if a plugin is unknown or broken. Missing grants and tiers are left in [`Needs`].
pub async fn cast(
    plan: &Plan,
    project: &Project,
    inheritance: Option<&Inheritance>,
    out: &mut Diagnostics,
) -> (Option<Vec<Cast>>, Needs) {
    let named: IndexSet<(Role, &str)> = plan.tasks.iter().flat_map(named_by).collect();
    let loaded = futures::future::join_all(
        named.iter().map(|&(role, name)| project.plugins.load(role, name)),
    )
    .await;
    let loaded = named
        .into_iter()
        .zip(loaded.into_iter().map(|plugin| Ok(actor(plugin?, project, inheritance))));
    let mut casting =
        Casting { project, inheritance, out, loaded: loaded.collect(), needs: Needs::default() };
    let casts: Vec<_> = plan.tasks.iter().map(|task| casting.task(task)).collect();
    (casts.into_iter().collect(), casting.needs)
}

fn named_by(task: &Task) -> Vec<(Role, &str)> {
    let helpers = task
        .refs()
        .into_iter()
        .flat_map(|found| &found.calls)
        .map(|call| (Role::Helper, call.helper.as_str()));
    (task.skill.iter().map(|skill| (Role::Skill, skill.name.as_str())))
        .chain(task.rules.iter().map(|rule| (Role::Validator, rule.validator.plugin.name.as_str())))
        .chain(task.policies().map(|policy| (Role::Policy, policy.plugin.name.as_str())))
        .chain(helpers)
        .collect()
}

/// A child gets no more than its caller has.
pub fn actor(plugin: Arc<Plugin>, project: &Project, inheritance: Option<&Inheritance>) -> Actor {
    let given =
        inheritance.map_or_else(|| project.given_to(&plugin), |caller| caller.grants.clone());
    let refusal = format!("the {} `{}` does not request it", plugin.role, plugin.name);
    Actor { grants: given.within(plugin.entry.requests.clone(), refusal), plugin }
}

impl Actor {
    #[must_use]
    pub fn within(self, allow: Option<&Arc<[Grant]>>) -> Self {
        match allow {
            Some(allow) => Self {
                grants: self.grants.within(Arc::clone(allow), "the task's `allow` leaves it out"),
                ..self
            },
            None => self,
        }
    }
}

/// One use of a plugin.
struct Part<'a> {
    role: Role,
    named: &'a Named,
    /// Its inputs or configuration, and where they stand.
    given: (&'a Template, &'a Place),
}

impl Casting<'_> {
    fn task(&mut self, task: &Task) -> Option<Cast> {
        let allow = self.allow(task);
        let default_tier =
            self.inheritance.map_or(&self.project.config.default_model, |caller| &caller.tier);
        let tier = task.model.as_ref().map_or(default_tier, |model| &model.name).clone();
        let mut play = |role, named, given| {
            self.part(task, &Part { role, named, given }, allow.as_ref(), &tier)
        };

        let inputs_place = task.place.key("inputs");
        let skill = task
            .skill
            .as_ref()
            .and_then(|named| play(Role::Skill, named, (&task.inputs, &inputs_place)));
        let policies: Vec<_> = task
            .policies()
            .map(|it| play(Role::Policy, &it.plugin, (&it.config, &it.config_place)))
            .collect();
        let validators = task.rules.iter().map(|rule| &rule.validator);
        let validators: Vec<_> = validators
            .map(|it| play(Role::Validator, &it.plugin, (&it.config, &it.config_place)))
            .collect();
        let mut helpers = Vec::new();
        for found in task.refs() {
            for call in &found.calls {
                let helper = self.find(Role::Helper, &call.helper, &found.place);
                helpers.push(
                    helper.map(|helper| (call.helper.clone(), helper.within(allow.as_ref()))),
                );
            }
        }

        let mut policies = policies.into_iter();
        let (skill, on_fail) = (skill?, policies.next()??);
        let rules: Vec<_> = validators
            .into_iter()
            .zip(policies)
            .map(|(validator, policy)| validator.zip(policy))
            .collect::<Option<_>>()?;
        let helpers: HashMap<_, _> = helpers.into_iter().collect::<Option<_>>()?;
        let by_name = |digest: fn(&Plugin) -> Digest| {
            let all = [&skill, &on_fail]
                .into_iter()
                .chain(rules.iter().flat_map(|(validator, policy)| [validator, policy]))
                .chain(helpers.values());
            let named =
                |it: &Actor| (format!("{}/{}", it.plugin.role, it.plugin.name), digest(&it.plugin));
            Arc::new(all.map(named).collect::<BTreeMap<_, _>>())
        };
        let (digests, versions) = (by_name(|it| it.digest), by_name(|it| it.version.current()));
        let extension =
            rules.iter().rev().find_map(|(validator, _)| validator.plugin.entry.extension.clone());
        let extension = extension.unwrap_or_else(|| DEFAULT_EXTENSION.to_owned());
        Some(Cast { skill, on_fail, rules, helpers, digests, versions, extension, tier })
    }

    fn allow(&mut self, task: &Task) -> Option<Arc<[Grant]>> {
        let parse = |(index, text): (usize, &String)| {
            let place = task.place.key("allow").index(index);
            text.parse()
                .map_err(|error| {
                    _ = self.out.error(Code::SchemaViolation, &place, format!("{error}"))
                })
                .ok()
        };
        Some(task.allow.as_ref()?.iter().enumerate().filter_map(parse).collect())
    }

    fn find(&mut self, role: Role, name: &str, place: &Place) -> Option<Actor> {
        let catalog = &self.project.plugins.catalog;
        match self.loaded.get(&(role, name))? {
            Ok(actor) => {
                if self
                    .needs
                    .plugins
                    .insert((role, name.to_owned()), Arc::clone(&actor.plugin))
                    .is_none()
                {
                    note_oddities(self.project, &actor.plugin, place, self.out);
                }
                return Some(actor.clone());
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

    fn part(
        &mut self,
        task: &Task,
        part: &Part<'_>,
        allow: Option<&Arc<[Grant]>>,
        tier: &str,
    ) -> Option<Actor> {
        let actor = self.find(part.role, &part.named.name, &part.named.place)?.within(allow);
        let (plugin, (given, unknown)) = (&actor.plugin, part.given.0.outline());
        for mismatch in plugin.input_schema.iter().flat_map(|schema| schema.check(&given, &unknown))
        {
            let place = place_of(&mismatch.pointer, &given, part.given.1);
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
                let narrower = actor.grants.with_arguments(&need).filter(|_| !pattern.is_fixed());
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
        for tier in tiers {
            let model = task.model.as_ref().filter(|model| model.name == tier);
            self.needs
                .tiers
                .entry(tier)
                .or_insert_with(|| model.unwrap_or(part.named).place.clone());
        }
        required.into_iter().for_each(|grant| self.require(&actor, grant, &part.named.place));
        Some(actor)
    }

    fn require(&mut self, Actor { plugin, grants }: &Actor, grant: Grant, place: &Place) {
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
        });
        need.plugins.insert((plugin.role, plugin.name.clone()));
        need.is_granted &= is_granted;
    }
}

impl Needs {
    pub fn missing_grants(&self) -> impl Iterator<Item = &Need> {
        self.grants.values().filter(|need| !need.is_granted)
    }

    /// Reports each grant and tier that is missing.
    pub fn report(&self, project: &Project, out: &mut Diagnostics) {
        let trust = project
            .config
            .untrusted
            .as_ref()
            .map_or("", |_| ", or run `planbox trust` if the project's planbox.toml has it");
        let flags =
            self.missing_grants().map(|need| need.grant.as_flag()).collect::<Vec<_>>().join(" ");
        for need in self.missing_grants() {
            let plugins = text::quoted(need.plugins.iter().map(|(_, name)| name));
            out.error(
                Code::MissingGrant,
                &need.place,
                format!("{plugins} needs the grant `{}`", need.grant),
            )
            .help(format!("add {flags}{trust}"));
        }
        for (tier, place) in &self.tiers {
            if let Err(missing) = project.models.tier(tier) {
                out.error(Code::MissingTier, place, missing.to_string())
                    .help(format!("`planbox doctor` shows each tier{trust}"));
            }
        }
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
