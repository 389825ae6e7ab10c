//! A view of the files in which some folders stand in for others. Only Linux has such views.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "nothing can be mounted"))]
pub enum Mount {
    /// `at` shows the `lower` folders, of which the first wins. Writes go to `upper`.
    /// It is `volatile`, or its end would sync the whole file system. So `work` must be empty.
    Overlay {
        at: PathBuf,
        lower: Vec<PathBuf>,
        upper: PathBuf,
        work: PathBuf,
    },
    Bind {
        at: PathBuf,
        from: PathBuf,
        is_writable: bool,
    },
}

/// A user namespace and its mounts. They last as long as this does, and need no process.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "none can be made"))]
pub struct Namespace {
    user: OwnedFd,
    mounts: OwnedFd,
    root: OwnedFd,
}

impl Namespace {
    /// Where this process finds what programs in the namespace see at `path`, which is absolute.
    /// The system would follow a link there out of the namespace.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let root = PathBuf::from(format!("/proc/self/fd/{}/.", self.root.as_raw_fd()));
        root.join(path.strip_prefix("/").unwrap_or(path))
    }
}

#[cfg(not(target_os = "linux"))]
impl Namespace {
    pub fn new(_: &[Mount]) -> io::Result<Self> {
        Err(io::Error::other("this system has no user namespaces"))
    }

    pub(super) fn enter(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library knows no namespaces")]
mod linux {
    use std::ffi::{CStr, CString};
    use std::fs::File;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};

    use rustix::fs::{Mode, OFlags};
    use rustix::process::{getegid, geteuid};

    use super::*;

    /// The arguments of `mount(2)`, made before the fork.
    struct Call {
        source: CString,
        target: CString,
        kind: &'static CStr,
        flags: libc::c_ulong,
        options: CString,
        is_writable: bool,
    }

    impl Namespace {
        /// Mounts in order. The user keeps their own id, and gains no right to any file.
        pub fn new(mounts: &[Mount]) -> io::Result<Self> {
            let calls = mounts.iter().map(Call::new).collect::<io::Result<Vec<_>>>()?;
            let same = |id: u32| format!("{id} {id} 1");
            let maps = [
                (c"/proc/self/setgroups", "deny".to_owned()),
                (c"/proc/self/uid_map", same(geteuid().as_raw())),
                (c"/proc/self/gid_map", same(getegid().as_raw())),
            ];
            let prepare = move || {
                // SAFETY: It takes only flags.
                check(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) })?;
                for (file, line) in &maps {
                    let file = rustix::fs::open(*file, OFlags::WRONLY, Mode::empty())?;
                    rustix::io::write(file, line.as_bytes())?;
                }
                calls.iter().try_for_each(Call::make)
            };
            // A process with threads cannot make a user namespace, so a child does and then waits.
            let mut command = Command::new("/bin/sh");
            command.args(["-c", "read -r line"]).env_clear().stdin(Stdio::piped()).process_group(0);
            // SAFETY: `prepare` only makes system calls. It takes no lock and allocates nothing.
            let mut child = unsafe { command.pre_exec(prepare) }.spawn()?;
            let open = |part| File::open(format!("/proc/{}/{part}", child.id())).map(OwnedFd::from);
            let (user, mounts, root) = (open("ns/user"), open("ns/mnt"), open("root"));
            child.kill().and_then(|()| child.wait())?;
            Ok(Self { user: user?, mounts: mounts?, root: root? })
        }

        /// For a child between its fork and its exec. It only makes system calls.
        pub(in super::super) fn enter(&self) -> io::Result<()> {
            [&self.user, &self.mounts].iter().try_for_each(|namespace| {
                // SAFETY: The descriptor is open.
                check(unsafe { libc::setns(namespace.as_raw_fd(), 0) })
            })
        }
    }

    impl Call {
        fn new(mount: &Mount) -> io::Result<Self> {
            let text = |path: &Path| CString::new(path.as_os_str().as_bytes());
            Ok(match mount {
                Mount::Bind { at, from, is_writable } => Self {
                    source: text(from)?,
                    target: text(at)?,
                    kind: c"none",
                    flags: libc::MS_BIND | libc::MS_REC,
                    options: CString::default(),
                    is_writable: *is_writable,
                },
                Mount::Overlay { at, lower, upper, work } => {
                    let lower = lower.iter().map(|it| escape(it)).collect::<Vec<_>>().join(&b':');
                    let folders =
                        [&lower[..], b",upperdir=", &escape(upper), b",workdir=", &escape(work)];
                    Self {
                        source: c"overlay".into(),
                        target: text(at)?,
                        kind: c"overlay",
                        flags: 0,
                        options: CString::new(
                            [b"userxattr,volatile,lowerdir=", &folders.concat()[..]].concat(),
                        )?,
                        is_writable: true,
                    }
                }
            })
        }

        fn make(&self) -> io::Result<()> {
            let Self { source, target, kind, flags, options, is_writable } = self;
            let (target, options) = (target.as_ptr(), options.as_ptr().cast());
            // SAFETY: Each pointer is to a string that ends in a zero.
            check(unsafe { libc::mount(source.as_ptr(), target, kind.as_ptr(), *flags, options) })?;
            if *is_writable {
                return Ok(());
            }
            let attr_set = libc::MOUNT_ATTR_RDONLY;
            let change = libc::mount_attr { attr_set, attr_clr: 0, propagation: 0, userns_fd: 0 };
            let (call, size) = (libc::SYS_mount_setattr, size_of_val(&change));
            // SAFETY: The kernel reads the string, and `size` bytes of `change`.
            check(unsafe {
                libc::syscall(call, libc::AT_FDCWD, target, 0, &raw const change, size)
            })
        }
    }

    fn escape(path: &Path) -> Vec<u8> {
        let escaped =
            |&byte: &u8| b"\\,:".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
        path.as_os_str().as_bytes().iter().flat_map(escaped).collect()
    }

    fn check(result: impl Into<i64>) -> io::Result<()> {
        if result.into() < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
