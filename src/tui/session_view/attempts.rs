//! Shows attempts while they run: one line for each, and all of the one that the user watches.

use ratatui::text::{Line, Span};

use super::work;
use crate::agent::{Ending, Event};
use crate::check::Verdict;
use crate::conversation::Usage;
use crate::session::{Attempt, Progress};
use crate::text::excerpt;
use crate::tui::components::diff::Pane;
use crate::tui::components::transcript::{TranscriptView, Voice, verb};
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::spread;

const MAX_MODEL: usize = 24;
const MAX_DOING: usize = 200;

/// The attempts that are running.
pub struct Board {
    attempts: Vec<Running>,
    /// This one has changed places with the session's own transcript and live diff.
    watched: Option<usize>,
    /// These have to be shown again once the chosen attempt's transcript has replaced the session's.
    warnings: Vec<String>,
}

#[derive(Default)]
struct Running {
    number: usize,
    model: String,
    transcript: TranscriptView,
    pane: Pane,
    doing: String,
    /// This goes before `doing` until it is taken back.
    activity: &'static str,
    is_asking: bool,
    verdict: Option<Verdict>,
    ending: Option<Ending>,
    usage: Usage,
}

impl Board {
    pub fn new(attempts: Vec<Attempt>) -> Self {
        let running = |(number, attempt): (usize, Attempt)| Running {
            number,
            model: excerpt(&attempt.model, MAX_MODEL),
            ending: (attempt.progress != Progress::Begun).then(|| Ending::from(&attempt.progress)),
            usage: attempt.usage,
            ..Running::default()
        };
        Self {
            attempts: (1..).zip(attempts).map(running).collect(),
            watched: None,
            warnings: Vec::new(),
        }
    }

    /// `transcript` and `pane` are those on the screen.
    pub fn on_event(
        &mut self,
        number: usize,
        event: Event,
        transcript: &mut TranscriptView,
        pane: &mut Pane,
    ) {
        let Some(index) = self
            .attempts
            .iter()
            .position(|attempt| attempt.number == number)
        else {
            return;
        };
        let attempt = &mut self.attempts[index];
        attempt.follow(&event);
        let (transcript, pane) = if self.watched == Some(index) {
            (transcript, pane)
        } else {
            (&mut attempt.transcript, &mut attempt.pane)
        };
        match event {
            Event::Opened { history, .. } => {
                *transcript = TranscriptView::default();
                transcript.say(
                    Voice::Notice,
                    &format!("Attempt {number}, by {}", attempt.model),
                );
                transcript.replay(&history);
            }
            Event::Ended {
                ending: Ending::Failed(why),
                ..
            } => transcript.say(Voice::Error, &why),
            event => work::show(event, transcript, pane),
        }
    }

    pub fn on_question(&mut self, number: usize) {
        for attempt in &mut self.attempts {
            attempt.is_asking = attempt.number == number;
        }
    }

    pub fn keep_warning(&mut self, warning: &str) {
        self.warnings.push(warning.into());
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }

    /// The session's own transcript, which is `None`, comes between the last attempt and the first.
    pub fn neighbour(&self, is_next: bool) -> Option<usize> {
        let last = self.attempts.len().checked_sub(1)?;
        match (self.watched, is_next) {
            (None, true) => Some(0),
            (None, false) => Some(last),
            (Some(index), true) => (index < last).then_some(index + 1),
            (Some(index), false) => index.checked_sub(1),
        }
    }

    pub fn watch(
        &mut self,
        wanted: Option<usize>,
        transcript: &mut TranscriptView,
        pane: &mut Pane,
    ) {
        for index in [std::mem::replace(&mut self.watched, wanted), wanted]
            .into_iter()
            .flatten()
        {
            let attempt = &mut self.attempts[index];
            std::mem::swap(&mut attempt.transcript, transcript);
            std::mem::swap(&mut attempt.pane, pane);
        }
    }

    /// With too little room for all, the rows are those around the one that asks or is watched.
    pub fn rows(
        &self,
        width: usize,
        height: usize,
        spinner: char,
        theme: &Theme,
    ) -> Vec<Line<'static>> {
        let asking = self.attempts.iter().position(|attempt| attempt.is_asking);
        let first = (asking.or(self.watched).unwrap_or(0) + 1).saturating_sub(height);
        let model_width = self
            .attempts
            .iter()
            .map(|attempt| attempt.model.chars().count())
            .max()
            .unwrap_or(0);
        let row = |(index, attempt): (usize, &Running)| {
            let is_watched = self.watched == Some(index);
            let (mark, words, style) = match (&attempt.ending, attempt.verdict) {
                _ if attempt.is_asking => ('?', "waiting for you", theme.warning),
                _ if !attempt.activity.is_empty() => (spinner, attempt.activity, theme.quiet),
                (None, _) => (spinner, &*attempt.doing, theme.quiet),
                _ if !attempt.doing.is_empty() => (spinner, &*attempt.doing, theme.quiet),
                (Some(Ending::Failed(why) | Ending::Unusable(why)), _) => {
                    ('✗', &**why, theme.error)
                }
                (Some(Ending::Interrupted), _) => ('·', "stopped", theme.quiet),
                (_, Some(verdict @ Verdict::Failed)) => ('✗', verdict.words(), theme.error),
                (_, Some(verdict @ Verdict::Passed)) => ('✓', verdict.words(), theme.good),
                (_, verdict) => ('·', verdict.map_or("done", Verdict::words), theme.quiet),
            };
            let name = format!(
                "{}{} {:model_width$}",
                if is_watched { '›' } else { ' ' },
                attempt.number,
                attempt.model
            );
            let left = [
                Span::styled(
                    name,
                    if is_watched {
                        theme.accent
                    } else {
                        Default::default()
                    },
                ),
                Span::styled(format!("  {mark} {}", excerpt(words, MAX_DOING)), style),
            ];
            let cost = attempt.usage.cost_usd.map(|cost| format!("${cost:.2}"));
            let cost = cost.unwrap_or_else(|| {
                format!(
                    "{} tokens",
                    crate::text::tokens(attempt.usage.input_tokens + attempt.usage.output_tokens)
                )
            });
            spread(&left, &[Span::styled(cost, theme.quiet)], width)
        };
        self.attempts
            .iter()
            .enumerate()
            .skip(first)
            .take(height)
            .map(row)
            .collect()
    }
}

impl Running {
    fn follow(&mut self, event: &Event) {
        self.is_asking = false;
        if event.ends_wait_for_model() {
            self.activity = "";
        }
        match event {
            Event::Opened { .. } => self.ending = None,
            Event::Message(message) => self.usage += message.usage(),
            Event::Activity(activity) => self.activity = activity,
            Event::Text(_) => self.doing = "answering".into(),
            Event::Reasoning(_) => self.doing = "thinking".into(),
            Event::Call { name, subject, .. } => {
                self.doing = format!("{} {}", verb(name), excerpt(subject, MAX_DOING))
            }
            Event::Retry { message, .. } => self.doing = format!("about to retry: {message}"),
            Event::Checked(report) => self.verdict = Some(report.verdict),
            Event::CheckRunEnded(..) => self.doing.clear(),
            Event::Ended { ending, .. } => {
                self.ending = Some(ending.clone());
                self.doing.clear();
            }
            _ => {}
        }
    }
}
