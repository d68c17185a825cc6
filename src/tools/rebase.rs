//! Merges a change with a file that someone else has saved since.

use std::path::Path;
use std::sync::Arc;

use super::context::{Context, ToolError};
use super::target::{NewContent, Target, unshown_caution};
use super::tool::Proposal;
use crate::conversation::Seen;
use crate::effect::{Caution, ChangeKind, ChangeSet, FileChange, Remark};
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::merge::merge;
use crate::text::shorten;

/// Who approved a change that then turned out to be outdated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ApprovedBy {
    /// The user has to be asked again, since they have not seen the merged change.
    User,
    Policy,
}

/// Merges a whole-file write with a file that has changed since the model saw it.
pub fn write_over_stale(
    target: &Target,
    text: Arc<Lines>,
    context: &Context,
) -> Result<NewContent, ToolError> {
    let path = target.path();
    let known = context.read_state.seen(path);
    let base = known.and_then(|known| TextFile::decode(context.seen_texts.text(&known.digest)?));
    let (Some(known), Some(base)) = (known, base) else {
        return Err(ToolError::new(format!(
            "{path} has changed since you read it, and was not written; read it again, or edit \
             just a part of it"
        )));
    };
    let mut content = merged(target, base.view(), &text, context)?;
    let rewrite = Diff::new(Arc::clone(base.view()), Arc::clone(&text));
    content
        .cautions
        .extend(unshown_caution(&rewrite, &known.unshown));
    // The model goes on believing in its own text, so its next write is merged from there.
    content.seen = Some(Seen::whole(path, &text));
    Ok(content)
}

/// Proposes changes again, after the file at `outdated` was saved by someone else while they
/// waited.
pub fn rebase(
    changes: &ChangeSet,
    outdated: &Path,
    approved_by: ApprovedBy,
    context: &Context,
) -> Result<Proposal, ToolError> {
    let moved_on = || {
        let path = context.workspace.show(outdated);
        ToolError::new(format!(
            "{path} was not written: it was made, moved or deleted in the meantime; look at it \
             again"
        ))
    };
    let mut files = changes.files().to_vec();
    let index = files
        .iter()
        .position(|file| file.renamed_from.as_ref().unwrap_or(&file.location).real() == outdated)
        .ok_or_else(moved_on)?;
    let change = files.remove(index);
    let (ChangeKind::Modified | ChangeKind::Renamed { .. }, Some(diff)) =
        (change.kind(), change.diff())
    else {
        return Err(moved_on());
    };
    let target = Target::open(
        change
            .renamed_from
            .as_ref()
            .unwrap_or(&change.location)
            .shown(),
        context,
    )?;
    if target.location.real() != outdated || !target.exists {
        return Err(moved_on());
    }

    let mut content = merged(&target, &diff.old, &diff.new, context)
        .map_err(|conflict| with_remark(conflict, &change))?;
    if approved_by == ApprovedBy::User {
        content.cautions.push(Caution::Merged);
    }
    if let (Some(remark), Some(earlier)) = (&mut content.remark, &change.remark) {
        remark.for_model = format!("{} {}", remark.for_model, earlier.for_model);
    }
    content.seen = change.seen;
    if change.renamed_from.is_some() {
        files.insert(
            index,
            target.change_and_move(content, change.location, context)?,
        );
    } else if !target.has_already(&content) {
        files.insert(index, target.change(content, context)?);
    } else if files.is_empty() {
        return Ok(target.unchanged(content).into());
    }
    Ok(Proposal::change(files))
}

/// What the user made of a change by hand must not be lost with it.
fn with_remark(conflict: ToolError, change: &FileChange) -> ToolError {
    match &change.remark {
        Some(remark) => ToolError::new(format!(
            "{conflict}\nIt was not written after all, but: {}",
            remark.for_model
        )),
        None => conflict,
    }
}

/// Makes in the target the change from `base` to `wanted`. A conflict quotes the lines that are in
/// the way.
fn merged(
    target: &Target,
    base: &Arc<Lines>,
    wanted: &Arc<Lines>,
    context: &Context,
) -> Result<NewContent, ToolError> {
    let present = target.text();
    let text = merge(base, present, wanted).map_err(|in_the_way| {
        let lines = in_the_way.start.saturating_sub(2)..present.count().min(in_the_way.end + 2);
        ToolError::new(format!(
            "{} was not written: someone has changed it where you did. Keep their change, and edit \
             around it. Lines {}-{} are now:\n{}",
            target.path(),
            lines.start + 1,
            lines.end,
            shorten(
                present.range(lines.clone()),
                context.limits.result_bytes() / 2
            )
        ))
    })?;
    let mut content = target.with_text(Arc::new(Lines::new(text)));
    let for_model = "It had changed since you read it, and those changes were merged in.".into();
    content.remark = Some(Remark {
        label: "merged",
        for_model,
    });
    Ok(content)
}
