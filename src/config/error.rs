//! Defines the error for settings that cannot be used.

/// This tells the user what is wrong with a file that they wrote, and where.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);
