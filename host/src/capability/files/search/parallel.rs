//! Walking and searching the disk on all cores. The answer does not depend on their timing.

use std::io;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use tokio_util::sync::CancellationToken;

use super::lines::{Query, Scanner};
use super::selection::{Folder, GITIGNORE, Selection, Wanted, not_searched};
use super::{Line, Matches, Question, Search};
use crate::capability::Problem;
use crate::capability::files::disk::Reader;
use crate::capability::files::guard::{Refusal, Target, View, Zone};
use crate::ids::ErrorCode;

/// A search that has its answer reads at most this many files in vain.
const FILES_AT_ONCE: usize = 2048;
/// Once their matches take this much, the rest of them are searched one by one.
const BYTES_AT_ONCE: usize = 32 << 20;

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
        let (view, gaps) = (self.view, &mut self.gaps);
        let above =
            selection.folders_above().map(|it| read_rules(view, &format!("{it}{GITIGNORE}"), gaps));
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
        let tools = || (query.scanner(), Reader::default());
        let (mut answer, mut own_tools) = (query.answer(), tools());
        for files in files.chunks(FILES_AT_ONCE) {
            if answer.is_full() {
                break;
            }
            self.go_on()?;
            let held = AtomicUsize::new(0);
            let scanned = files.par_iter().with_min_len(64).map_init(tools, |tools, file| {
                let scanned =
                    (held.load(Relaxed) < BYTES_AT_ONCE).then(|| self.scan(tools, file))?;
                held.fetch_add(scanned.iter().flatten().map(Line::size).sum(), Relaxed);
                Some(scanned)
            });
            for (file, scanned) in files.iter().zip(scanned.collect::<Vec<_>>()) {
                if !answer.is_full() {
                    self.go_on()?;
                    let scanned = scanned.unwrap_or_else(|| self.scan(&mut own_tools, file));
                    answer.add(&file.0, is_named, scanned)?;
                }
            }
        }
        Ok(answer.matches)
    }

    fn scan(
        &self,
        (scanner, reader): &mut (Scanner, Reader),
        (path, target): &File,
    ) -> Result<Vec<Line>, Problem> {
        let content = reader.text(self.view, path, target);
        let content = content.map_err(|it| it.of_reading(path).into_problem(path))?;
        let Some(content) = content else { return Ok(Vec::new()) };
        if target.zone == Zone::Secret {
            self.view.hide(path, content);
        }
        Ok(scanner.scan(path, content))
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
        if let Some((file, _)) = children.iter().find(|(entry, _)| selection.has_rules(entry))
            && let Some(content) = read_rules(self.view, &file.path, &mut listed.gaps)?
        {
            folder.add_rules(&content)?;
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

/// An ignore file that cannot be read does not stop a search, which then finds more.
fn read_rules(view: &View, path: &str, gaps: &mut Vec<String>) -> Result<Option<Vec<u8>>, Refusal> {
    let file = view.stat(path).map(|found| found.filter(|it| !it.is_dir));
    let problem = match file.and_then(|file| file.map(|_| view.read(path)).transpose()) {
        Ok(content) => return Ok(content.map(|it| it.0)),
        // As that of the workspace is, above its artefacts.
        Err(Refusal::Denied(_)) => return Ok(None),
        Err(refusal) => refusal.into_problem(path),
    };
    match problem.code {
        ErrorCode::NotFound => {}
        ErrorCode::Unreadable | ErrorCode::Limit => {
            gaps.push(format!("an ignore file was not used: {}", problem.message));
        }
        _ => return Err(problem.into()),
    }
    Ok(None)
}
