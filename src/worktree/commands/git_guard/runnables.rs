//! Tells which files can make git run something.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::files::{FileStamp, entries_in, has_extension, resolve};
use crate::workspace::{Class, Classifier, Repository, Workspace, git_folder_of};

/// How a file can make git run something.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runnable {
    Hook,
    Settings,
    /// It leads git to the hooks and settings of another folder.
    Redirection,
}

/// Finds such files in git folders. All paths are real.
pub struct Runnables {
    top: PathBuf,
    own_git_folder: PathBuf,
    classifier: Classifier,
    session_began: SystemTime,
}

/// The files in the working tree to which the project's repository refers.
#[derive(Default)]
pub struct InWorkingTree {
    hooks_folder: Option<PathBuf>,
    linked_hooks: Vec<PathBuf>,
    included_settings: Vec<PathBuf>,
}

impl Runnables {
    pub fn new(workspace: &Workspace, session_began: SystemTime) -> Self {
        let top = &workspace.extent().top;
        Self {
            own_git_folder: workspace
                .outside_git_folder()
                .unwrap_or_else(|| top.join(".git")),
            classifier: Classifier::new(top),
            top: top.clone(),
            session_began,
        }
    }

    pub fn is_in_own_git_folder(&self, real: &Path) -> bool {
        real.starts_with(&self.own_git_folder)
    }

    /// What the path is, if its git folder was there before the session.
    pub fn in_users_git_folder(&mut self, real: &Path) -> Option<Runnable> {
        let (runnable, folder) = self.find(real)?;
        self.is_old(folder).then_some(runnable)
    }

    /// What the path is, in any git folder in which the user may run git.
    pub fn in_git_folder(&mut self, real: &Path) -> Option<Runnable> {
        if self.leads_to_unguarded_folder(real) {
            return Some(Runnable::Redirection);
        }
        let (runnable, folder) = self.find(real)?;
        // Tests make repositories of their own, in ignored folders.
        (self.is_old(folder) || self.class_around(folder) == Class::Source).then_some(runnable)
    }

    /// Whether it is a `.git` that names or links to a folder which [`Self::find`] would not know for
    /// git's. That of a submodule or a linked working tree lies in its parent's.
    fn leads_to_unguarded_folder(&mut self, real: &Path) -> bool {
        if !real.ends_with(".git") || !real.starts_with(&self.top) {
            return false;
        }
        let named = gix_discover::path::from_gitdir_file(real).unwrap_or_else(|_| real.into());
        let is_unguarded =
            |folder: PathBuf| git_folder_of(&folder, Some(&self.own_git_folder)).is_none();
        resolve(&self.top, &named).is_ok_and(is_unguarded)
            && self.class_around(real) == Class::Source
    }

    /// The git folder that comes with it is the outermost, so for a submodule its parent's.
    fn find<'a>(&mut self, real: &'a Path) -> Option<(Runnable, &'a Path)> {
        let is_named_otherwise = !self.own_git_folder.ends_with(".git");
        let folder = git_folder_of(real, is_named_otherwise.then_some(&self.own_git_folder))?;
        let inside = real.strip_prefix(folder).ok()?;
        let main = folder
            .ancestors()
            .find(|part| part.ends_with(".git") || *part == self.own_git_folder)?;
        let runnable = match inside.to_str() {
            _ if inside.starts_with("hooks") && !has_extension(inside, &["sample"]) => {
                Runnable::Hook
            }
            Some("config" | "config.worktree") => Runnable::Settings,
            Some("commondir") if folder == main => Runnable::Redirection,
            Some("") if real == self.top.join(".git") && !real.is_dir() => Runnable::Redirection,
            _ => return None,
        };
        let is_in_project = main.starts_with(&self.top) && !self.class_around(main).is_built();
        (is_in_project || main == self.own_git_folder).then_some((runnable, main))
    }

    fn is_old(&self, git_folder: &Path) -> bool {
        FileStamp::at(git_folder).is_some_and(|stamp| stamp.created < Some(self.session_began))
    }

    fn class_around(&mut self, git_folder: &Path) -> Class {
        self.classifier
            .classify(git_folder.parent().unwrap_or(git_folder), true)
            .class
    }
}

impl InWorkingTree {
    pub fn of(repository: &Repository) -> Self {
        let hooks_folder = repository.hooks_folder();
        let hooks = hooks_folder.iter().flat_map(|folder| entries_in(folder));
        let links = hooks
            .map(|entry| entry.path())
            .filter(|hook| hook.is_symlink());
        let real = |path: PathBuf| resolve(&repository.top, &path).ok();
        Self {
            linked_hooks: links.filter_map(real).collect(),
            included_settings: repository
                .included_files()
                .into_iter()
                .filter_map(real)
                .collect(),
            hooks_folder,
        }
    }

    pub fn find(&self, real: &Path) -> Option<Runnable> {
        if self.included_settings.iter().any(|file| file == real) {
            return Some(Runnable::Settings);
        }
        let folder = self.hooks_folder.as_deref()?;
        // No hook's name has a dot, so neither a sample nor a `README.md` is one.
        let has_hooks_name = !real.file_name()?.as_encoded_bytes().contains(&b'.');
        let is_hook = if folder.ends_with("_") {
            // All in this folder is husky's, and runs the hooks of the folder above.
            real.starts_with(folder) || (real.parent() == folder.parent() && has_hooks_name)
        } else {
            real.parent() == Some(folder) && has_hooks_name
        };
        (is_hook || self.linked_hooks.iter().any(|target| target == real)).then_some(Runnable::Hook)
    }
}
