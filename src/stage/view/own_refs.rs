//! Finds what has been done with git in a view, since no apply takes that.

use std::path::{Path, PathBuf};

use super::files::ViewFiles;
use super::git::{in_project, in_view};
use super::observer::Observer;
use crate::conversation::Caution;
use crate::files::{entries_in, read_bytes};
use crate::stage::commits::{DETACHED, EARLIER_STASH, STASH};
use crate::stage::record::OwnRef;
use crate::stage::scan::Scan;
use crate::text::short_commit;
use crate::workspace::Class;
use crate::workspace::Repository;

const MAX_REFLOG_BYTES: u64 = 100_000_000;

/// A stash takes the user's uncommitted work out of the files, and no apply carries it over. So what
/// changes along with a stash has a caution, until that is popped.
pub fn follow_stash(observer: &mut Observer<'_>) {
    let folders = Vec::from_iter(observer.view.index.refs.keys().cloned());
    let view = &*observer.view;
    let stash_in = |folder: &PathBuf| {
        let commit = in_view(view, folder).commit_of(STASH)?;
        let own = OwnRef {
            git_folder: folder.clone(),
            name: STASH.into(),
            commit,
            is_out_of_view: false,
        };
        is_own(view, &own).then_some(own)
    };
    let stashes: Vec<OwnRef> = folders.iter().filter_map(stash_in).collect();
    let record = &mut observer.book.record;
    let is_new = stashes.iter().any(|stash| !record.own_refs.contains(stash));
    let known = record
        .own_refs
        .extract_if(.., |own| own.name == STASH && !own.is_out_of_view)
        .count();
    observer.book.is_unsaved |= is_new || known != stashes.len();
    let is_gone = stashes.is_empty() && known > 0;
    // A pop changes the files back. A drop changes none, so they keep their caution.
    for path in observer.changed.keys() {
        let Some(entry) = record.entries.get_mut(path) else {
            continue;
        };
        if is_new && entry.is_change() {
            entry.add_caution(Caution::Stashed);
        } else if is_gone {
            entry
                .cautions
                .retain(|caution| *caution != Caution::Stashed);
        }
    }
    record.own_refs.extend(stashes);
}

pub fn find(observer: &mut Observer<'_>, scan: &Scan) {
    let view = &*observer.view;
    let made = scan.sorted(|found| found.class == Class::Git && found.stamp.kind.is_dir());
    let made = made
        .into_iter()
        .map(|(path, _)| path)
        .filter(|path| !view.index.refs.contains_key(*path));
    let mut own_refs = observer.book.record.own_refs.clone();
    own_refs.retain(|own| own.is_out_of_view);
    for folder in view.index.refs.keys().chain(made) {
        for (name, commit) in in_view(view, folder).refs() {
            let own = OwnRef {
                git_folder: folder.clone(),
                name,
                commit,
                is_out_of_view: false,
            };
            if is_own(view, &own) {
                own_refs.push(own);
            }
        }
        for (prefix, commit) in commits_without_ref(&view.root.join(folder)) {
            let own = OwnRef {
                git_folder: folder.clone(),
                name: format!("{prefix}{}", short_commit(&commit)),
                commit,
                is_out_of_view: false,
            };
            let is_known = own_refs.iter().any(|known| known.commit == own.commit);
            if !is_known && !project_has_commit(view, &own) {
                own_refs.push(own);
            }
        }
    }
    observer.book.is_unsaved |= observer.book.record.own_refs != own_refs;
    observer.book.record.own_refs = own_refs;
}

/// A ref is the stage's own if it has a new name, or a commit that the project lacks.
fn is_own(view: &ViewFiles, own: &OwnRef) -> bool {
    let given = view
        .index
        .refs
        .get(&own.git_folder)
        .and_then(|refs| refs.get(&own.name));
    if given == Some(&own.commit) {
        return false;
    }
    let repository = in_project(view, &own.git_folder);
    let has_new_name =
        given.is_none() && own.name != "HEAD" && repository.commit_of(&own.name).is_none();
    has_new_name || !project_has_commit(view, own)
}

fn project_has_commit(view: &ViewFiles, own: &OwnRef) -> bool {
    let objects = in_project(view, &own.git_folder).objects();
    objects.is_some_and(|objects| objects.has(&own.commit))
}

/// The stashes below the newest, and what was committed on no branch and then left or in another
/// worktree. Each comes with the start of a name for it.
fn commits_without_ref(git_folder: &Path) -> Vec<(&'static str, String)> {
    let mut commits = Vec::new();
    for stash in reflog(&git_folder.join("logs").join(STASH)) {
        commits.push((EARLIER_STASH, stash.new_oid.to_string()));
    }
    for pair in reflog(&git_folder.join("logs/HEAD")).windows(2) {
        let (made, next) = (&pair[0], &pair[1]);
        // Git names a commit here, and no branch, only when it leaves a detached `HEAD`.
        let leaving = format!("checkout: moving from {} ", made.new_oid);
        if made.message.starts_with(b"commit") && next.message.starts_with(leaving.as_bytes()) {
            commits.push((DETACHED, made.new_oid.to_string()));
        }
    }
    for worktree in entries_in(&git_folder.join("worktrees")) {
        let worktree = Repository {
            top: git_folder.into(),
            git_folder: worktree.path(),
        };
        commits.extend(worktree.commit_of("HEAD").map(|commit| (DETACHED, commit)));
    }
    commits
}

fn reflog(file: &Path) -> Vec<gix_ref::log::Line> {
    let bytes = read_bytes(file, "", MAX_REFLOG_BYTES)
        .ok()
        .flatten()
        .unwrap_or_default();
    let lines = gix_ref::file::log::iter::forward(&bytes).flatten();
    lines.map(|line| line.to_owned()).collect()
}

/// An apply would take a repository's files away from its git data, or bring files that are of no use
/// without theirs. A new repository that has its data in itself is none of those.
pub fn follow_other_repositories(observer: &mut Observer<'_>, scan: &Scan) {
    let view = &*observer.view;
    let is_gone = |path: &&PathBuf| view.root.join(path).symlink_metadata().is_err();
    let gone = view
        .index
        .paths
        .keys()
        .filter(|path| path.ends_with(".git"))
        .filter(is_gone);
    let links = scan.sorted(|found| found.class == Class::Git && found.stamp.kind.is_file());
    let new_links = links
        .into_iter()
        .map(|(path, _)| path)
        .filter(|path| view.given(path).is_none());
    let mut paths = Vec::new();
    for folder in gone.chain(new_links).filter_map(|git| git.parent()) {
        if folder != Path::new("") {
            let changes = observer
                .book
                .record
                .entries_below(folder)
                .filter(|(_, entry)| entry.is_change());
            paths.extend(changes.map(|(path, _)| path.clone()));
        }
    }
    for path in paths {
        observer.update(&path, |entry| entry.add_caution(Caution::OtherRepository));
    }
}
