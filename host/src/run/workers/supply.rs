//! What is the same for a whole launch, and is sent only when a worker lacks it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::digest::Digest;
use crate::journal::{Portable, Snapshot};
use crate::plugin::{self, Code, Package};
use crate::project::Project;
use crate::remote::files::{self, Gathered};
use crate::remote::wire::{self, Lacked};
use crate::remote::{self, Objects, Trouble};
use crate::tree::Tree;
use crate::{grant, paths};

const AT_ONCE: usize = 16;
/// Among the files that are sent: for plugins from outside the project, and for components.
const ELSEWHERE: &str = ".planbox/sent";

#[derive(Default)]
pub struct Supply {
    common: OnceCell<Common>,
    /// By each object's key.
    sent: Mutex<HashMap<String, Arc<OnceCell<()>>>>,
}

pub struct Common {
    pub project: wire::Project,
    pub base: Snapshot,
    pub plugins: Digest,
    contents: HashMap<Digest, Vec<u8>>,
}

impl Supply {
    /// `now` becomes the base, if this is the first call.
    pub async fn common(
        &self,
        project: &Project,
        tree: &Tree,
        now: &Snapshot,
        portable: &Portable,
    ) -> anyhow::Result<&Common> {
        let gather = async || {
            let (listed, mut contents) = tokio::task::block_in_place(|| gather_plugins(project))?;
            let listed = remote::json(&listed)?;
            let plugins = Digest::of(&listed);
            contents.insert(plugins, listed);
            let project = wire::Project {
                id: portable.check(project.root.as_os_str().as_encoded_bytes()),
                outline: tree.with(|place| place.outline()).await?,
                isolation: project.config.isolation.clone(),
                given: project
                    .config
                    .isolation
                    .setup()
                    .map(|_| project.config.allow.clone())
                    .unwrap_or_default(),
            };
            Ok(Common { project, base: now.clone(), plugins, contents })
        };
        self.common.get_or_try_init(gather).await
    }

    /// Sends those that this launch has not sent.
    pub async fn send_all(
        &self,
        objects: &Objects,
        contents: HashMap<Digest, Vec<u8>>,
    ) -> Result<(), Trouble> {
        let send = |(digest, content)| async move {
            self.once(objects, &Lacked::Object(digest), async {
                objects.put(content).await.map(drop)
            })
            .await
        };
        futures::stream::iter(contents).map(send).buffer_unordered(AT_ONCE).try_collect().await
    }

    /// Sends nothing but the plugins and the base, whatever a worker asks for.
    pub async fn send(
        &self,
        objects: &Objects,
        tree: &Tree,
        lacked: &Lacked,
    ) -> Result<(), Trouble> {
        let Some(common) = self.common.get() else { return Ok(()) };
        match lacked {
            Lacked::Object(digest) => match common.contents.get(digest) {
                Some(content) => {
                    self.once(objects, lacked, async {
                        objects.put(content.clone()).await.map(drop)
                    })
                    .await
                }
                None => Ok(()),
            },
            Lacked::Base { wanted, .. } if *wanted != common.base => Ok(()),
            Lacked::Base { wanted, known } => {
                let (wanted, known) = (wanted.clone(), known.clone());
                let pack = tree.with(move |place| place.pack(&wanted, known.as_ref()));
                self.once(objects, lacked, async { objects.put_base(lacked, pack.await?).await })
                    .await
            }
        }
    }

    async fn once(
        &self,
        objects: &Objects,
        it: &Lacked,
        send: impl Future<Output = Result<(), Trouble>>,
    ) -> Result<(), Trouble> {
        let cell = Arc::clone(self.sent.lock().entry(objects.key(it)).or_default());
        cell.get_or_try_init(|| send).await.copied()
    }
}

fn gather_plugins(project: &Project) -> anyhow::Result<(wire::Plugins, HashMap<Digest, Vec<u8>>)> {
    let (mut gathered, mut packages) = (Gathered::default(), Vec::new());
    for (number, package) in project.plugins.catalog.own_packages().into_iter().enumerate() {
        let elsewhere = Path::new(ELSEWHERE).join(number.to_string());
        let sent = gather_plugin(package, project, &elsewhere, &mut gathered);
        packages
            .push(sent.with_context(|| format!("cannot send the plugin {}", package.origin()))?);
    }
    Ok((wire::Plugins { packages, files: gathered.manifest }, gathered.contents))
}

fn gather_plugin(
    package: &Package,
    project: &Project,
    elsewhere: &Path,
    gathered: &mut Gathered,
) -> anyhow::Result<wire::Package> {
    let component = elsewhere.with_extension("wasm");
    let Some(found_at) = &package.location else {
        let Code::Added { bytes, origin } = &package.code else { anyhow::bail!("it is built in") };
        gathered.add(component.clone(), bytes.to_vec(), false);
        let name = package.manifest.entries().next().map(|(_, name, _)| name.to_owned());
        return Ok(wire::Package::Added {
            name: name.unwrap_or_default(),
            origin: origin.clone(),
            component,
        });
    };
    let outside = || elsewhere.join(found_at.file_name().unwrap_or_default());
    let location = found_at.strip_prefix(&project.root).map_or_else(|_| outside(), PathBuf::from);
    for file in own_files(found_at, &project.root) {
        let inside = paths::shorten(&file, found_at);
        if !grant::is_secret(inside) {
            gathered.add(
                paths::normalise(&location.join(inside)),
                std::fs::read(&file)?,
                files::is_executable(&file),
            );
        }
    }
    // One that is not built yet is of no task, or the checks would have said so.
    if let Code::File(path) = &package.code
        && path.is_file()
    {
        gathered.add(
            component.clone(),
            plugin::read_component(path, &project.config.limits)?,
            false,
        );
    }
    Ok(wire::Package::OnDisk {
        location,
        component: matches!(package.code, Code::File(_)).then_some(component),
    })
}

/// All that is not ignored, by the plugin's own rules or its project's.
fn own_files(location: &Path, root: &Path) -> impl Iterator<Item = PathBuf> {
    let is_in_project = location.starts_with(root) && paths::repository_around(root).is_some();
    let mut walk = ignore::WalkBuilder::new(location);
    walk.standard_filters(false)
        .git_ignore(true)
        .parents(is_in_project)
        .require_git(is_in_project)
        .filter_entry(|it| it.file_name() != ".git");
    let found =
        walk.build().flatten().filter(|it| it.file_type().is_some_and(|kind| kind.is_file()));
    let described =
        [plugin::manifest::FILE_NAME, plugin::skill_md::FILE_NAME].map(|name| location.join(name));
    found.map(ignore::DirEntry::into_path).chain(described.into_iter().filter(|it| it.is_file()))
}
