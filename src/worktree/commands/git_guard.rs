//! Keeps a sandboxed command from leaving a hook or a setting that git would later run outside the
//! sandbox.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use crate::effect::{ChangeSet, FileChange};
use crate::files::{FileStamp, Node, has_extension, list_below};
use crate::process::{FileCall, HeldCommand, Ruling, Witness};
use crate::recording::Recording;
use crate::tree::{Change, FileState};
use crate::workspace::{
    Class, Classifier, GitObjects, Repository, Workspace, added_program, git_folder_of,
};
use crate::worktree::Worktree;

/// Refuses such a call, and shows every other to the witness behind it.
pub struct GitGuard<W> {
    judge: Judge,
    next: W,
}

/// Tells what would run later.
struct Judge {
    workspace: Arc<Workspace>,
    outside_git_folder: Option<PathBuf>,
    classifier: Classifier,
}

/// What a path is about to get.
enum Content<'a> {
    Folder,
    /// A file with these bytes takes the place of one with those.
    File {
        old: &'a [u8],
        new: &'a [u8],
    },
    /// It is a link, or it has yet to be written.
    Unknown,
}

impl<W> GitGuard<W> {
    pub fn new(workspace: Arc<Workspace>, next: W) -> Self {
        Self {
            judge: Judge::new(workspace),
            next,
        }
    }
}

impl<W: Witness> Witness for GitGuard<W> {
    fn before(&mut self, call: &FileCall, command: &HeldCommand) -> Ruling {
        match self.judge.of_call(call) {
            Some(what) => Ruling::Refuse(what),
            None => self.next.before(call, command),
        }
    }
}

impl Judge {
    fn new(workspace: Arc<Workspace>) -> Self {
        Self {
            outside_git_folder: workspace.outside_git_folder(),
            classifier: Classifier::new(&workspace.extent().top),
            workspace,
        }
    }

    fn of_call(&mut self, call: &FileCall) -> Option<String> {
        match call {
            FileCall::MakeFolder(_) => None,
            FileCall::Remove(path) if path.ends_with("hooks") => None,
            FileCall::Remove(path) => self.of_removal(path),
            FileCall::Write(path) | FileCall::MakeLink(path) => self.of(path, &Content::Unknown),
            FileCall::SetMode(path) => self.of_arrival(path, path),
            FileCall::Rename { from, to } => {
                self.of_removal(from).or_else(|| self.of_move(from, to))
            }
            FileCall::Exchange(first, second) => self
                .of_move(first, second)
                .or_else(|| self.of_move(second, first)),
            // Either name could be written later.
            FileCall::HardLink { from, to } => from
                .iter()
                .chain([to])
                .find_map(|path| self.of(path, &Content::Unknown)),
        }
    }

    /// A hook may be a guard of the user's.
    fn of_removal(&mut self, real: &Path) -> Option<String> {
        let folder = git_folder_of(real, self.outside_git_folder.as_deref())?;
        let is_guarded = is_hook_or_its_folder(real.strip_prefix(folder).ok()?)
            && self.is_users_repository(folder);
        is_guarded.then(|| format!("removing {}", self.workspace.show(real)))
    }

    fn of_move(&mut self, from: &Path, to: &Path) -> Option<String> {
        self.of_arrival(from, to).or_else(|| {
            let is_folder = FileStamp::at(from)?.kind.is_dir();
            let inside = is_folder.then(|| list_below(from, usize::MAX))??;
            inside.iter().find_map(|(path, _)| {
                self.of_arrival(path, &to.join(path.strip_prefix(from).ok()?))
            })
        })
    }

    /// Judges what is at `from`, as if it were at `to`.
    fn of_arrival(&mut self, from: &Path, to: &Path) -> Option<String> {
        const MAX_BYTES: u64 = 10_000_000;
        // Hardly any path is worth reading for this.
        self.of(to, &Content::Unknown)?;
        let [old, new] = [to, from].map(|path| Node::read(path, "", MAX_BYTES).ok());
        self.of(to, &Content::of(old.as_ref(), new.as_ref()))
    }

    /// Says what a command would be doing, if giving the path this content is not allowed.
    fn of(&mut self, real: &Path, content: &Content<'_>) -> Option<String> {
        let folder = git_folder_of(real, self.outside_git_folder.as_deref())?;
        let inside = real.strip_prefix(folder).ok()?;
        let shown = self.workspace.show(real);
        let what = match (inside.to_str(), content) {
            (_, Content::Folder) => return None,
            _ if is_hook_or_its_folder(inside) => {
                format!("writing the git hook {shown}")
            }
            (Some("config" | "config.worktree"), Content::File { old, new }) => {
                format!("setting {} in {shown}", added_program(old, new)?)
            }
            (Some("config" | "config.worktree"), Content::Unknown) => {
                format!("writing {shown} other than by `git config`")
            }
            // These would lead git to the hooks and settings of another folder.
            (Some("commondir"), _) if folder.ends_with(".git") => format!("writing {shown}"),
            (Some(""), _) if real == self.workspace.top().join(".git") => {
                format!("writing {shown}")
            }
            _ => return None,
        };
        self.is_users_repository(folder).then_some(what)
    }

    /// Tests and package managers make repositories of their own, in ignored or temporary folders.
    fn is_users_repository(&mut self, git_folder: &Path) -> bool {
        if self
            .outside_git_folder
            .iter()
            .any(|own| git_folder.starts_with(own))
        {
            return true;
        }
        let main = git_folder
            .ancestors()
            .find(|folder| folder.ends_with(".git"));
        main.and_then(Path::parent).is_some_and(|top| {
            top.starts_with(&self.workspace.extent().top)
                && self.classifier.classify(top, true).class == Class::Source
        })
    }
}

impl<'a> Content<'a> {
    fn of(old: Option<&'a Node>, new: Option<&'a Node>) -> Self {
        match new {
            Some(Node::Folder { .. }) => Self::Folder,
            Some(Node::File { bytes, .. }) => Self::File {
                old: old.and_then(Node::bytes).unwrap_or_default(),
                new: bytes,
            },
            _ => Self::Unknown,
        }
    }
}

/// Takes back what could not be refused, and returns the warning for that. A system that holds no
/// calls refuses none. And an install writes the project's own hooks again just as they were, so
/// only the result tells whether a write there is a change. This blocks.
pub fn take_back(
    recording: &mut Recording,
    worktree: &Worktree,
    began: SystemTime,
) -> Option<String> {
    if recording.delta.is_empty() {
        return None;
    }
    let (workspace, blobs) = (worktree.workspace(), worktree.blobs());
    let hooks = workspace.repository().and_then(Repository::hooks_folder);
    let mut judge = LazyCell::new(|| Judge::new(Arc::clone(&workspace)));
    let mut files = Vec::new();
    let mut runs_later = |change: &Change| {
        let has_file = !matches!(change.after, FileState::Absent | FileState::Folder { .. });
        let location = has_file.then(|| workspace.locate_entry(&change.path))??;
        let real = location.real();
        let is_hook = hooks
            .as_deref()
            .is_some_and(|hooks| is_hook_in(hooks, real));
        if !is_hook {
            judge.of(real, &Content::Unknown)?;
        }
        let (old, new) = (
            blobs.node(&change.before)?,
            Node::read(real, "", u64::MAX).ok()?,
        );
        if !is_hook {
            judge.of(real, &Content::of(Some(&old), Some(&new)))?;
        }
        if is_hook
            && new
                .bytes()
                .is_some_and(|bytes| is_users_version(bytes, &workspace, began))
        {
            return None;
        }
        files.push(FileChange::new(location, new, old));
        Some(change.path.clone())
    };
    let paths = Vec::from_iter(recording.delta.iter().filter_map(&mut runs_later));
    if paths.is_empty() {
        return None;
    }
    let changes = ChangeSet::new(files);
    let names = changes.paths().join(", ");
    if worktree.write(&changes, &CancellationToken::new()).is_err() {
        return Some(format!(
            "a command changed {names}, which git runs outside the sandbox; check that you want that"
        ));
    }
    recording
        .delta
        .0
        .retain(|change| !paths.contains(&change.path));
    Some(format!(
        "a command's change to {names} was taken back, since git would run it outside the sandbox"
    ))
}

/// Whether git had this content before the session `began`, as when a checkout brings another
/// branch's version of a hook.
fn is_users_version(bytes: &[u8], workspace: &Workspace, began: SystemTime) -> bool {
    let is_old = |repository: &Repository| {
        let (hash, folder) = (
            repository.config().hash(),
            repository.common_folder().join("objects"),
        );
        let id = gix_object::compute_hash(hash, gix_object::Kind::Blob, bytes)
            .ok()?
            .to_string();
        let (start, rest) = id.split_at_checked(2)?;
        let loose = FileStamp::at(&folder.join(start).join(rest));
        let is_new = loose.is_some_and(|loose| loose.created.or(loose.modified) > Some(began));
        Some(!is_new && GitObjects::at(&folder, hash)?.has(&id))
    };
    workspace.repository().and_then(is_old).unwrap_or(false)
}

/// `inside` starts at a git folder. Git never runs its samples.
fn is_hook_or_its_folder(inside: &Path) -> bool {
    inside.starts_with("hooks") && !has_extension(inside, &["sample"])
}

/// The hooks that husky installs in its folder `_` run those of the folder above.
fn is_hook_in(hooks: &Path, real: &Path) -> bool {
    let is_in_husky = hooks.ends_with("_") && real.parent() == hooks.parent();
    let name = real.file_name().unwrap_or_default().as_encoded_bytes();
    // No hook's name has a dot, and so neither a sample nor a `README.md` is one.
    (real.parent() == Some(hooks) || is_in_husky) && !name.contains(&b'.')
}
