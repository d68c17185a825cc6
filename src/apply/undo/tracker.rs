//! Finds what a command changed, having made sure beforehand that the earlier bytes can be had.

use std::fs::FileType;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use foldhash::{HashMap, HashSet};

use super::git::{Objects, Repository};
use super::scan::{MAX_ENTRIES, Scan, Scanner};
use super::stamp::{FileStamp, tick};
use crate::conversation::Digest;
use crate::conversation::ledger::{Change, FileState};
use crate::disk::BlobStore;
use crate::files::Node;
use crate::text::cause;
use crate::workspace::Workspace;

/// For copying before one command. What is left over is taken up before the next.
const COPYING_TIME: Duration = Duration::from_secs(3);

/// Where a path's present content can be had from.
#[derive(Clone, Debug)]
enum Source {
    Known(FileState),
    Git(gix_hash::ObjectId),
    /// Why not.
    Nowhere(String),
}

struct Noted {
    stamp: FileStamp,
    source: Source,
    /// Its stamp proves nothing.
    unsure: bool,
    /// The running scan has come across it.
    met: AtomicBool,
}

pub struct Place<'a> {
    pub workspace: &'a Arc<Workspace>,
    pub own: &'a [PathBuf],
    pub blobs: &'a mut BlobStore,
    pub file_bytes: u64,
}

/// Lasts from one command to the next, so that only what has changed in between is looked at again.
///
/// Of commands that overlap, each gets the changes since the last one ended, so no change is recorded twice.
#[derive(Default)]
pub struct Tracker {
    noted: HashMap<String, Noted>,
    repository: Option<Repository>,
    /// What was there as the present command began, and is not noted.
    ignored: Vec<PathBuf>,
    /// When the present command began, if it is tracked.
    began: Option<SystemTime>,
    running: Running,
}

/// Held for as long as a command runs.
#[derive(Clone, Default)]
pub struct Running(Arc<()>);

#[derive(Default)]
pub struct Tracked {
    pub changes: Vec<Change>,
    pub uncovered: Vec<String>,
}

impl Tracker {
    pub fn before(&mut self, place: &mut Place<'_>) -> Running {
        if self.is_idle() {
            self.note(place);
        }
        self.running.clone()
    }

    pub fn after(&mut self, running: Running, place: &mut Place<'_>) -> Tracked {
        drop(running);
        let tracked = self.changes(place);
        if !self.is_idle() {
            self.note(place);
        }
        tracked
    }

    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.running.0) == 1
    }

    /// How the project differs from the notes, with the noted paths that are gone. `None` if it is too large.
    fn look(
        noted: &HashMap<String, Noted>,
        Place { workspace, own, .. }: &Place<'_>,
        is_followed: impl Fn(&str, FileType) -> bool + Sync,
        holds: impl Fn(&Noted, &FileStamp) -> bool + Sync,
    ) -> Option<(Scan, Vec<String>)> {
        let is_news = |path: &str, stamp: &FileStamp| {
            let known = noted.get(path).inspect(|known| known.met.store(true, Ordering::Relaxed));
            known.is_none_or(|known| !holds(known, stamp))
        };
        let scan = Scanner { workspace, own, is_followed: &is_followed, is_news: &is_news }.scan();
        let gone = noted.iter().filter(|(_, known)| !known.met.swap(false, Ordering::Relaxed));
        scan.zip(Some(gone.map(|(path, _)| path.clone()).collect()))
    }

    fn note(&mut self, place: &mut Place<'_>) {
        let (now, deadline) = (SystemTime::now(), Instant::now() + COPYING_TIME);
        let holds = |noted: &Noted, stamp: &FileStamp| {
            noted.stamp == *stamp && !noted.unsure && !matches!(noted.source, Source::Nowhere(_))
        };
        let (found, repository) = std::thread::scope(|scope| {
            let opening = self.noted.is_empty().then(|| scope.spawn(|| Repository::open(place.workspace.root())));
            (Self::look(&self.noted, place, |_, _| false, holds), opening.and_then(|opening| opening.join().ok()))
        });
        self.repository = repository.unwrap_or_else(|| self.repository.take());
        self.began = found.is_some().then(SystemTime::now);
        let (Scan { news, left_out, .. }, gone) = found.unwrap_or_default();
        self.ignored = left_out;
        for path in gone {
            self.noted.remove(&path);
        }
        self.noted.reserve(news.len().saturating_sub(self.noted.len()));
        let mut refusal = None;
        for (path, stamp) in news {
            let source = self.secure(&path, &stamp, place, deadline, &mut refusal);
            self.noted.insert(path, Noted { stamp, source, unsure: stamp.is_too_fresh(now), met: false.into() });
        }
    }

    /// Once there is a `refusal`, nothing more is copied.
    fn secure(
        &self,
        path: &str,
        stamp: &FileStamp,
        place: &mut Place<'_>,
        deadline: Instant,
        refusal: &mut Option<String>,
    ) -> Source {
        if let Some(id) = self.repository.as_ref().and_then(|repository| repository.clean(path, stamp)) {
            return Source::Git(id);
        }
        let late = || (Instant::now() > deadline).then(|| "there was no time to copy it".to_owned());
        if let Some(why) = refusal.clone().or_else(late).filter(|_| stamp.kind.is_file()) {
            return Source::Nowhere(why);
        }
        match Node::read(&place.workspace.root().join(path), "it", place.file_bytes) {
            Ok(Node::File { bytes, mode }) => {
                match self.repository.as_ref().and_then(|repository| repository.holding(path, &bytes)) {
                    Some(id) => Source::Git(id),
                    None => place
                        .blobs
                        .keep(&bytes)
                        .map(|digest| Source::Known(FileState::File { digest, mode }))
                        .unwrap_or_else(|error| {
                            // One large file need not keep the small ones out.
                            *refusal = (error.kind() != ErrorKind::QuotaExceeded || bytes.len() < 100_000)
                                .then(|| cause(&error));
                            Source::Nowhere(cause(&error))
                        }),
                }
            }
            Ok(other) => Source::Known(other.state()),
            Err(error) => Source::Nowhere(error.to_string().split(';').next().unwrap_or_default().into()),
        }
    }

    fn changes(&mut self, place: &mut Place<'_>) -> Tracked {
        let holds = |noted: &Noted, stamp: &FileStamp| match noted.source {
            Source::Known(FileState::Folder) => stamp.kind.is_dir(),
            Source::Nowhere(_) => noted.stamp == *stamp,
            _ => !noted.unsure && noted.stamp == *stamp,
        };
        let was_there = |path: &str, kind| self.noted.get(path).is_some_and(|noted| noted.stamp.kind == kind);
        let look = |began| Some((began, Self::look(&self.noted, place, was_there, holds)?));
        let Some((began, (Scan { news, .. }, gone))) = self.began.take().and_then(look) else {
            return Tracked {
                uncovered: vec![format!("what a command did (the project has over {MAX_ENTRIES} files)")],
                ..Tracked::default()
            };
        };
        let mut paths: Vec<&String> = news.iter().map(|(path, _)| path).chain(&gone).collect();
        paths.sort_unstable();
        let objects = self.repository.as_ref().filter(|_| !paths.is_empty()).and_then(Repository::objects);
        let moved: HashSet<u64> = paths.iter().filter_map(|path| Some(self.noted.get(*path)?.stamp.identity)).collect();
        let ignored: HashSet<&Path> = self.ignored.iter().map(PathBuf::as_path).collect();
        // `gzip big.csv` leaves the only copy in a new file, which undo must not take for its own to delete.
        let uncopied = paths
            .iter()
            .filter(|path| self.noted.get(**path).is_some_and(|noted| matches!(noted.source, Source::Nowhere(_))))
            .map(Path::new);
        let root = place.workspace.root();
        let lost = uncopied
            .chain(ignored.iter().copied().filter(|_| !paths.is_empty()))
            .find(|path| root.join(path).symlink_metadata().is_err());
        let was_ignored = |path: &str| Path::new(path).ancestors().any(|part| ignored.contains(part));
        // What was there all along, ignored or outside, was not made by this command.
        let is_older = |path: &str| {
            root.join(path).symlink_metadata().is_ok_and(|found| {
                found.created().is_ok_and(|made| made + tick(made) < began)
                    && !moved.contains(&FileStamp::of(&found).identity)
            })
        };
        let mut tracked = Tracked::default();
        for &path in &paths {
            let change = match self.noted.get(path) {
                None if was_ignored(path) || is_older(path) => Err("it was ignored or elsewhere before".into()),
                // A noted file is spared only if one from before has taken its place, as after `mv .env a`.
                noted if let Some(lost) = lost.filter(|_| noted.is_none() || is_older(path)) => {
                    Err(format!("it may hold what {} held, of which there is no copy", lost.display()))
                }
                noted => compare(path, noted, objects.as_ref(), place),
            };
            match change {
                Ok(change) => tracked.changes.extend(change),
                Err(why) => tracked.uncovered.push(format!("{path} ({why})")),
            }
        }
        let kept: Vec<&Digest> = tracked
            .changes
            .iter()
            .filter_map(|change| if let FileState::File { digest, .. } = &change.before { Some(digest) } else { None })
            .collect();
        if let Err(error) = place.blobs.sync(&kept) {
            tracing::warn!(%error, "copies were not synced");
        }
        tracked
    }
}

fn compare(
    path: &str,
    noted: Option<&Noted>,
    objects: Option<&Objects>,
    place: &mut Place<'_>,
) -> Result<Option<Change>, String> {
    let earlier = match noted.map(|noted| (&noted.source, noted.stamp)) {
        None => Node::Absent,
        Some((Source::Nowhere(why), _)) => return Err(why.clone()),
        Some((Source::Git(id), stamp)) => {
            let bytes =
                objects.and_then(|objects| objects.read(*id)).filter(|bytes| bytes.len() as u64 == stamp.length);
            Node::File { bytes: bytes.ok_or("git no longer has its earlier content")?, mode: stamp.mode }
        }
        Some((Source::Known(state), _)) => super::recall(state, place.blobs).ok_or("its copy is gone")?,
    };
    let file = place.workspace.root().join(path);
    // What lies behind a link that took a folder's place is not this path's.
    let behind_link = file
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != place.workspace.root())
        .any(|folder| folder.is_symlink());
    let present = if behind_link {
        Node::Absent
    } else {
        Node::read(&file, "it", place.file_bytes).map_err(|_| "it is too large, or unreadable")?
    };
    if earlier == present {
        return Ok(None);
    }
    if let Node::File { bytes, .. } = &earlier {
        place.blobs.keep(bytes).map_err(|error| cause(&error))?;
    }
    if let Node::File { bytes, .. } = &present {
        // Needed only to merge with a later edit, so undo works without it.
        let _ = place.blobs.keep(bytes);
    }
    Ok(Some(Change { path: path.into(), before: earlier.state(), after: present.state(), by_command: true }))
}
