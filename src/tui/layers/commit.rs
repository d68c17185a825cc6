//! Asks for a commit's message, and for the name of its branch if that is to be a new one.

use crossterm::event::KeyCode;
use ratatui::text::{Line, Span};

use super::context::{LayerContext, LayerRequest};
use super::layer::{Layer, Outcome, Panel};
use crate::agent::{Answer, CommitQuestion, Question, Topic};
use crate::commit::CommitRequest;
use crate::text::count;
use crate::text::diff::Counts;
use crate::tui::components::field::Field;
use crate::tui::input::key_press::KeyPress;
use crate::tui::input::keymap::{Action, Keymap};
use crate::tui::render::wrap::{Breaks, clip, key_rows, wrap};

const MAX_LISTED: usize = 8;
const WORDS_IN_BRANCH: usize = 5;

/// Shows what a commit is to hold, above the field of its message.
pub struct CommitLayer {
    /// This is `None` once it is answered.
    question: Option<Question>,
    message: Field,
    /// While this is there, it has the keys, and the commit goes to a new branch.
    branch: Option<Field>,
    /// What cannot be seen cannot be committed.
    is_in_view: bool,
}

impl CommitLayer {
    /// The question has to be about a commit.
    pub fn new(question: Question) -> Self {
        let mut layer = Self {
            question: Some(question),
            message: Field::new("The model is drafting a message. Or write your own…"),
            branch: None,
            is_in_view: false,
        };
        layer.on_question_changed();
        layer
    }

    fn commit(&self) -> Option<&CommitQuestion> {
        match &self.question.as_ref()?.topic {
            Topic::Commit(commit) => Some(commit),
            _ => None,
        }
    }

    fn send(&mut self, context: &mut LayerContext<'_>) -> Outcome {
        let request = CommitRequest {
            message: self.message.text().trim().into(),
            new_branch: self.branch.as_ref().map(|name| name.text().trim().into()),
        };
        if request.message.is_empty() {
            context.flash("A commit needs a message.");
        } else if request.new_branch.as_deref() == Some("") {
            context.flash("A new branch needs a name.");
        } else if self.is_in_view
            && let Some(mut question) = self.question.take()
        {
            if let Topic::Commit(commit) = &mut question.topic
                && let Some(loan) = commit.terminal_loan.take()
            {
                context.request(LayerRequest::LendTerminal(loan));
            }
            context.request(LayerRequest::Answer(
                Box::new(question),
                Answer::Commit(request),
            ));
            return Outcome::Close;
        }
        Outcome::Consumed
    }

    fn toggle_branch(&mut self) {
        if self.branch.take().is_none() {
            let mut name = Field::new("The name of the new branch…");
            name.insert(&branch_name(&self.message.text()));
            self.branch = Some(name);
        }
    }

    fn keys(&self, keymap: &Keymap) -> Vec<(String, String)> {
        let mut keys = vec![(keymap.name(Action::Send), "commit")];
        match self.branch {
            Some(_) => keys.push(("tab", "back to the message")),
            None => keys.extend([
                ("tab", "to a new branch"),
                (keymap.name(Action::Editor), "editor"),
                ("esc", "back"),
            ]),
        }
        keys.into_iter()
            .map(|(key, label)| (key.into(), label.into()))
            .collect()
    }
}

impl Layer for CommitLayer {
    fn on_key(&mut self, key: KeyPress, context: &mut LayerContext<'_>) -> Outcome {
        match (key.event.code, key.action) {
            _ if key.cancels() && self.branch.is_some() => self.branch = None,
            _ if key.cancels() => {
                if let Some(question) = self.question.take() {
                    context.request(LayerRequest::Answer(
                        Box::new(question),
                        Answer::Words(self.message.text()),
                    ));
                }
                return Outcome::Close;
            }
            (KeyCode::Tab | KeyCode::BackTab, _) => self.toggle_branch(),
            (_, Some(Action::Send)) => return self.send(context),
            (_, Some(Action::Editor)) => context.request(LayerRequest::Edit {
                text: self.message.text() + "\n",
                name: "COMMIT_EDITMSG".into(),
            }),
            (_, Some(Action::NewLine)) if self.branch.is_some() => {}
            (
                _,
                Some(
                    Action::NewLine
                    | Action::Undo
                    | Action::Redo
                    | Action::Suspend
                    | Action::PageUp
                    | Action::PageDown,
                ),
            ) => return Outcome::Passed,
            _ => self
                .branch
                .as_mut()
                .unwrap_or(&mut self.message)
                .key(key.event),
        }
        Outcome::Consumed
    }

    fn hint(&self, keymap: &Keymap) -> String {
        format!("{} new line", keymap.name(Action::NewLine))
    }

    fn rows(&mut self, panel: &Panel<'_>) -> Option<Vec<Line<'static>>> {
        let Panel {
            width,
            context: theme,
            ..
        } = *panel;
        self.is_in_view = false;
        let CommitQuestion { branch, files, .. } = self.commit()?;
        let counts: Counts = files.iter().map(|file| file.counts()).sum();
        let place = if self.branch.is_some() {
            "a new branch, and leave the working tree alone"
        } else {
            branch
        };
        let title = format!(
            "Commit {}, {counts}, to {place}",
            count(files.len(), "file")
        );
        let mut rows = wrap(&[Span::styled(title, theme.heading)], width, Breaks::Words);
        let mut bottom = Vec::new();
        for reason in &self.question.as_ref()?.reasons {
            bottom.extend(wrap(
                &[Span::styled(format!("! Careful: {reason}."), theme.warning)],
                width,
                Breaks::Words,
            ));
        }
        if self.branch.is_some() {
            bottom.push(clip(
                &[self
                    .message
                    .text()
                    .lines()
                    .next()
                    .unwrap_or_default()
                    .into()],
                width,
            ));
        }
        bottom.extend(key_rows(
            Span::default(),
            self.keys(panel.keymap).into_iter(),
            theme.accent,
            theme.quiet,
            width,
        ));

        let room = panel
            .height
            .checked_sub(rows.len() + bottom.len())?
            .min(MAX_LISTED);
        let listed = if files.len() > room {
            room.saturating_sub(1)
        } else {
            room
        };
        for file in files.iter().take(listed) {
            let facts = format!("  {}  {}", file.counts(), file.label);
            rows.push(clip(
                &[
                    format!("  {}", file.path).into(),
                    Span::styled(facts.trim_end(), theme.quiet),
                ],
                width,
            ));
        }
        if files.len() > listed && room > 0 {
            rows.push(Line::styled(
                format!("  and {} more", files.len() - listed),
                theme.quiet,
            ));
        }
        rows.extend(bottom);
        self.is_in_view = true;
        Some(rows)
    }

    fn field(&mut self) -> Option<&mut Field> {
        Some(self.branch.as_mut().unwrap_or(&mut self.message))
    }

    fn is_question(&self) -> bool {
        true
    }

    /// The draft never replaces what the user has begun to write.
    fn on_question_changed(&mut self) {
        if let Some(draft) = self.commit().and_then(|commit| commit.draft.get().cloned())
            && self.message.is_empty()
        {
            self.message.insert(&draft);
            self.message.move_to_end_of_first_line();
        }
    }

    fn on_edited(&mut self, text: String, _: &mut LayerContext<'_>) {
        self.message.clear();
        self.message.insert(text.trim_end());
    }
}

/// The first words of the message, in a form that git takes.
fn branch_name(message: &str) -> String {
    let subject = message.lines().next().unwrap_or_default().to_lowercase();
    let words = subject
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    Vec::from_iter(words.take(WORDS_IN_BRANCH)).join("-")
}
