//! Leaves out what git prints of a hidden file's earlier versions, whose lines are in no file any more.

use crate::workspace::Workspace;

const LEFT_OUT: &str = "[.redraftignore hides this.]\n";

/// Where in git's output a line is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    OpenText,
    HiddenHeader,
    HiddenHunks,
}

pub fn leave_out(text: &mut String, workspace: &Workspace) {
    if !workspace.hides_anything() {
        return;
    }
    // Git names a path from the repository's top or from the folder that it runs in.
    let is_hidden = |path: &str| {
        let folders = [workspace.top(), workspace.root()];
        !path.is_empty()
            && folders
                .iter()
                .any(|folder| workspace.hidden().hides(&folder.join(path), false))
    };
    let mut kept = String::new();
    let mut within = Within::OpenText;
    for line in text.split_inclusive('\n') {
        if line.starts_with("diff --") {
            let is_of_hidden = paths_in_header(line).iter().any(|path| is_hidden(path));
            within = if is_of_hidden {
                Within::HiddenHeader
            } else {
                Within::OpenText
            };
        } else if line.starts_with("commit ") {
            within = Within::OpenText;
        }
        match within {
            Within::HiddenHeader if line.starts_with("@@") => {
                kept += LEFT_OUT;
                within = Within::HiddenHunks;
            }
            // A diff of words has no sign before its lines, so only the next header ends the hunks.
            Within::HiddenHunks if !is_note(line) => {}
            _ => match found_in_commit(line) {
                Some((commit, path)) if is_hidden(path) => {
                    kept += &format!("{commit}:{path}:{LEFT_OUT}")
                }
                _ => kept += line,
            },
        }
    }
    *text = kept;
}

/// redraft's own notes follow a command's output.
fn is_note(line: &str) -> bool {
    line.starts_with('[') && !line.starts_with("[-") && line.trim_end().ends_with(']')
}

/// Reads `diff --git a/OLD b/NEW` and `diff --cc PATH`. Git quotes a path that is not ASCII.
fn paths_in_header(line: &str) -> Vec<String> {
    let paths = line.trim_end().splitn(3, ' ').nth(2).unwrap_or_default();
    let paths = match paths.split_once(" b/").or(paths.split_once(" \"b/")) {
        Some((old, new)) => vec![old.trim_start_matches('"').trim_start_matches("a/"), new],
        None => paths.split(' ').collect(),
    };
    paths.into_iter().map(unquoted).collect()
}

fn unquoted(path: &str) -> String {
    let mut parts = path.trim_matches('"').split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        let octal = part.split_at_checked(3);
        match octal.and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest))) {
            Some((byte, rest)) => bytes.extend([&[byte], rest.as_bytes()].concat()),
            None => bytes.extend(part.as_bytes()),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Reads `COMMIT:PATH:LINE`, as `git grep` prints it.
fn found_in_commit(line: &str) -> Option<(&str, &str)> {
    let mut parts = line.splitn(3, ':');
    let (commit, path, _) = (parts.next()?, parts.next()?, parts.next()?);
    let is_plain = !commit.contains(' ') && !path.starts_with(' ') && path.parse::<u64>().is_err();
    is_plain.then_some((commit, path))
}
