//! Shows the open sessions: as one row at the top of the screen, and as a list.

use ratatui::text::{Line, Span};

use super::input::keymap::Action;
use super::render::wrap::{clip, spread};
use super::tab::{Tab, TabState};
use super::window::Window;
use crate::agent::{Item, Pick};
use crate::text::count;

const UNTITLED: &str = "new session";
const MAX_TITLE_WIDTH: usize = 24;
/// A title says nothing in less room, so it is left out.
const MIN_TITLE_WIDTH: usize = 6;
const BETWEEN: &str = " │ ";

/// One session needs no bar.
pub fn row(
    tabs: &[Tab],
    shown: usize,
    screen_width: usize,
    window: &Window,
) -> Option<Line<'static>> {
    if tabs.len() < 2 {
        return None;
    }
    let theme = &window.theme;
    let width = screen_width.saturating_sub(2);
    let hint = Span::styled(
        format!("{} next", window.keymap.name(Action::NextSession)),
        theme.quiet,
    );
    let room_for_each = width.saturating_sub(hint.width() + 1) / tabs.len();
    let mut spans = Vec::new();
    for (index, tab) in tabs.iter().enumerate() {
        let state = tab.state();
        let style = if index == shown {
            theme.accent.patch(theme.strong)
        } else {
            theme.quiet
        };
        let state_style = match state {
            TabState::Waiting => theme.warning,
            TabState::Failed => theme.error,
            TabState::Done => theme.good,
            TabState::Working | TabState::New => theme.quiet,
        };
        let number = Span::styled(
            format!("{}{}", if index == shown { "›" } else { "" }, index + 1),
            style,
        );
        let words = Span::styled(format!(" {}", state.words()), state_style);
        let between = Span::styled(if index > 0 { BETWEEN } else { "" }, theme.quiet);
        match room_for_each.checked_sub(between.width() + number.width() + words.width()) {
            Some(room @ MIN_TITLE_WIDTH..) => {
                let title = Span::styled(format!(" {}", title(tab)), style);
                spans.extend([between, number]);
                spans.extend(clip(&[title], room.min(MAX_TITLE_WIDTH) - 1).spans);
                spans.extend([Span::styled(":", style), words]);
            }
            Some(_) => spans.extend([between, number, words]),
            None => spans.extend([
                number,
                Span::styled(format!("{} ", state.mark()), state_style),
            ]),
        }
    }
    Some(spread(&spans, &[hint], width))
}

/// Each item's value is its session's number.
pub fn list(tabs: &[Tab], shown: usize) -> Pick {
    let mut items = Vec::new();
    for (index, tab) in tabs.iter().enumerate() {
        let mut facts = vec![tab.state().words().to_owned()];
        if let files @ 1.. = tab.view.status.worktrees.staged_files {
            facts.push(format!("{} staged", count(files, "file")));
        }
        if let jobs @ 1.. = tab.view.status.running_jobs() {
            facts.push(count(jobs, "job"));
        }
        let number = (index + 1).to_string();
        let here = if index == shown { " (this one)" } else { "" };
        items.push(Item {
            label: format!("{number} {}{here}", title(tab)),
            ..Item::new(&number, facts.join(" · "))
        });
    }
    Pick::closed("Open sessions", items)
}

fn title(tab: &Tab) -> &str {
    tab.view.title.as_deref().unwrap_or(UNTITLED)
}
