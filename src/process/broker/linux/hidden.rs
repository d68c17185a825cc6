//! Judges a held call by what `.redraftignore` hides.

use std::path::{Path, PathBuf};

use super::caller::Caller;
use super::file_calls::{Decoded, changed_by};
use crate::files::visit_below;
use crate::process::access::HiddenFiles;
use crate::process::broker::FileCall;

/// Returns the path for whose sake the call has to be refused.
pub fn refused_path(call: &Decoded, hidden: &HiddenFiles, caller: &Caller) -> Option<PathBuf> {
    // Listing, making and removing a folder touch no content, and git does all three.
    let hides = |path: &Path| hidden.hides(path) && !caller.place_of(path).is_dir();
    let is_closed = |path: &&PathBuf| hides(path) && !(caller.is_git() && hidden.is_tracked(path));
    let change = match call {
        Decoded::Read(path) => return Some(path).filter(is_closed).cloned(),
        Decoded::Change(FileCall::MakeFolder(_)) | Decoded::Metadata(_) | Decoded::Harmless => {
            return None;
        }
        Decoded::Change(change) => change,
    };
    let uncovered = match change {
        FileCall::HardLink { from, .. } => from.clone().filter(|from| hides(from)),
        FileCall::Rename { from, to } => uncovered_by_move(from, to, hidden, caller),
        FileCall::Exchange(one, other) => uncovered_by_move(one, other, hidden, caller)
            .or_else(|| uncovered_by_move(other, one, hidden, caller)),
        _ => None,
    };
    let mut changed = changed_by(change).into_iter();
    uncovered.or_else(|| {
        changed
            .find(|path| (hidden.lists.contains(path) && !caller.is_git()) || is_closed(path))
            .cloned()
    })
}

/// Finds a file that is hidden where it is, and would not be where it is going.
fn uncovered_by_move(
    from: &Path,
    to: &Path,
    hidden: &HiddenFiles,
    caller: &Caller,
) -> Option<PathBuf> {
    let is_uncovered = |from: &Path, to: &Path| hidden.hides(from) && !hidden.hides(to);
    let place = caller.place_of(from);
    if !place.symlink_metadata().ok()?.is_dir() {
        return is_uncovered(from, to).then(|| from.into());
    }
    let mut uncovered = None;
    visit_below(&place, &mut |path, found| {
        let inside = path.strip_prefix(&place).unwrap_or(path);
        let path = from.join(inside);
        if !found.is_dir()
            && (is_uncovered(&path, &to.join(inside)) || hidden.lists.contains(&path))
        {
            uncovered = Some(path);
        }
        uncovered.is_none()
    });
    uncovered
}
