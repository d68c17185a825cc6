//! Keeps a sandboxed command from leaving a hook or a setting that git would later run outside the
//! sandbox.
//!
//! In the git folders that the user had, such a call is refused. Elsewhere only the result tells: an
//! install writes the project's hooks again just as they were, and a copy of a repository has to
//! write its settings. There a change is taken back once the command has ended.

mod runnables;
mod take_back;

use std::path::Path;
use std::sync::Arc;

use runnables::{Runnable, Runnables};
pub use take_back::UsersVersions;

use crate::files::Node;
use crate::process::{FileCall, HeldCommand, Ruling, Witness};
use crate::workspace::{Workspace, added_program};

const MAX_CONFIG_BYTES: u64 = 10_000_000;

/// Refuses such a call, and shows every other to the witness behind it.
pub struct GitGuard<W> {
    workspace: Arc<Workspace>,
    runnables: Runnables,
    next: W,
}

impl<W: Witness> Witness for GitGuard<W> {
    fn before(&mut self, call: &FileCall, command: &HeldCommand) -> Ruling {
        match self.objection(call) {
            Some(what) => Ruling::Refuse(what),
            None => self.next.before(call, command),
        }
    }
}

impl<W> GitGuard<W> {
    pub fn new(workspace: Arc<Workspace>, versions: &UsersVersions, next: W) -> Self {
        Self {
            runnables: Runnables::new(&workspace, versions.began),
            workspace,
            next,
        }
    }

    /// Says what the command would be doing, if that is not allowed.
    fn objection(&mut self, call: &FileCall) -> Option<String> {
        match call {
            FileCall::MakeFolder(_) => None,
            // Only an empty folder can be removed.
            FileCall::Remove(path) => self.against_removal(path).filter(|_| !path.is_dir()),
            FileCall::Write(path) | FileCall::MakeLink(path) => self.against_write(path),
            FileCall::SetMode(path) => self.against_arrival(path, path).filter(|_| !path.is_dir()),
            FileCall::Rename { from, to } => self
                .against_removal(from)
                .or_else(|| self.against_arrival(from, to)),
            FileCall::Exchange(first, second) => self
                .against_write(first)
                .or_else(|| self.against_write(second)),
            // Either name could be written later.
            FileCall::HardLink { from, to } => from
                .iter()
                .chain([to])
                .find_map(|path| self.against_write(path)),
        }
    }

    /// A hook of the project's own repository may be a guard of the user's.
    fn against_removal(&mut self, real: &Path) -> Option<String> {
        let is_hook = self.runnables.in_users_git_folder(real)? == Runnable::Hook;
        (is_hook && self.runnables.is_in_own_git_folder(real))
            .then(|| format!("removing {}", self.workspace.show(real)))
    }

    /// Nobody can tell yet what the path is going to hold.
    fn against_write(&mut self, real: &Path) -> Option<String> {
        let runnable = self.runnables.in_users_git_folder(real)?;
        let shown = self.workspace.show(real);
        Some(match runnable {
            Runnable::Hook => format!("writing the git hook {shown}"),
            Runnable::Settings => format!("writing {shown} other than by `git config`"),
            Runnable::Redirection => format!("writing {shown}"),
        })
    }

    /// Judges what is at `from`, as if it were at `to`.
    fn against_arrival(&mut self, from: &Path, to: &Path) -> Option<String> {
        if self.runnables.in_users_git_folder(to)? != Runnable::Settings {
            return self.against_write(to);
        }
        let [old, new] =
            [to, from].map(|path| Node::read(path, "", MAX_CONFIG_BYTES).unwrap_or(Node::Absent));
        let Some(new) = new.bytes() else {
            return self.against_write(to);
        };
        let setting = added_program(old.bytes().unwrap_or_default(), new)?;
        Some(format!("setting {setting} in {}", self.workspace.show(to)))
    }
}
