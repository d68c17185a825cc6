//! A change that cannot be applied as the model wrote it: the file has moved on, or the user wants it otherwise.

use std::sync::Arc;

use super::change::{Plan, Target};
use super::{Context, Proposal, ToolError};
use crate::conversation::effect::{Caution, FileChange, Remark};
use crate::conversation::{Digest, Seen};
use crate::files::recall;
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::merge::merge;
use crate::text::shorten;

/// How the user has reworked a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amendment {
    pub text: Arc<Lines>,
    /// In an editor. Otherwise hunks were left out.
    pub edited: bool,
}

/// A whole-file write over a file that has changed since the model saw it.
pub fn merge_stale(target: Target, text: String, context: &Context) -> Result<Proposal, ToolError> {
    let shown = &target.location.shown;
    let base = context.read_state.seen(shown).and_then(|digest| TextFile::decode(recall(&context.blobs, digest)?));
    let base = base.ok_or_else(|| {
        ToolError::new(format!(
            "{shown} has changed since you read it, and was not written; read it again, or use edit_file"
        ))
    })?;
    let wanted = Arc::new(Lines::new(text));
    // The model goes on believing in its own text, so its next write is merged from there.
    let seen = Some(Seen::whole(shown, &wanted));
    let plan = Plan { seen, ..merged(&target, base.view(), &wanted, context)? };
    target.propose(plan, context)
}

/// A change whose file was saved by someone else while it waited. If it had been approved by hand, it asks again.
pub fn rebase(change: &FileChange, asked: bool, context: &Context) -> Result<Proposal, ToolError> {
    let target = Target::open(&change.location.shown, context)?;
    let shown = &change.location.shown;
    if target.location != change.location || target.exists != change.before.is_some() {
        return Err(ToolError::new(format!(
            "{shown} was not written: it was made, moved or deleted in the meantime; look at it again"
        )));
    }
    // What the user made of it by hand must not go down with it.
    let reworked = change
        .remark
        .as_ref()
        .map(|remark| format!("\nIt was not written after all, but: {}", remark.for_model))
        .unwrap_or_default();
    let mut plan = merged(&target, &change.diff.old, &change.diff.new, context)
        .map_err(|conflict| ToolError::new(format!("{conflict}{reworked}")))?;
    plan.cautions.extend(asked.then_some(Caution::Merged));
    if let Some((remark, earlier)) = plan.remark.as_mut().zip(change.remark.as_ref()) {
        remark.for_model = format!("{} {}", remark.for_model, earlier.for_model);
    }
    target.propose(Plan { seen: change.seen.clone(), ..plan }, context)
}

fn merged(target: &Target, base: &Arc<Lines>, wanted: &Arc<Lines>, context: &Context) -> Result<Plan, ToolError> {
    let (shown, present) = (&target.location.shown, target.view());
    let text = merge(base, present, wanted).map_err(|lines| {
        let lines = lines.start.saturating_sub(2)..present.count().min(lines.end + 2);
        let quoted = if context.may_read(&target.location) { present.range(lines.clone()) } else { "" };
        let (first, last, quoted) = (lines.start + 1, lines.end, shorten(quoted, context.limits.result_bytes() / 2));
        ToolError::new(format!(
            "{shown} was not written: someone has changed it where you did. Keep their change, and use edit_file. Lines {first}-{last} are now:\n{quoted}"
        ))
    })?;
    let remark = Remark {
        label: "merged",
        for_model: "It had changed since you read it, and those changes were merged in.".into(),
    };
    Ok(Plan { remark: Some(remark), ..target.plan(Arc::new(Lines::new(text))) })
}

pub fn amend(
    change: &FileChange,
    Amendment { text, edited }: Amendment,
    context: &Context,
) -> Result<Proposal, ToolError> {
    let file = change.before.clone();
    let target = Target { location: change.location.clone(), exists: file.is_some(), file: file.unwrap_or_default() };
    let text = Arc::new(Lines::new(target.file.plain(text.text()).into_owned()));
    let room = context.limits.result_bytes() / 3;
    let patch = |old: &Arc<Lines>, new: &Arc<Lines>| {
        shorten(&Diff::new(Arc::clone(old), Arc::clone(new)).patch(1, room), room).into_owned()
    };
    let remark = match edited {
        true => Remark {
            label: "edited by you",
            for_model: format!(
                "The user changed your version before approving it:\n{}",
                patch(&change.diff.new, &text)
            ),
        },
        false => Remark {
            label: "in part",
            for_model: format!(
                "The user approved only some hunks.\nThese landed:\n{}These did not:\n{}",
                patch(&change.diff.old, &text),
                patch(&text, &change.diff.new)
            ),
        },
    };
    // Told the difference, the model knows the result as well as it knew its own text.
    let knew = change.seen.as_ref().is_some_and(|seen| seen.text == Digest::of(change.diff.new.text()))
        && remark.for_model.len() < room;
    let seen = knew.then(|| Seen::whole(&change.location.shown, &text));
    let plan = Plan { remark: Some(remark), seen, ..target.plan(text) };
    target.propose(plan, context)
}
