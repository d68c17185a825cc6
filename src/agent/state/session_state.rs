//! Holds what a session remembers beside its messages, for as long as it is open.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::session_stage::SessionStage;
use crate::effect::Effect;
use crate::lock;
use crate::policy::Grant;

/// What the user has approved and been told in one session. Its sub-agents share it, and only the
/// stage is stored.
pub struct SessionState {
    id: String,
    pub stage: SessionStage,
    /// The user has agreed to work in the real project while changes are staged.
    may_leave_stage_aside: AtomicBool,
    approved_sites: Mutex<Vec<Grant>>,
    opened_files: Mutex<Vec<PathBuf>>,
    warnings_given: Mutex<HashSet<String>>,
}

impl SessionState {
    pub fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            stage: SessionStage::new(id),
            may_leave_stage_aside: AtomicBool::default(),
            approved_sites: Mutex::default(),
            opened_files: Mutex::default(),
            warnings_given: Mutex::default(),
        }
    }

    pub fn may_leave_stage_aside(&self) -> bool {
        self.may_leave_stage_aside.load(Ordering::Relaxed)
    }

    pub fn set_may_leave_stage_aside(&self, agreed: bool) {
        self.may_leave_stage_aside.store(agreed, Ordering::Relaxed);
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn approved_sites(&self) -> Vec<Grant> {
        lock(&self.approved_sites).clone()
    }

    /// The files outside the workspace that the user has let the model read or write.
    pub fn opened_files(&self) -> Vec<PathBuf> {
        lock(&self.opened_files).clone()
    }

    /// Remembers those parts of an approval that hold for the rest of the session.
    pub fn remember_approval(&self, effect: &Effect) {
        match effect {
            Effect::Fetch(fetch) => lock(&self.approved_sites).push(Grant::site(&fetch.url)),
            Effect::ReadOutside(request) => {
                lock(&self.opened_files).push(request.location.real().into())
            }
            Effect::Change(changes) => {
                let outside = changes
                    .files()
                    .iter()
                    .filter(|file| !file.location.is_inside());
                lock(&self.opened_files).extend(outside.map(|file| file.location.real().into()));
            }
            _ => {}
        }
    }

    /// Returns true only the first time that it is asked about this topic.
    pub fn is_first_warning_of(&self, topic: &str) -> bool {
        lock(&self.warnings_given).insert(topic.into())
    }
}
