//! Has bash tell of a failure that a pipe would hide, and finds that in the output.

use std::ffi::OsString;

use super::shell::Shell;

/// The watcher comes in a variable, so that the shell's errors quote only the script itself.
const VARIABLE: &str = "REDRAFT_WATCH_PIPES";
const WATCHER: &str = include_str!("../../assets/watch-pipes.bash");
/// The watcher starts its line with this.
const MARK: &str = "[Exit codes in the pipe:";

/// A script that runs with its pipes watched.
pub struct WatchedScript {
    pub script: String,
    pub variable: (&'static str, OsString),
}

impl WatchedScript {
    /// Returns `None` for a script that has no pipe, and for any shell but bash.
    pub fn new(script: &str, shell: &Shell) -> Option<Self> {
        (has_pipe(script) && shell.is_bash()).then(|| Self {
            script: format!("eval \"${VARIABLE}\"; {script}"),
            variable: (VARIABLE, WATCHER.into()),
        })
    }
}

/// The first exit code that a pipe of this script has hidden.
pub fn code_behind_pipe(script: &str, output: &str) -> Option<i32> {
    if !has_pipe(script) {
        return None;
    }
    let codes = output.lines().find_map(|line| line.strip_prefix(MARK))?;
    codes
        .trim_end_matches(']')
        .split_whitespace()
        .filter_map(|code| code.parse().ok())
        .find(|code| *code != 0)
}

fn has_pipe(script: &str) -> bool {
    script.replace("||", "").contains('|')
}
