//! Finds where a path really leads.

use std::io;
use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Follows every link in `path`, dangling ones too, starting from the real folder `base`.
///
/// Unlike `canonicalize`, the end of the path need not exist. An error comes with the part that
/// caused it.
pub fn resolve(base: &Path, path: &Path) -> Result<PathBuf, (PathBuf, io::Error)> {
    resolve_through(base, path, &Path::to_owned)
}

/// Like [`resolve`], where each path stands for the one that `place_of` gives. The result and an
/// error name such a place.
pub fn resolve_through(
    base: &Path,
    path: &Path,
    place_of: &dyn Fn(&Path) -> PathBuf,
) -> Result<PathBuf, (PathBuf, io::Error)> {
    let real = place_of(&follow(base.to_owned(), path, place_of, &mut 0)?);
    Ok(if cfg!(any(windows, target_os = "macos")) {
        as_spelled_on_disk(&real).unwrap_or(real)
    } else {
        real
    })
}

/// Like `Path::starts_with` for two real paths, and many times quicker. Each held call of a command
/// is compared with dozens of folders.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let [path, folder] = [path, folder].map(|path| path.as_os_str().as_encoded_bytes());
    let is_separator = |byte: &u8| std::path::is_separator(char::from(*byte));
    match path.strip_prefix(folder) {
        Some(rest) => {
            rest.first().is_none_or(is_separator) || folder.last().is_some_and(is_separator)
        }
        None => false,
    }
}

/// Whether no link lies on this absolute path.
pub fn is_real(path: &Path) -> bool {
    // A stage is reached through `/proc/PID/root`, which only looks like a link.
    let is_process_root = |part: &&Path| {
        part.ends_with("root") && part.ancestors().nth(2) == Some(Path::new("/proc"))
    };
    let base = path
        .ancestors()
        .find(is_process_root)
        .unwrap_or(Path::new(""));
    if cfg!(target_os = "linux") {
        // No name has another spelling here, so one look at each part tells.
        let is_no_link = |part: &Path| match part.symlink_metadata() {
            Ok(found) => found.is_dir() || (part == path && !found.is_symlink()),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        let is_plain = !path.components().any(|part| part == Component::ParentDir);
        return is_plain
            && path
                .ancestors()
                .take_while(|part| *part != base)
                .all(is_no_link);
    }
    let rest = path.strip_prefix(base).unwrap_or(path);
    resolve(base, rest).is_ok_and(|real| real == path)
}

/// Where case is ignored, or names have short forms, a file must still have one name for locks,
/// rules and undo.
fn as_spelled_on_disk(path: &Path) -> Option<PathBuf> {
    let (existing, mut spelled) = path
        .ancestors()
        .find_map(|part| Some((part, dunce::canonicalize(part).ok()?)))?;
    // A long path comes back in the form \\?\C:\, which would not compare with its own folder's.
    if let Some(plain) = spelled
        .to_str()
        .and_then(|text| text.strip_prefix(r"\\?\"))
        .filter(|plain| Path::new(plain).is_absolute())
    {
        spelled = plain.into();
    }
    spelled.extend(path.strip_prefix(existing).ok()?);
    Some(spelled)
}

fn follow(
    mut real: PathBuf,
    path: &Path,
    place_of: &dyn Fn(&Path) -> PathBuf,
    links: &mut usize,
) -> Result<PathBuf, (PathBuf, io::Error)> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::Prefix(_) | Component::RootDir => real.push(component),
            Component::ParentDir => {
                refuse_file(place_of(&real))?;
                real.pop();
            }
            Component::Normal(name) => {
                let next = real.join(name);
                let place = place_of(&next);
                real = match place.symlink_metadata() {
                    Ok(metadata) if metadata.is_symlink() => {
                        *links += 1;
                        if *links > MAX_LINKS {
                            return Err((place, io::Error::other("its links form a loop")));
                        }
                        follow(
                            real,
                            &place.read_link().map_err(|error| (place, error))?,
                            place_of,
                            links,
                        )?
                    }
                    Ok(_) => next,
                    Err(error) => {
                        refuse_file(place_of(&real))?;
                        if error.kind() != io::ErrorKind::NotFound {
                            return Err((place, error));
                        }
                        next
                    }
                };
            }
        }
    }
    Ok(real)
}

/// A path cannot go on past a file.
fn refuse_file(place: PathBuf) -> Result<(), (PathBuf, io::Error)> {
    if place.metadata().is_ok_and(|found| !found.is_dir()) {
        return Err((place, io::ErrorKind::NotADirectory.into()));
    }
    Ok(())
}

/// Replaces a leading `~/` with the user's home folder.
pub fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
