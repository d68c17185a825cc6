//! Holds what every tool that changes a text file shares: opening the file, and turning new text
//! into a change.

use std::collections::HashSet;
use std::sync::Arc;

use super::context::{Context, ToolError};
use super::missing;
use super::tool::Proposal;
use crate::conversation::{Report, Seen};
use crate::effect::{Caution, FileChange, ReadPurpose, Remark};
use crate::files::{self, Node};
use crate::text::diff::{Diff, Kind};
use crate::text::encoding::Unencodable;
use crate::text::file::TextFile;
use crate::text::line_set::LineSet;
use crate::text::lines::Lines;
use crate::text::revision::Revision;
use crate::text::size;
use crate::tree::Digest;
use crate::workspace::Location;

/// A text file that is to be changed, as it is now.
pub struct Target {
    pub location: Location,
    /// This is empty when there is no file yet.
    pub file: TextFile,
    pub exists: bool,
}

/// The new content of a target, and what there is to say of it.
pub struct NewContent {
    pub diff: Diff,
    pub bytes: Result<Vec<u8>, Unencodable>,
    pub cautions: Vec<Caution>,
    pub remark: Option<Remark>,
    pub seen: Option<Seen>,
}

impl Target {
    /// Opens a file that need not exist yet.
    pub fn open(path: &str, context: &Context) -> Result<Self, ToolError> {
        let location = context.workspace.locate_file(path)?;
        if context.workspace.exists(&location) {
            Self::read(location, context)
        } else {
            Ok(Self::new_file(location))
        }
    }

    pub fn open_existing(path: &str, context: &Context) -> Result<Self, ToolError> {
        let target = Self::read(context.workspace.locate_file(path)?, context)?;
        if !target.exists {
            return Err(ToolError::new(format!(
                "{}, or create it with write_to_file",
                missing::error(&target.location, context)
            )));
        }
        Ok(target)
    }

    /// Nobody is asked for a preview's sake, so a file that needs permission is shown as a new one.
    pub fn open_for_preview(path: &str, context: &Context) -> Result<Self, ToolError> {
        match Self::open(path, context) {
            Err(ToolError::NeedsPermission(request)) => Ok(Self::new_file(request.location)),
            opened => opened,
        }
    }

    pub fn new_file(location: Location) -> Self {
        Self {
            location,
            file: TextFile::default(),
            exists: false,
        }
    }

    fn read(location: Location, context: &Context) -> Result<Self, ToolError> {
        let readable = context.readable(&location, ReadPurpose::Change)?;
        let Some(file) = context
            .workspace
            .read_text(&readable, context.limits.file_bytes())?
        else {
            return Ok(Self::new_file(location));
        };
        if context
            .workspace
            .metadata(&readable)
            .is_some_and(|metadata| metadata.permissions().readonly())
        {
            let path = location.shown();
            return Err(ToolError::new(format!(
                "{path} is read-only; the user must make it writable first"
            )));
        }
        Ok(Self {
            file: context.as_user_sees(file, &location),
            location,
            exists: true,
        })
    }

    pub fn path(&self) -> &str {
        self.location.shown()
    }

    pub fn text(&self) -> &Arc<Lines> {
        self.file.view()
    }

    /// A text of the model's as it is meant for this file: with the values that its masks stand for,
    /// and without what the file decides for itself, such as line ends.
    pub fn meant(&self, text: &str, context: &Context) -> Result<String, ToolError> {
        let (file, path) = (self.text().text(), self.location.real());
        let unmasked = context.secrets.unmask(text, file, path).map_err(|stray| {
            ToolError::new(format!(
                "{} was not changed: {stray}. Have the code read the secret from a .env file, or read \
                 this file again. The user can release a value with /secrets",
                self.path()
            ))
        })?;
        Ok(self.file.plain(&unmasked).into_owned())
    }

    /// A preview shows a stray mask as it is, and leaves it for the real attempt to report.
    pub fn meant_for_preview(&self, text: &str, context: &Context) -> String {
        let as_written = |_| self.file.plain(text).into_owned();
        self.meant(text, context).unwrap_or_else(as_written)
    }

    /// Whether the file is no longer as the model last saw it.
    pub fn is_stale(&self, context: &Context) -> bool {
        self.exists
            && context
                .read_state
                .seen(self.path())
                .is_some_and(|seen| seen.digest != Digest::of(self.text().text()))
    }

    /// The lines that the model has never been shown, of a file that is not stale.
    pub fn unshown_lines(&self, context: &Context) -> LineSet {
        match context.read_state.seen(self.path()) {
            Some(known) => known.unshown.clone(),
            None => LineSet::all(self.text().count()),
        }
    }

    /// What the model knows of the file after an edit in which it has written these texts.
    pub fn known_after<'a>(
        &self,
        edit: &Diff,
        written: impl Iterator<Item = &'a str>,
        context: &Context,
    ) -> Option<Seen> {
        if self.is_stale(context) {
            return None;
        }
        // A line of which the model has quoted only a part is still not one that it has seen.
        let written: HashSet<&str> = written.flat_map(str::lines).map(str::trim).collect();
        let unshown = self
            .unshown_lines(context)
            .carried_through(edit, |line| written.contains(line.trim()));
        Some(Seen {
            unshown,
            ..Seen::whole(self.path(), &edit.new)
        })
    }

    /// The whole file becomes `text`, in the file's own encoding and line ends.
    pub fn with_text(&self, text: Arc<Lines>) -> NewContent {
        let diff = Diff::new(Arc::clone(self.text()), text);
        NewContent {
            bytes: self.file.encode(&diff),
            diff,
            cautions: Vec::new(),
            remark: None,
            seen: None,
        }
    }

    /// The file becomes a revision of itself, which has carried each line's own line end along.
    pub fn with_revision(&self, revision: Revision) -> NewContent {
        let bytes = self.file.encode_revision(&revision);
        let diff = Diff::new(Arc::clone(self.text()), Arc::new(revision.text));
        NewContent {
            bytes,
            diff,
            cautions: Vec::new(),
            remark: None,
            seen: None,
        }
    }

    /// Proposes the change of this one file, or answers that there is none to make.
    pub fn propose(self, content: NewContent, context: &Context) -> Result<Proposal, ToolError> {
        if self.has_already(&content) {
            return Ok(self.unchanged(content).into());
        }
        Ok(Proposal::change(vec![self.change(content, context)?]))
    }

    pub fn has_already(&self, content: &NewContent) -> bool {
        self.exists && content.diff.new.text() == self.text().text()
    }

    pub fn unchanged(&self, content: NewContent) -> Report {
        let remark = content
            .remark
            .map(|remark| remark.for_model)
            .unwrap_or_default();
        let output = format!(
            "{} already has this content, so nothing changed. {remark}",
            self.path()
        );
        Report::ok(output, "unchanged").with_seen(content.seen)
    }

    /// The file keeps its mode at its new place.
    pub fn change_and_move(
        self,
        content: NewContent,
        destination: Location,
        context: &Context,
    ) -> Result<FileChange, ToolError> {
        let readable = context.readable(&self.location, ReadPurpose::Change)?;
        let own_mode = context
            .workspace
            .metadata(&readable)
            .as_ref()
            .map(files::mode);
        let mut change = self.change(content, context)?;
        for side in [&mut change.before, &mut change.after] {
            if let Node::File { mode, .. } = side {
                *mode = own_mode;
            }
        }
        if let Some(seen) = &mut change.seen {
            seen.path = destination.shown().into();
        }
        change.renamed_from = Some(std::mem::replace(&mut change.location, destination));
        Ok(change)
    }

    pub fn change(self, content: NewContent, context: &Context) -> Result<FileChange, ToolError> {
        let NewContent {
            diff,
            bytes,
            mut cautions,
            remark,
            seen,
        } = content;
        let path = self.path();
        let bytes =
            bytes.map_err(|error| ToolError::new(format!("{path} was not changed: {error}")))?;
        if bytes.len() > context.limits.file_bytes() {
            let limit = size(context.limits.file_bytes() as u64);
            return Err(ToolError::new(format!(
                "{path} would pass the limit of {limit} (limits.file_bytes); split it"
            )));
        }
        cautions.extend(Caution::about_content(&diff));
        cautions.extend(secret_caution(diff.old.text(), diff.new.text(), context));
        let before = if self.exists {
            Node::File {
                bytes: self.file.shared_bytes(),
                mode: None,
            }
        } else {
            Node::Absent
        };
        let after = Node::File {
            bytes: Arc::new(bytes),
            mode: None,
        };
        let mut change = FileChange::new(self.location, before, after).with_diff(diff);
        change.cautions = cautions;
        change.remark = remark;
        change.seen = seen;
        Ok(change)
    }
}

/// The caution for a rewrite that drops or changes any of the `unshown` lines of its old side.
pub fn unshown_caution(rewrite: &Diff, unshown: &LineSet) -> Option<Caution> {
    let removed = rewrite
        .rows
        .iter()
        .filter(|row| row.kind == Kind::Removed)
        .map(|row| row.old as usize);
    let lines = removed
        .filter(|&line| unshown.contains(line) && !rewrite.old.line(line).trim().is_empty())
        .count();
    match lines {
        0 => None,
        _ if *unshown == LineSet::all(rewrite.old.count()) => Some(Caution::Unread),
        _ => Some(Caution::Unshown { lines }),
    }
}

/// The caution for a change that drops a value of which the model has seen only the mask.
pub fn secret_caution(old: &str, new: &str, context: &Context) -> Option<Caution> {
    let name = context.secrets.dropped(old, new)?;
    Some(Caution::DropsSecret { name })
}
