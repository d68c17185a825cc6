//! Finds programs as each system names them, and prepares their environment.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::drives::with_drive_letter;

use crate::files::Respelling;

const NO_EDITOR: &str =
    "sh -c 'echo \"no editor can open here: pass the text with a flag or a file\" >&2; exit 1' --";
const ENVIRONMENT: [(&str, &str); 8] = [
    ("TERM", "dumb"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("EDITOR", NO_EDITOR),
    ("VISUAL", NO_EDITOR),
    ("GIT_EDITOR", NO_EDITOR),
    ("REDRAFT", "1"),
];

/// A read-only command gets only these variables and the locale, since others may hold secrets.
const FOR_LOOKING: [&str; 10] = [
    "PATH",
    "HOME",
    "USER",
    "LANG",
    "TZ",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "LOCALE_ARCHIVE",
];

/// Prepares a command that cannot wait for a user, and that does not see the `hidden` variables.
pub fn command(
    words: &[impl AsRef<OsStr>],
    folder: &Path,
    hidden: &[String],
) -> io::Result<Command> {
    let (program, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(startable(program.as_ref()));
    command
        .args(arguments)
        .current_dir(with_drive_letter(folder))
        .envs(ENVIRONMENT)
        // With it, `cd src` could lead out of the project.
        .env_remove("CDPATH")
        .stdin(Stdio::null());
    for name in hidden {
        command.env_remove(name);
    }
    Ok(command)
}

/// Has the inherited variables name a stage's copy where they name the project, as those of an
/// activated Python environment do. A search of `PATH` would otherwise pass over the stage's programs.
pub fn respell_environment(command: &mut Command, respelling: &Respelling) {
    for (name, value) in std::env::vars_os() {
        if let Some(respelled) = respelling.text(value.as_encoded_bytes())
            && !command.get_envs().any(|(set, _)| set == name)
        {
            command.env(name, &*String::from_utf8_lossy(&respelled));
        }
    }
}

/// Returns the words that start the command which follows them with few variables.
pub fn with_bare_environment() -> Vec<OsString> {
    let mut words = Vec::from(["/usr/bin/env", "-i", "GIT_OPTIONAL_LOCKS=0"].map(OsString::from));
    words.extend(ENVIRONMENT.map(|(name, value)| format!("{name}={value}").into()));
    for (mut name, value) in std::env::vars_os() {
        let is_kept = name
            .to_str()
            .is_some_and(|name| FOR_LOOKING.contains(&name) || name.starts_with("LC_"));
        if is_kept {
            name.push("=");
            name.push(value);
            words.push(name);
        }
    }
    words
}

/// Only absolute folders of `PATH` count, so that a project cannot stand in for a program.
pub fn installed(name: &OsStr) -> Option<PathBuf> {
    let endings: &[&str] = if cfg!(windows) {
        &[".exe", ".cmd", ".bat"]
    } else {
        &[""]
    };
    let candidates = |folder: PathBuf| {
        endings
            .iter()
            .map(move |ending| folder.join(OsString::from_iter([name, ending.as_ref()])))
    };
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders)
        .filter(|folder| folder.is_absolute())
        .flat_map(candidates)
        .find(|path| path.is_file())
}

/// On Windows `npx` and `code` are batch files, which are not found by their bare names.
pub fn startable(program: &OsStr) -> OsString {
    if cfg!(windows)
        && let Some(path) = installed(program)
    {
        return path.into();
    }
    program.into()
}

/// Splits a command as in `$EDITOR`: into words with the shell's quoting, unless all of it names a
/// file.
pub fn words(command: &str) -> Vec<String> {
    let escaped = if cfg!(windows) {
        command.replace('\\', "/")
    } else {
        command.into()
    };
    match shlex::split(&escaped) {
        Some(words) if !Path::new(command).is_file() => words,
        _ => vec![command.into()],
    }
}
