//! Turns what a patch does to one file into a change.

use std::sync::Arc;

use crate::effect::{Caution, FileChange, ReadPurpose, Remark};
use crate::files::{self, Node};
use crate::secrets::Mask;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::matcher::Replacement;
use crate::text::patch::{self, Action, Chunk, FilePatch};
use crate::text::revision::Revision;
use crate::tools::context::{Context, ToolError};
use crate::tools::target::{NewContent, Target, secret_caution};
use crate::tools::{missing, notebook, write};

/// Returns `None` if the file is as the patch wants it already.
pub fn change(
    FilePatch { path, action }: &FilePatch,
    context: &Context,
) -> Result<Option<FileChange>, ToolError> {
    let (target, content) = match action {
        Action::Delete => return delete(path, context).map(Some),
        Action::Add(text) => {
            let target = Target::open(path, context)?;
            let content = write::whole_text(&target, target.meant(text, context)?, context)?;
            (target, content)
        }
        Action::Update { move_to, chunks } => {
            let target = Target::open_existing(path, context)?;
            let content = updated(&target, &unmasked(chunks, &target, context)?, context)?;
            if let Some(destination) = move_to {
                return moved(path, target, content, destination, context);
            }
            (target, content)
        }
    };
    if target.has_already(&content) {
        return Ok(None);
    }
    target.change(content, context).map(Some)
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

/// The file with the chunks made in it, and whether any of them fitted only loosely.
pub fn revised(target: &Target, chunks: &[Chunk]) -> Result<(Revision, bool), ToolError> {
    let mut revision = target.file.revise();
    // A chunk's last line has a newline, even if the file's has none.
    revision.end_like(&Lines::default());
    let placed = patch::splices(&revision.text, chunks)
        .map_err(|misfit| ToolError::new(format!("in {}, {misfit}", target.path())))?;
    revision.apply(&placed.splices);
    revision.end_like(target.text());
    Ok((revision, placed.is_loose))
}

fn updated(target: &Target, chunks: &[Chunk], context: &Context) -> Result<NewContent, ToolError> {
    let texts: Vec<(String, String)> = chunks
        .iter()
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
    let (revision, is_loose) = revised(target, chunks)?;
    let mut content = target.with_revision(revision);
    content.seen = target.known_after(&content.diff, edits.iter().map(|edit| edit.new), context);
    content.remark = is_loose.then(|| Remark {
        label: "loose match",
        for_model: "A chunk matched loosely, with whitespace forgiven.".into(),
    });
    Ok(content)
}

fn moved(
    path: &str,
    target: Target,
    content: NewContent,
    destination: &str,
    context: &Context,
) -> Result<Option<FileChange>, ToolError> {
    let destination = context.workspace.locate_file(destination)?;
    if destination == target.location {
        return target.change(content, context).map(Some);
    }
    if context.workspace.link_at(path).is_some() {
        return Err(ToolError::new(format!(
            "{path} is a link; move it with a command"
        )));
    }
    if context.workspace.exists(&destination) {
        return Err(ToolError::new(format!(
            "{} exists, so {path} cannot be moved there; delete it first",
            destination.shown()
        )));
    }
    target
        .change_and_move(content, destination, context)
        .map(Some)
}

fn delete(path: &str, context: &Context) -> Result<FileChange, ToolError> {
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
    if !was_shown_whole {
        change.cautions.push(Caution::DeletesUnread);
    }
    change.cautions.extend(drops_secret);
    Ok(change)
}
