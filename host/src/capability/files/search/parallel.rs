//! Walking and searching the disk on all cores. The answer does not depend on their timing.

use std::io;

use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::lines::{Query, Scanner};
use super::selection::{Folder, GITIGNORE, Selection, Wanted, not_searched};
use super::{Line, Matches, Question, Search};
use crate::capability::files::disk::Reader;
use crate::capability::files::guard::{Refusal, Target, View, Zone};
use crate::ids::ErrorCode;

/// A search that has its answer reads at most this many files in vain.
const FILES_AT_ONCE: usize = 2048;

/// A file's path as the plugin would write it, and where that leads.
type File = (String, Target);

pub struct Walk<'a> {
    pub view: &'a View,
    pub abandoned: CancellationToken,
    /// What could not be listed, and why.
    pub gaps: Vec<String>,
}

#[derive(Default)]
struct Listed {
    files: Vec<File>,
    folders: Vec<(Folder, Target)>,
    gaps: Vec<String>,
}

impl Walk<'_> {
    /// The wanted files, sorted.
    pub fn files(&mut self, selection: &Selection) -> Result<Vec<File>, Refusal> {
        let above = selection.folders_above().map(|folder| self.ignore_file(folder));
        let top = selection.top(above.collect::<Result<_, _>>()?)?;
        let target = self.view.readable(&top.path).map_err(|it| it.of_reading(&top.path))?;
        let (mut files, mut level) = (Vec::new(), vec![(top, target)]);
        while !level.is_empty() {
            self.go_on()?;
            let folders = std::mem::take(&mut level).into_par_iter();
            let listed: Vec<_> = folders.map(|(it, at)| self.list(selection, it, &at)).collect();
            for listed in listed {
                let listed = listed?;
                files.extend(listed.files);
                level.extend(listed.folders);
                self.gaps.extend(listed.gaps);
            }
        }
        files.par_sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    pub fn search(&mut self, search: &Search) -> Result<Matches, Refusal> {
        let (query, selection) = (Query::new(search)?, search.selection(self.view)?);
        let path = search.path();
        let is_named = self.view.stat(path)?.is_some_and(|it| !it.is_dir);
        let files = if is_named {
            vec![(path.to_owned(), self.view.readable(path)?)]
        } else {
            self.files(&selection)?
        };
        let mut answer = query.answer();
        for files in files.chunks(FILES_AT_ONCE) {
            if answer.is_full() {
                break;
            }
            self.go_on()?;
            let tools = || (query.scanner(), Reader::default());
            let scanned =
                files.par_iter().with_min_len(64).map_init(tools, |(scanner, reader), it| {
                    self.scan(scanner, reader, it).map_err(|refusal| refusal.into_problem(&it.0))
                });
            for ((path, _), scanned) in files.iter().zip(scanned.collect::<Vec<_>>()) {
                answer.add(path, is_named, scanned)?;
            }
        }
        Ok(answer.matches)
    }

    fn scan(
        &self,
        scanner: &mut Scanner,
        reader: &mut Reader,
        (path, target): &File,
    ) -> Result<Vec<Line>, Refusal> {
        let content = reader.text(self.view, path, target).map_err(|it| it.of_reading(path))?;
        let Some(content) = content else { return Ok(Vec::new()) };
        if target.zone == Zone::Secret {
            self.view.hide(path, content);
        }
        Ok(scanner.scan(path, content))
    }

    fn ignore_file(&self, folder: &str) -> Result<Option<Vec<u8>>, Refusal> {
        let path = format!("{folder}{GITIGNORE}");
        let file = self.view.stat(&path)?.filter(|it| !it.is_dir);
        file.map(|_| Ok(self.view.read(&path)?.0)).transpose()
    }

    fn list(
        &self,
        selection: &Selection,
        mut folder: Folder,
        target: &Target,
    ) -> Result<Listed, Refusal> {
        let mut listed = Listed::default();
        let may_want = |name: &str| selection.may_want(&folder, name);
        let children = match self.view.children(target, &folder.path, may_want, &mut listed.gaps) {
            Ok(children) => children,
            Err(refusal) => {
                let problem = refusal.of_reading(&folder.path).into_problem(&folder.path);
                match problem.code {
                    _ if selection.is_top(&folder) => return Err(problem.into()),
                    ErrorCode::Unreadable => listed.gaps.push(not_searched(&problem)),
                    // It has been removed since its parent was listed.
                    ErrorCode::NotFound => {}
                    _ => return Err(problem.into()),
                }
                return Ok(listed);
            }
        };
        if let Some((file, _)) = children.iter().find(|(entry, _)| selection.has_rules(entry)) {
            let content = self.view.read(&file.path).map_err(|it| it.into_problem(&file.path))?;
            folder.add_rules(&content.0)?;
        }
        for (entry, target) in children {
            match selection.wants(&folder, &entry) {
                Some(Wanted::File) => listed.files.push((entry.path, target)),
                Some(Wanted::Folder(inner)) => listed.folders.push((inner, target)),
                None => {}
            }
        }
        Ok(listed)
    }

    fn go_on(&self) -> io::Result<()> {
        if self.abandoned.is_cancelled() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
    }
}
