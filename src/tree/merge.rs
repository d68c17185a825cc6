//! Merges what two sides have each made of one path. Undo, an apply and a stage all use this.

use std::sync::Arc;

use super::contents::Contents;
use super::digest::Digest;
use super::file_state::FileState;
use crate::text::merge::merge_bytes;

/// What a change would erase if it were made all the same. The worse kind is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Conflict {
    /// The other side has changed nothing but the mode of what is to go.
    Mode,
    Content,
}

/// Makes in `present` the change from `base` to `wanted`. A merged text is added to `contents`.
pub fn merge(
    base: &FileState,
    present: &FileState,
    wanted: &FileState,
    contents: &mut Contents<'_>,
) -> Result<FileState, Conflict> {
    if present.is_folder() && wanted.is_folder() {
        let has_new_mode = present == base && *wanted != FileState::Folder { mode: None };
        return Ok(if has_new_mode { wanted } else { present }.clone());
    }
    if let Some(state) = changed_side(base, present, wanted) {
        return Ok(state.clone());
    }
    match (base, present, wanted) {
        (
            FileState::File {
                digest: base,
                mode: base_mode,
            },
            FileState::File {
                digest: present,
                mode: present_mode,
            },
            FileState::File {
                digest: wanted,
                mode: wanted_mode,
            },
        ) => Ok(FileState::File {
            digest: merge_content(base, present, wanted, contents).ok_or(Conflict::Content)?,
            mode: *changed_side(base_mode, present_mode, wanted_mode).unwrap_or(present_mode),
        }),
        _ if present.has_same_content(base) => Err(Conflict::Mode),
        _ => Err(Conflict::Content),
    }
}

/// A content that is no longer kept cannot be merged, and so counts as a conflict.
fn merge_content(
    base: &Digest,
    present: &Digest,
    wanted: &Digest,
    contents: &mut Contents<'_>,
) -> Option<Digest> {
    if let Some(digest) = changed_side(base, present, wanted) {
        return Some(digest.clone());
    }
    let merged = merge_bytes(
        &contents.get(base)?,
        &contents.get(present)?,
        &contents.get(wanted)?,
    )?;
    Some(contents.add(Arc::new(merged)))
}

/// Returns `None` if both sides have changed, and disagree.
pub fn changed_side<'a, T: PartialEq>(base: &T, present: &'a T, wanted: &'a T) -> Option<&'a T> {
    if present == base {
        Some(wanted)
    } else if wanted == base || wanted == present {
        Some(present)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_keeps_its_own_change() {
        for (base, present, wanted, merged) in [
            ("a|b|c|", "A|b|c|", "a|b|C|", Ok("A|b|C|")),
            ("a|b|c|", "A|b|c|", "*a|b|c|", Ok("*A|b|c|")),
            ("a|b|c|", "A|b|c|", "A|b|c|", Ok("A|b|c|")),
            ("a|b|c|", "a|b|c|", "-", Ok("-")),
            ("a|b|c|", "link:x", "a|b|c|", Ok("link:x")),
            ("a|b|c|", "A|b|c|", "other|b|c|", Err(Conflict::Content)),
            ("a|b|c|", "A|b|c|", "-", Err(Conflict::Content)),
            ("a|b|c|", "-", "a|b|C|", Err(Conflict::Content)),
            ("a|b|c|", "A|b|c|", "link:x", Err(Conflict::Content)),
            ("a|b|c|", "A|b|c|", "\0\u{1}", Err(Conflict::Content)),
            ("-", "mine|", "theirs|", Err(Conflict::Content)),
            ("a|", "*a|", "-", Err(Conflict::Mode)),
            ("dir:?", "dir:755", "-", Err(Conflict::Mode)),
            ("dir:755", "dir:755", "dir:700", Ok("dir:700")),
            ("dir:755", "dir:750", "dir:700", Ok("dir:750")),
            ("dir:755", "dir:755", "dir:?", Ok("dir:755")),
            ("-", "dir:750", "dir:755", Ok("dir:750")),
        ] {
            let mut contents = Contents::default();
            let [from, ours, theirs] = [base, present, wanted].map(|short| contents.state(short));
            assert_eq!(
                merge(&from, &ours, &theirs, &mut contents),
                merged.map(|short| contents.state(short)),
                "{base} to {wanted}, in {present}"
            );
        }
    }

    #[test]
    fn only_a_merge_of_lines_needs_the_contents() {
        let mut elsewhere = Contents::default();
        let [base, first, last] =
            ["a|b|c|", "A|b|c|", "a|b|C|"].map(|short| elsewhere.state(short));
        let mut none = Contents::default();
        assert_eq!(merge(&base, &base, &last, &mut none), Ok(last.clone()));
        assert_eq!(
            merge(&base, &first, &last, &mut none),
            Err(Conflict::Content)
        );
    }
}
