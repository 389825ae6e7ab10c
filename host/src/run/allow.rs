//! A task's `allow` for one instance, where it holds refs.

use std::sync::Arc;

use serde_json::Value;

use super::resolve::{Resolver, Unresolved, unresolved};
use crate::grant::Grant;
use crate::paths;
use crate::plan::{Part, Ref, Template, kind_of};

/// A value is a path as it stands, never a glob, and a list gives a
/// grant for each of its items.
pub async fn resolve(resolver: &Resolver<'_>) -> Result<Arc<[Grant]>, Unresolved> {
    let task = resolver.job.task();
    let mut texts =
        Vec::from_iter(task.allow.iter().flatten().map(|entry| vec![entry.name.clone()]));
    for (position, template) in &task.allow_refs {
        let Template::Interpolated(parts) = template else { continue };
        let mut entries = vec![String::new()];
        for part in parts {
            let ends = match part {
                Part::Text(text) => vec![text.clone()],
                Part::Ref(found) => paths_of(resolver, found).await?,
            };
            entries = entries
                .iter()
                .flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")))
                .collect();
        }
        texts[*position] = entries;
    }
    let parse = |text: String| {
        text.parse().map_err(|error| Unresolved::Ref(format!("unresolved_ref: `allow`: {error}")))
    };
    texts.into_iter().flatten().map(parse).collect()
}

/// Each is escaped.
async fn paths_of(resolver: &Resolver<'_>, found: &Ref) -> Result<Vec<String>, Unresolved> {
    let values = match resolver.value(found).await? {
        Value::Array(items) => items,
        Value::Number(_) => vec![resolver.scalar(found).await?.into()],
        other => vec![other],
    };
    let escaped = |value: Value| match value.as_str() {
        // It would leave the folder before it, or the whole project.
        Some("") => Err(unresolved(found, "it must name a path in `allow`, but is empty")),
        Some(path) if path.split('/').any(|name| name == "..") => Err(unresolved(
            found,
            format_args!("a path in `allow` cannot hold `..`, as `{path}` does"),
        )),
        Some(path) => Ok(paths::escape(path)),
        None => Err(unresolved(
            found,
            format_args!("it must be a path in `allow`, but is {}", kind_of(&value)),
        )),
    };
    values.into_iter().map(escaped).collect()
}
