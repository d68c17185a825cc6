//! Understands the shell calls that OpenAI's models have learnt elsewhere: a command as a list of
//! words, and a patch that is handed to a program named `apply_patch`.

use serde_json::Value;

use crate::text::patch;

const PROGRAMS: [&str; 2] = ["apply_patch", "applypatch"];

/// Turns a command that is given as its words into one line for the shell.
pub fn join_words(arguments: &mut Value) {
    let Some(command) = arguments.get_mut("command") else {
        return;
    };
    let Some(words) = command
        .as_array()
        .and_then(|words| words.iter().map(Value::as_str).collect::<Option<Vec<_>>>())
    else {
        return;
    };
    let line = match words[..] {
        ["bash" | "sh", "-c" | "-lc", script] => Some(script.to_owned()),
        // One word with blanks in it could be a whole line, or a program's name.
        [only] if only.contains(' ') => None,
        _ => shlex::try_join(words).ok(),
    };
    if let Some(line) = line {
        *command = line.into();
    }
}

/// The patch, if applying one is all that the command does.
pub fn patch_in(arguments: &Value) -> Option<String> {
    let command = arguments["command"].as_str()?.trim();
    if !PROGRAMS.iter().any(|program| command.contains(program)) {
        return None;
    }
    let (words, document) = match split_here_document(command) {
        Some((line, document)) => (shlex::split(line)?, Some(document)),
        None => (shlex::split(command)?, None),
    };
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (folder, words) = match &words[..] {
        ["cd", folder, "&&", rest @ ..] => (Some(*folder), rest),
        all => (None, all),
    };
    let mut patch = match (words, document) {
        ([program], Some(document)) if PROGRAMS.contains(program) => document.to_owned(),
        ([program, argument], None) if PROGRAMS.contains(program) => (*argument).to_owned(),
        _ => return None,
    };
    for folder in [folder, arguments["cwd"].as_str()].into_iter().flatten() {
        patch = patch::in_folder(&patch, folder);
    }
    Some(patch)
}

/// Returns what stands before `<<`, and the document, if that runs to the command's end.
fn split_here_document(command: &str) -> Option<(&str, &str)> {
    let (first_line, rest) = command.split_once('\n')?;
    let (line, delimiter) = first_line.split_once("<<")?;
    let (document, last_line) = rest.rsplit_once('\n')?;
    (last_line.trim() == delimiter.trim().trim_matches(['\'', '"', '-', '\\']))
        .then_some((line, document))
}
