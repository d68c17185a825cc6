//! Finds the files that a held call names, as its own process would.

use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, IoSliceMut};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::files::is_within;

/// Memory is read in parts that end at a multiple of this, since the next page may not be there.
const PART_BYTES: usize = 256;
const MAX_LINKS: usize = 40;

/// The thread that has made a call.
pub struct Caller {
    thread: u32,
    /// Its folder in `/proc`, which is slow to find by name.
    process: Option<OwnedFd>,
    mounts: Mounts,
}

/// What a caller sees at a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mounts {
    /// It sees what redraft does, except perhaps for processes and devices.
    AsOurs,
    OfStage,
}

/// What a call does with a link at the end of its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LastLink {
    Followed,
    Meant,
}

/// A container runtime's own filter may refuse this call.
pub fn can_read_memory() -> bool {
    let (given, mut read) = ([1_u8], [0]);
    let this = Caller::new(std::process::id(), Mounts::AsOurs);
    this.read(given.as_ptr() as u64, &mut read).is_ok()
}

impl Caller {
    pub fn new(thread: u32, mounts: Mounts) -> Self {
        Self {
            thread,
            process: rustix::fs::open(
                format!("/proc/{thread}"),
                OFlags::PATH | OFlags::CLOEXEC,
                Mode::empty(),
            )
            .ok(),
            mounts,
        }
    }

    pub fn is(&self, thread: u32) -> bool {
        self.thread == thread
    }

    pub fn read(&self, address: u64, bytes: &mut [u8]) -> io::Result<()> {
        let remote = RemoteIoVec {
            base: address as usize,
            len: bytes.len(),
        };
        let thread = Pid::from_raw(self.thread.cast_signed());
        process_vm_readv(thread, &mut [IoSliceMut::new(bytes)], &[remote])?;
        Ok(())
    }

    /// The real path of what is named at `address`, from the open folder `start`. Returns `None` for
    /// what lies in no folder, such as a pipe or a file that has been deleted.
    pub fn path(&self, start: i32, address: u64, last: LastLink) -> io::Result<Option<PathBuf>> {
        // With no name, a call means the descriptor itself.
        let given = match address {
            0 => PathBuf::new(),
            _ => self.read_name(address)?,
        };
        let base = match start {
            _ if given.is_absolute() => Some(PathBuf::new()),
            libc::AT_FDCWD => named(self.own_link("cwd")?),
            descriptor => self.descriptor(descriptor)?,
        };
        match base {
            Some(base) => self.follow(base, &given, last, &mut 0),
            None => Ok(None),
        }
    }

    /// The real path of an open file.
    pub fn descriptor(&self, number: i32) -> io::Result<Option<PathBuf>> {
        match self.own_link(&format!("fd/{number}")) {
            Ok(target) => Ok(named(target)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Errno::BADF.into()),
            Err(error) => Err(error),
        }
    }

    pub fn is_git(&self) -> bool {
        self.own_link("exe")
            .is_ok_and(|program| program.ends_with("git"))
    }

    /// The path by which redraft reaches what the caller has at this one.
    pub fn place_of<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        let may_differ = ["/proc", "/dev"]
            .iter()
            .any(|folder| is_within(path, folder.as_ref()));
        if self.mounts == Mounts::AsOurs && !may_differ {
            return path.into();
        }
        let mut place = PathBuf::from(format!("/proc/{}", self.thread));
        match path
            .strip_prefix("/proc/self")
            .or_else(|_| path.strip_prefix("/proc/thread-self"))
        {
            Ok(inside) => place.extend(inside),
            Err(_) => place.extend(Path::new("root").iter().chain(path.iter().skip(1))),
        }
        place.into()
    }

    fn own_link(&self, name: &str) -> io::Result<PathBuf> {
        let by_descriptor = self
            .process
            .as_ref()
            .map(|process| rustix::fs::readlinkat(process, name, Vec::new()));
        match by_descriptor {
            Some(Ok(target)) => Ok(OsString::from_vec(target.into_bytes()).into()),
            // The thread may have ended, and its number gone to another.
            _ => std::fs::read_link(format!("/proc/{}/{name}", self.thread)),
        }
    }

    fn read_name(&self, address: u64) -> io::Result<PathBuf> {
        let mut name = Vec::new();
        while name.len() < libc::PATH_MAX as usize {
            let next = address.wrapping_add(name.len() as u64);
            let mut part = [0; PART_BYTES];
            let part = &mut part[next as usize % PART_BYTES..];
            self.read(next, part)?;
            let end = memchr::memchr(0, part);
            name.extend_from_slice(&part[..end.unwrap_or(part.len())]);
            if end.is_some() {
                return Ok(OsString::from_vec(name).into());
            }
        }
        Err(Errno::NAMETOOLONG.into())
    }

    /// Unlike `files::resolve`, this knows the links of `/proc`, and looks at each part only once.
    fn follow(
        &self,
        mut real: PathBuf,
        path: &Path,
        last: LastLink,
        links: &mut usize,
    ) -> io::Result<Option<PathBuf>> {
        // A slash at the end has even a call that means links follow one.
        let ends_in_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let mut parts = path.components().peekable();
        while let Some(part) = parts.next() {
            let Component::Normal(name) = part else {
                match part {
                    Component::ParentDir => drop(real.pop()),
                    Component::RootDir => real = "/".into(),
                    _ => {}
                }
                continue;
            };
            real.push(name);
            if parts.peek().is_none() && last == LastLink::Meant && !ends_in_folder {
                break;
            }
            let Ok(target) = self.place_of(&real).read_link() else {
                continue;
            };
            *links += 1;
            if *links > MAX_LINKS {
                return Err(Errno::LOOP.into());
            }
            let target = match real.starts_with("/proc") {
                true => named(target),
                false => Some(target),
            };
            real.pop();
            match target.map(|target| self.follow(real, &target, LastLink::Followed, links)) {
                Some(Ok(Some(followed))) => real = followed,
                Some(Err(error)) => return Err(error),
                Some(Ok(None)) | None => return Ok(None),
            }
        }
        Ok(Some(real))
    }
}

/// Returns where a link of `/proc` leads, if that is a path.
fn named(target: PathBuf) -> Option<PathBuf> {
    let bytes = target.as_os_str().as_encoded_bytes();
    let is_deleted = bytes.ends_with(b" (deleted)") && target.symlink_metadata().is_err();
    (target.is_absolute() && !is_deleted).then_some(target)
}
