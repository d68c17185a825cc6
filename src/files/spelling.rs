//! Tells a name from another that opens the same file, where the file system ignores case.

use std::ffi::OsStr;
use std::path::Path;

use unicode_normalization::UnicodeNormalization;

/// Whether some part of this path of `root` is on disk only in another case. After a rename that
/// changes only case, the old name still opens, and yet nothing has it.
pub fn is_in_another_case(root: &Path, path: &Path) -> bool {
    // These systems give the spelling on disk, which spares a look through each folder.
    if cfg!(any(windows, target_os = "macos"))
        && dunce::canonicalize(root.join(path)).is_ok_and(|real| real.ends_with(path))
    {
        return false;
    }
    path.ancestors().any(|part| {
        let (Some(name), Some(parent)) = (part.file_name().and_then(OsStr::to_str), part.parent())
        else {
            return false;
        };
        let folder = root.join(parent);
        let other_case = if name == name.to_uppercase() {
            name.to_lowercase()
        } else {
            name.to_uppercase()
        };
        let opens = |name: &str| folder.join(name).symlink_metadata().is_ok();
        // Some file systems store a name in another Unicode form than it was given in.
        let is_it = |listed: &OsStr| listed.to_string_lossy().nfc().eq(name.nfc());
        other_case != name
            && opens(&other_case)
            && opens(name)
            && folder
                .read_dir()
                .is_ok_and(|entries| !entries.flatten().any(|entry| is_it(&entry.file_name())))
    })
}
