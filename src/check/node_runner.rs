//! Loads `report-exit.cjs` into the checks that start Node's own test runner, which hides an early exit.

use std::path::Path;

use super::recipes::words_in;
use super::settings::{is_script_of_check, words_of_checks};
use crate::files::read_authored;
use crate::project::Project;
use crate::worktree::store_for_commands;

const REPORT_EXIT: &str = include_str!("../../assets/report-exit.cjs");

/// What `NODE_OPTIONS` needs for a command that starts Node's own runner. With `--import`, Node would
/// load each program as a module, which breaks ts-node.
pub fn node_option(command: &str, project: &Project) -> Option<String> {
    if !starts_nodes_runner(command, project.root()) {
        return None;
    }
    let file = store_for_commands(REPORT_EXIT, project.folders())?;
    Some(format!("--require={}", serde_json::to_string(&file).ok()?))
}

fn starts_nodes_runner(command: &str, root: &Path) -> bool {
    let mut words = words_of_checks(&[command.into()], root);
    let mut files = vec![root.join("package.json")];
    for word in &words {
        if is_script_of_check(Path::new(word), &words) {
            files.push(root.join(word));
        } else {
            files.push(root.join(word).join("package.json"));
        }
    }
    for file in files {
        let text = read_authored(&file).ok().flatten();
        words.extend(words_in(&text.unwrap_or_default()));
    }
    words.contains("--test") && (words.contains("node") || words.contains("tsx"))
}
