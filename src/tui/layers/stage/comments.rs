//! Holds the comments on a review, the user's and the reviewer's, and writes them as a prompt.

use std::collections::BTreeMap;

use crate::stage::{ReviewerFinding, StagedFile};
use crate::text::diff::{Diff, Kind, Row};
use crate::text::{head, without_mentions};

/// This many lines on each side go with the line that a comment is on.
const LINES_AROUND: usize = 2;
const MAX_LINE_BYTES: usize = 300;

/// Where a comment stands. A file with no lines to show has its comment on the whole.
#[derive(Clone, PartialEq, Eq)]
pub struct Spot {
    pub path: String,
    line: Option<Place>,
    /// The line and its neighbours, as a diff.
    code: String,
}

/// A line's number, from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Removed(u32),
    Present(u32),
}

impl Place {
    fn of(row: &Row) -> Self {
        match row.kind {
            Kind::Removed => Self::Removed(row.old + 1),
            Kind::Same | Kind::Added => Self::Present(row.new + 1),
        }
    }

    fn row_in(self, diff: &Diff) -> Option<usize> {
        diff.rows.iter().position(|row| Self::of(row) == self)
    }
}

impl Spot {
    pub fn of_file(path: &str) -> Self {
        Self {
            path: path.into(),
            line: None,
            code: String::new(),
        }
    }

    pub fn of_row(path: &str, diff: &Diff, index: usize) -> Self {
        let mut code = String::new();
        for at in index.saturating_sub(LINES_AROUND)..diff.rows.len().min(index + LINES_AROUND + 1)
        {
            let near = diff.rows[at];
            let text = head(near.text(&diff.old, &diff.new).trim_end(), MAX_LINE_BYTES);
            let mark = if at == index { "=>" } else { "  " };
            code += &format!("{mark} {}{text}\n", near.kind.sign());
        }
        Self {
            path: path.into(),
            line: Some(Place::of(&diff.rows[index])),
            code,
        }
    }

    pub fn name(&self) -> String {
        match self.line {
            None => self.path.clone(),
            Some(Place::Removed(number)) => format!("{}, removed line {number}", self.path),
            Some(Place::Present(number)) => format!("{}, line {number}", self.path),
        }
    }

    /// Returns `None` unless the diff still has this line, with the same code around it.
    pub fn row_in(&self, diff: &Diff) -> Option<usize> {
        let row = self.line?.row_in(diff)?;
        (Self::of_row(&self.path, diff, row) == *self).then_some(row)
    }
}

struct Comment {
    spot: Spot,
    text: String,
    /// There is one while the comment is as `/review` wrote it.
    finding: Option<ReviewerFinding>,
}

impl Comment {
    fn shown(&self) -> String {
        match self.finding {
            Some(_) => format!("Reviewer: {}", self.text),
            None => self.text.clone(),
        }
    }
}

/// The comments, in the order that they were made.
#[derive(Default)]
pub struct Comments(Vec<Comment>);

impl Comments {
    /// Takes the place of the earlier findings. One on another version of its file is left out.
    pub fn set_findings(&mut self, findings: &[ReviewerFinding], files: &[StagedFile]) {
        self.0.retain(|comment| comment.finding.is_none());
        for finding in findings {
            let is_meant = |file: &&StagedFile| {
                file.shown.path == finding.path && file.version == finding.version
            };
            let Some(file) = files.iter().find(is_meant) else {
                continue;
            };
            let on_line = || {
                let diff = file.shown.diff.as_ref()?;
                let row = Place::Present(finding.line?.try_into().ok()?).row_in(diff)?;
                Some(Spot::of_row(&finding.path, diff, row))
            };
            self.0.push(Comment {
                spot: on_line().unwrap_or_else(|| Spot::of_file(&finding.path)),
                text: finding.text.clone(),
                finding: Some(finding.clone()),
            });
        }
    }

    pub fn findings(&self) -> Vec<ReviewerFinding> {
        self.0
            .iter()
            .filter_map(|comment| comment.finding.clone())
            .collect()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_own(&self) -> bool {
        self.0.iter().any(|comment| comment.finding.is_none())
    }

    pub fn count_where(&self, has_path: impl Fn(&str) -> bool) -> usize {
        self.0
            .iter()
            .filter(|comment| has_path(&comment.spot.path))
            .count()
    }

    pub fn at(&self, spot: &Spot) -> String {
        let here = self.0.iter().filter(|comment| comment.spot == *spot);
        Vec::from_iter(here.map(|comment| comment.text.as_str())).join("\n")
    }

    /// The comments on a file, by the row of its diff that each is on. Those on no row have `None`.
    pub fn by_row(&self, path: &str, diff: Option<&Diff>) -> BTreeMap<Option<usize>, String> {
        let mut rows: BTreeMap<_, String> = BTreeMap::new();
        for comment in self.0.iter().filter(|comment| comment.spot.path == path) {
            let row = diff.and_then(|diff| comment.spot.row_in(diff));
            *rows.entry(row).or_default() += &(comment.shown() + "\n");
        }
        rows
    }

    /// An empty text removes the comment.
    pub fn set(&mut self, spot: Spot, text: &str) {
        if self.at(&spot) != text {
            self.0.retain(|comment| comment.spot != spot);
            if !text.is_empty() {
                self.0.push(Comment {
                    spot,
                    text: text.into(),
                    finding: None,
                });
            }
        }
    }

    /// The reviewer's comment at this spot, or else the first one on its file.
    fn finding_near(&self, spot: &Spot) -> Option<usize> {
        let findings = || {
            self.0
                .iter()
                .enumerate()
                .filter(|(_, comment)| comment.finding.is_some())
        };
        let here = findings().find(|(_, comment)| comment.spot == *spot);
        let (index, _) = here.or_else(|| {
            findings().find(|(_, comment)| comment.spot == Spot::of_file(&spot.path))
        })?;
        Some(index)
    }

    pub fn has_finding_at(&self, spot: &Spot) -> bool {
        self.finding_near(spot).is_some()
    }

    /// Returns where the next of the reviewer's comments is.
    pub fn dismiss_finding_at(&mut self, spot: &Spot) -> Option<Spot> {
        let index = self.finding_near(spot)?;
        self.0.remove(index);
        let (before, after) = self.0.split_at(index);
        let next = after
            .iter()
            .chain(before)
            .find(|comment| comment.finding.is_some())?;
        Some(next.spot.clone())
    }

    /// Where each comment is, in a round that begins after those at this spot, or else at the first.
    pub fn after(&self, spot: Option<&Spot>) -> impl Iterator<Item = Spot> + use<'_> {
        let here = spot.and_then(|spot| {
            self.0
                .iter()
                .rposition(|comment| comment.spot == *spot)
                .or(self.finding_near(spot))
        });
        let (earlier, later) = self.0.split_at(here.map_or(0, |index| index + 1));
        later
            .iter()
            .chain(earlier)
            .map(|comment| comment.spot.clone())
    }

    /// All the comments with their places and code, and then the note.
    pub fn as_prompt(&self, note: &str) -> String {
        joined(self.0.iter(), note, |code| code.into())
    }

    /// The user's own comments, for the composer. Only what they have written can attach files.
    pub fn for_composer(&self, note: &str) -> String {
        joined(
            self.0.iter().filter(|comment| comment.finding.is_none()),
            note,
            without_mentions,
        )
    }
}

fn joined<'a>(
    comments: impl Iterator<Item = &'a Comment>,
    note: &str,
    quote: fn(&str) -> String,
) -> String {
    let mut parts = Vec::from_iter(comments.map(|comment| {
        quote(&format!("{}:\n{}", comment.spot.name(), comment.spot.code)) + &comment.shown()
    }));
    if !parts.is_empty() {
        parts.insert(0, "Revise the staged changes. My comments:".into());
    }
    if !note.is_empty() {
        parts.push(note.into());
    }
    parts.join("\n\n")
}
