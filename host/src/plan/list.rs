//! One list of tasks: that of a file, a group or a loop.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::files::SubPlans;
use super::links::Links;
use super::names::Ids;
use super::spec::DefaultsSpec;
use super::task::{Builder, Written};
use super::template::refuse_refs;
use super::{Code, Diagnostics, Named, Names, Plan, Reuse, Settings, Version, graph, rules};
use crate::duration::Period;
use crate::yaml::{Place, Spellings};

/// Ids name files, and this leaves room for an extension on every file system.
const MAX_ID_BYTES: usize = 128;

/// What all the files of one plan share while they are read.
pub struct Reader<'a> {
    pub settings: &'a Settings,
    pub sub_plans: SubPlans<'a>,
    /// How many groups, sub-plans and loops lie around the task that is being read.
    pub depth: usize,
    pub out: &'a mut Diagnostics,
}

/// What all the tasks of one file share.
pub struct File {
    pub version: Version,
    pub root: Place,
    pub spellings: Arc<Spellings>,
    pub defaults: DefaultsSpec,
    /// Its `defaults` and `validation`, as written.
    pub shared: Value,
    pub grouped: HashMap<String, String>,
}

/// What a task that says nothing takes from its group, its file or that file's caller.
#[derive(Clone, Default)]
pub struct Handed {
    pub model: Option<Named>,
    pub timeout: Option<Duration>,
    pub reuse: Option<(Reuse, Place)>,
    pub project_instructions: Option<bool>,
}

/// The same, as a task or a file's `defaults` has it.
pub struct OwnFields {
    pub model: Option<String>,
    pub timeout: Option<Period>,
    pub reuse: Option<Reuse>,
    pub project_instructions: Option<bool>,
}

impl Handed {
    /// The fields that stand in `owner`, or else those of `outer`.
    pub fn new(
        OwnFields { model, timeout, reuse, project_instructions }: OwnFields,
        owner: &Place,
        outer: &Self,
        out: &mut Diagnostics,
    ) -> Self {
        let model = model.map(|name| Named { name, place: owner.key("model") });
        model.iter().for_each(|model| refuse_refs(Some(&model.name), &model.place, out));
        Self {
            model: model.or_else(|| outer.model.clone()),
            timeout: timeout.map(|period| period.0).or(outer.timeout),
            reuse: reuse.map(|reuse| (reuse, owner.key("reuse"))).or_else(|| outer.reuse.clone()),
            project_instructions: project_instructions.or(outer.project_instructions),
        }
    }
}

/// All of its ids are read before any task is built, since a ref may name a later task.
pub struct Level<'a> {
    file: &'a File,
    outer: Option<&'a Names<'a>>,
    handed: Handed,
    ids: Ids,
    /// By their lower case.
    folded_ids: HashMap<String, String>,
    tasks: Vec<Listed<'a>>,
}

/// A task's fields are read only as it is built, since they take much memory.
enum Listed<'a> {
    Unread { value: &'a Value, place: Place, is_final: bool },
    Read(Box<Written>),
}

impl<'a> Level<'a> {
    pub fn new(file: &'a File, outer: Option<&'a Names<'a>>, handed: Handed) -> Self {
        Self { file, outer, handed, ids: Ids::new(), folded_ids: HashMap::new(), tasks: Vec::new() }
    }

    pub fn names(&self) -> Names<'_> {
        Names::new(self.file.version, &self.ids).within(self.outer, &self.file.grouped)
    }

    /// Reads the field `list` of `owner`. A task without a usable id is checked but unnamed.
    pub fn read(
        &mut self,
        reader: &mut Reader<'_>,
        tasks: Option<&'a Vec<Value>>,
        owner: &Place,
        list: &str,
    ) {
        let (is_final, place) = (list == "finally", owner.key(list));
        if !is_final && tasks.is_some_and(Vec::is_empty) {
            let what = if self.outer.is_some() { "group" } else { "plan" };
            let message = format!("the {what} has no tasks");
            reader.out.error(Code::SchemaViolation, &place, message).help("add at least one");
        }
        for (index, value) in tasks.into_iter().flatten().enumerate() {
            let place = place.index(index);
            if let Some(id) = value["id"].as_str() {
                self.check_id(id, &place, reader.settings.lenient, reader.out);
                self.name_next(id);
            }
            self.tasks.push(Listed::Unread { value, place, is_final });
        }
    }

    pub fn add(&mut self, task: Written) {
        if let Some(id) = &task.spec.id {
            self.name_next(id);
        }
        self.tasks.push(Listed::Read(task.into()));
    }

    fn name_next(&mut self, id: &str) {
        self.ids.entry(id.to_owned()).or_insert(self.tasks.len());
    }

    /// Also gives the links of its tasks to those around it. `rules` are the file's `validation`.
    pub fn build(mut self, reader: &mut Reader<'_>, rules: &[Value]) -> (Plan, Links) {
        let listed = std::mem::take(&mut self.tasks);
        let (file, names, mut outer_links) = (self.file, self.names(), Links::default());
        let mut rules_of = HashMap::<_, Vec<_>>::new();
        for (task, rule) in rules::read(rules, &file.root, &names, reader.out) {
            rules_of.entry(task).or_default().push(rule);
        }
        let mut builder = Builder::new(reader, file, &names, &self.handed);
        let build = |(index, listed)| {
            let mut written = match listed {
                Listed::Unread { value, place, is_final } => {
                    Written::read(value, place, is_final, file.version, builder.reader.out)
                }
                Listed::Read(written) => *written,
            };
            written.rules.extend(rules_of.remove(&index).unwrap_or_default());
            let (task, links) = builder.task(written);
            outer_links.add_outer(&links);
            task
        };
        let mut plan = Plan {
            version: file.version,
            tasks: listed.into_iter().enumerate().map(build).collect(),
            file: (file.root.clone(), Arc::clone(&file.spellings)),
            by_id: self.ids,
            ..Plan::default()
        };
        graph::assign_waves(&mut plan, reader.out);
        (plan, outer_links)
    }

    fn check_id(&mut self, id: &str, task: &Place, lenient: bool, out: &mut Diagnostics) {
        let is_slug = id.starts_with(|c: char| c.is_ascii_lowercase())
            && id.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
        // With a dot, one task's folder could take the name of another's output.
        let is_safe =
            !id.is_empty() && id.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c));
        let mut error = |fault: &str, help: &str, tolerated: bool| {
            let message = format!("the task id `{id}` {fault}");
            out.error(Code::SchemaViolation, &task.key("id"), message)
                .help(help)
                .tolerated_if(tolerated);
        };
        if self.names().is_reserved(id) {
            error("is reserved for refs", "choose another", false);
        } else if !is_safe || id.len() > MAX_ID_BYTES {
            error(
                "cannot name a file",
                "use at most 128 lower-case letters, digits and `_`",
                false,
            );
        } else if self.outer.is_some_and(|outer| outer.find(id).is_some()) {
            error("is also that of a task outside its group", "rename one of them", false);
        } else if !is_slug {
            error("does not match `^[a-z][a-z0-9_]*$`", "rename it, or pass --lenient", lenient);
        }
        if let Some(first) = self.folded_ids.insert(id.to_lowercase(), id.to_owned()) {
            out.error(Code::SchemaViolation, &task.key("id"), format!("duplicate task id `{id}`"))
                .help(format!(
                    "rename it or the earlier `{first}`; ids must differ in more than case"
                ));
        }
    }
}

/// The ids within these tasks' groups, each with the path of ids that leads to it.
pub fn grouped_ids<'a>(tasks: impl Iterator<Item = &'a Value>) -> HashMap<String, String> {
    let id = |task: &Value| task["id"].as_str().unwrap_or_default().to_owned();
    let mut groups =
        Vec::from_iter(tasks.filter(|it| it["tasks"].is_array()).map(|it| (id(it), it)));
    let mut found = HashMap::new();
    while let Some((path, group)) = groups.pop() {
        for task in group["tasks"].as_array().into_iter().flatten() {
            groups.push((format!("{path}.{}", id(task)), task));
            found.insert(id(task), path.clone());
        }
    }
    found.remove("");
    found
}
