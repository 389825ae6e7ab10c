//! Finding plugins by name. Nothing is compiled here.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use indexmap::IndexMap;

use super::manifest::{self, Entry, Manifest};
use super::{Role, binary, skill_md};
use crate::config::Limits;
use crate::digest::Digest;
use crate::text;

const BUILT_INS: &[&[u8]] = &include!(concat!(env!("OUT_DIR"), "/built_ins.rs"));

/// Searched in this order, in the project and then beside the plan.
pub const FOLDERS: [&str; 4] = ["plugins", "skills", ".agents/skills", ".claude/skills"];

pub const DEFAULT_COMPONENT: &str = "plugin.wasm";
const MAX_TEXT_SIZE: u64 = 4 << 20;

/// A component or a `SKILL.md`, and the names that it serves.
#[derive(Debug)]
pub struct Package {
    /// Its folder or lone file. `None` for a built-in or added one, which has no home to read.
    pub location: Option<PathBuf>,
    pub manifest: Manifest,
    pub code: Code,
    /// Of a `plugin.toml` or `SKILL.md` that is not inside the component.
    pub description_digest: Option<Digest>,
}

#[derive(Debug)]
pub enum Code {
    BuiltIn(&'static [u8]),
    File(PathBuf),
    /// Held from when its digest was verified, so that nothing can change it before it runs.
    Added {
        bytes: Bytes,
        origin: String,
    },
    /// A `SKILL.md`, which another skill runs.
    Prompt,
}

/// One name in one role, and the package that serves it.
#[derive(Debug, Clone)]
pub struct Offer {
    pub package: Arc<Package>,
    pub entry: Entry,
    /// Lower is found first.
    rank: usize,
}

/// Something in a plugin folder that could not be read.
#[derive(Debug)]
pub struct Broken {
    /// Its folder's or file's name, which is all that is known of what it serves.
    pub name: String,
    pub error: String,
    rank: usize,
}

#[derive(Debug, Default)]
pub struct Catalog {
    /// The first offer of each list is the one in use.
    offers: IndexMap<(Role, String), Vec<Offer>>,
    broken: Vec<Broken>,
    found: usize,
}

impl Offer {
    fn is_built_in(&self) -> bool {
        matches!(self.package.code, Code::BuiltIn(_))
    }
}

impl Package {
    /// For messages: its path or address, or `built-in`.
    pub fn origin(&self) -> String {
        match (&self.location, &self.code) {
            (Some(path), _) => path.display().to_string(),
            (None, Code::Added { origin, .. }) => origin.clone(),
            (None, _) => "built-in".to_owned(),
        }
    }

    /// The folder that it may read.
    pub fn home(&self) -> Option<PathBuf> {
        let location = self.location.as_ref()?.canonicalize().ok()?;
        if location.is_dir() {
            Some(location)
        } else {
            self.location.as_ref()?.parent()?.canonicalize().ok()
        }
    }

    fn built_in(bytes: &'static [u8]) -> anyhow::Result<Self> {
        let manifest =
            embedded_manifest(&binary::outline(bytes)?).context("it has no manifest")??;
        Ok(Self { location: None, manifest, code: Code::BuiltIn(bytes), description_digest: None })
    }

    /// A component from `plugin add`. Without a manifest, it serves `name`.
    pub fn added(bytes: Bytes, name: &str, origin: String) -> anyhow::Result<Self> {
        let manifest = lone_manifest(&bytes, name)?;
        let code = Code::Added { bytes, origin };
        Ok(Self { location: None, manifest, code, description_digest: None })
    }

    /// Reads the plugin at `path`, if that is a folder or file of one.
    pub fn at(path: &Path, limits: &Limits) -> anyhow::Result<Option<Self>> {
        let name = stem(path);
        let read = |file: &Path| text::read_file(file, MAX_TEXT_SIZE, "the most that it may be");
        let (manifest, code, described_by) = if let Some(file) = file_in(path, manifest::FILE_NAME)?
        {
            let text = read(&file)?;
            let manifest = Manifest::parse(&text)
                .with_context(|| format!("{} is not valid", file.display()))?;
            let component =
                path.join(manifest.component.as_deref().unwrap_or(Path::new(DEFAULT_COMPONENT)));
            (manifest, Code::File(component), Some(text))
        } else if let Some(file) = file_in(path, skill_md::FILE_NAME)? {
            let text = read(&file)?;
            (
                Manifest::implied(&name, [Role::Skill], &skill_md::entry(&text)),
                Code::Prompt,
                Some(text),
            )
        } else if path.is_file()
            && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("wasm"))
        {
            let manifest = lone_manifest(&read_component(path, limits)?, &name);
            (
                manifest.with_context(|| format!("cannot use {}", path.display()))?,
                Code::File(path.to_owned()),
                None,
            )
        } else {
            ensure!(
                !path.join(DEFAULT_COMPONENT).is_file(),
                "{} has no {}; add one beside {DEFAULT_COMPONENT}",
                path.display(),
                manifest::FILE_NAME
            );
            return Ok(None);
        };
        Ok(Some(Self {
            location: Some(path.to_owned()),
            manifest,
            code,
            description_digest: described_by.map(Digest::of),
        }))
    }
}

pub fn read_component(path: &Path, limits: &Limits) -> anyhow::Result<Vec<u8>> {
    ensure!(
        path.is_file(),
        "{} is missing; run `planbox plugin build`, or correct `component` in its manifest",
        path.display()
    );
    text::read_bytes(path, limits.component_size.0, "limits.component_size")
}

fn stem(path: &Path) -> String {
    let name = if path.is_dir() { path.file_name() } else { path.file_stem() };
    name.unwrap_or_default().to_string_lossy().into_owned()
}

/// A name in other letters would work on one file system and silently not on the next.
fn file_in(folder: &Path, name: &str) -> anyhow::Result<Option<PathBuf>> {
    let file = folder.join(name);
    if file.is_file() {
        return Ok(Some(file));
    }
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    match entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name)) {
        Some(other) => bail!("{} must be a file named {name}", other.path().display()),
        None => Ok(None),
    }
}

fn embedded_manifest(outline: &binary::Outline<'_>) -> Option<anyhow::Result<Manifest>> {
    Some(
        text::decode(outline.manifest?)
            .and_then(|text| Manifest::parse(&text))
            .context("its embedded manifest is not valid"),
    )
}

/// Without a manifest, a component serves its file's name in each role that it exports.
fn lone_manifest(bytes: &[u8], name: &str) -> anyhow::Result<Manifest> {
    let outline = binary::outline(bytes)?;
    ensure!(
        !outline.roles.is_empty(),
        "it exports no planbox interface, so it was built for another world; build it against one of planbox's, such as `skill-plugin`"
    );
    embedded_manifest(&outline)
        .unwrap_or_else(|| Ok(Manifest::implied(name, outline.roles, &Entry::default())))
}

impl Catalog {
    /// Looks through `folders` in order, then the `added`, and then the built-ins. A folder may
    /// itself be a plugin.
    pub fn discover(folders: &[PathBuf], added: Vec<Package>, limits: &Limits) -> Self {
        let (mut catalog, mut seen) = (Self::default(), HashSet::new());
        // One plugin may be reached twice, through a link or with `--skills`.
        let mut is_new = |path: &PathBuf| {
            path.canonicalize().map_or(true, |real| seen.insert((real, stem(path))))
        };
        for folder in folders {
            match Package::at(folder, limits) {
                Ok(None) => {
                    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
                    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
                    paths.sort();
                    for path in paths.iter().filter(|path| is_new(path)) {
                        catalog.add(path, Package::at(path, limits));
                    }
                }
                itself if is_new(folder) => catalog.add(folder, itself),
                _ => {}
            }
        }
        for package in added {
            catalog.add(Path::new("added"), Ok(Some(package)));
        }
        for bytes in BUILT_INS {
            catalog.add(Path::new("built-in"), Package::built_in(bytes).map(Some));
        }
        for offers in catalog
            .offers
            .values_mut()
            .filter(|offers| matches!(offers[0].package.code, Code::Prompt))
        {
            if let Some(position) = offers.iter().position(|offer| offer.entry.implements_skill_md)
            {
                offers[..=position].rotate_right(1);
            }
        }
        catalog
    }

    fn add(&mut self, path: &Path, package: anyhow::Result<Option<Package>>) {
        self.found += 1;
        match package {
            Ok(Some(package)) => {
                let package = Arc::new(package);
                for (role, name, entry) in package.manifest.entries() {
                    let offer = Offer {
                        package: Arc::clone(&package),
                        entry: entry.clone(),
                        rank: self.found,
                    };
                    self.offers.entry((role, name.to_owned())).or_default().push(offer);
                }
            }
            Ok(None) => {}
            Err(error) => self.broken.push(Broken {
                name: stem(path),
                error: format!("{error:#}"),
                rank: self.found,
            }),
        }
    }

    /// Drops whatever hides a built-in in one of these roles.
    pub fn restore_built_ins(&mut self, roles: &[Role]) {
        for (_, offers) in self.offers.iter_mut().filter(|((role, _), _)| roles.contains(role)) {
            offers.drain(..offers.iter().position(Offer::is_built_in).unwrap_or(0));
        }
    }

    /// The offer in use, then those that it hides. A broken plugin of that name that would have
    /// been found first is an error: the user meant it, not whatever comes next.
    pub fn find(&self, role: Role, name: &str) -> Result<&[Offer], &Broken> {
        let offers = self.offers.get(&(role, name.to_owned())).map_or(&[][..], Vec::as_slice);
        let comes_first = |broken: &&Broken| {
            broken.name == name && offers.first().is_none_or(|offer| broken.rank < offer.rank)
        };
        self.broken.iter().find(comes_first).map_or(Ok(offers), Err)
    }

    /// Each name with the offer in use, then those that it hides.
    pub fn offers(&self) -> impl Iterator<Item = (Role, &str, &[Offer])> + Clone {
        self.offers.iter().map(|((role, name), offers)| (*role, name.as_str(), offers.as_slice()))
    }

    /// Those that serve a name and are not built in, in the order in which they were found.
    pub fn own_packages(&self) -> Vec<&Package> {
        let in_use = self.offers.values().filter_map(|offers| offers.first());
        let own = in_use.filter(|offer| !offer.is_built_in()).map(|it| (it.rank, &*it.package));
        std::collections::BTreeMap::from_iter(own).into_values().collect()
    }

    /// The folder or file of each plugin on disk, and its component.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.offers.values().flatten().flat_map(|Offer { package, .. }| {
            let component = if let Code::File(path) = &package.code { Some(path) } else { None };
            package.location.iter().chain(component)
        })
    }

    pub fn names(&self, role: Role) -> impl Iterator<Item = &str> + Clone {
        self.offers().filter(move |offer| offer.0 == role).map(|offer| offer.1)
    }

    /// Each plugin in use, as `tasks.plugins` gives them.
    pub fn describe(&self) -> serde_json::Value {
        let described = self.offers().filter_map(|(role, name, offers)| {
            let Entry { description, input_schema, .. } = &offers.first()?.entry;
            Some(serde_json::json!({ "name": name, "role": role, "description": description, "input_schema": input_schema }))
        });
        described.collect()
    }

    pub fn broken(&self) -> &[Broken] {
        &self.broken
    }
}
