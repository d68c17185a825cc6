//! Masks the user's secrets in all that goes to a model, a record or an export.
//!
//! Every text of that kind passes [`Masker`]. It first reads those of the known files of secrets that have
//! changed. The repository is searched for new ones once a turn, and after a call if one may have come.

mod finished_call;
mod messages;

use std::sync::Arc;

pub use finished_call::FinishedCall;
pub use messages::mask_event;

use super::setup::Setup;
use crate::conversation::Message;
use crate::secrets::{Mask, Secrets};

/// The secrets of a project as they are now. Each method that is not `async` blocks.
pub struct Masker<'a> {
    secrets: &'a Secrets,
}

impl<'a> Masker<'a> {
    pub fn of(setup: &'a Setup) -> Self {
        setup.launch.secrets.catch_up(&setup.secret_places());
        Self {
            secrets: setup.launch.secrets.known(),
        }
    }

    /// Masks a text on another thread, for a request of its own.
    pub async fn masked(mut text: String, setup: &Arc<Setup>) -> String {
        let setup = Arc::clone(setup);
        crate::blocking(move || {
            Masker::of(&setup).mask(&mut text);
            text
        })
        .await
    }

    /// A call may have come across secrets that the turn's search has not.
    pub fn after(call: &FinishedCall<'_>, setup: &'a Setup) -> Self {
        let sources = &setup.launch.secrets;
        // A name such as `*/.env` does not say which files are meant, and not every file system keeps
        // its folders' times by our clock.
        if call.mentions_file_of_secrets() || sources.is_search_outdated() {
            sources.search_again();
        }
        let masker = Self::of(setup);
        sources.look_at(
            call.files_of_secrets(),
            call.workspace,
            &setup.secret_places(),
        );
        if call.reads_history() {
            sources.read_whole_history(setup.workspace());
        }
        masker
    }

    pub fn for_message(setup: &'a Setup, message: &Message) -> Self {
        let masker = Self::of(setup);
        // A file may lie where no search goes, and a page of it may show only the middle of a key.
        for seen in message.seen() {
            if let Some(content) = &seen.content {
                setup
                    .launch
                    .secrets
                    .learn_from(&seen.path, content.text(), &setup.secret_places());
            }
        }
        masker
    }

    /// The mask of each value that is known by its name, and where that was found.
    pub fn list(&self) -> Vec<(Mask, String)> {
        self.secrets.list()
    }

    pub fn mask(&self, text: &mut String) {
        self.secrets.mask(text);
    }
}
