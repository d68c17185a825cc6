//! Holds what the user allows in one session.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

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
    allowed: Mutex<Allowed>,
    approved_checks: Mutex<HashMap<String, ApprovedCheck>>,
}

/// What the user has said yes to. A turn that is handed over stores this.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Allowed {
    sites: Vec<Grant>,
    #[serde(skip)]
    opened_files: Vec<PathBuf>,
    checks: HashSet<String>,
    /// Checks may reach these, since one change may need five runs.
    hosts_of_checks: HashSet<String>,
}

impl Approvals {
    pub fn new(controls: Arc<Controls>) -> Self {
        Self {
            controls,
            allowed: Mutex::default(),
            approved_checks: Mutex::default(),
        }
    }

    pub fn allowed(&self) -> Allowed {
        lock(&self.allowed).clone()
    }

    pub fn take_over(&self, allowed: Allowed) {
        *lock(&self.allowed) = allowed;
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
        lock(&self.allowed).sites.clone()
    }

    /// The files outside the workspace that the user has let the model read or write.
    pub fn opened_files(&self) -> Vec<PathBuf> {
        lock(&self.allowed).opened_files.clone()
    }

    /// The user's yes to this check, if they have been asked about it.
    pub fn approved_check(&self, command: &str) -> Option<ApprovedCheck> {
        lock(&self.approved_checks).get(command).cloned()
    }

    pub fn remember_check(&self, command: &str, approved: ApprovedCheck) {
        lock(&self.approved_checks).insert(command.into(), approved);
        lock(&self.allowed).checks.insert(command.into());
    }

    /// Whether the user has said yes to this check, here or before the turn was handed over.
    pub fn has_allowed_check(&self, command: &str) -> bool {
        lock(&self.allowed).checks.contains(command)
    }

    pub fn checks_may_reach(&self, host: &str) -> bool {
        lock(&self.allowed).hosts_of_checks.contains(host)
    }

    pub fn let_checks_reach(&self, hosts: Vec<String>) {
        lock(&self.allowed).hosts_of_checks.extend(hosts);
    }

    /// Remembers those parts of an approval that hold for the rest of the session.
    pub fn remember(&self, effect: &Effect) {
        match effect {
            Effect::Fetch(fetch) => lock(&self.allowed).sites.push(Grant::site(&fetch.url)),
            Effect::ReadOutside(request) => lock(&self.allowed)
                .opened_files
                .push(request.location.real().into()),
            Effect::Change(changes) => {
                let outside = changes
                    .files()
                    .iter()
                    .filter(|file| !file.location.is_inside());
                lock(&self.allowed)
                    .opened_files
                    .extend(outside.map(|file| file.location.real().into()));
            }
            _ => {}
        }
    }
}
