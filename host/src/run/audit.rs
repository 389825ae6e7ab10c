//! The last look at every output before the report says that it is there.

use rayon::prelude::*;

use crate::report::{ReportingError, Status, Tasks};
use crate::workspace::{Workspace, Written};

/// Fewer files are read sooner than other threads are woken.
const FILES_FOR_A_THREAD: usize = 256;

/// The position and files of each instance of one task that completed.
pub type Files = Vec<(usize, Box<[Written; 2]>)>;

/// Marks each task and instance whose files are not as they were written. `files` follows `tasks`.
pub fn audit(workspace: &Workspace, files: &[&Files], tasks: &mut Tasks) -> Vec<ReportingError> {
    let mut all = Vec::new();
    for (task, instances) in files.iter().enumerate() {
        for (position, files) in *instances {
            all.extend(files.iter().map(|file| (task, *position, file)));
        }
    }
    let flawed = |&(task, position, file)| Some((task, position, file, workspace.audit(file)?));
    let flawed: Vec<_> =
        all.par_iter().with_min_len(FILES_FOR_A_THREAD).filter_map(flawed).collect();

    let mut errors = Vec::new();
    for (task, position, file, flaw) in flawed {
        let Some((id, report)) = tasks.get_index_mut(task) else { continue };
        let reason = Some(format!("{} is {flaw}", file.path.display()));
        let instance = &mut report.instances[position];
        (instance.status, instance.reason) = (Status::ReportingError, reason.clone());
        if report.status == Status::Completed {
            (report.status, report.reason) = (Status::ReportingError, reason);
        }
        errors.push(ReportingError {
            task_id: id.clone(),
            foreach_index: report.fans_out.then_some(position),
            expected_path: file.path.clone(),
            reason: flaw,
        });
    }
    errors
}
