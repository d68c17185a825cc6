//! Defines what the policy has decided, before that is joined to its effect.

use std::path::PathBuf;

use super::grants::Grant;
use crate::effect::Opening;

/// A verdict that is not yet joined to its effect.
pub enum Ruling {
    Allow(Confinement),
    Ask(Request),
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
pub struct Request {
    /// Why the mode alone did not settle it.
    pub reasons: Vec<String>,
    /// What the answer "always" would grant.
    pub offer: Vec<Grant>,
    /// This holds if the user says yes.
    pub(super) confinement: Confinement,
}

impl Ruling {
    pub const ALLOW: Self = Self::Allow(Confinement::None);

    pub fn ask_because(reason: impl ToString) -> Self {
        Self::Ask(Request {
            reasons: vec![reason.to_string()],
            ..Request::default()
        })
    }
}
