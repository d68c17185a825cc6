//! Defines the values that stand for consent.

use std::sync::Arc;
use std::time::Duration;

use super::ruling::{Asking, Confinement};
use crate::config::Autonomy;
use crate::effect::{ChangeSet, Effect, Rerun, Run};
use crate::process::sandbox;
use crate::workspace::{Location, Readable, Workspace};

/// An effect that may be carried out. It is not `Clone`, so one consent is one action.
#[derive(Debug)]
pub struct Approved<T = Effect> {
    pub(super) effect: T,
    pub(super) confinement: Confinement,
    pub(super) asked: bool,
}

impl<T> Approved<T> {
    /// What the user has commanded themselves, such as an undo or a `!` command, needs no further
    /// consent.
    pub fn commanded_by_user(effect: T) -> Self {
        Self {
            effect,
            confinement: Confinement::None,
            asked: true,
        }
    }

    pub fn confinement(&self) -> &Confinement {
        &self.confinement
    }

    /// Whether a person approved it, and not a mode or a rule.
    pub fn was_asked(&self) -> bool {
        self.asked
    }

    pub fn effect(&self) -> &T {
        &self.effect
    }

    /// Narrows the approval to a part of its effect, such as the command in it. The layering test
    /// keeps this to the modules that carry effects out.
    pub fn narrow_to<Part>(self, part: impl FnOnce(T) -> Part) -> Approved<Part> {
        Approved {
            effect: part(self.effect),
            confinement: self.confinement,
            asked: self.asked,
        }
    }

    pub fn into_effect(self) -> T {
        self.effect
    }
}

impl Approved<Run> {
    /// The user has configured the hook, so it needs no consent. It may run files that the model
    /// has written unasked, so it is sandboxed in a stage and wherever edits land at once.
    pub fn hook(run: Run, autonomy: Autonomy, workspace: &Workspace) -> Self {
        let runs_unreviewed_files =
            workspace.is_stage() || matches!(autonomy, Autonomy::Edits | Autonomy::Auto);
        let confinement = if runs_unreviewed_files && sandbox::check().is_ok() {
            Confinement::Sandbox(Vec::new())
        } else {
            Confinement::None
        };
        Self {
            effect: run,
            confinement,
            asked: false,
        }
    }
}

impl Approved<Arc<Run>> {
    /// The user has agreed to start a job of a stage again. It stays in the sandbox if it was there.
    pub fn job_again(run: Arc<Run>, was_sandboxed: bool) -> Self {
        Self {
            effect: run,
            confinement: if was_sandboxed {
                Confinement::Sandbox(Vec::new())
            } else {
                Confinement::None
            },
            asked: true,
        }
    }
}

/// Consent to a check. It covers each of that command's runs, before and after a change.
#[derive(Clone)]
pub struct ApprovedCheck {
    run: Run,
    confinement: Confinement,
}

impl ApprovedCheck {
    /// Returns `None` for an effect that runs no command.
    pub fn of(approved: Approved) -> Option<Self> {
        let (Effect::Run(run) | Effect::Rerun(Rerun { run, .. })) = approved.effect else {
            return None;
        };
        Some(Self {
            run: Run::clone(&run),
            confinement: approved.confinement,
        })
    }

    pub fn one_run(&self, timeout: Duration) -> Approved<Run> {
        Approved {
            effect: Run {
                timeout: Some(timeout),
                ..self.run.clone()
            },
            confinement: self.confinement.clone(),
            asked: false,
        }
    }
}

/// To name a place in one's own words, as with `@path`, is to permit reading it.
pub fn named_by_user(location: Location) -> Readable {
    Readable::by_consent(location)
}

/// An effect that waits for the user's answer.
#[derive(Debug)]
pub struct Pending {
    pub(super) effect: Effect,
    pub asking: Asking,
}

impl Pending {
    pub fn effect(&self) -> &Effect {
        &self.effect
    }

    pub fn approve(self) -> Approved {
        Approved {
            effect: self.effect,
            confinement: self.asking.confinement,
            asked: true,
        }
    }

    /// The user has chosen to run a blocked command outside the sandbox.
    pub fn approve_unconfined(self) -> Approved {
        Approved {
            confinement: Confinement::None,
            ..self.approve()
        }
    }

    /// The user has approved their own version of the changes in their place.
    pub fn approve_instead(self, changes: ChangeSet) -> Approved {
        Approved {
            effect: Effect::Change(Arc::new(changes)),
            ..self.approve()
        }
    }
}
