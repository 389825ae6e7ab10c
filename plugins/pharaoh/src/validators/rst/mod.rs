//! `rst_directive`: directives, and the rules that a plan sets for them.

#[cfg(test)]
mod invariants;
mod parse;
#[cfg(test)]
mod tests;

use planbox_sdk::{Map, Result, Validator, Value, Verdict};
use serde::Deserialize;
use validator_common::{Keys, Parsed, judge};

use parse::{Directive, Fault};

/// The options that sphinx-needs gives every need, and pharaoh's `source_doc`.
const BUILT_IN_OPTIONS: &[&str] = &[
    "id",
    "status",
    "tags",
    "links",
    "collapse",
    "constraints",
    "delete",
    "hide",
    "jinja_content",
    "layout",
    "style",
    "template",
    "pre_template",
    "post_template",
    "title_from_content",
    "source_doc",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RstDirective {
    directive: Option<String>,
    required_options: Option<Vec<String>>,
    allowed_options: Option<Vec<String>>,
    #[serde(default)]
    parent_ids: Vec<String>,
    parent_link: Option<String>,
}

impl Validator for RstDirective {
    type Config = Self;

    fn check(output: &str, config: Self) -> Result<Verdict> {
        Ok(judge(output, |text| config.parse(text)))
    }
}

impl RstDirective {
    fn parse(&self, text: &str) -> Parsed {
        let (directives, mut faults) = parse::directives(text);
        let optional = self.optional();
        let required = self.required_options.as_deref().unwrap_or_default();
        let options = Keys { required, optional: optional.as_deref() };
        for directive in &directives {
            faults.extend(self.wrong_name(directive));
            faults.extend(wrong_options(directive, options));
            faults.extend(self.missing_parents(directive));
        }
        if faults.is_empty() {
            return Ok(directives.into_iter().map(to_value).collect());
        }
        faults.sort_by_key(|fault| fault.line);
        Err(faults.iter().map(|fault| format!("line {}: {}", fault.line, fault.message)).collect())
    }

    fn parent_link(&self) -> &str {
        self.parent_link.as_deref().unwrap_or("satisfies")
    }

    /// The options allowed besides the required ones, once the plan names any option.
    fn optional(&self) -> Option<Vec<String>> {
        self.required_options.as_ref().or(self.allowed_options.as_ref())?;
        let allowed = self.allowed_options.iter().flatten().map(String::as_str);
        let link = (!self.parent_ids.is_empty()).then(|| self.parent_link());
        Some(allowed.chain(link).chain(BUILT_IN_OPTIONS.iter().copied()).map(Into::into).collect())
    }

    fn wrong_name(&self, directive: &Directive<'_>) -> Option<Fault> {
        let wanted = self.directive.as_ref().filter(|&wanted| wanted != directive.name)?;
        let message = format!("the directive must be `{wanted}`, not `{}`", directive.name);
        Some(Fault::new(directive.line, message))
    }

    fn missing_parents(&self, directive: &Directive<'_>) -> impl Iterator<Item = Fault> {
        let link = self.parent_link();
        let (line, listed) =
            directive.option(link).map_or((directive.line, ""), |it| (it.line, &it.value));
        let is_listed = move |id| listed.split([',', ';', '|']).any(|it| it.trim() == id);
        let missing = self.parent_ids.iter().filter(move |id| !is_listed(id.as_str()));
        missing.map(move |id| Fault::new(line, format!("the option `:{link}:` must list `{id}`")))
    }
}

fn wrong_options(directive: &Directive<'_>, keys: Keys<'_>) -> impl Iterator<Item = Fault> {
    let missing = keys.required.iter().filter(|name| directive.option(name).is_none());
    let missing =
        missing.map(|name| Fault::new(directive.line, format!("the option `:{name}:` is missing")));
    let unknown = (directive.options.iter())
        .filter_map(move |it| Some(Fault::new(it.line, keys.refusal("option", it.name)?)));
    missing.chain(unknown)
}

/// Options are repeated at the top, so that `${item.id}` works; they never hide another field.
fn to_value(directive: Directive<'_>) -> Value {
    let options: Map<_, _> =
        directive.options.into_iter().map(|it| (it.name.to_owned(), it.value.into())).collect();
    let fields = [
        ("directive", directive.name.into()),
        ("title", directive.title.into()),
        ("options", options.clone().into()),
        ("body", directive.body.into()),
        ("raw_rst", directive.raw.into()),
    ];
    let mut fields: Map<_, _> = fields.into_iter().map(|(key, it)| (key.to_owned(), it)).collect();
    for (name, value) in options {
        fields.entry(name).or_insert(value);
    }
    fields.into()
}
