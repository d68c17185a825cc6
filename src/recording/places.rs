//! Decides how a path is recorded: in which area, whether it is read, and what its copy is worth.

use std::cell::LazyCell;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::context::RecordContext;
use crate::files::{FileStamp, Node, has_extension, is_within};
use crate::process::refillable_caches;
use crate::store::Rank;
use crate::tree::{Area, Change, FileState};
use crate::workspace::{Class, Classifier, GitFile, git_folder_of};

/// A compiled program starts with one of these: ELF, Mach-O, or Windows' own.
const PROGRAM_MARKS: [&[u8]; 3] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ"];

/// Finds the place of any path. It reads the ignore rules as it goes, so it should be short-lived.
pub struct Places {
    context: RecordContext,
    classifier: Classifier,
    outside_git_folder: Option<PathBuf>,
    caches: LazyCell<Vec<PathBuf>>,
}

/// How one path is recorded.
#[derive(Clone)]
pub struct Place {
    /// The path as a change names it.
    pub path: PathBuf,
    pub area: Area,
    /// The rank of its copy, if that is of an unread file.
    pub rank: Rank,
    pub is_unread: bool,
    pub is_ignored: bool,
    /// It is no part of the project or of its repository, so only what is destroyed there counts.
    pub is_outside: bool,
}

impl Places {
    pub fn new(context: &RecordContext) -> Self {
        Self {
            classifier: Classifier::new(&context.workspace.extent().top),
            outside_git_folder: context.workspace.outside_git_folder(),
            caches: LazyCell::new(refillable_caches),
            context: context.clone(),
        }
    }

    pub fn of(&mut self, real: &Path, is_folder: bool) -> Place {
        let workspace = &self.context.workspace;
        let mut place = Place::source(workspace.recorded_path(real));
        let git_folder = git_folder_of(real, self.outside_git_folder.as_deref());
        if self.context.written.contains(real) && git_folder.is_none() {
            return place;
        }
        let is_inside = is_within(real, &workspace.extent().top);
        let is_own_git = self
            .outside_git_folder
            .iter()
            .any(|own| is_within(real, own));
        if !is_inside && !is_own_git {
            return self.outside(real, place);
        }
        let found = self.classifier.classify(real, is_folder);
        place.is_ignored = found.class != Class::Source;
        // A server adds to its log all the time, which must not stand in the way of an undo.
        let is_log = found.class == Class::Ignored && has_extension(real, &["log", "pid"]);
        if found.class.is_built() || (is_log && git_folder.is_none() && !is_folder) {
            place.area = Area::Built { depth: found.depth };
            place.rank = if found.is_certain {
                Rank::Built
            } else {
                Rank::LikelyBuilt
            };
            place.is_unread = true;
        } else if let Some(folder) = git_folder {
            place.area = Area::Git {
                depth: depth(real, folder),
            };
            let file = git_file(real, place.area);
            place.is_unread = !matches!(file, Some(GitFile::Setting | GitFile::Progress));
            if matches!(file, Some(GitFile::Note | GitFile::Log)) {
                place.rank = Rank::LikelyBuilt;
            }
        }
        place
    }

    fn outside(&self, real: &Path, place: Place) -> Place {
        let (area, rank) = match self.caches.iter().find(|cache| is_within(real, cache)) {
            Some(cache) => (
                Area::Built {
                    depth: depth(real, cache),
                },
                Rank::LikelyBuilt,
            ),
            None => (Area::Outside, Rank::History),
        };
        Place {
            area,
            rank,
            is_unread: true,
            is_outside: true,
            ..place
        }
    }
}

impl Place {
    pub fn source(path: PathBuf) -> Self {
        Self {
            path,
            area: Area::Source,
            rank: Rank::History,
            is_unread: false,
            is_ignored: false,
            is_outside: false,
        }
    }

    /// Whether its copy can be given up without asking.
    pub fn may_yield(&self) -> bool {
        self.rank != Rank::History
    }

    /// Whether the file with this stamp is known by its metadata alone.
    pub fn leaves_unread(&self, real: &Path, stamp: &FileStamp, max_bytes: u64) -> bool {
        let may_be_program = self.is_ignored && (stamp.mode & 0o111 != 0 || cfg!(windows));
        stamp.kind.is_file()
            && (self.is_unread || stamp.length > max_bytes || (may_be_program && is_program(real)))
    }

    /// What is at the path, which has this stamp. A socket or a pipe counts as nothing.
    pub fn read(&self, real: &Path, stamp: Option<&FileStamp>, max_bytes: u64) -> Node {
        let Some(stamp) = stamp.filter(|stamp| stamp.has_content()) else {
            return Node::Absent;
        };
        let unread = || Node::Unread {
            file: stamp.as_unread(),
            source: real.into(),
        };
        if self.leaves_unread(real, stamp, max_bytes) {
            return unread();
        }
        // A file that cannot be read can still be given a further name.
        Node::read(real, "", max_bytes).unwrap_or_else(|_| unread())
    }

    pub fn change(&self, before: FileState, after: FileState) -> Change {
        let is_program =
            |state: &FileState| state.unread().is_some_and(|file| file.mode & 0o111 != 0);
        let area = match self.area {
            Area::Source if self.is_ignored && is_program(&after) => Area::Built { depth: 0 },
            area => area,
        };
        Change {
            by_command: true,
            area,
            ..Change::new(&self.path, before, after)
        }
    }
}

/// What a path in this area is to git. Returns `None` unless it lies in a git folder.
pub fn git_file(path: &Path, area: Area) -> Option<GitFile> {
    let Area::Git { .. } = area else { return None };
    Some(GitFile::of(path.strip_prefix(area.folder(path)?).ok()?))
}

fn depth(path: &Path, folder: &Path) -> usize {
    path.strip_prefix(folder)
        .map_or(0, |inside| inside.iter().count())
}

fn is_program(file: &Path) -> bool {
    let mut start = [0; 4];
    let read = File::open(file).and_then(|mut file| file.read_exact(&mut start));
    read.is_ok() && PROGRAM_MARKS.iter().any(|mark| start.starts_with(mark))
}
