//! A call's grants in the terms that agent programs take: globs, and how commands start.

use std::path::Path;

use super::Host;
use super::files::OWN_FILES;
use crate::backend::Access;
use crate::grant::{self, Grant, Grants, Paths};
use crate::workspace::{ARTEFACTS, RUNS, runs};

/// `home` is the plugin's own folder.
pub fn of(host: &Host, home: Option<&Path>, grants: &Grants) -> Access {
    let (project, workspace) = (host.tree.root(), host.workspace.path());
    let (all_runs, mut access) = (project.join(runs::FOLDER), Access::default());
    let glob_of = |path: &Path| Paths::exactly(path, project).text().to_owned();
    let below = |folder: &Path| format!("{}/**", glob_of(folder));

    let folders = home.map(Path::to_owned).into_iter().chain([workspace.join(ARTEFACTS)]);
    access.folders = folders.filter(|folder| !folder.starts_with(project)).collect();
    let mut open = access.folders.clone();
    for grant in grants.held() {
        match grant {
            Grant::Read(paths) if !paths.base(project).starts_with(project) => {
                let base = paths.base(project);
                access.readable.extend(paths.as_globs().iter().map(|glob| from_top(glob, project)));
                // Whoever names a secret means it.
                open.extend((!grant::is_secret(&base)).then_some(base));
            }
            Grant::Write(paths) => access.writable.extend(paths.as_globs()),
            Grant::Run(prefix) => access.programs.push(prefix.clone()),
            _ => {}
        }
    }

    let is_granted = |kind: &str, glob: &str| {
        format!("{kind}:{glob}").parse().is_ok_and(|need| grants.allows(&need))
    };
    let secrets = |kind: &str, within: &str| {
        let globs = |name: &str| [format!("{within}/{name}"), format!("{within}/{name}/**")];
        let is_named = |name: &&str| {
            globs(name).into_iter().chain([format!("{name}/**")]).any(|it| is_granted(kind, &it))
        };
        Vec::from_iter(grant::secret_names().filter(|name| !is_named(name)).flat_map(globs))
    };
    access.unreadable = secrets("read", "**");
    for folder in &open {
        access.unreadable.extend(secrets("read", &below(folder).replace("//", "/")));
    }
    access.unreadable.extend(
        host.private
            .iter()
            .filter(|private| {
                !project.starts_with(private)
                    && access.folders.iter().all(|it| !it.starts_with(private))
            })
            .map(|private| below(private)),
    );
    if !grants.names_for_reading(&all_runs, &all_runs.join("run")) {
        let own =
            workspace.parent().filter(|parent| *parent == all_runs).map(|_| glob_of(workspace));
        access.narrowed.push((glob_of(&all_runs), Vec::from_iter(own)));
    }
    if workspace.starts_with(project) {
        let outputs = [ARTEFACTS, RUNS].map(|folder| glob_of(&workspace.join(folder)));
        access.narrowed.push((glob_of(workspace), outputs.into()));
    }

    let plugins = host.tree.plugin_folders().iter().map(|folder| below(folder));
    access.unwritable = secrets("write", "**");
    access.unwritable.extend(plugins.filter(|glob| !is_granted("write", glob)));
    access.unwritable.extend([below(workspace), below(&all_runs)]);
    access.unwritable.extend(OWN_FILES.map(|name| format!("**/{name}")));
    access.may_change_git = may_change_git(grants);
    access
}

pub fn may_change_git(grants: &Grants) -> bool {
    "write:.git/**".parse().is_ok_and(|need| grants.allows(&need))
}

/// A glob that may start with `..`, as one that starts at the root of the file system.
fn from_top(glob: &str, project: &Path) -> String {
    let project = crate::paths::escape(&project.to_string_lossy());
    crate::paths::normalise(&Path::new(&project).join(glob)).display().to_string()
}
