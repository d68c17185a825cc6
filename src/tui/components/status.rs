//! Implements the bottom line: what is in use, and what is going on.

use std::time::{Duration, Instant};

use ratatui::text::{Line, Span};

use crate::agent::{Event, StatusInfo, WorktreeStatus};
use crate::config::Mode;
use crate::text::{count, excerpt};
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::spread;

const TICK: Duration = Duration::from_millis(100);
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// After this long without an event, the user starts to wonder what is going on.
const LONG_SILENCE: Duration = Duration::from_secs(1);
const MAX_FOLDER: usize = 20;

/// A retry that is being waited for.
struct Countdown {
    message: String,
    attempt: u32,
    of: u32,
    until: Instant,
}

/// The status line, and the alerts above the composer.
#[derive(Default)]
pub struct StatusLine {
    /// When the running command began, if one runs.
    pub busy_since: Option<Instant>,
    /// The user has stopped the running command, and it has not ended yet.
    pub is_stopping: bool,
    /// Why messages are not on disk, if they are not.
    pub unsaved: Option<String>,
    /// This is shown until the next key.
    pub flash: String,
    pub worktrees: WorktreeStatus,
    pub info: StatusInfo,
    progress: Option<String>,
    retry: Option<Countdown>,
    activity: &'static str,
    last_event: Option<Instant>,
}

impl StatusLine {
    pub fn on_event(&mut self, event: &Event) {
        let now = Instant::now();
        self.last_event = Some(now);
        match event {
            Event::StatusInfo(info) => self.info = info.clone(),
            Event::Unsaved(problem) => self.unsaved.clone_from(problem),
            Event::Worktrees(worktrees) => self.worktrees = worktrees.clone(),
            Event::Progress(progress) => self.progress.clone_from(progress),
            Event::Activity(activity) => self.activity = activity,
            Event::Retry {
                message,
                attempt,
                of,
                wait,
            } => {
                self.retry = Some(Countdown {
                    message: message.clone(),
                    attempt: *attempt,
                    of: *of,
                    until: now + *wait,
                });
            }
            Event::Text(_) | Event::Reasoning(_) => self.retry = None,
            Event::Call { .. } | Event::Message(_) | Event::Ended { .. } => {
                self.activity = "";
                self.retry = None;
            }
            _ => {}
        }
    }

    pub fn running_jobs(&self) -> usize {
        self.worktrees.running_jobs()
    }

    /// When the spinner next moves, if a command runs.
    pub fn next_tick(&self, now: Instant) -> Option<Instant> {
        self.busy_since.map(|_| now + TICK)
    }

    pub fn spinner(&self, now: Instant) -> char {
        let ticks = self
            .busy_since
            .map_or(0, |since| (now - since).as_millis() / TICK.as_millis());
        SPINNER[ticks as usize % SPINNER.len()]
    }

    /// Says what is being waited for, once the wait is long enough to wonder about.
    pub fn long_wait(&self, now: Instant) -> Option<&'static str> {
        let is_silent = self
            .last_event
            .is_some_and(|last| now - last > LONG_SILENCE);
        (is_silent && !self.activity.is_empty()).then_some(self.activity)
    }

    /// What stays above the composer for as long as it is true.
    pub fn alerts(&self, now: Instant) -> Vec<String> {
        let mut alerts = Vec::from_iter(self.info.demo.as_ref().map(|demo| demo.banner.clone()));
        alerts.extend(self.progress.clone());
        if let Some(why) = &self.unsaved {
            alerts.push(format!("Not saved, trying again: {why}"));
        }
        if let Some(Countdown {
            message,
            attempt,
            of,
            until,
        }) = &self.retry
        {
            alerts.push(match until.saturating_duration_since(now) {
                Duration::ZERO => format!("Retry {attempt} of {of}: {message}"),
                left => format!(
                    "Retry {attempt} of {of} in {} s: {message}",
                    left.as_secs() + 1
                ),
            });
        }
        if !self.flash.is_empty() {
            alerts.push(self.flash.clone());
        }
        alerts
    }

    pub fn row(
        &self,
        vim_mode: &str,
        mode: Mode,
        hint: &str,
        width: usize,
        theme: &Theme,
    ) -> Line<'static> {
        let StatusInfo {
            model,
            effort,
            tokens,
            window,
            cost_usd,
            folder,
            branch,
            ..
        } = &self.info;
        let mut facts = match branch {
            _ if folder.is_empty() => String::new(),
            Some(branch) => format!(" · {}:{branch}", excerpt(folder, MAX_FOLDER)),
            None => format!(" · {}", excerpt(folder, MAX_FOLDER)),
        };
        facts += &format!(" · {}", model.as_deref().unwrap_or("no model"));
        if let Some(effort) = effort {
            facts += &format!(" · {}", effort.name());
        }
        match window {
            _ if *tokens == 0 => {}
            Some(window) => {
                facts += &format!(" · {}% of context", tokens.saturating_mul(100) / window)
            }
            None => facts += &format!(" · {} tokens", crate::text::tokens(*tokens)),
        }
        if let Some(cost) = cost_usd {
            facts += &format!(" · ${cost:.2}");
        }
        let mode_style = if matches!(mode, Mode::Auto | Mode::Full) {
            theme.warning
        } else {
            theme.accent
        };
        let staged = match self.worktrees.staged_files {
            0 => String::new(),
            files => format!(" · {} staged", count(files, "file")),
        };
        let conflicts = match self.worktrees.conflicts {
            0 => String::new(),
            conflicts => format!(" · {}", count(conflicts, "conflict")),
        };
        let jobs = match self.running_jobs() {
            0 => String::new(),
            jobs => format!(" · {}", count(jobs, "job")),
        };
        let usage = self
            .info
            .usage_warning()
            .map(|warning| format!(" · {warning}"));
        let left = [
            Span::styled(vim_mode, theme.strong),
            Span::styled(mode.name(), mode_style),
            Span::styled(staged, theme.warning),
            Span::styled(conflicts, theme.error),
            Span::styled(jobs, theme.accent),
            Span::styled(usage.unwrap_or_default(), theme.warning),
            Span::styled(facts, theme.quiet),
        ];
        spread(&left, &[Span::styled(hint, theme.quiet)], width)
    }
}
