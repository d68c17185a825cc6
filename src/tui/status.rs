//! The bottom line: what is in use, and what is going on.

use std::time::{Duration, Instant};

use ratatui::text::{Line, Span};

use super::theme::Theme;
use super::wrap::spread;
use crate::agent::Gauges;
use crate::config::Mode;

pub const TICK: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

pub struct Countdown {
    pub message: String,
    pub attempt: u32,
    pub of: u32,
    pub until: Instant,
}

#[derive(Default)]
pub struct StatusLine {
    pub gauges: Gauges,
    pub busy_since: Option<Instant>,
    pub retry: Option<Countdown>,
    pub unsaved: Option<String>,
    pub banner: Option<String>,
}

impl StatusLine {
    pub fn spinner(&self, now: Instant) -> char {
        let ticks = self.busy_since.map_or(0, |since| (now - since).as_millis() / TICK.as_millis());
        SPINNER[ticks as usize % SPINNER.len()]
    }

    /// What stays above the composer for as long as it is true.
    pub fn alerts(&self, now: Instant) -> impl Iterator<Item = String> {
        let retry = self.retry.as_ref().map(|Countdown { message, attempt, of, until }| {
            match until.saturating_duration_since(now) {
                Duration::ZERO => format!("Retry {attempt} of {of}: {message}"),
                left => format!("Retry {attempt} of {of} in {} s: {message}", left.as_secs() + 1),
            }
        });
        let unsaved = self.unsaved.as_ref().map(|why| format!("Not saved, trying again: {why}"));
        self.banner.clone().into_iter().chain(unsaved).chain(retry)
    }

    pub fn row(&self, mode: Mode, hint: &str, width: usize, theme: &Theme) -> Line<'static> {
        let mode_style = if matches!(mode, Mode::Auto | Mode::Full) { theme.warning } else { theme.accent };
        let left =
            [Span::styled(mode.name(), mode_style), Span::styled(format!(" · {}", self.gauges.model), theme.quiet)];
        spread(&left, &[Span::styled(hint, theme.quiet)], width)
    }
}
