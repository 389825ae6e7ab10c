//! The plan that `plan:` names, and the inputs that it is given.

use serde_json::{Value, json};

use super::list::Handed;
use super::task::{Builder, Written};
use super::{Code, Diagnostics, Plan, Reuse, parse};
use crate::text;

impl Builder<'_, '_> {
    /// Also gives all that the file says.
    pub fn sub_plan(
        &mut self,
        written: &str,
        task: &Written,
        handed: &Handed,
    ) -> Option<(Plan, Value)> {
        let (reader, place) = (&mut *self.reader, task.place.key("plan"));
        let root = place.key(written);
        let (path, document) = reader.sub_plans.load(written, (&place, &root), reader.out)?;
        let (version, spec) = parse::read_head(&document.value, &root, reader.out);
        if spec.isolation.is_some() {
            reader
                .out
                .error(
                    Code::SchemaViolation,
                    &root.key("isolation"),
                    "`isolation` has no effect in a sub-plan",
                )
                .as_warning()
                .help("set it in the top plan, or in planbox.toml");
        }
        let mut handed = handed.clone();
        // The caller's refs mean nothing there.
        handed.reuse.take_if(
            |(reuse, _)| matches!(reuse, Reuse::While { files } if files.concat().contains("${")),
        );

        reader.sub_plans.open.push(path);
        let mut plan = parse::build(
            reader,
            (version, spec),
            (root, &document.value, &document.spellings),
            handed,
        );
        reader.sub_plans.open.pop();
        plan.input_spellings = document.spellings.field("inputs").clone();
        check_inputs(&plan, written, task, reader.out);
        Some((plan, json!([document.value, document.spellings.to_value()])))
    }
}

fn check_inputs(plan: &Plan, file: &str, task: &Written, out: &mut Diagnostics) {
    let (given, known) = (task.spec.inputs.as_ref(), plan.inputs.keys().map(String::as_str));
    for name in
        given.into_iter().flat_map(|it| it.keys()).filter(|it| !plan.inputs.contains_key(*it))
    {
        let place = task.place.key("inputs").key(name);
        out.error(Code::UnknownInput, &place, format!("{file} has no input `{name}`"))
            .on_key()
            .help(text::suggest(name, known.clone()));
    }
    for (name, _) in plan.inputs.iter().filter(|(_, default)| default.is_null()) {
        if given.is_none_or(|given| !given.contains_key(name)) {
            out.error(
                Code::InvalidInput,
                &task.place.key("plan"),
                format!("{file} needs the input `{name}`"),
            )
            .help(format!("add `inputs: {{{name}: …}}`"));
        }
    }
}
