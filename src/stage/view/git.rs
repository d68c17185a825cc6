//! Gives a stage a git of its own, from the same moment as its files.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;

use super::files::ViewFiles;
use super::git_files::GitFiles;
use super::mirror;
use crate::disk;
use crate::files::{Fingerprint, Node};
use crate::stage::book::Book;
use crate::stage::commits::STASH;
use crate::stage::error::StageError;
use crate::stage::record::OwnRef;
use crate::stage::scan::Scan;
use crate::text::short_commit;
use crate::workspace::Class;
use crate::workspace::Repository;

/// The index knows the project's inodes, so git would read every file of the view anew. It would also
/// start programs that outlive the command.
const SETTINGS: &str = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n\tfsmonitor = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";
/// A git folder that lay outside its working tree lies inside it in the view.
const SETTINGS_AT_TOP: &str = "[core]\n\tbare = false\n\tworktree = ..\n";
/// The index has the commit that is checked out among the refs, under this name.
const CHECKED_OUT: &str = "@";

/// Where a repository stands. If that has not moved, nor has a branch or a stash changed its files.
#[derive(PartialEq)]
pub struct Position {
    branch: Option<String>,
    commit: Option<String>,
    stash: Option<String>,
}

impl Position {
    pub fn of(top: &Path) -> Option<Self> {
        Repository::at(top).map(|repository| Self {
            branch: repository.branch_ref(),
            commit: repository.head_commit(),
            stash: repository.commit_of(STASH),
        })
    }
}

/// Gives the view what has changed in the project's git folders. The user's version of a file wins,
/// and a ref of the stage's that it replaces gets another name.
pub fn follow_project(
    view: &mut ViewFiles,
    book: &mut Book,
    project: &Scan,
) -> Result<(), StageError> {
    let files = GitFiles::of(&view.top, project);
    let mut kept_indexes = Vec::new();
    let mut users_refs = BTreeMap::new();
    for (folder, repository) in &files.folders {
        let refs = refs_of(repository);
        let given = view
            .index
            .refs
            .get(folder)
            .and_then(|given| given.get(CHECKED_OUT));
        if given != refs.get(CHECKED_OUT) {
            // The merged files fit the user's commit, so the view has to stand on that.
            let branch = repository.branch_ref().unwrap_or_default();
            for name in ["HEAD", "index", &branch] {
                if let Some(given) = view.index.paths.get_mut(&folder.join(name)) {
                    given.in_project = Fingerprint::default();
                }
            }
        } else if given != refs_of(&in_view(view, folder)).get(CHECKED_OUT) {
            kept_indexes.push(folder.join("index"));
        }
        if repository.has_reftable() {
            replace_tables_together(view, &files, &folder.join("reftable"));
        }
        remove_outdated_refs(view, &files, folder, &refs);
        users_refs.insert(folder.clone(), refs);
    }
    let stays = |_: &ViewFiles, path: &Path| {
        kept_indexes.iter().any(|index| index == path)
            || book
                .record
                .entries
                .get(path)
                .is_some_and(|entry| entry.holds_work())
    };
    let copied = mirror::update(
        view,
        &files.originals,
        |given| given.class == Class::Git,
        stays,
        None,
    )?;
    view.borrowed.clear();
    for (folder, repository) in &files.folders {
        let set_up = set_up(
            view,
            folder,
            repository,
            copied.contains(&folder.join("config")),
        );
        set_up.map_err(StageError::at(view.own.join(folder)))?;
    }
    for own in &mut book.record.own_refs {
        let users = users_refs.get(&own.git_folder);
        let restored = restore(view, own, users.unwrap_or(&BTreeMap::new()));
        book.is_unsaved |= restored.map_err(StageError::at(view.own.join(&own.git_folder)))?;
    }
    view.is_index_unsaved |= view.index.refs != users_refs;
    view.index.refs = users_refs;
    Ok(())
}

/// A ref that git in the stage has written is a file, which would hide that the user has since deleted
/// that ref, or moved and packed it.
fn remove_outdated_refs(
    view: &ViewFiles,
    files: &GitFiles,
    folder: &Path,
    users: &BTreeMap<String, String>,
) {
    for (name, commit) in view.index.refs.get(folder).into_iter().flatten() {
        let path = folder.join(name);
        if name.starts_with("refs/")
            && users.get(name) != Some(commit)
            && !files.originals.contains_key(&path)
        {
            let _ = disk::put(&view.root.join(path), &Node::Absent);
        }
    }
}

/// The user's list of tables may name some that git in the stage has joined and deleted.
fn replace_tables_together(view: &mut ViewFiles, files: &GitFiles, folder: &Path) {
    let list = folder.join("tables.list");
    let users = files
        .originals
        .get(&list)
        .map(|list| Fingerprint::of(&list.stamp));
    if !view
        .given(&list)
        .zip(users)
        .is_some_and(|(given, users)| given.in_project.matches(users))
    {
        for (_, given) in view
            .index
            .paths
            .iter_mut()
            .filter(|(path, _)| path.starts_with(folder))
        {
            given.in_project = Fingerprint::default();
        }
    }
}

/// Has a view that is opened again borrow from where the project is now.
pub fn borrow_again(view: &mut ViewFiles) {
    for folder in Vec::from_iter(view.index.refs.keys().cloned()) {
        // On a full disk the view keeps what it had.
        let _ = set_up(view, &folder, &in_project(view, &folder), false);
    }
}

/// Puts back a ref of the stage's that the user's files have replaced. Returns whether it had to.
fn restore(
    view: &ViewFiles,
    own: &mut OwnRef,
    users: &BTreeMap<String, String>,
) -> io::Result<bool> {
    let repository = in_view(view, &own.git_folder);
    if own.is_out_of_view || repository.commit_of(&own.name).as_ref() == Some(&own.commit) {
        return Ok(false);
    }
    if own.name == "HEAD" || users.contains_key(&own.name) {
        let name = own
            .name
            .trim_start_matches("refs/")
            .trim_start_matches("heads/")
            .to_lowercase();
        let folder = if own.name.starts_with("refs/tags/") {
            "refs"
        } else {
            "refs/heads"
        };
        own.name = format!("{folder}/{name}-in-stage-{}", short_commit(&own.commit));
    }
    if repository.has_reftable() {
        own.is_out_of_view = true;
    } else {
        write(
            &repository.git_folder.join(&own.name),
            format!("{}\n", own.commit).into(),
        )?;
    }
    Ok(true)
}

fn set_up(
    view: &mut ViewFiles,
    folder: &Path,
    repository: &Repository,
    is_config_new: bool,
) -> io::Result<()> {
    let real = dunce::canonicalize(repository.common_folder())?;
    let borrowed = match real.strip_prefix(&view.top) {
        Ok(inside) => view.project_for_commands.join(inside),
        Err(_) => real.clone(),
    };
    view.borrowed.push(borrowed.clone());
    let own = view.root.join(folder);
    if !own.is_dir() {
        return Ok(());
    }
    let alternates = own.join("objects/info/alternates");
    let line = [
        borrowed.join("objects").as_os_str().as_encoded_bytes(),
        b"\n",
    ]
    .concat();
    if disk::load(&alternates).ok().as_ref() != Some(&line) {
        write(&alternates, line)?;
        if real.join("annex/objects").is_dir() {
            disk::put(
                &own.join("annex/objects"),
                &Node::Link(borrowed.join("annex/objects").into()),
            )?;
        }
    }
    if is_config_new {
        let mut config = disk::load(&own.join("config"))?;
        config.extend(SETTINGS.as_bytes());
        if folder == Path::new(".git") && real != view.top.join(".git") {
            config.extend(SETTINGS_AT_TOP.as_bytes());
        }
        write(&own.join("config"), config)?;
    }
    Ok(())
}

fn write(path: &Path, bytes: Vec<u8>) -> io::Result<()> {
    disk::put(
        path,
        &Node::File {
            bytes: Arc::new(bytes),
            mode: None,
        },
    )
}

fn refs_of(repository: &Repository) -> BTreeMap<String, String> {
    let mut refs = repository.refs();
    let (branch, commit) = (repository.branch_ref(), repository.head_commit());
    let checked_out = format!(
        "{} {}",
        branch.unwrap_or_default(),
        commit.unwrap_or_default()
    );
    refs.insert(CHECKED_OUT.into(), checked_out);
    refs
}

pub fn in_view(view: &ViewFiles, folder: &Path) -> Repository {
    Repository {
        top: view.root.clone(),
        git_folder: view.root.join(folder),
    }
}

pub fn in_project(view: &ViewFiles, folder: &Path) -> Repository {
    let at_top = Repository::at(&view.top).filter(|_| folder == Path::new(".git"));
    at_top.unwrap_or_else(|| Repository {
        top: view.top.clone(),
        git_folder: view.top.join(folder),
    })
}
