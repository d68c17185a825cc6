//! Puts the user's own version of a change in the place of the model's.

use std::sync::Arc;

use super::context::{Context, ToolError};
use super::target::{NewContent, Target};
use crate::conversation::Seen;
use crate::effect::{ChangeSet, FileChange, Remark};
use crate::files::Node;
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::shorten;
use crate::tree::Digest;

/// The text that the user wants one file of a change set to have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Amendment {
    /// The file's place in the change set.
    pub file: usize,
    pub text: Arc<Lines>,
    pub kind: AmendmentKind,
}

/// How the user arrived at their version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AmendmentKind {
    Edited,
    HunksLeftOut,
}

/// Returns the changes as the user wants them. A file that they have taken every change out of is
/// left out.
pub fn amend(
    changes: &ChangeSet,
    amendments: &[Amendment],
    context: &Context,
) -> Result<ChangeSet, ToolError> {
    let mut files = Vec::new();
    for (index, change) in changes.files().iter().enumerate() {
        match amendments.iter().find(|amendment| amendment.file == index) {
            Some(amendment) => files.extend(amend_file(change, amendment, context)?),
            None => files.push(change.clone()),
        }
    }
    Ok(ChangeSet::new(files))
}

fn amend_file(
    change: &FileChange,
    amendment: &Amendment,
    context: &Context,
) -> Result<Option<FileChange>, ToolError> {
    let not_text = || {
        ToolError::new(format!(
            "{} is not a text file, so it cannot be amended",
            change.location.shown()
        ))
    };
    let (Some(proposed), Node::File { mode, .. }) = (change.diff(), &change.after) else {
        return Err(not_text());
    };
    let target = match &change.before {
        Node::Absent => Target::new_file(change.location.clone()),
        Node::File { bytes, .. } => {
            let file = TextFile::decode(bytes.to_vec()).ok_or_else(not_text)?;
            Target {
                location: change.location.clone(),
                file,
                exists: true,
            }
        }
        Node::Folder { .. } | Node::Link(_) | Node::Bulk(_) | Node::Unread { .. } => {
            return Err(not_text());
        }
    };
    let content = users_content(&target, change, &proposed, amendment, context);
    if target.has_already(&content) && change.renamed_from.is_none() {
        return Ok(None);
    }
    let mut amended = target.change(content, context)?;
    // Only the text is the user's. The rest of the change stands.
    amended.renamed_from.clone_from(&change.renamed_from);
    amended.before = change.before.clone();
    if let Node::File {
        mode: amended_mode, ..
    } = &mut amended.after
    {
        *amended_mode = *mode;
    }
    Ok(Some(amended))
}

fn users_content(
    target: &Target,
    change: &FileChange,
    proposed: &Diff,
    amendment: &Amendment,
    context: &Context,
) -> NewContent {
    let text = Arc::new(Lines::new(
        target.file.plain(amendment.text.text()).into_owned(),
    ));
    let room = context.limits.result_bytes() / 3;
    let patch = |old: &Arc<Lines>, new: &Arc<Lines>| {
        shorten(
            &Diff::new(Arc::clone(old), Arc::clone(new)).patch(1, room),
            room,
        )
        .into_owned()
    };
    let remark = match amendment.kind {
        AmendmentKind::Edited => Remark {
            label: "edited by you",
            for_model: format!(
                "The user changed your version before approving it:\n{}",
                patch(&proposed.new, &text)
            ),
        },
        AmendmentKind::HunksLeftOut => Remark {
            label: "in part",
            for_model: format!(
                "The user approved only some hunks.\nThese landed:\n{}These did not:\n{}",
                patch(&proposed.old, &text),
                patch(&text, &proposed.new)
            ),
        },
    };
    let mut content = target.with_text(Arc::clone(&text));
    // A model that is told the whole difference knows the result as well as it knew its own text.
    let own_text = change
        .seen
        .as_ref()
        .filter(|seen| seen.text == Digest::of(proposed.new.text()));
    if let Some(own_text) = own_text
        && remark.for_model.len() < room
    {
        let unshown = own_text.unshown.carried_through(
            &Diff::new(Arc::clone(&proposed.new), Arc::clone(&text)),
            |_| true,
        );
        content.seen = Some(Seen {
            unshown,
            ..Seen::whole(target.path(), &text)
        });
    }
    content.remark = Some(remark);
    content
}
