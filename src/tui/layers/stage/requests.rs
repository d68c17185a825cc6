//! Sends the agent what the user has decided in a review, and ends the review.

use std::sync::Arc;

use super::checks::{Destination, NextStep};
use super::state::ReviewState;
use crate::agent::{AttemptsCommand, Command, StageChange, StageCommand};
use crate::conversation::Prompt;
use crate::stage::StagedChanges;
use crate::text::lines::Lines;
use crate::text::without_mentions;
use crate::tui::layers::{LayerContext, LayerRequest, Outcome};

/// Tells the agent what has changed of the choices, ahead of any command that may go by them.
pub fn send_choices(state: &mut ReviewState, context: &mut LayerContext<'_>) {
    state.ticks.set_findings(state.comments.findings());
    if let Some(choices) = state.ticks.news() {
        context.requests.insert(
            0,
            LayerRequest::KeepChoices(state.files.staged.stage, choices),
        );
    }
    if let Some(selection) = state.checks.follow(state.ticks.taken()) {
        context.request(LayerRequest::KeepChecked(selection));
    }
}

/// The review stays open, and the agent sends it the stage as it is afterwards.
pub fn send_change(
    change: Option<StageChange>,
    state: &ReviewState,
    context: &mut LayerContext<'_>,
) {
    if let Some(change) = change {
        let command = StageCommand::Change(Arc::clone(&state.files.staged), change);
        context.request(LayerRequest::Start(Command::Stage(command)));
    }
}

pub fn send_about_attempts(command: Option<AttemptsCommand>, context: &mut LayerContext<'_>) {
    if let Some(command) = command {
        context.request(LayerRequest::Start(Command::Attempts(command)));
    }
}

pub fn open_editor(state: &ReviewState, context: &mut LayerContext<'_>) {
    let (Some(file), Some(diff)) = (state.files.selected(), state.files.diff()) else {
        return;
    };
    if !file.is_conflict() && state.ticks.choices().taken_hunks(file).is_some() {
        return context.flash("Take all hunks first: an edit may change them.");
    }
    context.request(LayerRequest::Edit {
        text: diff.diff().new.text().into(),
        name: diff.path().into(),
    });
}

/// The edit goes to the stage at once, so that it lasts however the review ends.
pub fn send_edit(text: String, state: &mut ReviewState, context: &mut LayerContext<'_>) {
    let (Some(file), Some(diff)) = (state.files.selected_index(), state.files.diff()) else {
        return;
    };
    let change = if diff.diff().new.text() == text {
        None
    } else if state.files.staged.files[file].is_conflict() {
        state.resolve_with(text)
    } else {
        Some(StageChange::Edit {
            file,
            text: Arc::new(Lines::new(text)),
        })
    };
    send_change(change, state, context);
}

pub fn take_step(
    step: NextStep,
    state: &mut ReviewState,
    context: &mut LayerContext<'_>,
) -> Outcome {
    match step {
        NextStep::Land {
            destination,
            checks,
        } => {
            let apply = StageCommand::Apply {
                staged: Arc::clone(&state.files.staged),
                taken: state.ticks.taken().to_vec(),
                checks,
                commits: destination == Destination::Commit,
            };
            return close_for(apply, state, context);
        }
        NextStep::Run(selection) => context.request(LayerRequest::KeepChecked(selection)),
        NextStep::Wait => {}
    }
    Outcome::Consumed
}

pub fn close_for(
    command: StageCommand,
    state: &mut ReviewState,
    context: &mut LayerContext<'_>,
) -> Outcome {
    context.request(LayerRequest::Start(Command::Stage(command)));
    close(state, context)
}

/// What the user has written and not sent goes to the composer, so that none of it is lost.
pub fn close(state: &mut ReviewState, context: &mut LayerContext<'_>) -> Outcome {
    if state.comments.has_own() {
        context
            .composer
            .take_back(Prompt::new(state.comments.for_composer("")));
    }
    give_back_all_edits(state, context);
    Outcome::Close
}

/// Whatever is sent from the composer leaves the review. A prompt takes along what the user has written
/// here.
pub fn close_for_composer(state: &mut ReviewState, context: &mut LayerContext<'_>) -> Outcome {
    let text = context.composer.prompt().text;
    if (state.comments.has_own() || state.resolving.has_any_draft()) && text.starts_with(['/', '!'])
    {
        context.flash("Send your comments first, or close the review.");
        return Outcome::Consumed;
    }
    // Comments on another attempt must not be sent to this one.
    if state.attempts.has_comments() {
        context
            .flash("Your comments on another attempt would be lost. Press r to revise this one.");
        return Outcome::Consumed;
    }
    if state.comments.has_own() {
        context.composer.set(&state.comments.for_composer(&text));
    }
    give_back_all_edits(state, context);
    Outcome::CloseAndPass
}

fn give_back_all_edits(state: &mut ReviewState, context: &mut LayerContext<'_>) {
    let edits = state
        .resolving
        .keep_only_for(&StagedChanges::default(), &state.files.staged);
    give_back(edits, context);
    for comments in state.attempts.take_comments() {
        context.composer.take_back(Prompt::new(comments));
    }
}

/// Puts edits of conflicts that were not finished in the composer.
pub fn give_back(edits: Vec<String>, context: &mut LayerContext<'_>) {
    for edit in edits {
        context
            .composer
            .take_back(Prompt::new(without_mentions(&edit)));
    }
}
