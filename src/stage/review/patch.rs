//! Writes staged changes as a patch that `git apply` takes.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use flate2::Compression;
use flate2::write::ZlibEncoder;

use super::changes::StagedChanges;
use super::file::StagedFile;
use crate::files::Node;
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::workspace::{Repository, Workspace};

const CONTEXT_LINES: usize = 3;
const BASE85: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line of a binary patch holds this many bytes at most, and starts with a letter for how many.
const LENGTH_LETTERS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

/// A file or a link, as git sees it.
#[derive(Clone, Copy)]
struct Blob<'a> {
    path: &'a Path,
    mode: &'static str,
    bytes: &'a [u8],
}

impl<'a> Blob<'a> {
    /// Git knows nothing of folders, and a bulk is too large for a patch.
    fn of(path: &'a Path, node: &'a Node) -> Option<Self> {
        let (mode, bytes) = match node {
            Node::Absent | Node::Folder { .. } | Node::Bulk(_) | Node::Unread { .. } => {
                return None;
            }
            Node::Link(target) => ("120000", target.as_encoded_bytes()),
            Node::File { bytes, mode } if mode.unwrap_or_default() & 0o100 != 0 => {
                ("100755", &bytes[..])
            }
            Node::File { bytes, .. } => ("100644", &bytes[..]),
        };
        Some(Self { path, mode, bytes })
    }

    fn is_link(&self) -> bool {
        self.mode == "120000"
    }
}

pub fn fits_in_patch(file: &StagedFile) -> bool {
    let sides = [&file.change.before, &file.change.after];
    !file.is_whole_folder() && !sides.iter().any(|side| matches!(side, Node::Bulk(_)))
}

/// The patch is always UTF-8: a file in another encoding goes as binary, which keeps its bytes.
pub fn git_patch(staged: &StagedChanges, project: &Workspace) -> io::Result<String> {
    let hash = project
        .repository()
        .map(Repository::config)
        .map_or(gix_hash::Kind::Sha1, |config| config.hash());
    let above_top = project
        .extent()
        .top
        .strip_prefix(project.top())
        .unwrap_or(Path::new(""));
    let mut patch = String::new();
    for file in staged.files.iter().filter(|file| fits_in_patch(file)) {
        // Git takes the paths of a patch from the top of the repository, wherever it is run.
        let paths = file.paths(project);
        let paths = Vec::from_iter(
            paths
                .iter()
                .filter_map(|path| project.extent().seen_from_top(path)),
        );
        let paths = Vec::from_iter(paths.iter().map(|path| above_top.join(path)));
        let (Some(old_path), Some(new_path)) = (paths.first(), paths.last()) else {
            continue;
        };
        match (
            Blob::of(old_path, &file.change.before),
            Blob::of(new_path, &file.change.after),
        ) {
            (Some(old), Some(new)) if old.is_link() != new.is_link() => {
                patch += &one_file(Some(old), None, hash)?;
                patch += &one_file(None, Some(new), hash)?;
            }
            (old, new) => patch += &one_file(old, new, hash)?,
        }
    }
    Ok(patch)
}

fn one_file(
    old: Option<Blob<'_>>,
    new: Option<Blob<'_>>,
    hash: gix_hash::Kind,
) -> io::Result<String> {
    let (Some(first), Some(last)) = (old.or(new), new.or(old)) else {
        return Ok(String::new());
    };
    let mut header = match (old, new) {
        (None, _) => format!("new file mode {}\n", last.mode),
        (_, None) => format!("deleted file mode {}\n", first.mode),
        _ if first.mode != last.mode => {
            format!("old mode {}\nnew mode {}\n", first.mode, last.mode)
        }
        _ => String::new(),
    };
    if first.path != last.path {
        if first.bytes == last.bytes {
            header += "similarity index 100%\n";
        }
        header += &format!(
            "rename from {}\nrename to {}\n",
            quoted("", first.path),
            quoted("", last.path)
        );
    }
    let body = content_patch(old, new, hash)?;
    if header.is_empty() && body.is_empty() {
        return Ok(String::new());
    }
    Ok(format!(
        "diff --git {} {}\n{header}{body}",
        quoted("a/", first.path),
        quoted("b/", last.path)
    ))
}

fn content_patch(
    old: Option<Blob<'_>>,
    new: Option<Blob<'_>>,
    hash: gix_hash::Kind,
) -> io::Result<String> {
    let old_bytes = old.map_or(&[][..], |blob| blob.bytes);
    let new_bytes = new.map_or(&[][..], |blob| blob.bytes);
    if old_bytes == new_bytes {
        return Ok(String::new());
    }
    if let (Some(old_text), Some(new_text)) = (as_text(old_bytes), as_text(new_bytes)) {
        let name = |prefix, blob: Option<Blob<'_>>| {
            blob.map_or("/dev/null".into(), |blob| quoted(prefix, blob.path))
        };
        let hunks = Diff::new(old_text, new_text).patch(CONTEXT_LINES, usize::MAX);
        return Ok(format!(
            "--- {}\n+++ {}\n{hunks}",
            name("a/", old),
            name("b/", new)
        ));
    }
    let id = |blob: Option<Blob<'_>>| match blob {
        Some(blob) => gix_object::compute_hash(hash, gix_object::Kind::Blob, blob.bytes)
            .map_err(io::Error::other),
        None => Ok(hash.null()),
    };
    Ok(format!(
        "index {}..{}\nGIT binary patch\n{}{}",
        id(old)?,
        id(new)?,
        literal(new_bytes)?,
        literal(old_bytes)?
    ))
}

fn as_text(bytes: &[u8]) -> Option<Arc<Lines>> {
    let text = str::from_utf8(bytes)
        .ok()
        .filter(|text| !text.contains('\0'))?;
    Some(Arc::new(Lines::new(text.into())))
}

/// One side of a binary patch: the whole content, compressed and in base 85.
fn literal(bytes: &[u8]) -> io::Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes)?;
    let mut text = format!("literal {}\n", bytes.len());
    for line in encoder.finish()?.chunks(LENGTH_LETTERS.len()) {
        text.push(LENGTH_LETTERS[line.len() - 1].into());
        for group in line.chunks(4) {
            let mut padded = [0; 4];
            padded[..group.len()].copy_from_slice(group);
            let number = u32::from_be_bytes(padded);
            for place in (0..5).rev() {
                text.push(BASE85[(number / 85u32.pow(place) % 85) as usize].into());
            }
        }
        text.push('\n');
    }
    Ok(text + "\n")
}

/// A name with anything but plain characters goes in quotes, with those characters in octal.
fn quoted(prefix: &str, path: &Path) -> String {
    let parts: Vec<&[u8]> = path.iter().map(|part| part.as_encoded_bytes()).collect();
    let mut name = String::from(prefix);
    for byte in parts.join(&b'/') {
        if matches!(byte, b' '..=b'~') && !matches!(byte, b'"' | b'\\') {
            name.push(byte.into());
        } else {
            name += &format!("\\{byte:03o}");
        }
    }
    if name.contains(['\\', ' ']) {
        format!("\"{name}\"")
    } else {
        name
    }
}
