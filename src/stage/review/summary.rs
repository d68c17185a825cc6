//! Sums up a stage for a listing, with no more than one file in memory at a time.

use std::sync::Arc;

use super::file::StagedFile;
use super::rows::{Row, Rows, count_rows};
use crate::effect::MAX_SHOWN_BYTES;
use crate::stage::book::Book;
use crate::stage::error::StageError;
use crate::stage::folder::StageFolder;
use crate::text::count;
use crate::text::diff::Counts;
use crate::workspace::Workspace;

/// How much a stage holds.
#[derive(Default)]
pub struct Summary {
    pub files: usize,
    pub counts: Counts,
    /// To drop the stage would lose something, such as a commit, even if it has no files to apply.
    pub holds_work: bool,
}

impl Summary {
    /// Reads a stage that may be in use elsewhere.
    pub fn stored(folder: &StageFolder, project: Arc<Workspace>) -> Result<Self, StageError> {
        let book = Book::load(folder, project)?;
        let rows = Rows::of(&book).rows;
        let with_lines = rows.iter().filter(|row| has_lines(row, &book));
        Ok(Self {
            counts: with_lines
                .filter_map(|row| Some(StagedFile::of(row, &book)?.counts()))
                .sum(),
            ..Self::without_lines(&book, rows.len())
        })
    }

    /// Like [`Self::stored`], without the lines, which take longest to count.
    pub fn count(folder: &StageFolder, project: Arc<Workspace>) -> Result<Self, StageError> {
        let book = Book::load(folder, project)?;
        Ok(Self::without_lines(&book, count_rows(&book).files))
    }

    fn without_lines(book: &Book, files: usize) -> Self {
        Self {
            files,
            counts: Counts::default(),
            holds_work: book.record.holds_work(),
        }
    }
}

impl std::fmt::Display for Summary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, {}", count(self.files, "file"), self.counts)
    }
}

fn has_lines(row: &Row<'_>, book: &Book) -> bool {
    let entry = match row {
        Row::Path(change) | Row::Rename { to: change, .. } => change.entry,
        Row::Folder(..) => return false,
    };
    let mut digests = [&entry.base, &entry.staged]
        .into_iter()
        .filter_map(|state| state.digest());
    digests.all(|digest| {
        book.pins
            .length(digest)
            .is_none_or(|length| length <= MAX_SHOWN_BYTES as u64)
    })
}
