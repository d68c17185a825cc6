//! Finds the shell and other programs, as each system names them.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

/// Only absolute folders of `PATH` count, so that a project cannot stand in for a program.
fn installed(name: &OsStr) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) { &[".exe", ".cmd", ".bat"] } else { &[""] };
    let candidates =
        |folder: PathBuf| endings.iter().map(move |ending| folder.join(OsString::from_iter([name, ending.as_ref()])));
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .flat_map(candidates)
        .find(|path| path.is_file())
}

/// On Windows `npx` and `code` are batch files, which are not found by their bare names.
pub fn startable(program: &OsStr) -> OsString {
    cfg!(windows).then(|| installed(program)).flatten().map_or_else(|| program.into(), Into::into)
}

pub fn shell_name() -> &'static str {
    let (better, always_there) = if cfg!(windows) { ("pwsh", "powershell") } else { ("bash", "/bin/sh") };
    if installed(better.as_ref()).is_some() { better } else { always_there }
}

/// The words that run `script` in the system's shell.
pub fn shell(script: &str) -> Vec<OsString> {
    if cfg!(windows) {
        // Its output would otherwise be in the console's code page.
        let script = format!("[Console]::OutputEncoding = [Text.UTF8Encoding]::new()\n{script}");
        [shell_name(), "-NoProfile", "-NonInteractive", "-Command", &script].map(Into::into).into()
    } else {
        [shell_name(), "-c", script].map(Into::into).into()
    }
}

/// As in `$EDITOR`: words with the shell's quoting, unless all of it names a file.
pub fn words(command: &str) -> Vec<String> {
    let escaped = if cfg!(windows) { command.replace('\\', "/") } else { command.into() };
    shlex::split(&escaped).filter(|_| !std::path::Path::new(command).is_file()).unwrap_or_else(|| vec![command.into()])
}
