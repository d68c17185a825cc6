use std::io;
use std::path::{Component, Path, PathBuf};

const MAX_LINKS: usize = 40;

/// Follows every link in `path`, dangling ones too, starting from the real folder `base`.
///
/// Unlike `canonicalize`, the end of the path need not exist. An error comes with the part that caused it.
pub fn resolve(base: &Path, path: &Path) -> Result<PathBuf, (PathBuf, io::Error)> {
    follow(base.to_owned(), path, &mut 0)
}

fn follow(mut real: PathBuf, path: &Path, links: &mut usize) -> Result<PathBuf, (PathBuf, io::Error)> {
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
                        follow(real, &next.read_link().map_err(|error| (next, error))?, links)?
                    }
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err((next, error)),
                    _ => next,
                };
            }
        }
    }
    Ok(real)
}
