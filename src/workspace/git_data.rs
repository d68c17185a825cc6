//! Reads the refs, the stashes and the index of one git folder.

use std::collections::BTreeSet;
use std::path::Path;

use gix_index::entry::Flags;

use super::repository::{Repository, index_at};
use crate::conversation::{GitData, IndexEntry, IndexMark, Stash};

const STASH: &str = "refs/stash";
/// Git's maintenance fetches into these by itself.
const PREFETCHED: &str = "refs/prefetch/";

const MARKS: [(Flags, IndexMark); 3] = [
    (Flags::SKIP_WORKTREE, IndexMark::SkipWorktree),
    (Flags::ASSUME_VALID, IndexMark::AssumeUnchanged),
    (Flags::INTENT_TO_ADD, IndexMark::IntentToAdd),
];

/// A folder that is no repository, or whose index is damaged, has no data at all.
pub fn read_git_data(git_folder: &Path) -> GitData {
    let repository = Repository::of_git_folder(git_folder);
    let (Some(head), Some(index)) = (
        repository.target_of("HEAD"),
        read_index(&repository.index_file(), &repository),
    ) else {
        return GitData::default();
    };
    let mut data = GitData {
        head: Some(head),
        commit: repository.head_commit(),
        index,
        ..GitData::default()
    };
    // A linked working tree shares its refs, and they count as the common folder's.
    if repository.common_folder() == git_folder {
        data.refs = repository.refs();
        data.refs
            .retain(|name, _| name != "HEAD" && !name.starts_with(PREFETCHED));
        if data.refs.remove(STASH).is_some() {
            data.stashes = super::reftable::stashes(git_folder)
                .unwrap_or_else(|| stashes_in_files(git_folder));
        }
    }
    data
}

/// Reads an index of this repository, which need not be its usual one. Returns `None` if that is
/// damaged.
pub fn read_index(file: &Path, repository: &Repository) -> Option<BTreeSet<IndexEntry>> {
    let Ok(found) = file.metadata() else {
        return Some(BTreeSet::new());
    };
    let Some(index) = index_at(file, repository.config().hash()) else {
        // An index with no entry is a header and a checksum, of one of two lengths.
        return matches!(found.len(), 32 | 44).then(BTreeSet::new);
    };
    let entries = index.entries().iter().filter_map(|entry| {
        Some(IndexEntry {
            path: gix_path::from_bstr(entry.path(&index)).ok()?.into(),
            stage: entry.stage_raw(),
            mode: entry.mode.bits(),
            object: entry.id.to_string(),
            mark: MARKS
                .iter()
                .find(|(flag, _)| entry.flags.contains(*flag))
                .map(|(_, mark)| *mark),
        })
    });
    Some(entries.collect())
}

fn stashes_in_files(git_folder: &Path) -> Vec<Stash> {
    let log = std::fs::read(git_folder.join("logs").join(STASH)).unwrap_or_default();
    let lines = gix_ref::file::log::iter::forward(&log).flatten();
    let stashes = lines.map(|line| Stash {
        commit: line.new_oid.to_string(),
        message: line.message.to_string(),
    });
    stashes.collect()
}
