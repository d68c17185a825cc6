//! Puts a stage's review to the editor, as one request for permission with all the diffs.

use std::sync::Arc;

use agent_client_protocol_schema::v1::PermissionOptionKind::{AllowOnce, RejectOnce};
use agent_client_protocol_schema::v1::{PermissionOption, ToolCallContent};

use super::content::diff;
use super::permission::Permission;
use crate::agent::StageCommand;
use crate::stage::{StagedChanges, Taken};

const COMMANDS_SHOWN: usize = 5;

pub fn permission(staged: &StagedChanges) -> Permission {
    let mut content: Vec<ToolCallContent> = staged
        .notes
        .iter()
        .map(|note| note.as_str().into())
        .collect();
    for ran in staged.last_commands(COMMANDS_SHOWN) {
        content.push(
            format!(
                "````\n$ {}\n{}\n[{}]\n````",
                ran.command, ran.last_lines, ran.ending
            )
            .into(),
        );
    }
    for file in &staged.files {
        content.extend(
            file.warnings()
                .iter()
                .map(|warning| format!("{}: {warning}.", file.shown.path).into()),
        );
        content.extend(
            file.errors
                .iter()
                .map(|error| format!("New error at {error}").into()),
        );
        let block = diff(&file.change);
        // A diff cannot show a new mode, nor tell a deleted file from an emptied one.
        if matches!(block, ToolCallContent::Diff(_)) && !file.shown.label.is_empty() {
            content.push(format!("{}: {}", file.shown.path, file.shown.label).into());
        }
        content.push(block);
    }
    let is_all_taken = !staged.taken_with(|_| None).contains(&false);
    let mut options = if is_all_taken {
        vec![PermissionOption::new("yes", "Apply", AllowOnce)]
    } else {
        vec![
            PermissionOption::new(
                "yes",
                "Apply, without the files that have a caution or that git ignores",
                AllowOnce,
            ),
            PermissionOption::new("all", "Apply, with those files", AllowOnce),
        ]
    };
    options.extend([
        PermissionOption::new("no", "Leave it staged", RejectOnce),
        PermissionOption::new("discard", "Discard it", RejectOnce),
    ]);
    Permission {
        title: format!("Apply the stage: {}", staged.summary()),
        content,
        options,
    }
}

/// What the agent is to do after this answer, if anything.
pub fn command(staged: Arc<StagedChanges>, chosen: &str) -> Option<StageCommand> {
    let takes_all = match chosen {
        "yes" => false,
        "all" => true,
        "discard" => return Some(StageCommand::Discard),
        _ => return None,
    };
    let taken = Taken::whole_files(staged.taken_with(|_| takes_all.then_some(true)));
    (!taken.is_empty()).then_some(StageCommand::Apply { staged, taken })
}
