//! Puts the table of attempts into words.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::table::{Row, Table};
use crate::check::Verdict;
use crate::conversation::StageId;
use crate::session::Progress;
use crate::text::{count, duration, excerpt};

const MAX_MODEL: usize = 28;

impl Row {
    /// A few words on how it has gone.
    pub fn outcome(&self) -> &'static str {
        match (&self.progress, self.verdict) {
            (Progress::Failed(_), _) => "error",
            (Progress::Begun | Progress::Stopped, _) => "unfinished",
            _ if !self.has_changed => "no change",
            _ if self.is_stale => "out of date",
            (_, Verdict::Passed) => "passed",
            (_, Verdict::StillFailing) => "still failing",
            (_, Verdict::Failed) => "failed",
            (_, Verdict::Unchecked) => "not checked",
        }
    }

    /// What is wrong with its tests, or with it on those of the others.
    pub fn problems(&self) -> String {
        let mut problems = Vec::new();
        if self.is_stale {
            return String::new();
        }
        if !self.findings.is_empty() {
            problems.push(count(self.findings.len(), "finding"));
        }
        if let Some(failed @ 1..) = self.fails_of_others {
            let verb = if self.lacks_cross_check {
                "did fail"
            } else {
                "fails"
            };
            problems.push(format!("{verb} {}", count(failed, "other test")));
        }
        problems.join(", ")
    }

    /// The row as scripts get it.
    pub fn as_json(&self, is_chosen: bool) -> Value {
        let findings = if self.is_stale {
            &[][..]
        } else {
            &self.findings
        };
        json!({
            "number": self.number,
            "model": self.model,
            "verdict": self.present_verdict(),
            "findings": findings,
            "chosen": is_chosen,
            "ending": self.progress.name(),
            "error": if let Progress::Failed(why) = &self.progress { Some(why) } else { None },
            "changed": self.has_changed,
            "files": self.files,
            "added": self.counts.added,
            "removed": self.counts.removed,
            "fails_of_others": self.fails_of_others.filter(|_| !self.is_stale && !self.lacks_cross_check),
            "cost_usd": self.cost_usd,
            "seconds": self.time.as_secs_f64(),
        })
    }

    /// The columns of the table: its outcome, problems, size, cost, time and model.
    pub fn cells(&self) -> [String; 6] {
        let size = if self.has_changed {
            format!("{} {}", count(self.files, "file"), self.counts)
        } else {
            String::new()
        };
        [
            self.outcome().into(),
            self.problems(),
            size,
            self.cost_usd
                .map(|cost| format!("${cost:.2}"))
                .unwrap_or_default(),
            duration(self.time),
            excerpt(&self.model, MAX_MODEL),
        ]
    }
}

impl Table {
    /// Each row's cells, padded so that they stand in columns. A column with nothing in it stays empty.
    pub fn columns(&self) -> Vec<[String; 6]> {
        let mut rows = Vec::from_iter(self.rows.iter().map(Row::cells));
        for column in 0..6 {
            let widths = rows.iter().map(|cells| cells[column].chars().count());
            if let Some(width @ 1..) = widths.max() {
                for cells in &mut rows {
                    cells[column] = format!("  {:width$}", cells[column]);
                }
            }
        }
        rows
    }

    /// The whole table as text, with the error of each attempt that has one. The chosen one has a mark.
    pub fn lines(&self, chosen: Option<StageId>) -> Vec<String> {
        let mut lines = vec![self.why_best()];
        for (row, cells) in self.rows.iter().zip(self.columns()) {
            let mark = if Some(row.stage) == chosen {
                '›'
            } else {
                ' '
            };
            lines.push(format!("{mark}{}{}", row.number, cells.concat().trim_end()));
        }
        lines.extend(self.errors());
        lines
    }

    /// What a transcript is told once the attempts have ended. Verdicts stand only in a review, where they
    /// go when they are no longer true.
    pub fn summary(&self) -> Vec<String> {
        let changed = self.rows.iter().filter(|row| row.has_changed).count();
        let summary = match changed {
            0 | 1 => self.why_best(),
            _ => format!(
                "{changed} of {} have changes.",
                count(self.rows.len(), "attempt")
            ),
        };
        let mut lines = vec![summary];
        lines.extend(self.errors());
        let unfinished = self
            .rows
            .iter()
            .filter(|row| row.progress != Progress::Finished);
        if let unfinished @ 1.. = unfinished.count() {
            lines.push(format!(
                "/retry goes on with {}.",
                count(unfinished, "unfinished attempt")
            ));
        }
        lines
    }

    /// Attempts often fail for one cause, which is then named once.
    fn errors(&self) -> Vec<String> {
        let mut failed: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        for row in &self.rows {
            if let Progress::Failed(why) = &row.progress {
                failed.entry(why).or_default().push(row.number.to_string());
            }
        }
        let sentence = |(why, numbers): (&str, Vec<String>)| match &numbers[..] {
            [number] => format!("Attempt {number} has failed: {why}"),
            _ => format!("Attempts {} have failed: {why}", numbers.join(", ")),
        };
        failed.into_iter().map(sentence).collect()
    }
}
