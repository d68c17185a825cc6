//! Defines what the policy has decided, before that is joined to its effect.

use std::path::PathBuf;

use super::grants::Grant;
use crate::effect::Opening;

/// A verdict that is not yet joined to its effect.
pub enum Ruling {
    Allow(Confinement),
    Ask(Asking),
    Refuse(String),
}

/// What holds an approved command back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Confinement {
    #[default]
    None,
    /// It runs in the sandbox, with these openings beside those of the project.
    Sandbox(Vec<Opening>),
    /// It can only read, and only these places and the system's own files.
    ReadOnly { places: Vec<PathBuf> },
    /// The same holds for the programs that start at these bytes of its script. Rules allow the
    /// rest.
    ReadOnlyParts {
        starts: Vec<usize>,
        places: Vec<PathBuf>,
    },
}

/// What goes with a question to the user.
#[derive(Debug, Default)]
pub struct Asking {
    /// Why the mode alone did not settle it.
    pub reasons: Vec<String>,
    /// What the answer "always" would grant.
    pub offer: Vec<Grant>,
    /// This holds if the user says yes.
    pub(super) confinement: Confinement,
}

impl Asking {
    /// The words for what "always" would grant, if it is offered.
    pub fn offer_label(&self) -> Option<String> {
        let labels = Vec::from_iter(self.offer.iter().map(Grant::label));
        (!labels.is_empty()).then(|| labels.join(", "))
    }
}

impl Ruling {
    pub const ALLOW: Self = Self::Allow(Confinement::None);

    /// Joins the ruling of the user's mode with that of a sub-agent's own. The sub-agent's may add a
    /// question or a refusal, but it never takes a command out of the user's sandbox.
    pub fn tightened_by(self, sub_agents: Self) -> Self {
        match (self, sub_agents) {
            (Self::Refuse(why), _) | (_, Self::Refuse(why)) => Self::Refuse(why),
            (Self::Ask(asking), _) => Self::Ask(asking),
            (Self::Allow(confinement), Self::Ask(asking)) => Self::Ask(Asking {
                confinement,
                ..asking
            }),
            (Self::Allow(Confinement::None), Self::Allow(confinement))
            | (_, Self::Allow(confinement @ Confinement::ReadOnly { .. }))
            | (Self::Allow(confinement), _) => Self::Allow(confinement),
        }
    }

    pub fn ask_because(reason: impl ToString) -> Self {
        Self::Ask(Asking {
            reasons: vec![reason.to_string()],
            ..Asking::default()
        })
    }
}
