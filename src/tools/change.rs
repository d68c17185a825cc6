//! What every tool that changes a file shares: finding the target, and turning new text into an effect.

use std::sync::Arc;

use super::{Context, Failure, Proposal};
use crate::conversation::effect::{Caution, Effect, FileChange, Location};
use crate::conversation::{Digest, Report, Seen};
use crate::text::diff::Diff;
use crate::text::file::TextFile;
use crate::text::lines::Lines;
use crate::text::size;

pub struct Target {
    pub location: Location,
    /// Empty when there is no file yet.
    pub file: Arc<TextFile>,
    pub exists: bool,
}

impl Target {
    pub fn open(path: &str, context: &Context) -> Result<Self, Failure> {
        let location = context.workspace.locate_file(path)?;
        let file = context.read(&location)?;
        Ok(Self { location, exists: file.is_some(), file: Arc::new(file.unwrap_or_default()) })
    }

    pub fn view(&self) -> &Arc<Lines> {
        self.file.view()
    }

    /// Proposes that the whole file become `text`.
    pub fn rewrite(self, text: String, context: &Context) -> Result<Proposal, Failure> {
        let shown = &self.location.shown;
        let seen = Some(Seen { path: shown.clone(), text: Digest::of(&text) });
        if self.exists && text == self.view().text() {
            let report = Report::ok(format!("{shown} already has this content."), "unchanged");
            return Ok(Proposal::Answer(Report { seen, ..report }));
        }
        let diff = Arc::new(Diff::new(Arc::clone(self.view()), Arc::new(Lines::new(text))));
        let after = self.file.encode(&diff).map_err(|error| Failure(format!("{shown} was not changed: {error}")))?;
        let limit = context.limits.file_bytes();
        if after.len() > limit {
            let limit = size(limit as u64);
            return Err(Failure(format!("{shown} would pass the limit of {limit} (limits.file_bytes); split it")));
        }
        let reasons = [
            (!self.location.inside, Caution::Outside),
            (self.location.protected, Caution::Protected),
            (self.exists && context.knowledge.seen(shown).is_none(), Caution::Unread),
            (diff.new.text().trim().is_empty() && !diff.old.text().trim().is_empty(), Caution::Emptied),
        ];
        let cautions = reasons.into_iter().filter_map(|(holds, caution)| holds.then_some(caution)).collect();
        let before = self.exists.then_some(self.file);
        let change = FileChange { location: self.location, before, after, diff, cautions, seen };
        Ok(Proposal::Effect(Effect::Write(Arc::new(change))))
    }
}
