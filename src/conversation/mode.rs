//! Defines the modes. A mode names two choices at once: where the agent works, and how much it
//! does there without asking.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much may happen without asking, wherever the agent works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Autonomy {
    /// Edits are refused, and commands ask.
    Plan,
    Ask,
    /// Edits land at once, and commands ask.
    Edits,
    /// Edits land at once, and commands run in the sandbox.
    Auto,
    Full,
}

/// The modes, from the one that lets least reach the project unasked to the one that lets most.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Edits are refused, and commands ask unless they only look
    Plan,
    /// Edits ask, and commands ask unless they only look
    #[default]
    Ask,
    /// Edits and sandboxed commands go to a private draft, which you review once
    Stage,
    /// Edits in the project are applied, and commands ask unless they only look
    Edits,
    /// Edits are applied, commands run in a sandbox
    Auto,
    /// No sandbox, and only deny rules hold anything back
    Full,
}

impl Mode {
    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::Ask => "ask",
            Self::Stage => "stage",
            Self::Edits => "edits",
            Self::Auto => "auto",
            Self::Full => "full",
        }
    }

    pub fn promise(self) -> &'static str {
        match self {
            Self::Plan => "In plan mode no file is edited",
            Self::Ask => "In ask mode nothing changes until you say yes",
            Self::Stage => "In stage mode the whole task is a draft, which you review at its end",
            Self::Edits => "In edits mode changes are applied at once, and commands ask",
            Self::Auto => "In auto mode changes are applied at once, and commands run in a sandbox",
            Self::Full => "In full mode nothing asks, and there is no sandbox",
        }
    }

    pub fn works_in_stage(self) -> bool {
        self == Self::Stage
    }

    pub fn autonomy(self) -> Autonomy {
        match self {
            Self::Plan => Autonomy::Plan,
            Self::Ask => Autonomy::Ask,
            Self::Edits => Autonomy::Edits,
            Self::Stage | Self::Auto => Autonomy::Auto,
            Self::Full => Autonomy::Full,
        }
    }

    pub fn next(self) -> Self {
        match self {
            Self::Plan => Self::Ask,
            Self::Ask => Self::Stage,
            Self::Stage => Self::Edits,
            Self::Edits => Self::Auto,
            Self::Auto => Self::Full,
            Self::Full => Self::Plan,
        }
    }
}
