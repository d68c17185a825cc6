//! Tells from its path what a file in a git folder is for.

use std::path::Path;

/// A submodule's name may have several parts, and its git folder begins before the first of these.
const FOLDERS: [&str; 13] = [
    "branches",
    "hooks",
    "info",
    "lfs",
    "logs",
    "modules",
    "objects",
    "rebase-apply",
    "rebase-merge",
    "refs",
    "reftable",
    "sequencer",
    "worktrees",
];
const NOTES: [&str; 8] = [
    "AUTO_MERGE",
    "COMMIT_EDITMSG",
    "FETCH_HEAD",
    "ORIG_HEAD",
    "gc.log",
    "gc.pid",
    "packed-refs.new",
    "rr-cache",
];

/// What git keeps in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GitFile {
    /// It holds contents. More of them do no harm, so undo removes none.
    Object,
    /// It holds refs, stashes or the index, which undo takes back one by one through git.
    Data,
    /// It tells where a ref has been. Undo brings back lost entries, and removes none.
    Log,
    /// Git notes something to itself, such as a lock.
    Note,
    Setting,
    /// It tells how far a merge or a rebase has come, or it is unknown.
    Progress,
}

impl GitFile {
    /// `inside` starts at the git folder.
    pub fn of(inside: &Path) -> Self {
        let first = inside.iter().next().unwrap_or_default().to_string_lossy();
        match &*first {
            _ if inside.extension().is_some_and(|ending| ending == "lock") => Self::Note,
            _ if inside == Path::new("logs/refs/stash") => Self::Data,
            _ if inside == Path::new("info/refs") => Self::Note,
            "logs" => Self::Log,
            "objects" | "lfs" => Self::Object,
            "HEAD" | "refs" | "packed-refs" | "reftable" | "index" => Self::Data,
            name if NOTES.contains(&name) || name.starts_with("sharedindex.") => Self::Note,
            "" | "config" | "config.worktree" | "hooks" | "info" | "description" => Self::Setting,
            _ => Self::Progress,
        }
    }
}

/// The innermost git folder that a path is or lies in. `known` is one that may have any name. The
/// disk is not asked, since the folder may be half made or half deleted.
pub fn git_folder_of<'a>(path: &'a Path, known: Option<&Path>) -> Option<&'a Path> {
    // This is asked of each held call, and most paths are ruled out by their bytes.
    let names_git = path
        .as_os_str()
        .as_encoded_bytes()
        .windows(4)
        .any(|part| part == b".git");
    if !names_git && known.is_none() {
        return None;
    }
    let is_main = |folder: &&Path| folder.ends_with(".git") || Some(*folder) == known;
    let mut folder = path.ancestors().find(is_main)?;
    loop {
        let parts = Vec::from_iter(path.strip_prefix(folder).ok()?);
        let is_gits_own = |part: &&std::ffi::OsStr| FOLDERS.iter().any(|name| part == name);
        let inside = match parts[..] {
            [first, _, ref rest @ ..] if first == "worktrees" => rest.len(),
            [first, _, ref rest @ ..] if first == "modules" && !rest.is_empty() => {
                rest.len() - rest.iter().position(is_gits_own).unwrap_or(rest.len() - 1)
            }
            _ => return Some(folder),
        };
        folder = path.ancestors().nth(inside)?;
    }
}

#[cfg(test)]
mod tests {
    use super::GitFile::*;
    use super::*;

    #[test]
    fn a_path_tells_its_git_folder_and_its_job() {
        for (path, expected) in [
            ("src/.github/x", None),
            (".git", Some((".git", Setting))),
            ("a/.git/refs/heads/modules/x", Some(("a/.git", Data))),
            (".git/index.lock", Some((".git", Note))),
            (".git/logs/refs/stash", Some((".git", Data))),
            (".git/logs/HEAD", Some((".git", Log))),
            (".git/MERGE_HEAD", Some((".git", Progress))),
            (".git/worktrees/w/index", Some((".git/worktrees/w", Data))),
            (
                ".git/modules/lib/a/HEAD",
                Some((".git/modules/lib/a", Data)),
            ),
            (
                ".git/modules/a/modules/b/objects/12/34",
                Some((".git/modules/a/modules/b", Object)),
            ),
            ("bare/hooks/pre-commit", Some(("bare", Setting))),
        ] {
            let path = Path::new(path);
            let found = git_folder_of(path, Some("bare".as_ref()))
                .map(|folder| (folder, GitFile::of(path.strip_prefix(folder).unwrap())));
            assert_eq!(
                found,
                expected.map(|(folder, file)| (folder.as_ref(), file)),
                "{path:?}"
            );
        }
    }
}
