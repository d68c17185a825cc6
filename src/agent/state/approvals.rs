//! Holds what the user allows in one session.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::agent::protocol::Controls;
use crate::config::Mode;
use crate::effect::Effect;
use crate::lock;
use crate::policy::{ApprovedCheck, Grant};
use crate::worktree::Worktree;

/// The user's mode, and those of their answers that hold until the session is closed. A turn can
/// read the mode here, but cannot change it.
pub struct Approvals {
    controls: Arc<Controls>,
    approved_sites: Mutex<Vec<Grant>>,
    opened_files: Mutex<Vec<PathBuf>>,
    approved_checks: Mutex<HashMap<String, ApprovedCheck>>,
    /// Checks may reach these, since one change may need five runs.
    hosts_of_checks: Mutex<HashSet<String>>,
}

impl Approvals {
    pub fn new(controls: Arc<Controls>) -> Self {
        Self {
            controls,
            approved_sites: Mutex::default(),
            opened_files: Mutex::default(),
            approved_checks: Mutex::default(),
            hosts_of_checks: Mutex::default(),
        }
    }

    /// A turn stays in the worktree where it began, whatever is chosen meanwhile. So a choice that
    /// belongs to the other kind of worktree gives the nearest stricter mode.
    pub fn mode_in(&self, worktree: &Worktree) -> Mode {
        match self.controls.mode() {
            mode if worktree.stage().is_some() => mode.min(Mode::Stage),
            Mode::Stage => Mode::Ask,
            mode => mode,
        }
    }

    pub fn approved_sites(&self) -> Vec<Grant> {
        lock(&self.approved_sites).clone()
    }

    /// The files outside the workspace that the user has let the model read or write.
    pub fn opened_files(&self) -> Vec<PathBuf> {
        lock(&self.opened_files).clone()
    }

    /// The user's yes to this check, if they have been asked about it.
    pub fn approved_check(&self, command: &str) -> Option<ApprovedCheck> {
        lock(&self.approved_checks).get(command).cloned()
    }

    pub fn remember_check(&self, command: &str, approved: ApprovedCheck) {
        lock(&self.approved_checks).insert(command.into(), approved);
    }

    pub fn checks_may_reach(&self, host: &str) -> bool {
        lock(&self.hosts_of_checks).contains(host)
    }

    pub fn let_checks_reach(&self, hosts: Vec<String>) {
        lock(&self.hosts_of_checks).extend(hosts);
    }

    /// Remembers those parts of an approval that hold for the rest of the session.
    pub fn remember(&self, effect: &Effect) {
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
}
