//! What makes an instance differ from a recorded one.

use std::collections::BTreeSet;

use super::Recovery;
use crate::digest::Digest;
use crate::history::{History, PastInstance};
use crate::journal::{InstanceStarted, Stored};
use crate::plugin::{AGENT_LOOP, Role};
use crate::report::Decision;

/// How the inputs differ.
pub enum ChangedInput<'a> {
    Named(&'a str),
    /// Only one side could resolve its refs.
    All,
}

/// The first difference, if there is one.
pub async fn change(
    recovery: Recovery<'_>,
    history: &History,
    past: &PastInstance,
    now: &InstanceStarted,
) -> Option<String> {
    let (before, portable) = (&past.started, &recovery.record.portable);
    // Policies have no part in an instance that never needed one.
    let needed_policy = past
        .finished_attempts()
        .any(|(_, ended)| ended.report.decision.is_some_and(|it| it != Decision::RunAgain));
    for id in Vec::from_iter(now.plugins.keys().chain(before.plugins.keys())) {
        let (role, name) = match Role::of_id(id) {
            Some((Role::Policy, _)) if !needed_policy => continue,
            Some((Role::Helper, _)) | None => continue,
            Some(plugin) => plugin,
        };
        match (before.plugins.get(id), now.plugins.get(id)) {
            (Some(was), Some(is)) if was == is || is_still(recovery, role, name, *was).await => {}
            _ => return Some(format!("its {role} {name} has changed")),
        }
    }
    match changed_input(recovery, history, before, now, |value| portable.restore(value).ok()) {
        Some(ChangedInput::Named(name)) => return Some(format!("its input `{name}` has changed")),
        Some(ChangedInput::All) => return Some("its inputs have changed".to_owned()),
        None => {}
    }
    if now.settings != before.settings {
        let what = if past.rounds.is_empty() {
            "its validation or tier"
        } else {
            "what is written for it"
        };
        return Some(format!("{what} has changed"));
    }
    if needed_policy && now.handling != before.handling {
        return Some("its policy or retries have changed".to_owned());
    }
    let lost = |stored| portable.restore(history.blobs.load(stored).ok()?).err();
    if let Some(lost) = past.results().find_map(lost) {
        return Some(format!("its record holds {lost}"));
    }
    // What an unfinished instance has used is compared when it gets there.
    past.ended.as_ref()?;
    change_within(recovery, history, past).await
}

/// Of the plugins that its agents and child tasks used.
async fn change_within(
    recovery: Recovery<'_>,
    history: &History,
    past: &PastInstance,
) -> Option<String> {
    let footprint = history.footprint(past);
    let loops = footprint.effects.iter().filter_map(|(_, effect)| effect.request.plugin);
    for recorded in BTreeSet::from_iter(loops) {
        if !is_still(recovery, Role::Skill, AGENT_LOOP, recorded).await {
            return Some(format!("its skill {AGENT_LOOP} has changed"));
        }
    }
    let used = footprint.children.iter().flat_map(|child| child.started.plugins.iter());
    for (id, recorded) in BTreeSet::from_iter(used) {
        if let Some((role @ (Role::Skill | Role::Validator), name)) = Role::of_id(id)
            && !is_still(recovery, role, name, *recorded).await
        {
            return Some(format!("the {role} {name} of its child tasks has changed"));
        }
    }
    None
}

async fn is_still(recovery: Recovery<'_>, role: Role, name: &str, recorded: Digest) -> bool {
    recovery.plugins.load(role, name).await.is_ok_and(|plugin| plugin.version.is(recorded))
}

/// The same text is recorded differently when other secrets are known, so inputs that seem to
/// differ are compared again after `decode`.
pub fn changed_input<'a>(
    recovery: Recovery<'_>,
    history: &History,
    before: &'a InstanceStarted,
    now: &'a InstanceStarted,
    decode: impl Fn(serde_json::Value) -> Option<serde_json::Value>,
) -> Option<ChangedInput<'a>> {
    let (Some(now), Some(before)) = (&now.inputs, &before.inputs) else {
        return (now.inputs != before.inputs).then_some(ChangedInput::All);
    };
    let is_same = |was: &Stored, is: &Stored| {
        let was = history.blobs.load(was).ok().and_then(&decode);
        was.is_some() && was == recovery.record.journal.blobs.load(is).ok().and_then(&decode)
    };
    let differs = |name: &&String| match (before.get(*name), now.get(*name)) {
        (Some(was), Some(is)) => was != is && !is_same(was, is),
        _ => true,
    };
    now.keys().chain(before.keys()).find(differs).map(|name| ChangedInput::Named(name))
}
