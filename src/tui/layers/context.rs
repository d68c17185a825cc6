//! Defines what a layer may touch.

use std::sync::Arc;

use tokio::sync::oneshot;

use crate::agent::{Answer, Command, Question, Selection};
use crate::check::CheckReport;
use crate::config::Mode;
use crate::conversation::StageId;
use crate::stage::Choices;
use crate::tui::components::composer::Composer;
use crate::tui::components::transcript::TranscriptView;

/// A layer works on the composer and the transcript itself, and has to ask for everything else.
pub struct LayerContext<'a> {
    pub composer: &'a mut Composer,
    pub transcript: &'a mut TranscriptView,
    /// The agent is running a command.
    pub is_busy: bool,
    pub requests: Vec<LayerRequest>,
}

/// What a layer asks of its tab. The tab carries these out in order.
pub enum LayerRequest {
    Answer(Box<Question>, Answer),
    Start(Command),
    KeepChecked(Selection),
    KeepChoices(StageId, Box<Choices>),
    ShowCheckOutput(Arc<CheckReport>),
    ShowAnswer(String),
    ShowKeys(&'static [(&'static str, &'static str)]),
    /// Another program has the terminal until this closes.
    LendTerminal(oneshot::Receiver<()>),
    /// This line is sent as if the user had typed it.
    Submit(String),
    SwitchMode(Mode),
    StopAskingAboutEdits,
    /// The status line shows this until the next key.
    Flash(&'static str),
    /// This text is opened in the user's editor, under this file name.
    Edit {
        text: String,
        name: String,
    },
    Copy(Option<String>),
    /// The transcript's rows that are far out of view can leave memory again.
    PageOutRows,
}

impl LayerContext<'_> {
    pub fn request(&mut self, request: LayerRequest) {
        self.requests.push(request);
    }

    pub fn flash(&mut self, text: &'static str) {
        self.request(LayerRequest::Flash(text));
    }
}
