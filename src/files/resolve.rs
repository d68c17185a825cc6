//! Finds where a path really leads.

use std::io;
use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Follows every link in `path`, dangling ones too, starting from the real folder `base`.
///
/// Unlike `canonicalize`, the end of the path need not exist. An error comes with the part that
/// caused it.
pub fn resolve(base: &Path, path: &Path) -> Result<PathBuf, (PathBuf, io::Error)> {
    let real = follow(base.to_owned(), path, &mut 0)?;
    Ok(if cfg!(any(windows, target_os = "macos")) {
        as_spelled_on_disk(&real).unwrap_or(real)
    } else {
        real
    })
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
    links: &mut usize,
) -> Result<PathBuf, (PathBuf, io::Error)> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::Prefix(_) | Component::RootDir => real.push(component),
            _ if real.metadata().is_ok_and(|parent| !parent.is_dir()) => {
                return Err((real, io::ErrorKind::NotADirectory.into()));
            }
            Component::ParentDir => drop(real.pop()),
            Component::Normal(name) => {
                let next = real.join(name);
                real = match next.symlink_metadata() {
                    Ok(metadata) if metadata.is_symlink() => {
                        *links += 1;
                        if *links > MAX_LINKS {
                            return Err((next, io::Error::other("its links form a loop")));
                        }
                        follow(
                            real,
                            &next.read_link().map_err(|error| (next, error))?,
                            links,
                        )?
                    }
                    Err(error) if error.kind() != io::ErrorKind::NotFound => {
                        return Err((next, error));
                    }
                    _ => next,
                };
            }
        }
    }
    Ok(real)
}

/// Replaces a leading `~/` with the user's home folder.
pub fn expand_home(path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}
