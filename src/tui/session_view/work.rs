//! Shows what a turn does: its text and its calls in the transcript, and its writes in the live diff.

use crate::agent::Event;
use crate::tui::components::diff::Pane;
use crate::tui::components::transcript::{TranscriptView, Voice};

/// Any other event is passed over.
pub fn show(event: Event, transcript: &mut TranscriptView, pane: &mut Pane) {
    match event {
        Event::Message(message) => {
            transcript.follow(&message);
            if let Some(outcome) = message.outcome() {
                pane.close(&outcome.call);
            }
        }
        Event::Text(text) => transcript.answer(&text),
        Event::Reasoning(text) => transcript.reason(&text),
        Event::Call { id, name, subject } => transcript.call(id, name, &subject),
        Event::CallGoesOn(call) => transcript.show_tail(&call, String::new()),
        Event::Preview(call, preview) => pane.grow(call, preview),
        Event::PreviewFailed(call) => {
            pane.close(&call);
            transcript.hold(&call);
        }
        Event::Output(call, lines) => transcript.show_tail(&call, lines),
        Event::Discard => {
            *pane = Pane::default();
            transcript.discard();
        }
        Event::CheckRunEnded(..) => transcript.discard(),
        Event::Notice(text) => transcript.say(Voice::Notice, &text),
        Event::Warning(text) => transcript.say(Voice::Warning, &text),
        _ => {}
    }
}
