//! Defines the values that stand for consent.

use std::sync::Arc;

use super::grants::Grant;
use crate::config::Mode;
use crate::effect::{ChangeSet, Effect, Run};
use crate::process::Sandbox;
use crate::workspace::{Location, Readable};

/// An effect that may be carried out. It is not `Clone`, so one consent is one action.
#[derive(Debug)]
pub struct Approved<T = Effect> {
    pub(super) effect: T,
    pub(super) sandboxed: bool,
    pub(super) asked: bool,
}

impl<T> Approved<T> {
    /// What the user has commanded themselves, such as an undo or a `!` command, needs no further
    /// consent.
    pub fn commanded_by_user(effect: T) -> Self {
        Self {
            effect,
            sandboxed: false,
            asked: true,
        }
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandboxed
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
        let sandboxed = matches!(mode, Mode::Edits | Mode::Auto) && Sandbox::check().is_ok();
        Self {
            effect: run,
            sandboxed,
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
    pub(super) sandboxed: bool,
    /// Why the mode alone did not settle it.
    pub reasons: Vec<String>,
    /// What the answer "always" would grant.
    pub offer: Option<Grant>,
}

impl Pending {
    pub fn effect(&self) -> &Effect {
        &self.effect
    }

    pub fn approve(self) -> Approved {
        Approved {
            effect: self.effect,
            sandboxed: self.sandboxed,
            asked: true,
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
