//! Defines exactly what is checked: the project as it is now, with the changes that are taken.

use serde_json::json;

use super::commands::Checks;
use super::parts::Changes;
use crate::config::CheckSettings;
use crate::files::{FolderAs, Node};
use crate::project::Project;
use crate::stage::{StagedChanges, Taken, fingerprint_of_project, taken_changes};
use crate::tree::{Digest, Hasher, show_relative};
use crate::workspace::Workspace;

/// What an apply would make of the project, and the checks for that.
pub struct Subject {
    pub changes: Changes,
    pub checks: Checks,
    /// This differs if a byte of the result, or the way of checking it, does.
    pub digest: Digest,
}

impl Subject {
    /// An error is a few words on why nothing can be checked. This blocks.
    pub fn of(
        staged: &StagedChanges,
        taken: &[Taken],
        flags: Vec<String>,
        settings: &CheckSettings,
        project: &Project,
        workspace: &Workspace,
    ) -> Result<Self, String> {
        let reviewed =
            taken_changes(staged, taken, workspace).map_err(|error| error.to_string())?;
        let checks = Checks::find(flags, settings, project, workspace.extent(), &reviewed);
        if checks.commands.is_empty() {
            return Err(checks.why_none().into());
        }
        let mut files = taken
            .iter()
            .filter_map(|taken| staged.files.get(taken.file));
        if let Some(file) = files.find(|file| file.is_conflict()) {
            return Err(conflict_in(&file.shown.path));
        }
        let changes = on_present_project(reviewed, workspace)?;

        let mut hasher = Hasher::default();
        let tests = settings.tests.as_ref().map(|tests| &tests.lines);
        hasher.add(json!([checks.commands, tests, settings.timeout()]).to_string());
        // An apply and its undo give these paths new times, so they count by their contents.
        for (path, (before, after)) in &changes {
            hasher.add(path.as_os_str().as_encoded_bytes());
            hasher.add(json!([before.state(), after.state()]).to_string());
        }
        hasher.add(fingerprint_of_project(workspace, changes.keys()).to_le_bytes());
        Ok(Self {
            changes,
            checks,
            digest: hasher.finish(),
        })
    }
}

/// An apply merges each change with what the user has saved since the review, so this does too.
fn on_present_project(reviewed: Changes, workspace: &Workspace) -> Result<Changes, String> {
    let extent = workspace.extent();
    let mut changes = Changes::new();
    for (path, (before, after)) in reviewed {
        let shown = show_relative(&path);
        let Some(from_top) = extent.seen_from_top(&path) else {
            continue;
        };
        let is_bulk = [&before, &after]
            .iter()
            .any(|node| matches!(node, Node::Bulk(_)));
        let folder = if is_bulk {
            FolderAs::Bulk
        } else {
            FolderAs::Entry
        };
        let present = Node::read_any(&extent.top, &from_top, folder)
            .map_err(|why| format!("{shown} cannot be read, because {why}"))?;
        let merged = if present == before {
            after
        } else {
            Node::merge(&before, &present, &after).ok_or_else(|| conflict_in(&shown))?
        };
        changes.insert(path, (present, merged));
    }
    Ok(changes)
}

fn conflict_in(path: &str) -> String {
    format!("your project conflicts with the stage in {path}")
}
