//! Defines the values that stand for consent.

use std::sync::Arc;

use super::ruling::{Confinement, Request};
use crate::config::Mode;
use crate::effect::{ChangeSet, Effect, Run};
use crate::process::sandbox;
use crate::workspace::{Location, Readable};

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

    pub fn into_effect(self) -> T {
        self.effect
    }
}

impl Approved<Run> {
    /// A hook is the user's own too. Where edits land unasked it is sandboxed, since it may run
    /// what they wrote.
    pub fn hook(run: Run, mode: Mode) -> Self {
        let confinement = match mode {
            Mode::Stage | Mode::Edits | Mode::Auto if sandbox::check().is_ok() => {
                Confinement::Sandbox(Vec::new())
            }
            _ => Confinement::None,
        };
        Self {
            effect: run,
            confinement,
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
    pub request: Request,
}

impl Pending {
    pub fn effect(&self) -> &Effect {
        &self.effect
    }

    pub fn approve(self) -> Approved {
        Approved {
            effect: self.effect,
            confinement: self.request.confinement,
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
