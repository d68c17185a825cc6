//! The bottom line: what is in use, and what is going on.

use std::time::{Duration, Instant};

use ratatui::text::{Line, Span};

use crate::agent::{Event, StatusInfo};
use crate::config::Mode;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::spread;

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
    pub status_info: StatusInfo,
    pub busy_since: Option<Instant>,
    pub retry: Option<Countdown>,
    pub unsaved: Option<String>,
    /// Shown until the next key.
    pub flash: String,
    activity: &'static str,
    /// When the agent last reported anything.
    heard: Option<Instant>,
}

impl StatusLine {
    pub fn on_event(&mut self, event: &Event) {
        self.heard = Some(Instant::now());
        match event {
            Event::Activity(activity) => self.activity = activity,
            Event::Call { .. } | Event::Message(_) | Event::Ended { .. } => (self.activity, self.retry) = ("", None),
            Event::Text(_) | Event::Reasoning(_) => self.retry = None,
            _ => {}
        }
    }

    pub fn spinner(&self, now: Instant) -> char {
        let ticks = self.busy_since.map_or(0, |since| (now - since).as_millis() / TICK.as_millis());
        SPINNER[ticks as usize % SPINNER.len()]
    }

    /// Says what is being waited for, once the wait is long enough to wonder about.
    pub fn waiting(&self, now: Instant) -> String {
        let silent = self.heard.is_some_and(|heard| now - heard > Duration::from_secs(1));
        if silent && !self.activity.is_empty() { format!("{} · ", self.activity) } else { String::new() }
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
        self.status_info
            .banner
            .clone()
            .into_iter()
            .chain(unsaved)
            .chain(retry)
            .chain(Some(self.flash.clone()).filter(|flash| !flash.is_empty()))
    }

    pub fn row(&self, mode: Mode, hint: &str, width: usize, theme: &Theme) -> Line<'static> {
        let mode_style = if matches!(mode, Mode::Auto | Mode::Full) { theme.warning } else { theme.accent };
        let StatusInfo { model, effort, tokens, window, cost_usd, branch, .. } = &self.status_info;
        let context = (*tokens > 0).then(|| match window {
            Some(window) => format!("{}% of context", tokens.saturating_mul(100) / window),
            None => format!("{} tokens", crate::text::tokens(*tokens)),
        });
        let facts = [
            Some(model.clone()),
            effort.map(|effort| effort.name().into()),
            context,
            cost_usd.map(|cost| format!("${cost:.2}")),
            branch.clone(),
        ];
        let facts: String = facts.into_iter().flatten().map(|fact| format!(" · {fact}")).collect();
        let left = [Span::styled(mode.name(), mode_style), Span::styled(facts, theme.quiet)];
        spread(&left, &[Span::styled(hint, theme.quiet)], width)
    }
}
