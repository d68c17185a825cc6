//! Defines the keys of a stage's review.

use super::checks::ReviewChecks;
use super::comments::Comments;
use super::files::Files;
use crate::text::count;

/// What a key of the review does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Act {
    Apply,
    Leave,
    Comment,
    Revise,
    Edit,
    Discard,
    ShowOutput,
    CheckAgain,
    ToggleFile,
    ToggleOnlyNewer,
    ToggleFullScreen,
    Unfold,
    /// The selected file's diff takes the key.
    InDiff,
}

impl Act {
    /// Such a key stands beside the question. The others have rows of their own.
    pub fn answers(self) -> bool {
        !self.acts_at_once() && !matches!(self, Self::ShowOutput | Self::CheckAgain)
    }

    /// Such a key changes only the screen, and another press takes that back. So it need not stand
    /// alone.
    pub fn acts_at_once(self) -> bool {
        matches!(
            self,
            Self::ToggleFile
                | Self::ToggleOnlyNewer
                | Self::ToggleFullScreen
                | Self::Unfold
                | Self::InDiff
        )
    }
}

/// One key, with its label.
pub struct Control {
    pub key: char,
    pub label: String,
    pub act: Act,
}

pub fn offered(files: &Files, comments: &Comments, checks: &ReviewChecks) -> Vec<Control> {
    let mut controls = Vec::new();
    let mut add = |key, label: &str, act| {
        controls.push(Control {
            key,
            label: label.into(),
            act,
        })
    };
    match (files.count_taken(), files.staged.files.len()) {
        (_, 0) => {}
        _ if checks.is_apply_asked && checks.report().is_some() => {
            add('y', "apply anyway", Act::Apply)
        }
        _ if checks.is_apply_asked => add('y', "apply now", Act::Apply),
        (taken, all) if taken == all && (0..all).any(|file| files.is_taken_in_part(file)) => {
            add('y', "apply in part", Act::Apply)
        }
        (taken, all) if taken == all => add('y', "apply", Act::Apply),
        (taken, all) => add('y', &format!("apply {taken} of {all}"), Act::Apply),
    }
    add('n', "not now", Act::Leave);
    add('c', "comment", Act::Comment);
    match comments.len() {
        0 => add('r', "revise", Act::Revise),
        number => add(
            'r',
            &format!("send {}", count(number, "comment")),
            Act::Revise,
        ),
    }
    if files.has_text_to_amend() {
        add('e', "edit", Act::Edit);
    }
    add('d', "discard", Act::Discard);

    let report = checks.report();
    if report
        .as_ref()
        .is_some_and(|report| !report.runs.is_empty())
    {
        add('o', "output", Act::ShowOutput);
    }
    if report.is_none_or(|report| report.has_check()) {
        add('t', "check again", Act::CheckAgain);
    }
    if files.selected().is_some() {
        let is_taken = files.is_taken(files.shown().selected());
        add(
            'x',
            if is_taken { "leave file" } else { "take file" },
            Act::ToggleFile,
        );
    }
    if let Some(diff) = files.diff() {
        if files.has_text_to_amend() && diff.share().1 > 1 {
            add(' ', "take or leave hunk", Act::InDiff);
        }
        for (key, label) in diff.keys() {
            add(key, label, Act::InDiff);
        }
    } else if files.is_folded() {
        add('u', "unfold", Act::Unfold);
    }
    match &files.staged.since_review {
        Some(_) if files.shows_only_newer() => add('s', "show all", Act::ToggleOnlyNewer),
        Some(_) => add('s', "since last review", Act::ToggleOnlyNewer),
        None => {}
    }
    add('f', "full screen", Act::ToggleFullScreen);
    controls
}
