//! Holds the conversation that a turn reads and adds to.

use std::sync::{Arc, Mutex, Weak};

use super::status::status_info;
use crate::agent::env::{CurrentSetup, Masker, Setup};
use crate::agent::protocol::{Event, Frontend};
use crate::conversation::window::Window;
use crate::conversation::{Message, UndoRecord, Usage, fit_images};
use crate::recording::Logs;
use crate::session::{FullHistory, SaveError, Session};
use crate::store::BlobStore;

/// A longer text is not kept as the base of a merge, and nor is one with a secret. A write over a later
/// change of it is refused instead.
const MAX_MERGE_BASE_BYTES: usize = 4_000_000;

/// A session's messages as the agent uses them. A sub-agent has one of its own, which is never
/// stored.
pub struct Transcript {
    session: Session,
    /// The secrets that the setup knows of are masked in each message.
    setup: CurrentSetup,
    /// The texts that the model is shown go here, as the bases of later merges.
    blobs: Arc<BlobStore>,
    /// The provider has refused the signatures in this many steps of the window.
    steps_without_signatures: usize,
    /// It has refused an image in this many.
    steps_without_images: usize,
    /// The front end has been told that saving fails.
    is_unsaved: bool,
    copy: Weak<Mutex<Session>>,
}

/// A copy of a transcript that follows it, for commands that look at it while a turn adds to it.
pub struct NewestCopy {
    session: Arc<Mutex<Session>>,
    setup: CurrentSetup,
    blobs: Arc<BlobStore>,
}

impl NewestCopy {
    pub fn get(&self) -> Transcript {
        Transcript::new(
            crate::lock(&self.session).clone(),
            self.setup.clone(),
            Arc::clone(&self.blobs),
        )
    }
}

impl Transcript {
    pub fn new(session: Session, setup: CurrentSetup, blobs: Arc<BlobStore>) -> Self {
        Self {
            session,
            setup,
            blobs,
            steps_without_signatures: 0,
            steps_without_images: 0,
            is_unsaved: false,
            copy: Weak::new(),
        }
    }

    /// Makes a transcript like this one for another branch of its session.
    pub fn of_branch(&self, branch: Session, setup: &CurrentSetup) -> Self {
        Self::new(branch, setup.clone(), Arc::clone(&self.blobs))
    }

    pub fn newest_copy(&mut self) -> NewestCopy {
        let copy = Arc::new(Mutex::new(self.session.snapshot()));
        self.copy = Arc::downgrade(&copy);
        NewestCopy {
            session: copy,
            setup: self.setup.clone(),
            blobs: Arc::clone(&self.blobs),
        }
    }

    fn update_copy(&self) {
        if let Some(copy) = self.copy.upgrade() {
            *crate::lock(&copy) = self.session.snapshot();
        }
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// The last messages: at least those that the model is sent.
    pub fn recent(&self) -> &[Arc<Message>] {
        self.session.recent()
    }

    /// What the model is sent.
    pub fn window(&self) -> Window<'_> {
        let mut window = Window::of(self.recent());
        window.intact_from = window.intact_from.max(self.steps_without_signatures);
        window.leave_out_images(self.steps_without_images);
        window
    }

    /// Sends the steps so far without their images from now on. Returns false if they had none.
    pub fn drop_images(&mut self) -> bool {
        if !self.window().has_images() {
            return false;
        }
        self.steps_without_images = self.window().steps.len();
        // A signature covers all that came before it.
        self.steps_without_signatures = self.steps_without_images;
        true
    }

    /// Sends the steps so far without their signatures from now on. Returns false if none had any
    /// left to drop.
    pub fn drop_signatures(&mut self) -> bool {
        let window = self.window();
        let has_signed_steps = window.intact_from < window.steps.len();
        self.steps_without_signatures = window.steps.len();
        has_signed_steps
    }

    /// Returns every message, and warns if some can no longer be read.
    pub async fn full_history(&self, frontend: &Frontend) -> FullHistory {
        let history = self.session.full_history().await;
        frontend.warn_of_all(history.warning.clone());
        history
    }

    /// Masks and stores a message, and then tells the front end.
    pub async fn record(&mut self, message: Message, frontend: &Frontend) {
        let message = Arc::new(self.make_ready(message).await);
        for warning in self.setup.get().launch.secrets.take_warnings() {
            frontend.warn_once(warning);
        }
        self.session.push(Arc::clone(&message));
        self.update_copy();
        // The front end hears of a failure to save, and saving is tried again.
        if self.save(frontend).await.is_ok() && self.session.is_stored() {
            let logs = Logs::of_session(self.session.folder());
            let logs_of_stage = logs.of_stage(self.session.stage());
            for id in message.undo_record().into_iter().flat_map(UndoRecord::logs) {
                logs.remove(id);
                logs_of_stage.remove(id);
            }
        }
        frontend.emit(Event::Message(message));
    }

    /// Adds a message that must not count unless it is on disk. The front end does not hear of it.
    pub async fn record_only_if_saved(&mut self, message: Message) -> Result<(), SaveError> {
        let message = self.make_ready(message).await;
        self.session.push_only_if_saved(message).await
    }

    async fn make_ready(&self, message: Message) -> Message {
        let (setup, blobs) = (self.setup.get(), Arc::clone(&self.blobs));
        crate::blocking(move || made_ready(message, &setup, &blobs)).await
    }

    /// Records what a request has used whose answer is not kept.
    pub async fn record_spent(&mut self, usage: Usage, frontend: &Frontend) {
        if usage.has_tokens() {
            self.record(Message::Spent(usage), frontend).await;
        }
    }

    /// Records a message that may be a compaction.
    pub async fn record_shortening(&mut self, message: Message, frontend: &Frontend) {
        if matches!(message, Message::Compaction(_)) {
            // The steps are counted anew from the summary.
            self.steps_without_signatures = 0;
            self.steps_without_images = 0;
        }
        self.record(message, frontend).await;
        self.archive_compacted();
    }

    /// Makes a copy to try something out on. It is never stored.
    pub fn scratch_copy(&self) -> Self {
        let mut copy = Self::new(
            self.session.snapshot(),
            self.setup.clone(),
            Arc::clone(&self.blobs),
        );
        copy.leave_out_like(self);
        copy
    }

    /// Leaves out the same signatures and images as `other`, which has the same window.
    pub fn leave_out_like(&mut self, other: &Self) {
        self.steps_without_signatures = other.steps_without_signatures;
        self.steps_without_images = other.steps_without_images;
    }

    /// Frees the memory of what a compaction has replaced. Indices into [`Self::recent`] shift.
    pub fn archive_compacted(&mut self) {
        self.session.archive_compacted();
    }

    /// Goes back to the first `kept` messages. The next message starts a branch.
    pub fn rewind(&mut self, history: FullHistory, kept: usize) {
        let session = std::mem::take(&mut self.session).rewound(history, kept);
        *self = Self {
            is_unsaved: self.is_unsaved,
            ..Self::new(session, self.setup.clone(), Arc::clone(&self.blobs))
        };
    }

    /// Stores what is not stored yet, and tells the front end when that starts or stops failing.
    pub async fn save(&mut self, frontend: &Frontend) -> Result<(), SaveError> {
        let saved = self.session.save().await;
        if self.is_unsaved != saved.is_err() {
            self.is_unsaved = saved.is_err();
            frontend.emit(Event::Unsaved(
                saved.as_ref().err().map(SaveError::to_string),
            ));
        }
        saved
    }

    pub fn is_unsaved(&self) -> bool {
        self.is_unsaved
    }

    /// Has the front end show this conversation from its start, in place of what it shows.
    pub async fn announce(&self, frontend: &Frontend) {
        let history = self.session.full_history().await;
        self.announce_as(history.messages, frontend);
        frontend.warn_of_all(history.warning);
    }

    pub fn announce_as(&self, history: Vec<Arc<Message>>, frontend: &Frontend) {
        let session = self
            .setup
            .get()
            .launch
            .demo
            .is_none()
            .then(|| self.session.id().into());
        frontend.emit(Event::Opened {
            session,
            title: self.session.title(),
            history,
        });
        self.show_status(frontend);
    }

    pub fn show_status(&self, frontend: &Frontend) {
        frontend.emit(Event::StatusInfo(status_info(
            &self.session,
            &self.setup.get(),
        )));
    }
}

/// Masks the secrets in a message, fits its images, and moves the texts that it shows the model to the
/// blob store.
fn made_ready(mut message: Message, setup: &Setup, blobs: &BlobStore) -> Message {
    Masker::for_message(setup, &message).mask_message(&mut message);
    match &mut message {
        Message::User(prompt) => fit_images(&mut prompt.images, &mut prompt.text),
        Message::ToolResult(outcome) => {
            let told = &mut outcome.report.for_model;
            fit_images(&mut told.images, &mut told.output);
        }
        _ => {}
    }
    for seen in message.seen_mut() {
        if let Some(text) = seen.content.take()
            && text.text().len() <= MAX_MERGE_BASE_BYTES
            && !setup.secrets().are_in(text.text())
        {
            blobs.put_base(text.text().as_bytes());
        }
    }
    message
}
