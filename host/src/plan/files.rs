//! The files that `plan:` names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::diagnostic::SubPlanFile;
use super::{Code, Diagnostics, document};
use crate::yaml::{Document, Place};
use crate::{paths, text};

/// How sub-plans are had. Nothing in this module reads a file itself.
pub struct Files<'a> {
    /// The top plan's file, as messages name it.
    pub top: Option<&'a Path>,
    /// Gives the text at a path from the top plan's folder, or why not and what to do.
    pub read: &'a dyn Fn(&Path) -> Result<String, String>,
    /// Of all uses of sub-plans together.
    pub max_size: u64,
    pub max_depth: usize,
}

pub struct SubPlans<'a> {
    files: Option<&'a Files<'a>>,
    pub texts: IndexMap<PathBuf, Arc<str>>,
    /// The files that are being read, from the top plan inwards.
    pub(super) open: Vec<PathBuf>,
    /// A few small files that name each other many times would else make a huge plan.
    size: u64,
}

impl<'a> SubPlans<'a> {
    pub fn new(files: Option<&'a Files<'a>>) -> Self {
        let top = files.and_then(|files| files.top?.file_name()).unwrap_or_default();
        Self { files, texts: IndexMap::new(), open: vec![top.into()], size: 0 }
    }

    /// Gives the file's path from the top plan's folder, and its text.
    fn find(&mut self, files: &Files<'_>, written: &str) -> Result<(PathBuf, Arc<str>), String> {
        let folder = self.open.last().and_then(|file| file.parent()).unwrap_or(Path::new(""));
        let path = paths::tidy(&folder.join(written));
        if let Some(start) = self.open.iter().position(|open| *open == path) {
            let circle = self.open[start..].iter().chain([&path]).map(|it| it.to_string_lossy());
            let circle = Vec::from_iter(circle).join(" -> ");
            return Err(format!(
                "the plans name each other in a circle, {circle}; use `repeat` for a loop"
            ));
        }
        let text = match self.texts.get(&path) {
            Some(text) => Arc::clone(text),
            None => (files.read)(&path)?.into(),
        };
        self.size += text.len() as u64;
        if self.size > files.max_size {
            return Err("with each use counted, the sub-plans pass limits.plan_size; use `foreach` in place of many tasks".to_owned());
        }
        self.texts.insert(path.clone(), Arc::clone(&text));
        Ok((path, text))
    }

    /// Reads the file that the field at `place` names. Its own places start at `root`.
    pub fn load(
        &mut self,
        written: &str,
        (place, root): (&Place, &Place),
        out: &mut Diagnostics,
    ) -> Option<(PathBuf, Document)> {
        let found = match self.files {
            _ if written.contains("${") => {
                Err("its path cannot hold a ref; give each file a task with a `when`".to_owned())
            }
            Some(files) => self.find(files, written).map(|found| (files, found)),
            None => Err("this plan has no file of its own; use a group".to_owned()),
        };
        let refuse = |why: String| {
            let message = format!("cannot use the sub-plan `{}`", text::clip(written, 200));
            _ = out.error(Code::SubPlanInvalid, place, message).help(why);
        };
        let (files, (path, text)) = found.map_err(refuse).ok()?;

        let folder = files.top.and_then(Path::parent).unwrap_or(Path::new(""));
        let label = paths::tidy(&folder.join(&path)).display().to_string();
        let document = document::read_at(root, &text, files.max_size, out);
        let value = document.as_ref().map(|it| it.value.clone()).unwrap_or_default();
        if document::depth(&value) > files.max_depth {
            let message = format!(
                "the plan is nested more than {} deep (limits.plan_depth)",
                files.max_depth
            );
            out.error(Code::PlanInvalid, root, message);
        }
        out.sub_plans.push(SubPlanFile { root: root.clone(), label, text, document: value });
        Some((path, document?))
    }
}
