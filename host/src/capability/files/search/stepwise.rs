//! A search as single `stat`, `list` and `read` effects, which is how WIT 1.0's built-in plugins
//! recorded one. Taking the same steps keeps a resume or a replay on such a record.

use super::lines::Query;
use super::selection::{GITIGNORE, Selection, Wanted, not_searched};
use super::{Find, Matches, Question, Search};
use crate::capability::{Call, Fault};
use crate::ids::ErrorCode;
use crate::journal::{Asked, Kind, Stored};

impl Call {
    pub(super) fn record_has_steps(&self) -> bool {
        self.next_recorded(|it| matches!(it.kind, Kind::Stat | Kind::List)) == Some(true)
    }

    pub(super) async fn find_stepwise(&self, find: &Find) -> Result<Vec<String>, Fault> {
        Ok(find.first_of(self.files_stepwise(&find.selection(&self.view())?).await?)?)
    }

    pub(super) async fn search_stepwise(&self, search: &Search) -> Result<Matches, Fault> {
        let (query, selection) = (Query::new(search)?, search.selection(&self.view())?);
        let is_named = self.stat(search.path()).await?.is_some_and(|it| !it.is_dir);
        let paths = if is_named {
            vec![search.path().to_owned()]
        } else {
            self.files_stepwise(&selection).await?
        };
        let (mut scanner, mut answer) = (query.scanner(), query.answer());
        for path in paths {
            // An agent's search stopped once its reply was full, which is before the answer is.
            let request = Stored::of(self.host().portable.encode(path.as_str().into())).0;
            if answer.is_full() || self.next_recorded(|it| it.request == request) == Some(false) {
                break;
            }
            let scanned = match self.read(&path).await {
                Ok(content) => Ok(scanner.scan(&path, &content)),
                Err(Fault::Problem(problem)) => Err(problem),
                Err(fatal) => return Err(fatal),
            };
            answer.add(&path, is_named, scanned)?;
        }
        Ok(answer.matches)
    }

    async fn files_stepwise(&self, selection: &Selection) -> Result<Vec<String>, Fault> {
        let mut above = Vec::new();
        for folder in Vec::from_iter(selection.folders_above()) {
            let path = format!("{folder}{GITIGNORE}");
            let is_there = self.stat(&path).await?.is_some_and(|it| !it.is_dir);
            above.push(if is_there { Some(self.read(&path).await?) } else { None });
        }
        let (mut files, mut pending) = (Vec::new(), vec![selection.top(above)?]);
        while let Some(mut folder) = pending.pop() {
            let entries = match self.list_dir(&folder.path).await {
                Err(Fault::Problem(problem)) if !selection.is_top(&folder) => {
                    match problem.code {
                        ErrorCode::Unreadable => self.concern(not_searched(&problem)),
                        ErrorCode::NotFound => {}
                        _ => return Err(problem.into()),
                    }
                    continue;
                }
                entries => entries?,
            };
            if let Some(file) = entries.iter().find(|entry| selection.has_rules(entry)) {
                folder.add_rules(&self.read(&file.path).await?)?;
            }
            for entry in entries {
                match selection.wants(&folder, &entry) {
                    Some(Wanted::File) => files.push(entry.path),
                    Some(Wanted::Folder(inner)) => pending.push(inner),
                    None => {}
                }
            }
        }
        files.sort_unstable();
        Ok(files)
    }

    /// `None` at the record's end.
    fn next_recorded(&self, test: impl FnOnce(&Asked) -> bool) -> Option<bool> {
        self.tape.lock().recorded.front().map(|past| test(&past.asked))
    }
}
