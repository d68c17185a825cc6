//! Reads both versions of each file that git names as changed.
//!
//! Git only names the files. Their bytes come from its objects and from the disk, so that they are
//! decoded and compared as in any other review.

use std::path::Path;
use std::sync::Arc;

use gix_hash::ObjectId;

use crate::effect::{FileChange, FileDiff};
use crate::files::Node;
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::tree::show_relative;
use crate::workspace::{GitObjects, PathError, Repository, Workspace};

/// A file that does not fit into what is left of this is named, without its lines.
const MAX_TOTAL_BYTES: u64 = 64_000_000;
/// A larger file that git does not know is most likely data.
const MAX_NEW_FILE_BYTES: u64 = 1_000_000;
/// Further ones are only named.
const MAX_NEW_FILES: usize = 1000;

const ABSENT: &str = "000000";
const LINK: &str = "120000";
const SUBMODULE: &str = "160000";

/// `changed` is the output of `git diff --raw -z`, and `untracked` that of `git ls-files -z`.
pub fn read(changed: &[u8], untracked: &[u8], workspace: &Workspace) -> Vec<FileDiff> {
    let objects = workspace.repository().and_then(Repository::objects);
    let mut reader = Reader {
        workspace,
        objects,
        room: MAX_TOTAL_BYTES,
    };
    let mut files = Vec::new();
    let fields: Vec<&[u8]> = changed.split(|&byte| byte == 0).collect();
    for pair in fields.chunks_exact(2) {
        files.extend(reader.changed_file(pair[0], pair[1]));
    }
    let names = untracked
        .split(|&byte| byte == 0)
        .filter(|name| !name.is_empty());
    for (index, name) in names.enumerate() {
        let Ok(path) = gix_path::from_byte_slice(name) else {
            continue;
        };
        files.extend(if index < MAX_NEW_FILES {
            reader.untracked_file(path)
        } else {
            reader.without_lines(path, "not in git yet")
        });
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    files
}

/// Reads the patch of one file whose one hunk has all its lines. Returns `None` if it has no hunk.
pub fn from_whole_patch(patch: &[u8]) -> Option<Arc<Diff>> {
    let mut lines = patch.split_inclusive(|&byte| byte == b'\n');
    lines.find(|line| line.starts_with(b"@@"))?;
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for line in lines {
        let (&mark, text) = line.split_first()?;
        if matches!(mark, b' ' | b'-') {
            old.extend(text);
        }
        if matches!(mark, b' ' | b'+') {
            new.extend(text);
        }
    }
    let text = |bytes| Some(Arc::clone(TextFile::decode(bytes)?.view()));
    Some(Arc::new(Diff::new(text(old)?, text(new)?)))
}

struct Reader<'a> {
    workspace: &'a Workspace,
    objects: Option<GitObjects>,
    /// This many more bytes may be read.
    room: u64,
}

impl Reader<'_> {
    /// `header` is `:OLD_MODE NEW_MODE OLD_ID NEW_ID STATUS`.
    fn changed_file(&mut self, header: &[u8], name: &[u8]) -> Option<FileDiff> {
        let path = gix_path::from_byte_slice(name).ok()?;
        let mut words = str::from_utf8(header)
            .ok()?
            .trim_start_matches(':')
            .split(' ');
        let (old_mode, new_mode, old_id) = (words.next()?, words.next()?, words.next()?);
        if old_mode == SUBMODULE || new_mode == SUBMODULE {
            return self.without_lines(path, "submodule");
        }
        let before = self.in_git(old_mode, old_id);
        let mut after = if new_mode == ABSENT {
            Some(Node::Absent)
        } else {
            self.on_disk(path, self.room)
        };
        if let Some(Node::File { mode, .. }) = &mut after {
            *mode = permissions(new_mode);
        }
        self.compare(path, before, after)
    }

    fn untracked_file(&mut self, path: &Path) -> Option<FileDiff> {
        let after = self.on_disk(path, self.room.min(MAX_NEW_FILE_BYTES));
        let mut file = self.compare(path, Some(Node::Absent), after)?;
        file.label += ", not in git yet";
        Some(file)
    }

    fn compare(
        &mut self,
        path: &Path,
        before: Option<Node>,
        after: Option<Node>,
    ) -> Option<FileDiff> {
        let (Some(before), Some(after)) = (before, after) else {
            return self.without_lines(path, "too large, or unreadable");
        };
        let bytes: usize = [&before, &after]
            .into_iter()
            .filter_map(Node::bytes)
            .map(<[u8]>::len)
            .sum();
        self.room = self.room.saturating_sub(bytes as u64);
        let location = self
            .workspace
            .locate_entry(path)
            .filter(|_| self.is_visible(path))?;
        Some(FileChange::new(location, before, after).as_shown())
    }

    fn without_lines(&self, path: &Path, label: &str) -> Option<FileDiff> {
        self.is_visible(path).then(|| FileDiff {
            path: show_relative(path),
            label: label.into(),
            diff: None,
        })
    }

    /// A review goes to a model, so it leaves out what `.redraftignore` hides.
    fn is_visible(&self, path: &Path) -> bool {
        match self.workspace.locate(&show_relative(path)) {
            Ok(_) => true,
            // A deleted file's folder may have become a file.
            Err(PathError::NotAFolder(_)) => {
                !self.workspace.hides(&self.workspace.root().join(path))
            }
            Err(_) => false,
        }
    }

    fn in_git(&self, mode: &str, id: &str) -> Option<Node> {
        if mode == ABSENT {
            return Some(Node::Absent);
        }
        let id = ObjectId::from_hex(id.as_bytes()).ok()?;
        let bytes = self.objects.as_ref()?.read(id, self.room)?;
        Some(match mode {
            LINK => Node::Link(gix_path::from_byte_slice(&bytes).ok()?.into()),
            _ => Node::File {
                bytes: Arc::new(bytes),
                mode: permissions(mode),
            },
        })
    }

    fn on_disk(&self, path: &Path, limit: u64) -> Option<Node> {
        Node::read_below(self.workspace.root(), path, "it", limit).ok()
    }
}

/// Git's own modes are compared, since it may be set to ignore those on disk.
fn permissions(mode: &str) -> Option<u32> {
    u32::from_str_radix(mode, 8).ok().map(|mode| mode & 0o777)
}
