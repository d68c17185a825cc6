//! Finds which deleted files have come back under another name.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::Path;

/// A larger file counts as renamed only if it is unchanged.
pub const MAX_COMPARED_BYTES: u64 = 1_000_000;

/// Each deleted file is compared with each new one, so past this many pairs none is.
const MAX_PAIRS: usize = 1_000_000;

/// Two files must share this much of the larger one. Git draws the line here too.
const MIN_SHARED_PERCENT: usize = 50;

/// One file that has moved. The numbers are places in the two lists of contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rename {
    pub deleted: usize,
    pub created: usize,
}

/// Pairs equal contents first, and then the most alike of the rest. Each file is in one pair at
/// most, and an empty file is in none.
pub fn find_renames(deleted: &[impl AsRef<[u8]>], created: &[impl AsRef<[u8]>]) -> Vec<Rename> {
    if deleted.is_empty() || created.is_empty() {
        return Vec::new();
    }
    let mut deleted: Vec<&[u8]> = deleted.iter().map(AsRef::as_ref).collect();
    let mut created: Vec<&[u8]> = created.iter().map(AsRef::as_ref).collect();
    let mut renames = equal_pairs(&deleted, &created);
    // A file that has its pair is emptied, which keeps it out of any other.
    for rename in &renames {
        deleted[rename.deleted] = &[];
        created[rename.created] = &[];
    }
    for rename in similar_pairs(&deleted, &created) {
        if !deleted[rename.deleted].is_empty() && !created[rename.created].is_empty() {
            deleted[rename.deleted] = &[];
            created[rename.created] = &[];
            renames.push(rename);
        }
    }
    renames
}

/// Pairs the files that have kept their names in a folder which these renames show to have moved. Their
/// contents may be empty, or all new.
pub fn moved_along(renames: &[Rename], deleted: &[&Path], created: &[&Path]) -> Vec<Rename> {
    let moves = BTreeSet::from_iter(
        renames
            .iter()
            .filter_map(|rename| moved_folder(deleted[rename.deleted], created[rename.created])),
    );
    let mut sources: HashMap<&Path, usize> = deleted.iter().copied().zip(0..).collect();
    let mut targets: HashMap<&Path, usize> = created.iter().copied().zip(0..).collect();
    for rename in renames {
        sources.remove(deleted[rename.deleted]);
        targets.remove(created[rename.created]);
    }
    let mut pairs = Vec::new();
    for (place, path) in deleted
        .iter()
        .enumerate()
        .filter(|(_, path)| sources.contains_key(**path))
    {
        let mut new_paths = moves
            .iter()
            .filter_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
        if let Some(created) = new_paths.find_map(|new| targets.remove(new.as_path())) {
            pairs.push(Rename {
                deleted: place,
                created,
            });
        }
    }
    pairs
}

/// The two paths without the end that they share. Returns `None` if the file has another name.
fn moved_folder<'a>(mut from: &'a Path, mut to: &'a Path) -> Option<(&'a Path, &'a Path)> {
    let file = from;
    while from.file_name().is_some() && from.file_name() == to.file_name() {
        (from, to) = (from.parent()?, to.parent()?);
    }
    (from != file).then_some((from, to))
}

fn equal_pairs(deleted: &[&[u8]], created: &[&[u8]]) -> Vec<Rename> {
    let mut places: HashMap<&[u8], Vec<usize>> = HashMap::new();
    for (place, content) in deleted.iter().enumerate().rev() {
        if !content.is_empty() {
            places.entry(content).or_default().push(place);
        }
    }
    let mut pairs = Vec::new();
    for (created, content) in created.iter().enumerate() {
        if let Some(deleted) = places.get_mut(content).and_then(Vec::pop) {
            pairs.push(Rename { deleted, created });
        }
    }
    pairs
}

/// Returns every pair that is alike enough, with the most alike first.
fn similar_pairs(deleted: &[&[u8]], created: &[&[u8]]) -> Vec<Rename> {
    let (old_files, new_files) = (comparable(deleted), comparable(created));
    if old_files.len().saturating_mul(new_files.len()) > MAX_PAIRS {
        return Vec::new();
    }
    let mut files_by_line: HashMap<&[u8], Vec<(usize, usize)>> = HashMap::new();
    for old in old_files {
        for (line, bytes) in bytes_by_line(deleted[old]) {
            files_by_line.entry(line).or_default().push((old, bytes));
        }
    }

    let mut pairs = Vec::new();
    for new in new_files {
        let mut shared_bytes = vec![0; deleted.len()];
        for (line, new_bytes) in bytes_by_line(created[new]) {
            for &(old, old_bytes) in files_by_line.get(line).into_iter().flatten() {
                shared_bytes[old] += old_bytes.min(new_bytes);
            }
        }
        for (old, shared) in shared_bytes.into_iter().enumerate() {
            let percent = shared * 100 / deleted[old].len().max(created[new].len());
            if percent >= MIN_SHARED_PERCENT {
                let rename = Rename {
                    deleted: old,
                    created: new,
                };
                pairs.push((percent, rename));
            }
        }
    }
    pairs.sort_by_key(|(percent, _)| Reverse(*percent));
    pairs.into_iter().map(|(_, rename)| rename).collect()
}

/// The places of the contents that are neither empty nor too large.
fn comparable(contents: &[&[u8]]) -> Vec<usize> {
    (0..contents.len())
        .filter(|&place| (1..=MAX_COMPARED_BYTES).contains(&(contents[place].len() as u64)))
        .collect()
}

/// How many bytes of the content each distinct line takes. A line is the same whatever it ends in.
fn bytes_by_line(content: &[u8]) -> HashMap<&[u8], usize> {
    let mut bytes = HashMap::new();
    for line in content.split_inclusive(|byte| *byte == b'\n') {
        *bytes.entry(line.trim_ascii_end()).or_default() += line.len();
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pairs(deleted: &[&str], created: &[&str]) -> Vec<(usize, usize)> {
        let deleted: Vec<&[u8]> = deleted.iter().map(|text| text.as_bytes()).collect();
        let created: Vec<&[u8]> = created.iter().map(|text| text.as_bytes()).collect();
        find_renames(&deleted, &created)
            .iter()
            .map(|rename| (rename.deleted, rename.created))
            .collect()
    }

    #[test]
    fn a_file_is_paired_with_the_one_most_like_it_if_they_share_half() {
        let four = "a\nb\nc\nd\n";
        assert_eq!(pairs(&[four], &["a\nb\nX\nY\n"]), [(0, 0)]);
        assert_eq!(pairs(&[four], &["a\nX\nY\nZ\n"]), []);
        assert_eq!(pairs(&[four], &["a\r\nb\r\nc\r\nd\r\n"]), [(0, 0)]);
        assert_eq!(pairs(&[four], &["a\nb\nX\nY\n", "a\nb\nc\nY\n"]), [(0, 1)]);
        assert_eq!(pairs(&[four], &["d\nc\nb\na\n", four]), [(0, 1)]);
        assert_eq!(pairs(&[four, four], &[four, four]), [(0, 0), (1, 1)]);
        assert_eq!(pairs(&["a\n"], &["a\na\na\n"]), []);
        assert_eq!(pairs(&[""], &[""]), []);
    }

    #[test]
    fn past_the_limits_only_unchanged_files_are_paired() {
        let large = "line\n".repeat(300_000);
        assert_eq!(pairs(&[&large], &[&format!("{large}more\n")]), []);
        assert_eq!(pairs(&[&large], &[&large]), [(0, 0)]);

        let mut created = vec!["a\nb\nX\n"; 1001];
        created.push("a\nb\nc\n");
        assert_eq!(pairs(&["a\nb\nc\n"; 1002], &created), [(0, 1001)]);
    }
}
