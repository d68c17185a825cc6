//! Knows what other agents call our tools and their arguments.

use serde_json::{Map, Value};

/// Each row has one of our tools, and other names for it as [`fold`] gives them.
const TOOLS: [(&str, &[&str]); 12] = [
    ("read_file", &["read", "view", "viewfile", "openfile"]),
    ("write_to_file", &["write", "writefile", "createfile"]),
    (
        "edit_file",
        &[
            "edit",
            "multiedit",
            "replace",
            "strreplace",
            "replaceinfile",
        ],
    ),
    ("apply_patch", &["patch"]),
    (
        "list_files",
        &["ls", "list", "glob", "find", "listdir", "listdirectory"],
    ),
    (
        "search_files",
        &["grep", "search", "grepsearch", "searchfilecontent"],
    ),
    (
        "execute_command",
        &[
            "bash",
            "shell",
            "shellcommand",
            "execcommand",
            "runcommand",
            "runshellcommand",
        ],
    ),
    ("fetch_url", &["fetch", "webfetch"]),
    ("delegate", &["task", "agent"]),
    ("use_skill", &["skill"]),
    ("set_todos", &["todowrite"]),
    ("ask_user", &["question", "askuserquestion"]),
];

/// The same for arguments. A name whose unit differs between agents, such as `timeout`, is not
/// here.
const ARGUMENTS: [(&str, &[&str]); 15] = [
    (
        "path",
        &[
            "file",
            "filepath",
            "filename",
            "targetfile",
            "absolutepath",
            "dir",
            "directory",
            "dirpath",
        ],
    ),
    ("content", &["contents", "filetext", "text"]),
    ("old_text", &["oldstring", "oldstr"]),
    ("new_text", &["newstring", "newstr"]),
    ("offset", &["startline"]),
    ("input", &["patch", "patchtext"]),
    ("pattern", &["query", "regex"]),
    ("glob", &["pattern", "include", "filepattern"]),
    ("command", &["cmd"]),
    ("cwd", &["workdir", "workingdirectory", "directory"]),
    ("background", &["runinbackground", "isbackground"]),
    ("context", &["contextlines", "c"]),
    ("task", &["prompt"]),
    ("agent", &["subagenttype"]),
    ("url", &["uri"]),
];

/// The one of the `known` tools that a name can only mean.
pub fn tool_meant_by<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    only_fit(
        name.strip_prefix("functions.").unwrap_or(name),
        known,
        &TOOLS,
    )
}

/// The one of these properties that a name can only mean.
pub fn property_meant_by<'a>(name: &str, properties: &'a Map<String, Value>) -> Option<&'a str> {
    if let Some((exact, _)) = properties.get_key_value(name) {
        return Some(exact);
    }
    only_fit(name, properties.keys().map(String::as_str), &ARGUMENTS)
}

fn only_fit<'a>(
    name: &str,
    known: impl Iterator<Item = &'a str>,
    synonyms: &[(&str, &[&str])],
) -> Option<&'a str> {
    let name = fold(name);
    let is_synonym = |ours: &str| {
        synonyms
            .iter()
            .any(|(row, others)| *row == ours && others.contains(&name.as_str()))
    };
    let mut fitting = known.filter(|ours| fold(ours) == name || is_synonym(ours));
    let first = fitting.next()?;
    fitting.next().is_none().then_some(first)
}

/// `file_path`, `filePath` and `File-Path` all give the same.
fn fold(name: &str) -> String {
    name.chars()
        .filter(|character| !"_-".contains(*character))
        .flat_map(char::to_lowercase)
        .collect()
}
