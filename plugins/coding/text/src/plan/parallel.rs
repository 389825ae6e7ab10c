//! What each task waits for when tasks may run at the same time.

use std::collections::BTreeSet;

use super::Task;
use super::find::Entry;
use crate::markdown::Document;

/// For each entry that is marked `[P]`, the position of the first in its row of such neighbours.
/// A heading between two entries, such as that of a new phase, ends a row.
pub(super) fn rows(document: &Document, entries: &[Entry]) -> Vec<Option<usize>> {
    let mut rows: Vec<Option<usize>> = Vec::new();
    for (position, entry) in entries.iter().enumerate() {
        let continued = position.checked_sub(1).and_then(|before| {
            let between = document.blocks.get(entries[before].blocks.end..entry.blocks.start);
            let has_heading = between.unwrap_or_default().iter().any(|it| it.level().is_some());
            rows[before].filter(|_| !has_heading)
        });
        let line = document.blocks[entry.blocks.start].text.as_str();
        rows.push(is_marked(line).then(|| continued.unwrap_or(position)));
    }
    rows
}

/// `items[p]` is no mark, but `[P][US1]` and `[US1][P]` hold one.
fn is_marked(text: &str) -> bool {
    text.split_whitespace().any(|word| {
        word.starts_with('[') && word.split_inclusive(']').any(|it| it.eq_ignore_ascii_case("[p]"))
    })
}

/// For each of a plan's `tasks`, the positions of those that it must wait for directly.
pub fn waits(tasks: &[Task]) -> Vec<Vec<usize>> {
    let mut waits: Vec<Vec<usize>> = Vec::new();
    for (position, task) in tasks.iter().enumerate() {
        let mut earlier: Vec<_> = (0..position).collect();
        if task.states_dependencies {
            earlier.retain(|&other| task.depends_on.contains(&tasks[other].number));
        } else {
            earlier.retain(|&other| task.row.is_none() || tasks[other].row != task.row);
            let implied: BTreeSet<_> = earlier.iter().flat_map(|&other| &waits[other]).collect();
            earlier.retain(|other| !implied.contains(other));
        }
        waits.push(earlier);
    }
    waits
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each task as `number<-those that it waits for`.
    #[track_caller]
    fn check(markdown: &str, expected: &str) {
        for text in [markdown.to_owned(), format!("\u{feff}{}", markdown.replace('\n', "\r\n"))] {
            let tasks = crate::plan::read(&Document::parse(&text), &[]).unwrap().tasks;
            let line = |(task, waits): (&Task, Vec<usize>)| {
                let numbers: Vec<_> = waits.iter().map(|&it| tasks[it].number.as_str()).collect();
                format!("{}<-{}", task.number, numbers.join(","))
            };
            let lines: Vec<_> = tasks.iter().zip(waits(&tasks)).map(line).collect();
            assert_eq!(lines.join(" "), expected);
        }
    }

    #[test]
    fn a_task_waits_for_what_it_states_or_else_for_all_before_it() {
        check(
            "## Tasks\n1. A\n2. B\n   - Depends on: None\n3. C\n   - Depends on: 1\n4. D\n5. E\n",
            "1<- 2<- 3<-1 4<-2,3 5<-4",
        );
        check("## Tasks\n1. A\n   - Depends on: 2\n2. B\n3. C\n", "2<- 1<-2 3<-1");
    }

    #[test]
    fn a_ticked_dependency_is_met() {
        check("- [x] T001 A\n- [ ] T002 B\n- [ ] T003 C (depends on T001)\n", "T002<- T003<-");
    }

    #[test]
    fn marked_neighbours_wait_for_all_before_them_but_not_for_each_other() {
        check(
            "- [ ] T001 A\n- [ ] T002 [P] B\n- [x] T003 [P] C\n- [ ] T004 **[p][US1]** D\n\
             - [ ] T005 Read items[p]\n- [ ] T006 [P] F\n- [ ] T007 [P] G (depends on T006)\n",
            "T001<- T002<-T001 T004<-T001 T005<-T002,T004 T006<-T005 T007<-T006",
        );
        check("### Task 1: A [P]\nText\n#### Steps\n### Task 2: [P] B\n", "1<- 2<-");
    }

    #[test]
    fn a_new_phase_ends_a_row_of_neighbours() {
        check(
            "## Phase 1\n- [ ] T001 [P] A\n- [ ] T002 [P] B\n## Phase 2\n- [ ] T003 [P] C\n",
            "T001<- T002<- T003<-T001,T002",
        );
    }
}
