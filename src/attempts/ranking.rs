//! Ranks attempts, and says what has decided. No model has a say in that.

use super::table::{Row, Table};
use crate::check::Verdict;
use crate::session::Progress;

/// Where an attempt stands. The fields decide in this order, and less is better.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    has_no_change: bool,
    verdict: u8,
    is_unfinished: bool,
    findings: usize,
    fails_of_others: usize,
    lines: usize,
    files: usize,
}

impl Rank {
    fn before_cross_check(&self) -> impl Eq + use<> {
        (self.verdict, self.is_unfinished, self.findings)
    }

    fn of(row: &Row) -> Self {
        Self {
            has_no_change: !row.has_changed,
            verdict: match row.verdict {
                Verdict::Passed => 0,
                Verdict::StillFailing => 1,
                Verdict::Unchecked => 2,
                Verdict::Failed => 3,
            },
            is_unfinished: row.progress != Progress::Finished,
            findings: row.findings.len(),
            fails_of_others: row.fails_of_others.unwrap_or_default(),
            lines: row.counts.added + row.counts.removed,
            files: row.files,
        }
    }
}

impl Table {
    /// The best is the first.
    pub fn ranked(&self) -> Vec<&Row> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|row| Rank::of(row));
        rows
    }

    /// Returns `None` if no attempt has changed anything.
    pub fn best(&self) -> Option<&Row> {
        self.ranked().into_iter().find(|row| row.has_changed)
    }

    /// A sentence on which attempt is the best, and why.
    pub fn why_best(&self) -> String {
        let Some(best) = self.best() else {
            return "No attempt has changed anything.".into();
        };
        let number = best.number;
        let Some(&next) = self.ranked().get(1).filter(|next| next.has_changed) else {
            return format!("Attempt {number} is the only one that has changed anything.");
        };
        let why = reason(best, next);
        let changed = || self.rows.iter().filter(|row| row.has_changed);
        let is_level_so_far =
            Rank::of(best).before_cross_check() == Rank::of(next).before_cross_check();
        if changed().any(|row| row.is_stale) {
            "Files have changed since the checks, so the order may be wrong. /retry checks all again.".into()
        } else if is_level_so_far && changed().any(|row| row.lacks_cross_check) {
            format!(
                "Attempts {number} and {} are level by their own checks. /retry tries them on each other's tests.",
                next.number
            )
        } else if changed().all(|row| row.progress != Progress::Finished) {
            "No attempt with changes has finished, so the order means little.".into()
        } else if changed().all(|row| row.verdict == Verdict::Unchecked) {
            format!("With no check, the order means little. Attempt {number} comes first: {why}.")
        } else {
            format!("Attempt {number} is the best: {why}.")
        }
    }
}

/// What sets the best attempt above the next.
fn reason(best: &Row, next: &Row) -> String {
    let (own, other, number) = (Rank::of(best), Rank::of(next), next.number);
    if own.verdict < other.verdict {
        match best.verdict {
            Verdict::Passed => "only it passes the checks".into(),
            Verdict::StillFailing => "only it is known to break no test".into(),
            Verdict::Unchecked | Verdict::Failed => "it is not checked, but the others fail".into(),
        }
    } else if own.is_unfinished != other.is_unfinished {
        format!("it was finished, and attempt {number} was not")
    } else if own.findings < other.findings {
        format!("it has fewer findings than attempt {number}")
    } else if own.fails_of_others < other.fails_of_others {
        format!("it passes more of the others' tests than attempt {number}")
    } else if own < other {
        format!("its diff is smaller than that of attempt {number}")
    } else {
        format!("it is level with attempt {number}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::{Finding, FindingKind};
    use crate::text::diff::Counts;

    fn row(verdict: Verdict, findings: usize, fails_of_others: usize, added: usize) -> Row {
        let finding = Finding {
            kind: FindingKind::OldTestsFail,
            message: String::new(),
            paths: Vec::new(),
        };
        Row {
            progress: Progress::Finished,
            has_changed: added > 0,
            counts: Counts { added, removed: 0 },
            verdict,
            findings: vec![finding; findings],
            fails_of_others: Some(fails_of_others),
            ..Row::default()
        }
    }

    #[test]
    fn each_rule_goes_before_the_later_ones() {
        use Verdict::*;
        let stopped = Row {
            progress: Progress::Stopped,
            ..row(Unchecked, 0, 0, 1)
        };
        let stale = Row {
            is_stale: true,
            ..row(Passed, 0, 0, 1)
        };
        let revised = Row {
            lacks_cross_check: true,
            ..row(Passed, 0, 1, 1)
        };
        for (first, second, said) in [
            (
                revised,
                row(Passed, 0, 0, 9),
                "2 and 1 are level by their own checks",
            ),
            (
                stopped.clone(),
                stopped.clone(),
                "No attempt with changes has finished",
            ),
            (
                row(Passed, 0, 0, 0),
                row(Failed, 1, 1, 9),
                "2 is the only one",
            ),
            (
                row(StillFailing, 0, 0, 1),
                row(Passed, 1, 1, 9),
                "2 is the best: only it passes",
            ),
            (
                row(Unchecked, 0, 0, 1),
                row(StillFailing, 1, 1, 9),
                "2 is the best: only it is known",
            ),
            (
                row(Failed, 0, 0, 1),
                row(Unchecked, 1, 1, 9),
                "2 is the best: it is not checked",
            ),
            (
                stopped,
                row(Unchecked, 0, 0, 9),
                "2 comes first: it was finished",
            ),
            (
                row(Passed, 1, 0, 1),
                row(Passed, 0, 1, 9),
                "2 is the best: it has fewer findings",
            ),
            (
                row(Passed, 0, 1, 1),
                row(Passed, 0, 0, 9),
                "2 is the best: it passes more",
            ),
            (
                row(Passed, 0, 0, 9),
                row(Passed, 0, 0, 1),
                "2 is the best: its diff is smaller",
            ),
            (
                row(Passed, 0, 0, 1),
                row(Passed, 0, 0, 1),
                "1 is the best: it is level",
            ),
            (
                row(Unchecked, 0, 0, 9),
                row(Unchecked, 0, 0, 1),
                "means little. Attempt 2",
            ),
            (stale, row(Passed, 0, 0, 9), "the order may be wrong"),
            (
                row(Passed, 0, 0, 0),
                row(Passed, 0, 0, 0),
                "No attempt has changed",
            ),
        ] {
            let rows = vec![
                Row { number: 1, ..first },
                Row {
                    number: 2,
                    ..second
                },
            ];
            let why = Table { rows }.why_best();
            assert!(why.contains(said), "{why}");
        }
    }
}
