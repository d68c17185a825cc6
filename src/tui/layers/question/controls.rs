//! Defines the keys that a question offers.

use ratatui::text::{Line, Span};

use super::body::Body;
use crate::agent::{Answer, Topic};
use crate::tui::answers::further_answers;
use crate::tui::components::diff::Review;
use crate::tui::render::theme::Theme;
use crate::tui::render::wrap::key_rows;

/// One key of a question.
pub struct Control {
    pub key: char,
    pub label: String,
    pub action: ControlAction,
}

/// What a question's key does.
pub enum ControlAction {
    Answer(Answer),
    /// This says yes, and switches to the mode in which edits do not ask.
    StopAsking,
    /// This opens a field to answer in, under this placeholder.
    Write(&'static str),
    /// This opens the selected file's proposed text in the user's editor.
    Edit,
    /// This changes what the diff shows, or which hunks are taken.
    View,
    NextFile,
}

impl ControlAction {
    pub fn only_looks(&self) -> bool {
        matches!(self, Self::View | Self::NextFile)
    }
}

impl Control {
    fn new(key: char, label: impl Into<String>, action: ControlAction) -> Self {
        Self {
            key,
            label: label.into(),
            action,
        }
    }

    fn answer(key: char, label: impl Into<String>, answer: Answer) -> Self {
        Self::new(key, label, ControlAction::Answer(answer))
    }

    fn reject_with_note() -> Self {
        Self::new(
            'r',
            "reject with a note",
            ControlAction::Write("Say what you want instead…"),
        )
    }

    fn name_and_label(&self) -> (String, String) {
        let name = match self.key {
            ' ' => "space".into(),
            '\t' => "tab".into(),
            key => key.into(),
        };
        (name, self.label.clone())
    }
}

pub fn offered(topic: &Topic, body: &Body, offers_edits_mode: bool) -> Vec<Control> {
    let mut controls = Vec::new();
    // While a later change is shown, a yes could be taken for a yes to that one.
    if !body.is_looking_ahead() {
        controls.extend(answers(topic, body, offers_edits_mode));
        controls.extend(body.diff().map(diff_controls).unwrap_or_default());
    }
    if body.review().is_some_and(|review| review.file_count() > 1) {
        controls.push(Control::new(
            '\t',
            "look at the next",
            ControlAction::NextFile,
        ));
    }
    controls
}

fn answers(topic: &Topic, body: &Body, offers_edits_mode: bool) -> Vec<Control> {
    let yes = match body.diff().map(Review::share) {
        Some((taken, hunks)) if taken < hunks => format!("yes, {taken} of {hunks} hunks"),
        _ => "yes".into(),
    };
    let mut controls = vec![
        Control::answer('y', yes, Answer::Yes),
        Control::answer('n', "no", Answer::No),
    ];
    let further = further_answers(topic)
        .into_iter()
        .map(|(key, label, answer)| Control::answer(key, label, answer));
    match topic {
        Topic::Choice(choice) => {
            let numbered = ('1'..).zip(&choice.choices);
            controls = numbered
                .map(|(key, words)| Control::answer(key, "", Answer::Words(words.clone())))
                .collect();
            if choice.is_open {
                controls.push(Control::new(
                    't',
                    "type an answer",
                    ControlAction::Write("Your answer…"),
                ));
            }
            controls.push(Control::answer('n', "none", Answer::No));
        }
        Topic::Effect {
            always, following, ..
        } => {
            controls.push(Control::reject_with_note());
            controls.extend(further);
            if always.is_none() && offers_edits_mode && body.review().is_some() {
                controls.push(Control::new(
                    'a',
                    "yes, and stop asking about edits",
                    ControlAction::StopAsking,
                ));
            }
            if let Some(review) = body.review()
                && !following.is_empty()
                && !review.is_amended()
            {
                controls.push(Control::answer(
                    'A',
                    format!("all {}", review.file_count()),
                    Answer::All,
                ));
            }
        }
        Topic::Hosts { .. } => {
            controls[0].label = "once".into();
            controls.push(Control::reject_with_note());
            controls.extend(further);
        }
        Topic::GoOn | Topic::Pick(_) | Topic::Commit(_) => {}
    }
    controls
}

fn diff_controls(diff: &Review) -> Vec<Control> {
    let mut controls = vec![Control::new('e', "edit", ControlAction::Edit)];
    let (_, hunks) = diff.share();
    if hunks > 1 {
        controls.push(Control::new(' ', "take or leave hunk", ControlAction::View));
    }
    controls.extend(
        diff.keys()
            .into_iter()
            .map(|(key, label)| Control::new(key, label, ControlAction::View)),
    );
    controls.push(Control::new(
        'f',
        if diff.full_screen {
            "pane"
        } else {
            "full screen"
        },
        ControlAction::View,
    ));
    controls
}

/// The question and the keys that answer it, which turn bold when they arm.
pub fn answer_rows(
    asks: &'static str,
    controls: &[Control],
    is_armed: bool,
    width: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    let key_style = if is_armed {
        theme.accent.patch(theme.strong)
    } else {
        theme.quiet
    };
    let keys = controls
        .iter()
        .filter(|control| !control.action.only_looks())
        .map(Control::name_and_label);
    key_rows(
        Span::styled(asks, theme.strong),
        keys,
        key_style,
        Default::default(),
        width,
    )
}

/// The keys that only look.
pub fn look_rows(controls: &[Control], width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let keys = controls
        .iter()
        .filter(|control| control.action.only_looks())
        .map(Control::name_and_label);
    key_rows(Span::default(), keys, theme.accent, theme.quiet, width)
}
