//! Merges two changes to one text, line by line.

use std::ops::Range;
use std::sync::Arc;

use super::diff::{Diff, Hunk};
use super::file::TextFile;
use super::lines::Lines;

/// Makes in `present` the change from `base` to `wanted`. A conflict gives the lines of `present`
/// that are in the way.
pub fn merge(
    base: &Arc<Lines>,
    present: &Arc<Lines>,
    wanted: &Arc<Lines>,
) -> Result<String, Range<usize>> {
    let hunks = |side: &Arc<Lines>| Diff::new(Arc::clone(base), Arc::clone(side)).hunks();
    let theirs = hunks(present);
    let mut text = String::new();
    let mut done = 0;
    for ours in hunks(wanted) {
        let before = theirs.partition_point(|hunk| hunk.old.end < ours.old.start);
        let near = &theirs[before
            ..before + theirs[before..].partition_point(|hunk| hunk.old.start <= ours.old.end)];
        let clashing: Vec<_> = near.iter().filter(|hunk| clash(hunk, &ours)).collect();
        match clashing[..] {
            [] => {}
            [same]
                if same.old == ours.old
                    && present.range(same.new.clone()) == wanted.range(ours.new.clone()) =>
            {
                continue;
            }
            [first, ..] => {
                return Err(
                    first.new.start..clashing.last().map_or(first.new.end, |last| last.new.end)
                );
            }
        }
        let passed = theirs[..theirs.partition_point(|hunk| hunk.old.end <= ours.old.start)].last();
        let start = passed.map_or(ours.old.start, |hunk| {
            hunk.new.end + ours.old.start - hunk.old.end
        });
        text.extend([present.range(done..start), wanted.range(ours.new)]);
        done = start + ours.old.len();
    }
    Ok(text + present.range(done..present.count()))
}

/// Texts are merged without their line ends and encodings. The result takes those from the side
/// that has changed them, and if both have, that is a conflict.
pub fn merge_bytes(base: &[u8], present_bytes: &[u8], wanted_bytes: &[u8]) -> Option<Vec<u8>> {
    let base = TextFile::decode(base.to_vec())?;
    let present = TextFile::decode(present_bytes.to_vec())?;
    let wanted = TextFile::decode(wanted_bytes.to_vec())?;
    let merged = Arc::new(Lines::new(
        merge(base.view(), present.view(), wanted.view()).ok()?,
    ));
    let rewritten = |file: &TextFile, text: &Arc<Lines>| {
        file.encode(&Diff::new(Arc::clone(file.view()), Arc::clone(text)))
            .ok()
    };
    if rewritten(&base, wanted.view()).as_deref() == Some(wanted_bytes) {
        rewritten(&present, &merged)
    } else if rewritten(&base, present.view()).as_deref() == Some(present_bytes) {
        rewritten(&wanted, &merged)
    } else {
        None
    }
}

/// Changes to neighbouring lines are both made. An insertion at the edge of another change could go
/// on either side.
pub(super) fn clash(a: &Hunk, b: &Hunk) -> bool {
    let overlap = a.old.start < b.old.end && b.old.start < a.old.end;
    overlap
        || a.old.is_empty()
        || b.old.is_empty()
        || a.old.len() != a.new.len()
        || b.old.len() != b.new.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn merged(base: &str, present: &str, wanted: &str) -> Result<String, Range<usize>> {
        let [base, present, wanted] =
            [base, present, wanted].map(|text| Arc::new(Lines::new(text.into())));
        merge(&base, &present, &wanted)
    }

    #[test]
    fn neighbours_merge_the_same_change_counts_once_and_a_clash_is_located() {
        assert_eq!(merged("a\nb\n", "a\nZ\n", "A\nb\n").unwrap(), "A\nZ\n");
        assert_eq!(
            merged("a\nb\nc\n", "A\nb\nc\n", "A\nb\n").unwrap(),
            "A\nb\n"
        );
        assert_eq!(
            merged("a\nb\nc\n", "0\na\nX\nY\nc\n", "a\nB\nc\n"),
            Err(2..4)
        );
        assert!(merged("a\nb\n", "a\nb", "a\nb\nc\n").is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn an_edit_in_another_region_survives_a_change_and_its_reversal(
            [top, users] in ["([a-c]\n){0,6}", "([a-c]\n){0,6}"],
            [bottom, models] in ["([x-z]\n){0,6}", "([x-z]\n){0,6}"],
        ) {
            let file = |top: &str, bottom: &str| format!("{top}1\n2\n{bottom}");
            let written = merged(&file(&top, &bottom), &file(&users, &bottom), &file(&top, &models));
            prop_assert_eq!(written, Ok(file(&users, &models)));
            let undone = merged(&file(&top, &models), &file(&users, &models), &file(&top, &bottom));
            prop_assert_eq!(undone, Ok(file(&users, &bottom)));
        }

        #[test]
        fn any_subset_of_hunks_applies_exactly(edits in prop::collection::vec(("(o\n){0,2}", "(n\n){0,2}", any::<bool>()), 0..8)) {
            let text = |pick: &dyn Fn(bool) -> bool| {
                edits.iter().enumerate().map(|(n, (old, new, taken))| format!("{n}\n{}", if pick(*taken) { new } else { old })).collect::<String>()
            };
            let diff = Diff::new(Arc::new(Lines::new(text(&|_| false))), Arc::new(Lines::new(text(&|_| true))));
            let taken: Vec<bool> = edits.iter().filter(|(old, new, _)| old != new).map(|edit| edit.2).collect();
            prop_assume!(diff.rows.iter().filter(|row| row.kind == crate::text::diff::Kind::Same).count() == edits.len());
            prop_assert_eq!(diff.with_only(&diff.hunks(), &taken), text(&|taken| taken));
        }
    }
}
