//! Defines the keys of a stage's review.

use std::ops::Range;

use super::checks::Destination;
use super::state::ReviewState;
use super::ticks::{Share, Ticks};
use crate::check::Verdict;
use crate::stage::StagedFile;
use crate::text::conflicts::Side;
use crate::text::count;
use crate::tui::components::transcript::Direction;

/// What `?` lists, whether or not each key has anything to do just now.
pub const ALL_KEYS: [(&str, &str); 31] = [
    ("y", "apply what is ticked"),
    ("g", "commit what is ticked"),
    ("n esc", "leave it all staged"),
    ("d", "discard the stage"),
    ("A", "try the task again"),
    ("> <", "next, previous attempt"),
    ("=", "compare two attempts"),
    ("x", "tick file or folder"),
    ("X", "the same, for its folder"),
    ("a", "tick or untick all"),
    ("space", "tick or untick the hunk"),
    ("D", "drop it from the stage"),
    ("e", "edit the file"),
    ("c", "comment on the line"),
    ("r", "send comments, to revise"),
    ("] z", "next comment, dismiss it"),
    ("1 2 3 4", "resolve a conflict"),
    ("↑ ↓", "select a line"),
    ("j k", "next, previous hunk"),
    ("tab", "next file (shift: previous)"),
    ("→ ←", "next, previous row"),
    ("J K", "next, previous folder"),
    ("enter", "open or fold the folder"),
    ("m", "read the model's answer"),
    ("o", "output of the checks"),
    ("t", "run the checks again"),
    ("s", "only what is new"),
    ("v", "side by side"),
    ("u", "unfold the whole file"),
    ("f", "full screen"),
    ("ctrl+f", "search the changes"),
];

/// What a key of the review does.
#[derive(Clone, Copy)]
pub enum Act {
    Land(Destination),
    Leave,
    Comment,
    Revise,
    Edit,
    Discard,
    Drop,
    Resolve(Side),
    HandOverConflicts,
    TryAgain,
    ShowAttempt(Direction),
    CompareAttempts,
    ShowOutput,
    ShowAnswer,
    CheckAgain,
    DismissFinding,
    ToggleAll,
    ToggleParent,
    Quick(Quick),
}

/// Such a key leaves the stage and the project alone, and is often pressed many times in a row. So it
/// need not stand alone.
#[derive(Clone, Copy)]
pub enum Quick {
    ToggleRow,
    ToggleHunk,
    ToggleOnlyNewer,
    ToggleFullScreen,
    GoToFolder(Direction),
    NextComment,
    Unfold,
    /// The selected file's diff takes the key.
    InDiff,
}

impl Act {
    /// Such a key has to wait while the agent is still at work on an earlier one.
    pub fn needs_agent(self) -> bool {
        matches!(
            self,
            Self::Land(_)
                | Self::Revise
                | Self::Edit
                | Self::Discard
                | Self::Drop
                | Self::Resolve(_)
                | Self::HandOverConflicts
                | Self::TryAgain
                | Self::ShowAttempt(_)
                | Self::CompareAttempts
        )
    }
}

/// One key, with its label.
pub struct Control {
    pub key: char,
    pub label: String,
    pub act: Act,
}

/// The keys that have something to do now. In each list, those of most use come first.
#[derive(Default)]
pub struct Controls {
    /// These stand beside the question.
    pub answers: Vec<Control>,
    /// These stand under the selected file's conflict.
    pub for_conflict: Vec<Control>,
    pub others: Vec<Control>,
}

fn control(key: char, label: &str, act: Act) -> Control {
    Control {
        key,
        label: label.into(),
        act,
    }
}

impl Controls {
    pub fn of(state: &ReviewState, has_answer: bool) -> Self {
        let conflict = state.files.selected().filter(|file| file.is_conflict());
        let mut others = for_selection(state);
        others.extend(for_view(state, has_answer));
        let answers = answers(state);
        others.retain(|other| answers.iter().all(|answer| answer.key != other.key));
        Self {
            answers,
            for_conflict: conflict
                .map(|file| for_conflict(file, state))
                .unwrap_or_default(),
            others,
        }
    }

    pub fn act_of(&self, key: char) -> Option<Act> {
        let mut all = self
            .answers
            .iter()
            .chain(&self.for_conflict)
            .chain(&self.others);
        Some(all.find(|control| control.key == key)?.act)
    }
}

fn answers(state: &ReviewState) -> Vec<Control> {
    let ReviewState {
        files,
        ticks,
        comments,
        checks,
        ..
    } = state;
    let (taken, all) = (ticks.taken().len(), files.staged.files.len());
    let once_more = if checks.report().is_some() {
        "anyway"
    } else {
        "now"
    };
    let apply = match ticks.share(0..all) {
        _ if checks.asked == Some(Destination::Apply) => format!("apply {once_more}"),
        Share::Whole => "apply".into(),
        _ if taken == all => "apply in part".into(),
        _ => format!("apply {taken} of {all}"),
    };
    let mut controls = vec![control('y', &apply, Act::Land(Destination::Apply))];
    if checks.asked == Some(Destination::Commit) {
        controls.insert(
            0,
            control(
                'g',
                &format!("commit {once_more}"),
                Act::Land(Destination::Commit),
            ),
        );
    } else if files.staged.is_in_repository {
        controls.push(control('g', "commit", Act::Land(Destination::Commit)));
    }
    controls.push(control('n', "not now", Act::Leave));
    if let Some(other) = state.attempts.to_compare_with() {
        controls.push(control(
            '>',
            "next attempt",
            Act::ShowAttempt(Direction::Forwards),
        ));
        controls.push(control(
            '=',
            &format!("compare with {other}"),
            Act::CompareAttempts,
        ));
    }
    if !comments.is_empty() {
        controls.push(control(
            'r',
            &format!("send {}", count(comments.len(), "comment")),
            Act::Revise,
        ));
    }
    if files
        .spot()
        .is_some_and(|spot| comments.has_finding_at(&spot))
    {
        controls.push(control('z', "dismiss", Act::DismissFinding));
    }
    let failed = checks
        .report()
        .filter(|report| report.verdict == Verdict::Failed && !report.runs.is_empty());
    if failed.is_some() {
        controls.push(control('o', "output", Act::ShowOutput));
    }
    if files.staged.since_review.is_some() {
        let label = if files.shows_only_newer() {
            "show all"
        } else {
            "since last review"
        };
        controls.push(control('s', label, Act::Quick(Quick::ToggleOnlyNewer)));
    }
    if let Some(selected) = state.selected_files() {
        controls.push(control(
            'x',
            tick_or_untick(selected, ticks),
            Act::Quick(Quick::ToggleRow),
        ));
    }
    controls.push(control('c', "comment", Act::Comment));
    if comments.is_empty() {
        controls.push(control('r', "revise", Act::Revise));
    }
    controls
}

fn for_conflict(file: &StagedFile, state: &ReviewState) -> Vec<Control> {
    let mut controls = Vec::new();
    if !state.resolving.has_draft(file) {
        controls.push(control('1', "mine", Act::Resolve(Side::Users)));
        controls.push(control('2', "the agent's", Act::Resolve(Side::Agents)));
    }
    if state.resolving.place(file).is_some() {
        controls.push(control('3', "both", Act::Resolve(Side::Both)));
    }
    if file
        .conflict
        .as_ref()
        .is_some_and(|conflict| conflict.lines.is_some())
    {
        controls.push(control('e', "edit", Act::Edit));
    }
    controls.push(control('4', "ask the agent", Act::HandOverConflicts));
    controls
}

fn tick_or_untick(files: Range<usize>, ticks: &Ticks) -> &'static str {
    if ticks.share(files) == Share::Nothing {
        "tick"
    } else {
        "untick"
    }
}

fn for_selection(state: &ReviewState) -> Vec<Control> {
    let ReviewState { files, ticks, .. } = state;
    let mut controls = Vec::new();
    if state.selected_files().is_none() {
        return controls;
    }
    let tree = &files.shown().tree;
    if let Some(parent) = tree.parent() {
        let verb = tick_or_untick(tree.row(parent).files.clone(), ticks);
        controls.push(control(
            'X',
            &format!("{verb} its folder"),
            Act::ToggleParent,
        ));
    }
    if let all @ 2.. = files.staged.files.len() {
        controls.push(control(
            'a',
            &format!("{} all", tick_or_untick(0..all, ticks)),
            Act::ToggleAll,
        ));
    }
    if files.has_text_to_amend() {
        if files.diff().is_some_and(|diff| diff.share().1 > 1) {
            controls.push(control(' ', "tick hunk", Act::Quick(Quick::ToggleHunk)));
        }
        controls.push(control('e', "edit", Act::Edit));
    }
    controls.push(control('D', "drop", Act::Drop));
    controls
}

fn for_view(state: &ReviewState, has_answer: bool) -> Vec<Control> {
    let ReviewState {
        files,
        comments,
        checks,
        ..
    } = state;
    let mut controls = Vec::new();
    let mut add = |key, label, act| controls.push(control(key, label, act));
    let has_attempts = state.attempts.table.is_some();
    add(
        'd',
        if has_attempts {
            "discard all"
        } else {
            "discard"
        },
        Act::Discard,
    );
    add('A', "try again", Act::TryAgain);
    if has_attempts {
        add(
            '<',
            "previous attempt",
            Act::ShowAttempt(Direction::Backwards),
        );
    }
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
    if !comments.is_empty() {
        add(']', "next comment", Act::Quick(Quick::NextComment));
    }
    if let Some(diff) = files.diff() {
        for (key, label) in diff.keys() {
            add(key, label, Act::Quick(Quick::InDiff));
        }
    } else if files.is_folded() {
        add('u', "unfold", Act::Quick(Quick::Unfold));
    }
    if files.shown().tree.has_folders() {
        add(
            'J',
            "next folder",
            Act::Quick(Quick::GoToFolder(Direction::Forwards)),
        );
        add(
            'K',
            "previous folder",
            Act::Quick(Quick::GoToFolder(Direction::Backwards)),
        );
    }
    if has_answer {
        add('m', "answer", Act::ShowAnswer);
    }
    add('f', "full screen", Act::Quick(Quick::ToggleFullScreen));
    controls
}
