//! Defines what a review says of the work, beside its changes. These types are part of the stored
//! format.

use serde::{Deserialize, Serialize};

const COMMANDS_KEPT: usize = 20;

/// The commands that have run in a stage.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// The newest command is the last.
    pub commands: Vec<RanCommand>,
    pub has_changed_since_command: bool,
}

/// A command that has run in the stage.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RanCommand {
    pub command: String,
    /// How it ended, such as "exit code 1".
    pub ending: String,
    pub is_success: bool,
    pub last_lines: String,
}

impl Evidence {
    pub fn add_command(&mut self, command: RanCommand) {
        if self.commands.len() >= COMMANDS_KEPT {
            self.commands.remove(0);
        }
        self.commands.push(command);
        self.has_changed_since_command = false;
    }

    /// Says so if the commands prove nothing about the files as they are now.
    pub fn note(&self) -> Option<&'static str> {
        if self.commands.is_empty() {
            Some("No command has run in the stage.")
        } else if self.has_changed_since_command {
            Some("Files have changed since the last command ran.")
        } else {
            None
        }
    }
}
