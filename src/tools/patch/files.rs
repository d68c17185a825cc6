//! Turns what a patch does to one file into a change.

use std::sync::Arc;

use super::outcome::{Content, Origin, Outcome};
use crate::effect::{Caution, FileChange, FileIdentity, ReadPurpose, Remark};
use crate::files::{self, Node};
use crate::secrets::Mask;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::matcher::Replacement;
use crate::text::patch::{self, Chunk};
use crate::text::revision::Revision;
use crate::tools::context::{Context, ToolError};
use crate::tools::target::{NewContent, Target, secret_caution};
use crate::tools::{missing, notebook, write};

/// Returns the change at the path of the outcome with this index. There is none if the file is as the
/// patch wants it already, or if a rename at another path says it all.
pub fn change(
    index: usize,
    outcomes: &[Outcome<'_>],
    context: &Context,
) -> Result<Option<FileChange>, ToolError> {
    let outcome = &outcomes[index];
    let path = outcome.path;
    let moved_to = outcomes.iter().find(|other| other.comes_from(index));
    let lives_on = moved_to.is_some();
    let Some(Content { origin, updates }) = &outcome.content else {
        let is_renamed = match moved_to {
            Some(destination) => !destination.has_old_file(context)?,
            None => false,
        };
        if is_renamed || !outcome.has_old_file(context)? {
            return Ok(None);
        }
        return delete(path, lives_on, context).map(Some);
    };
    match *origin {
        Origin::Added(text) if lives_on => {
            added_after_move(path, &added_text(path, text, updates)?, context).map(Some)
        }
        Origin::Added(text) => added(outcome, &added_text(path, text, updates)?, context),
        Origin::File(source) if source == index => {
            let target = Target::open_existing(path, context)?;
            let content = updated(&target, updates, context)?;
            in_place(target, content, context)
        }
        Origin::File(source) => {
            moved(&outcomes[source], outcome, updates, lives_on, context).map(Some)
        }
    }
}

fn added(
    outcome: &Outcome<'_>,
    text: &str,
    context: &Context,
) -> Result<Option<FileChange>, ToolError> {
    let target = Target::open(outcome.path, context)?;
    let content = write::whole_text(&target, target.meant(text, context)?, context)?;
    let mut change = in_place(target, content, context)?;
    // A file that was deleted first keeps its text under its other names.
    if outcome.must_exist
        && let Some(change) = &mut change
    {
        change.identity = FileIdentity::New;
    }
    Ok(change)
}

/// With `old_lives_on`, the file that is now at the destination goes to yet another path.
fn moved(
    source: &Outcome<'_>,
    destination: &Outcome<'_>,
    updates: &[&[Chunk]],
    old_lives_on: bool,
    context: &Context,
) -> Result<FileChange, ToolError> {
    let path = destination.path;
    let target = Target::open_existing(source.path, context)?;
    let content = updated(&target, updates, context)?;
    let mut change =
        target.change_and_move(content, context.workspace.locate_file(path)?, context)?;
    if destination.has_old_file(context)? {
        let replaced = delete(path, old_lives_on, context)?;
        change.cautions.extend(replaced.cautions);
        change.become_write_over(replaced.before);
    } else if source.content.is_some() {
        change.become_write_over(Node::Absent);
    }
    if change.renamed_from.is_none() {
        change.remark.get_or_insert(Remark {
            label: "moved here",
            for_model: format!("{path} has the text of {}.", source.path),
        });
    }
    Ok(change)
}

fn in_place(
    target: Target,
    content: NewContent,
    context: &Context,
) -> Result<Option<FileChange>, ToolError> {
    if target.has_already(&content) {
        return Ok(None);
    }
    target.change(content, context).map(Some)
}

/// The old file lives on at another path, so the new one takes nothing from it: no text to merge, no
/// encoding and no right to run.
fn added_after_move(path: &str, text: &str, context: &Context) -> Result<FileChange, ToolError> {
    let old = delete(path, true, context)?;
    let target = Target::new_file(old.location);
    let content = write::whole_text(&target, target.meant(text, context)?, context)?;
    let mut change = target.change(content, context)?;
    if let (Node::File { mode: old, .. }, Node::File { mode: new, .. }) =
        (&old.before, &mut change.after)
    {
        *new = old.map(|mode| mode & !0o111);
    }
    change.become_write_over(old.before);
    Ok(change)
}

fn added_text(path: &str, text: &str, updates: &[&[Chunk]]) -> Result<String, ToolError> {
    if updates.is_empty() {
        return Ok(text.into());
    }
    let file = TextFile::decode(text.into())
        .ok_or_else(|| ToolError::new(format!("{path} is not text")))?;
    let (revision, _) = revised(path, &file, updates)?;
    Ok(revision.text.text().into())
}

/// The chunks with the values that their masks stand for in this file.
pub fn unmasked(
    chunks: &[Chunk],
    target: &Target,
    context: &Context,
) -> Result<Vec<Chunk>, ToolError> {
    let mut chunks = chunks.to_vec();
    for Chunk {
        headings, lines, ..
    } in &mut chunks
    {
        for line in lines.iter_mut().map(|(_, line)| line).chain(headings) {
            if Mask::all_in(line).next().is_some() {
                *line = target.meant(line, context)?;
            }
        }
    }
    Ok(chunks)
}

/// The file with each section's chunks made in it, and whether any of them fitted only loosely.
pub fn revised(
    path: &str,
    file: &TextFile,
    updates: &[impl AsRef<[Chunk]>],
) -> Result<(Revision, bool), ToolError> {
    let mut revision = file.revise();
    let mut is_loose = false;
    // A chunk's last line has a newline, even if the file's has none.
    revision.end_like(&Lines::default());
    for chunks in updates {
        let placed = patch::splices(&revision.text, chunks.as_ref())
            .map_err(|misfit| ToolError::new(format!("in {path}, {misfit}")))?;
        revision.apply(&placed.splices);
        is_loose |= placed.is_loose;
    }
    revision.end_like(file.view());
    Ok((revision, is_loose))
}

fn updated(
    target: &Target,
    updates: &[&[Chunk]],
    context: &Context,
) -> Result<NewContent, ToolError> {
    let updates = updates
        .iter()
        .map(|chunks| unmasked(chunks, target, context));
    let updates = updates.collect::<Result<Vec<_>, _>>()?;
    let texts: Vec<(String, String)> = updates
        .iter()
        .flatten()
        .map(|chunk| (chunk.old_text(), chunk.new_text()))
        .collect();
    let edits: Vec<Replacement<'_>> = texts
        .iter()
        .map(|(old, new)| Replacement {
            old,
            new,
            everywhere: false,
        })
        .collect();
    if let Some(revision) = notebook::edit_cells(target, &edits)? {
        return Ok(target.with_revision(revision));
    }
    let (revision, is_loose) = revised(target.path(), &target.file, &updates)?;
    let mut content = target.with_revision(revision);
    content.seen = target.known_after(&content.diff, edits.iter().map(|edit| edit.new), context);
    content.remark = is_loose.then(|| Remark {
        label: "loose match",
        for_model: "A chunk matched loosely, with whitespace or punctuation forgiven.".into(),
    });
    Ok(content)
}

/// With `lives_on`, the text goes to another path, so nothing is lost.
fn delete(path: &str, lives_on: bool, context: &Context) -> Result<FileChange, ToolError> {
    let location = context.workspace.locate_file(path)?;
    if let Some((link, destination)) = context.workspace.link_at(path) {
        return Ok(FileChange::new(link, Node::Link(destination), Node::Absent));
    }
    let readable = context.readable(&location, ReadPurpose::Change)?;
    let bytes = context
        .workspace
        .read_bytes(&readable, context.limits.file_bytes())?;
    let (Some(bytes), Some(found)) = (bytes, context.workspace.metadata(&readable)) else {
        return Err(missing::error(&location, context));
    };
    let file = TextFile::decode(bytes.clone());
    let drops_secret = file
        .as_ref()
        .and_then(|file| secret_caution(file.view().text(), "", context));
    let was_shown_whole = file.is_some_and(|file| {
        let target = Target {
            location: location.clone(),
            file,
            exists: true,
        };
        !target.is_stale(context) && target.unshown_lines(context).is_empty()
    });
    let before = Node::File {
        bytes: Arc::new(bytes),
        mode: Some(files::mode(&found)),
    };
    let mut change = FileChange::new(location, before, Node::Absent);
    if lives_on {
        return Ok(change);
    }
    if !was_shown_whole {
        change.cautions.push(Caution::DeletesUnread);
    }
    change.cautions.extend(drops_secret);
    Ok(change)
}
