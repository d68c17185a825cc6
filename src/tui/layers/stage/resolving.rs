//! Follows the user through the conflicts of each file, until they have resolved all in it.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::agent::Resolution;
use crate::effect::FileDiff;
use crate::stage::{Conflict, StagedChanges, StagedFile};
use crate::text::conflicts::{Side, is_marker};
use crate::text::diff::Diff;
use crate::text::lines::Lines;

const MAX_PATCH_BYTES: usize = 10_000;

/// How far the user has come with each file, by its path.
#[derive(Default)]
pub struct Resolving(BTreeMap<String, Progress>);

enum Progress {
    /// These sides are chosen for the first conflicts.
    Sides(Vec<Side>),
    /// This has come from the editor, and still has markers.
    Draft(Arc<Lines>),
}

impl Resolving {
    /// The number of the conflict that a side would be chosen for, and how many there are.
    pub fn place(&self, file: &StagedFile) -> Option<(usize, usize)> {
        let all = file.conflict.as_ref()?.lines.as_ref()?.conflicts();
        match self.0.get(&file.shown.path) {
            None => Some((1, all)),
            Some(Progress::Sides(sides)) => Some((sides.len() + 1, all)),
            Some(Progress::Draft(_)) => None,
        }
    }

    pub fn has_draft(&self, file: &StagedFile) -> bool {
        matches!(self.0.get(&file.shown.path), Some(Progress::Draft(_)))
    }

    pub fn has_any_draft(&self) -> bool {
        self.0
            .values()
            .any(|progress| matches!(progress, Progress::Draft(_)))
    }

    /// The way from the user's version to what has been chosen so far.
    pub fn shown(&self, path: &str, conflict: &Conflict) -> FileDiff {
        match self.0.get(path) {
            None => conflict.shown_with(&[]),
            Some(Progress::Sides(sides)) => conflict.shown_with(sides),
            Some(Progress::Draft(text)) => conflict.shown_as(Arc::clone(text)),
        }
    }

    /// Returns the resolution once there is no conflict left in the file.
    pub fn choose(&mut self, path: &str, conflict: &Conflict, side: Side) -> Option<Resolution> {
        let Some(lines) = &conflict.lines else {
            return Some(if side == Side::Users {
                Resolution::UsersFile
            } else {
                Resolution::AgentsFile
            });
        };
        let mut sides = match self.0.remove(path) {
            Some(Progress::Sides(sides)) => sides,
            _ => Vec::new(),
        };
        sides.push(side);
        if sides.len() == lines.conflicts() {
            return Some(Resolution::Text(Arc::new(Lines::new(lines.text(&sides)))));
        }
        self.0.insert(path.into(), Progress::Sides(sides));
        None
    }

    /// Returns the resolution if the text has no markers left.
    pub fn on_edited(&mut self, path: &str, text: String) -> Option<Resolution> {
        let text = Arc::new(Lines::new(text));
        if text.text().lines().any(is_marker) {
            self.0.insert(path.into(), Progress::Draft(text));
            return None;
        }
        self.0.remove(path);
        Some(Resolution::Text(text))
    }

    /// Forgets what was chosen in files that have changed on either side. Returns a sentence with the
    /// edits that were made in those.
    pub fn keep_only_for(
        &mut self,
        staged: &StagedChanges,
        earlier: &StagedChanges,
    ) -> Vec<String> {
        let mut edits = Vec::new();
        self.0.retain(|path, progress| {
            let [now, before] = [staged, earlier].map(|changes| {
                conflict_at(path, changes).map(|conflict| conflict.shown_with(&[]).diff)
            });
            let [now, before] =
                [now, before].map(|diff| diff.flatten().map(|diff| Arc::clone(&diff.new)));
            let is_same =
                now.as_ref().map(|text| text.text()) == before.as_ref().map(|text| text.text());
            if !is_same && let (Progress::Draft(draft), Some(before)) = (progress, before) {
                let patch = Diff::new(before, Arc::clone(draft)).patch(1, MAX_PATCH_BYTES);
                if !patch.is_empty() {
                    edits.push(format!(
                        "I had begun to resolve the conflict in {path} like this:\n{patch}"
                    ));
                }
            }
            is_same
        });
        edits
    }
}

fn conflict_at<'a>(path: &str, staged: &'a StagedChanges) -> Option<&'a Conflict> {
    staged
        .files
        .iter()
        .find(|file| file.shown.path == path)?
        .conflict
        .as_ref()
}
