//! What every tool that changes a file shares: finding the target, and turning new text into an effect.

use std::sync::Arc;

use super::{Context, Proposal, ToolError};
use crate::conversation::effect::{Caution, Effect, FileChange, Location, Remark};
use crate::conversation::{Digest, Report, Seen};
use crate::text::diff::Diff;
use crate::text::encoding::Unencodable;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::revision::Revision;
use crate::text::{excerpt, placeholder, size};

pub struct Target {
    pub location: Location,
    /// Empty when there is no file yet.
    pub file: Arc<TextFile>,
    pub exists: bool,
}

/// The parts of a change that differ between a rewrite and an edit.
pub struct Plan {
    pub diff: Diff,
    pub after: Result<Vec<u8>, Unencodable>,
    pub cautions: Vec<Caution>,
    pub remark: Option<Remark>,
    pub seen: Option<Seen>,
}

impl Target {
    pub fn open(path: &str, context: &Context) -> Result<Self, ToolError> {
        let location = context.workspace.locate_file(path)?;
        let file = context.read(&location)?;
        if location.real.metadata().is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(ToolError::new(format!(
                "{} is read-only; the user must make it writable first",
                location.shown
            )));
        }
        Ok(Self { location, exists: file.is_some(), file: Arc::new(file.unwrap_or_default()) })
    }

    pub fn open_existing(path: &str, context: &Context) -> Result<Self, ToolError> {
        match Self::open(path, context)? {
            target if target.exists => Ok(target),
            target => {
                Err(ToolError::new(format!("{} does not exist; create it with write_to_file", target.location.shown)))
            }
        }
    }

    pub fn view(&self) -> &Arc<Lines> {
        self.file.view()
    }

    /// The file is no longer as the model last saw it.
    pub fn is_stale(&self, context: &Context) -> bool {
        let seen = context.read_state.seen(&self.location.shown).filter(|_| self.exists);
        seen.is_some_and(|seen| *seen != Digest::of(self.view().text()))
    }

    /// For the whole file to become `text`.
    pub fn plan(&self, text: Arc<Lines>) -> Plan {
        let diff = Diff::new(Arc::clone(self.view()), text);
        Plan { after: self.file.encode(&diff), diff, cautions: Vec::new(), remark: None, seen: None }
    }

    pub fn rewrite(self, text: String, context: &Context) -> Result<Proposal, ToolError> {
        let (shown, text) = (&self.location.shown, Arc::new(Lines::new(text)));
        let cautions =
            Vec::from_iter((self.exists && context.read_state.seen(shown).is_none()).then_some(Caution::Unread));
        let plan = Plan { cautions, seen: Some(Seen::whole(shown, &text)), ..self.plan(text) };
        self.propose(plan, context)
    }

    pub fn revise(self, revision: Revision, remark: Option<Remark>, context: &Context) -> Result<Proposal, ToolError> {
        let after = self.file.encode_revision(&revision);
        let diff = Diff::new(Arc::clone(self.view()), Arc::new(revision.text));
        let seen = (!self.is_stale(context)).then(|| Seen::whole(&self.location.shown, &diff.new));
        self.propose(Plan { diff, after, cautions: Vec::new(), remark, seen }, context)
    }

    pub fn propose(
        self,
        Plan { diff, after, mut cautions, remark, seen }: Plan,
        context: &Context,
    ) -> Result<Proposal, ToolError> {
        let shown = &self.location.shown;
        // Saying "unchanged" of a file outside the project would tell what is in it.
        if self.exists && self.location.inside && diff.new.text() == diff.old.text() {
            let report = Report::ok(
                format!(
                    "{shown} already has this content, so nothing changed. {}",
                    remark.map(|remark| remark.for_model).unwrap_or_default()
                ),
                "unchanged",
            );
            return Ok(Proposal::from(report.with_seen(seen)));
        }
        let after = after.map_err(|error| ToolError::new(format!("{shown} was not changed: {error}")))?;
        let limit = context.limits.file_bytes();
        if after.len() > limit {
            let limit = size(limit as u64);
            return Err(ToolError::new(format!(
                "{shown} would pass the limit of {limit} (limits.file_bytes); split it"
            )));
        }
        cautions.extend((!self.location.inside).then_some(Caution::Outside));
        cautions.extend(self.location.protected.then_some(Caution::Protected));
        cautions.extend(
            (diff.new.text().trim().is_empty() && !diff.old.text().trim().is_empty()).then_some(Caution::Emptied),
        );
        cautions.extend(
            placeholder::find(&diff).map(|comment| Caution::Placeholder(excerpt(comment, 80), diff.counts().removed)),
        );
        let before = self.exists.then_some(self.file);
        let change =
            FileChange { location: self.location, before, after, diff: Arc::new(diff), cautions, remark, seen };
        Ok(Proposal::Effect(Effect::Write(Arc::new(change))))
    }
}
