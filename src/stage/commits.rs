//! Says what was committed in a stage, and keeps that when the stage goes.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::book::Book;
use super::error::StageError;
use super::record::OwnRef;
use crate::disk;
use crate::text::first_and_more;
use crate::tree::show_relative;
use crate::workspace::Repository;

pub const STASH: &str = "refs/stash";
/// A commit that has no ref gets one whose name starts with one of these.
pub const EARLIER_STASH: &str = "refs/stash-";
pub const DETACHED: &str = "refs/detached-";
const MAX_NAMED: usize = 5;

/// A sentence on the refs that only the stage has, if there are any.
pub fn note(own_refs: &[OwnRef]) -> Option<String> {
    let named = first_and_more(own_refs.iter().map(describe), MAX_NAMED);
    (!named.is_empty()).then(|| {
        format!(
            "Only the stage has {}. An apply takes the files, and no commit.",
            named.join(", ")
        )
    })
}

/// Makes a bare repository below `folder` for each that has refs of its own. It borrows the
/// project's objects, as the stage did. Returns what the user has to know.
pub fn keep(book: &Book, folder: &Path) -> Result<Option<String>, StageError> {
    let own_refs = &book.record.own_refs;
    let git_folders: BTreeSet<&Path> = own_refs.iter().map(|own| &*own.git_folder).collect();
    let mut sentences = Vec::new();
    for git_folder in git_folders {
        let refs = Vec::from_iter(own_refs.iter().filter(|own| own.git_folder == git_folder));
        let kept = folder.join(format!("{:08x}.git", fastrand::u32(..)));
        make_repository(book, git_folder, &refs, &kept).map_err(StageError::at(&kept))?;
        let named = first_and_more(refs.iter().copied().map(describe), MAX_NAMED);
        let path = kept.to_string_lossy();
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        let has_tags = refs.iter().any(|own| own.name.starts_with("refs/tags/"));
        let tags = if has_tags {
            " 'refs/tags/*:refs/tags/stage/*'"
        } else {
            ""
        };
        sentences.push(format!(
            "The stage had {}. For 30 days, `git fetch --no-tags {quoted} 'refs/heads/*:refs/heads/stage/*'{tags}` brings those commits.",
            named.join(", ")
        ));
    }
    Ok((!sentences.is_empty()).then(|| sentences.join(" ")))
}

fn make_repository(
    book: &Book,
    git_folder: &Path,
    refs: &[&OwnRef],
    kept: &Path,
) -> io::Result<()> {
    let own = book.folder.files().join(git_folder);
    disk::make_private_folder(kept)?;
    disk::link_tree(&own.join("objects"), &kept.join("objects"))?;
    let real = book.extent().top.join(git_folder);
    let repository = real
        .parent()
        .and_then(Repository::at)
        .filter(|_| real.ends_with(".git"));
    let objects = repository
        .map_or(real, |found| found.common_folder())
        .join("objects");
    let borrowed = if objects.is_dir() {
        objects.as_os_str().as_encoded_bytes()
    } else {
        b""
    };
    disk::store_with_folder(&kept.join("objects/info/alternates"), borrowed)?;

    let mut config = String::from("[core]\nrepositoryformatversion = 1\nbare = true\n");
    if refs
        .iter()
        .any(|own| own.commit.len() == gix_hash::Kind::Sha256.len_in_hex())
    {
        config += "[extensions]\nobjectformat = sha256\n";
    }
    disk::store(&kept.join("config"), config.as_bytes())?;
    disk::store(&kept.join("HEAD"), b"ref: refs/heads/main\n")?;
    for own in refs {
        // A tag may be an object of its own, which no branch can lead to.
        let name = if own.name.starts_with("refs/heads/") || own.name.starts_with("refs/tags/") {
            own.name.clone()
        } else {
            format!(
                "refs/heads/{}",
                own.name.trim_start_matches("refs/").to_lowercase()
            )
        };
        let commit = format!("{}\n", own.commit);
        disk::store_with_folder(&kept.join(name), commit.as_bytes())?;
    }
    disk::sync_file_systems(&[kept.into()])
}

fn describe(own: &OwnRef) -> String {
    let what = match own.name.as_str() {
        STASH => "a stash".into(),
        name if name.starts_with(EARLIER_STASH) => "an earlier stash".into(),
        name if name == "HEAD" || name.starts_with(DETACHED) => "a commit on no branch".into(),
        name if let Some(branch) = name.strip_prefix("refs/heads/") => {
            format!("its own work on the branch {branch}")
        }
        name => format!("the ref {}", name.trim_start_matches("refs/")),
    };
    if own.git_folder == Path::new(".git") {
        what
    } else {
        format!("{what} in {}", show_relative(&own.git_folder))
    }
}
