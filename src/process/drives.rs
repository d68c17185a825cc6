//! Gives a folder on a mapped network drive of Windows its drive letter back. Its real path starts
//! with the server's name, and a batch file refuses to run in such a folder.

use std::path::{Path, PathBuf};

/// The drive is that of our own folder, which is where the user has started us.
pub fn with_drive_letter(folder: &Path) -> PathBuf {
    let mapped = || {
        let drive = std::env::current_dir().ok()?.ancestors().last()?.to_owned();
        let share = dunce::canonicalize(&drive).ok()?;
        on_drive(folder.to_str()?, share.to_str()?, drive.to_str()?)
    };
    if cfg!(windows)
        && let Some(path) = mapped()
    {
        return path.into();
    }
    folder.into()
}

/// `share` is the real path of `drive`.
fn on_drive(folder: &str, share: &str, drive: &str) -> Option<String> {
    let rest = folder.strip_prefix(share.trim_end_matches('\\'))?;
    let is_inside = rest.is_empty() || rest.starts_with('\\');
    (is_inside && share.starts_with(r"\\") && drive.ends_with(r":\"))
        .then(|| format!("{drive}{}", rest.trim_start_matches('\\')))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_folder_in_the_drives_share_gets_its_letter() {
        for (folder, share, expected) in [
            (
                r"\\?\UNC\nas\work\app",
                r"\\?\UNC\nas\work\",
                Some(r"Z:\app"),
            ),
            (r"\\?\UNC\nas\work", r"\\?\UNC\nas\work", Some(r"Z:\")),
            (r"\\?\UNC\nas\workshop", r"\\?\UNC\nas\work", None),
            (r"Z:\app", r"Z:\", None),
        ] {
            assert_eq!(
                super::on_drive(folder, share, r"Z:\").as_deref(),
                expected,
                "{folder}"
            );
        }
    }
}
