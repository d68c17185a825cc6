//! Shows what a question is about, between its reasons and its keys.

use ratatui::text::Line;

use crate::agent::{Answer, Topic};
use crate::effect::Effect;
use crate::tui::components::diff::{ChangeReview, Review};
use crate::tui::components::text_view::TextView;
use crate::tui::layers::layer::Placement;
use crate::tui::render::theme::{RenderContext, Theme};
use crate::tui::render::viewport::{Items, Scroll, Viewport};
use crate::tui::render::wrap::{Breaks, hidden_lines};

/// The part of a question that scrolls.
pub enum Body {
    Changes {
        /// The files that are asked about come first, and then those of the changes that follow.
        review: ChangeReview,
        files_asked_about: usize,
    },
    Text(TextView, Viewport),
}

impl Body {
    pub fn of(topic: &Topic) -> Self {
        let text =
            |text: &str, breaks| Self::Text(TextView::new(text, breaks), Viewport::at_start());
        match topic {
            Topic::Effect {
                effect: Effect::Change(changes),
                following,
                ..
            } => {
                let files = std::iter::once(changes)
                    .chain(following)
                    .flat_map(|changes| changes.diffs())
                    .collect();
                Self::Changes {
                    review: ChangeReview::new(files),
                    files_asked_about: changes.files().len(),
                }
            }
            Topic::Effect {
                effect,
                is_in_stage,
                ..
            } => text(&Topic::about_effect(effect, *is_in_stage), Breaks::Code),
            Topic::Hosts { hosts, command } => {
                text(&Topic::about_hosts(hosts, command).1, Breaks::Code)
            }
            Topic::Choice(choice) => text(&choice.to_string(), Breaks::Words),
            Topic::GoOn | Topic::Pick(_) | Topic::Commit(_) => text("", Breaks::Words),
        }
    }

    /// The words before the keys that answer.
    pub fn asks(&self, topic: &Topic) -> &'static str {
        match topic {
            _ if self.is_looking_ahead() => "Approve them in order:",
            Topic::Effect { effect, .. } => effect.question(),
            Topic::Hosts { hosts, command } => Topic::about_hosts(hosts, command).0,
            Topic::Choice(_) => "Your answer?",
            Topic::GoOn | Topic::Pick(_) | Topic::Commit(_) => "Approve going on?",
        }
    }

    pub fn review(&self) -> Option<&ChangeReview> {
        match self {
            Self::Changes { review, .. } => Some(review),
            Self::Text(..) => None,
        }
    }

    /// The diff that is shown, if one is.
    pub fn diff(&self) -> Option<&Review> {
        self.review()?.diff()
    }

    /// Whether the file that is shown belongs to a change that has not come up yet.
    pub fn is_looking_ahead(&self) -> bool {
        matches!(self, Self::Changes { review, files_asked_about } if review.selected() >= *files_asked_about)
    }

    pub fn select_next_file(&mut self) {
        if let Self::Changes { review, .. } = self {
            review.select_next();
        }
    }

    /// Passes on a key that moves about in the diff, or takes a hunk out of it.
    pub fn press(&mut self, key: char) {
        if let Self::Changes { review, .. } = self
            && let Some(diff) = review.diff_mut()
        {
            diff.press(key);
        }
    }

    pub fn replace_text(&mut self, text: String) {
        if let Self::Changes { review, .. } = self {
            review.replace_text(text);
        }
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        match self {
            Self::Changes { review, .. } => review.scroll(scroll),
            Self::Text(_, viewport) => viewport.scroll(scroll),
        }
    }

    /// A yes is to the user's own version, if they have made one. A note goes with their edits,
    /// which would be lost.
    pub fn with_users_changes(&self, answer: Answer) -> Answer {
        match (answer, self.review()) {
            (Answer::Yes, Some(review)) if review.is_amended() => {
                Answer::Amended(review.amendments())
            }
            (Answer::Words(note), Some(review)) => match review.edits_as_patch() {
                patch if patch.is_empty() => Answer::Words(note),
                patch => Answer::Words(format!("{note}\nThey had edited it so:\n{patch}")),
            },
            (answer, _) => answer,
        }
    }

    pub fn placement(&self) -> Placement {
        match self {
            _ if self.diff().is_some_and(|diff| diff.full_screen) => Placement::FullScreen,
            Self::Changes { .. } => Placement::Beside,
            Self::Text(..) => Placement::Below,
        }
    }

    /// The fewest rows in which some content shows, with the row that says how much more there is.
    pub fn min_height(&self) -> usize {
        match self {
            // A diff has a header too, and a row more if its path is long.
            Self::Changes { .. } => 4,
            Self::Text(text, _) if text.count() == 0 => 0,
            Self::Text(..) => 2,
        }
    }

    pub fn list_rows(&self, width: usize, height: usize, theme: &Theme) -> Vec<Line<'static>> {
        self.review()
            .map(|review| review.list_rows(width, height, theme))
            .unwrap_or_default()
    }

    pub fn rows(
        &mut self,
        width: usize,
        height: usize,
        context: &RenderContext<'_>,
    ) -> Vec<Line<'static>> {
        match self {
            Self::Changes { review, .. } => review.file_rows(width, height, context),
            Self::Text(text, viewport) => {
                let view = viewport.lay_out(text, width, height.saturating_sub(1));
                let mut rows = view.rows;
                rows.push(hidden_lines(view.items, text.count(), context.warning));
                rows.truncate(height);
                rows
            }
        }
    }
}
