//! Holds the session that an agent has open.

use super::session_state::SessionState;
use super::transcript::Transcript;
use crate::session::{Session, SessionError, SessionStore};

/// Which session is to be opened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    New,
    Newest,
    Session(String),
    /// An editor knows the id of a session in which nothing was said, and so nothing stored.
    SessionOrEmpty(String),
}

/// All that belongs to one session. A switch of session makes a new value, so nothing has to be
/// reset.
pub struct OpenSession {
    pub transcript: Transcript,
    pub state: SessionState,
}

impl OpenSession {
    pub fn new(session: Session) -> Self {
        Self {
            state: SessionState::new(session.id()),
            transcript: Transcript::new(session),
        }
    }

    /// The session comes with a warning for each message that had to be skipped. This blocks.
    pub fn open(store: &SessionStore, start: &Start) -> Result<(Self, Vec<String>), SessionError> {
        let (session, warnings) = match start {
            Start::New => (store.create(), Vec::new()),
            Start::Newest => store.open(None)?,
            Start::Session(id) => store.open(Some(id))?,
            Start::SessionOrEmpty(id) => match store.open(Some(id)) {
                Err(error @ SessionError::Unknown(_)) => {
                    (store.create_again(id).ok_or(error)?, Vec::new())
                }
                opened => opened?,
            },
        };
        Ok((Self::new(session), warnings))
    }
}
