//! Puts a stage's review to the editor, as one request for permission with all the diffs.

use agent_client_protocol_schema::v1::PermissionOptionKind::{AllowOnce, RejectOnce};
use agent_client_protocol_schema::v1::{PermissionOption, ToolCallContent};

use super::content::diff;
use super::permission::Permission;
use crate::agent::{ChecksAtApply, StageCommand, StageReview};
use crate::check::Verdict;
use crate::stage::Taken;

pub fn permission(StageReview { staged, report, .. }: &StageReview) -> Permission {
    let checks = match report {
        Some(report) => format!("````\n{}\n````", report.for_script()),
        None => "Not checked: the checks run before this is applied.".into(),
    };
    let mut content: Vec<ToolCallContent> = vec![checks.into()];
    content.extend(staged.notes.iter().map(|note| note.as_str().into()));
    content.extend(staged.jobs.iter().map(|job| job.as_str().into()));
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
    let is_all_taken = Taken::by_default(staged) == Taken::all(staged);
    let verdict = report
        .as_ref()
        .map(|report| report.verdict)
        .unwrap_or_default();
    let apply = if verdict == Verdict::Failed {
        "Apply anyway"
    } else {
        "Apply"
    };
    let mut options = if is_all_taken {
        vec![PermissionOption::new("yes", apply, AllowOnce)]
    } else {
        vec![
            PermissionOption::new(
                "yes",
                format!(
                    "{apply}, without the files that have a caution, that git ignores or that you have left out"
                ),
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
        title: format!("Apply the stage: {}. {}", staged.summary(), verdict.words()),
        content,
        options,
    }
}

/// What the agent is to do after this answer, if anything.
pub fn command(
    StageReview { staged, report, .. }: StageReview,
    chosen: &str,
) -> Option<StageCommand> {
    let takes_all = match chosen {
        "yes" => false,
        "all" => true,
        "discard" => return Some(StageCommand::Discard),
        _ => return None,
    };
    let taken = if takes_all {
        Taken::all(&staged)
    } else {
        Taken::by_default(&staged)
    };
    // The report was about the files that are taken by default.
    let skips_checks = !takes_all
        && report
            .is_some_and(|report| matches!(report.verdict, Verdict::Failed | Verdict::Unchecked));
    (!taken.is_empty()).then_some(StageCommand::Apply {
        staged,
        taken,
        checks: match skips_checks {
            true => ChecksAtApply::Skip,
            false => ChecksAtApply::Confirm,
        },
        commits: false,
    })
}
