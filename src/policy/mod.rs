//! Consent. Only this module can make an [`Approved`], and only an [`Approved`] is carried out.

use crate::config::Mode;
use crate::conversation::effect::{Caution, Effect};

/// Not `Clone`: one consent, one action.
#[derive(Debug)]
pub struct Approved(Effect);

impl Approved {
    pub fn into_effect(self) -> Effect {
        self.0
    }
}

/// An effect that waits for the user's word.
#[derive(Debug)]
pub struct Pending {
    effect: Effect,
    pub reasons: Vec<String>,
}

impl Pending {
    pub fn effect(&self) -> &Effect {
        &self.effect
    }

    pub fn approve(self) -> Approved {
        Approved(self.effect)
    }
}

#[derive(Debug)]
pub enum Verdict {
    Allow(Approved),
    Ask(Pending),
    Refuse(String),
}

pub fn judge(effect: Effect, mode: Mode) -> Verdict {
    let reasons: Vec<String> = match &effect {
        Effect::Write(_) if mode == Mode::Plan => {
            return Verdict::Refuse("Not written: plan mode allows no edits. Describe the change instead.".into());
        }
        Effect::Write(change) => change.cautions.iter().map(Caution::to_string).collect(),
        Effect::ReadOutside(_) => vec![Caution::Outside.to_string()],
    };
    match mode {
        Mode::Full => Verdict::Allow(Approved(effect)),
        Mode::Edits | Mode::Auto if reasons.is_empty() => Verdict::Allow(Approved(effect)),
        _ => Verdict::Ask(Pending { effect, reasons }),
    }
}
