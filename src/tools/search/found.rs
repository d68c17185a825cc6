//! Gathers what the threads of a search find, and writes it for the model.

use std::collections::BTreeMap;

use crate::conversation::Report;
use crate::text::count;
use crate::tools::tool::NOTE_BYTES;

pub const MAX_LINES: usize = 200;

/// A line that matches, or that stands near one.
pub struct FoundLine {
    pub number: u64,
    pub text: String,
    pub is_match: bool,
}

/// The first lines in order of path, whichever thread finds them first, and a count of all matches.
#[derive(Default)]
pub struct Found {
    lines: BTreeMap<(String, u64), FoundLine>,
    /// The first files, each with its number of matches.
    files: BTreeMap<String, usize>,
    matches: usize,
    files_with_matches: usize,
}

impl Found {
    pub fn add(&mut self, path: &str, lines: Vec<FoundLine>, matches: usize) {
        self.matches += matches;
        self.files_with_matches += 1;
        self.files.insert(path.into(), matches);
        if self.files.len() > MAX_LINES {
            self.files.pop_last();
        }
        for line in lines {
            self.lines.insert((path.into(), line.number), line);
            if self.lines.len() > MAX_LINES {
                self.lines.pop_last();
            }
        }
    }

    /// As in grep, a line of context has dashes in the place of colons.
    pub fn report_lines(&self, bytes: usize) -> Report {
        let rows = self.lines.iter().map(|((path, number), line)| {
            let mark = if line.is_match { ':' } else { '-' };
            (
                format!("{path}{mark}{number}{mark}{}\n", line.text),
                line.is_match,
            )
        });
        Report::ok(list(rows, self.matches, bytes), count(self.matches, "line"))
    }

    pub fn report_files(&self, bytes: usize) -> Report {
        let rows = self
            .files
            .iter()
            .map(|(path, matches)| (format!("{path} ({matches})\n"), true));
        Report::ok(
            list(rows, self.files_with_matches, bytes),
            count(self.files_with_matches, "file"),
        )
    }
}

/// Each row comes with whether it is one of the `total`.
fn list(rows: impl Iterator<Item = (String, bool)>, total: usize, bytes: usize) -> String {
    let mut output = String::new();
    let mut shown = 0;
    for (row, counts) in rows {
        if output.len() + row.len() + NOTE_BYTES > bytes {
            break;
        }
        output += &row;
        shown += usize::from(counts);
    }
    if total == 0 {
        output += "No matches.";
    } else if shown < total {
        output += &format!(
            "[{} more. Narrow the pattern, path or glob.]",
            total - shown
        );
    }
    output
}
