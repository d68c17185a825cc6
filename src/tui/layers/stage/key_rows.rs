//! Paints the question of a review, with its keys.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::checks::Destination;
use super::controls::{Control, Controls};
use super::state::ReviewState;
use crate::tui::input::keymap::Action;
use crate::tui::layers::Panel;
use crate::tui::render::wrap::key_rows;

/// `y`, `g` and `n` are shown however many rows they take.
const ALWAYS_SHOWN: usize = 3;

/// One row has the question and as many keys as fit. The keys that answer turn bold when they arm. The
/// other keys get up to `more_rows`.
pub fn rows(
    state: &ReviewState,
    controls: &Controls,
    is_armed: bool,
    more_rows: usize,
    panel: &Panel<'_>,
) -> Vec<Line<'static>> {
    let theme = panel.context;
    let asks = match (state.checks.asked, state.checks.report()) {
        (None, _) => "Approve?",
        (Some(_), Some(_)) => "Approve, though the checks fail?",
        (Some(Destination::Apply), None) => "Approved, and applies if the checks pass.",
        (Some(Destination::Commit), None) => "Approved, and goes on if the checks pass.",
    };
    let style = if is_armed {
        theme.accent.patch(theme.strong)
    } else {
        theme.quiet
    };
    let all = Vec::from_iter(controls.answers.iter().chain(&controls.others));
    let with_first = |number: usize| {
        let help = (
            panel.keymap.name(Action::Help).to_owned(),
            "keys".to_owned(),
        );
        let keys = all.iter().take(number).map(|control| named(control));
        key_rows(
            Span::styled(asks, theme.strong),
            keys.chain([help]),
            style,
            Style::default(),
            panel.width,
        )
    };
    let fewest = if state.checks.asked.is_some() {
        1
    } else {
        ALWAYS_SHOWN
    };
    let most = if more_rows == 0 {
        all.len()
    } else {
        controls.answers.len()
    };
    let in_first_row = (fewest..=most)
        .rfind(|&number| with_first(number).len() == 1)
        .unwrap_or(fewest);
    let mut rows = with_first(in_first_row);
    let others = key_rows(
        Span::default(),
        all.into_iter().skip(in_first_row).map(named),
        theme.accent,
        theme.quiet,
        panel.width,
    );
    rows.extend(others.into_iter().take(more_rows));
    rows
}

pub fn for_conflict(
    state: &ReviewState,
    controls: &Controls,
    panel: &Panel<'_>,
) -> Vec<Line<'static>> {
    let Some(file) = state.files.selected().filter(|file| file.is_conflict()) else {
        return Vec::new();
    };
    let lead = match state.resolving.place(file) {
        _ if state.resolving.has_draft(file) => "Your edit still has markers.".into(),
        Some((number, all @ 2..)) => format!("Conflict {number} of {all}. Keep:"),
        _ => "Keep:".into(),
    };
    let theme = panel.context;
    key_rows(
        Span::styled(lead, theme.strong),
        controls.for_conflict.iter().map(named),
        theme.accent,
        Style::default(),
        panel.width,
    )
}

fn named(control: &Control) -> (String, String) {
    match control.key {
        ' ' => ("space".into(), control.label.clone()),
        key => (key.into(), control.label.clone()),
    }
}
