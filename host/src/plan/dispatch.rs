//! How a task's instances are run.

use serde_json::Value;

use super::spec::{ModeSpec, TaskSpec};
use super::task::Builder;
use super::template::whole_ref;
use super::{Code, Diagnostics, Dispatch, Mode, ModeSource, Names, Plan, Ref, Root, Task, Version};
use crate::yaml::Place;

impl Builder<'_, '_> {
    pub fn dispatch(&mut self, spec: &TaskSpec, place: &Place) -> Option<Dispatch> {
        let fans_out = spec.foreach.is_some();
        let (written, source) = match spec.execution_mode {
            Some(own) => (Some(own), ModeSource::TaskLevel),
            None => (self.file.defaults.execution_mode, ModeSource::PlanDefault),
        };
        let own_key =
            self.bundle_key(spec.bundle_key.as_deref(), written, &place.key("bundle_key"));
        let bundles = written == Some(ModeSpec::FamilyBundle);
        if bundles && !fans_out && (source == ModeSource::TaskLevel || spec.bundle_key.is_some()) {
            self.reader
                .out
                .error(
                    Code::SchemaViolation,
                    &place.key("execution_mode"),
                    "`family-bundle` needs `foreach`",
                )
                .help("add `foreach`, or use `inline` or `subagents`");
        } else if bundles
            && fans_out
            && spec.bundle_key.is_none()
            && self.file.defaults.bundle_key.is_none()
        {
            self.reader
                .out
                .error(
                    Code::SchemaViolation,
                    &place.key("execution_mode"),
                    "`family-bundle` needs a `bundle_key`",
                )
                .help("add one, such as `bundle_key: ${item.family}`");
        }

        let (mode, source) = match (self.reader.settings.mode, written.and_then(ModeSpec::concrete))
        {
            (Some(mode), _) => (mode, ModeSource::Override),
            (None, Some(Mode::FamilyBundle)) if !fans_out => (Mode::Subagents, source),
            (None, Some(mode)) => (mode, source),
            (None, None) if written.is_none() && self.file.version == Version::Two => {
                (Mode::Subagents, source)
            }
            (None, None) if fans_out => return None,
            (None, None) => (Mode::Inline, source),
        };
        let bundle_key = own_key
            .or_else(|| self.default_bundle_key.clone())
            .filter(|_| mode == Mode::FamilyBundle);
        Some(Dispatch { mode, source, bundle_key })
    }

    pub fn bundle_key(
        &mut self,
        key: Option<&str>,
        mode: Option<ModeSpec>,
        place: &Place,
    ) -> Option<Ref> {
        let key = key?;
        if mode != Some(ModeSpec::FamilyBundle) {
            self.reader
                .out
                .error(Code::SchemaViolation, place, "`bundle_key` applies only to `family-bundle`")
                .help("remove it, or set `execution_mode: family-bundle`");
        }
        whole_ref(key, place, self.names, self.reader.out)
    }
}

impl Plan {
    /// Reads a `bundle_key` that the user typed at the gate. By then it can add no dependency.
    pub fn typed_bundle_key(&self, task: &Task, text: &str) -> Result<Ref, String> {
        let mut out = Diagnostics::default();
        let key = whole_ref(
            text.trim(),
            &Place::root(),
            &Names::new(self.version, &self.by_id),
            &mut out,
        );
        let key = key.ok_or_else(|| {
            out.locate(&Value::Null, None).iter().map(ToString::to_string).collect::<String>()
        })?;
        let is_known = |root| !matches!(root, Root::Task(read) | Root::Ending(read) if !task.reads.contains(&read));
        if key.paths().all(|path| is_known(path.root)) {
            Ok(key)
        } else {
            Err(format!("`{key}` reads a task that `{}` does not", task.id))
        }
    }
}
