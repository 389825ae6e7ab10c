//! Working out where a path leads.

use std::fs::{self, Permissions};
use std::io::{self, Write as _};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

/// No system takes a longer path, and the work of resolving or matching one grows faster than it.
pub const MAX_BYTES: usize = 4096;
/// globset panics on a glob that its regex engine finds too deeply nested.
const MAX_BRACES: usize = 32;
/// In one path, as Linux allows.
const MAX_LINKS: usize = 40;

/// Removes `.` and `..` without looking at the file system.
pub fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}

/// As [`normalise`], for a relative path, whose leading `..` stay.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            other => tidy.push(other),
        }
    }
    tidy
}

/// Follows the links in an absolute path, whose last parts need not exist.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut failure = io::ErrorKind::NotFound.into();
    for existing in path.ancestors() {
        match (existing.canonicalize(), path.strip_prefix(existing)) {
            (Ok(real), Ok(rest)) if rest.components().any(|part| part == Component::ParentDir) => {
                // Stepping back out of a missing folder may lead to another link.
                return resolve(&normalise(&real.join(rest)));
            }
            (Ok(real), Ok(rest)) => return Ok(normalise(&real.join(rest))),
            (Err(error), _) if is_missing(&error) => failure = error,
            (Err(error), _) => return Err(error),
            (_, Err(error)) => return Err(io::Error::other(error)),
        }
    }
    Err(failure)
}

/// As [`resolve`], for files that this process reaches at another path, which `locate` gives.
pub fn resolve_elsewhere(path: &Path, locate: impl Fn(&Path) -> PathBuf) -> io::Result<PathBuf> {
    let parts = |path: &Path| Vec::from_iter(path.iter().rev().map(ToOwned::to_owned));
    let (mut real, mut rest, mut links) = (PathBuf::new(), parts(path), 0);
    while let Some(part) = rest.pop() {
        real = normalise(&real.join(part));
        match fs::read_link(locate(&real)) {
            Ok(_) if links == MAX_LINKS => return Err(rustix::io::Errno::LOOP.into()),
            Ok(target) => {
                links += 1;
                real.pop();
                rest.extend(parts(&target));
            }
            Err(error) if error.kind() == io::ErrorKind::InvalidInput || is_missing(&error) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(real)
}

/// Whether it is relative, and cannot lead upwards.
pub fn is_plain(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// Readers see the old file or the new, never a part.
pub fn replace_file(path: &Path, content: &[u8], modified: SystemTime) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let shared = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(shared).tempfile_in(folder)?;
    file.write_all(content)?;
    file.as_file().set_modified(modified)?;
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

/// `path` from `base` if it lies there, else as it is.
pub fn shorten<'a>(path: &'a Path, base: &Path) -> &'a Path {
    match path.strip_prefix(base) {
        Ok(rest) if rest.as_os_str().is_empty() => Path::new("."),
        Ok(rest) => rest,
        Err(_) => path,
    }
}

/// Splits a glob into the folder that it starts in, and the rest if it has any wildcard.
pub fn split_glob(glob: &str) -> (&str, Option<&str>) {
    let Some(wildcard) = glob.find(['*', '?', '[', '{', '\\']) else { return (glob, None) };
    let (base, rest) = glob.split_at(glob[..wildcard].rfind('/').map_or(0, |slash| slash + 1));
    (base, Some(rest))
}

/// A glob for exactly `path`, which also survives being trimmed, or having `~` expanded.
pub fn escape(path: &str) -> String {
    let mut glob = globset::escape(path).replace('\\', r"\\");
    if let Some(last) = glob.chars().next_back().filter(|last| last.is_whitespace()) {
        glob.pop();
        glob.extend(['{', last, '}']);
    }
    if glob.starts_with(|first: char| first == '~' || first.is_whitespace()) {
        glob.insert_str(0, "./");
    }
    glob
}

/// Compiles a glob in which `*` stays within one folder.
pub fn compile_glob(glob: &str) -> Result<globset::GlobMatcher, String> {
    Ok(glob_builder(glob)?.build().map_err(|error| error.kind().to_string())?.compile_matcher())
}

pub fn glob_builder(glob: &str) -> Result<globset::GlobBuilder<'_>, String> {
    if glob.len() > MAX_BYTES || glob.matches('{').count() > MAX_BRACES {
        return Err(format!("a glob may have at most {MAX_BYTES} bytes and {MAX_BRACES} `{{`"));
    }
    let mut builder = globset::GlobBuilder::new(glob);
    builder.literal_separator(true);
    Ok(builder)
}

/// What cannot be removed is left, and is no reason to fail a task.
pub fn remove_folder(folder: &Path) {
    if fs::remove_dir_all(folder).is_ok() {
        return;
    }
    // Test suites and module caches leave folders that are read-only.
    let mut pending = vec![folder.to_owned()];
    while let Some(path) = pending.pop() {
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
        if is_folder && fs::set_permissions(&path, Permissions::from_mode(0o700)).is_ok() {
            pending.extend(fs::read_dir(path).into_iter().flatten().flatten().map(|it| it.path()));
        }
    }
    _ = fs::remove_dir_all(folder);
}

/// The top of the git work tree around `folder`. An empty `.git`, as sandboxes make, is none.
pub fn repository_around(folder: &Path) -> Option<&Path> {
    let is_empty = |git: &Path| git.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    let is_repository = |git: PathBuf| git.exists() && !is_empty(&git);
    folder.ancestors().find(|folder| is_repository(folder.join(".git")))
}

/// Of all files at and below `path`, in bytes.
pub fn size_of(path: &Path) -> u64 {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    entries
        .filter_map(|entry| entry.metadata().ok())
        .filter(|it| it.is_file())
        .map(|it| it.len())
        .sum()
}
