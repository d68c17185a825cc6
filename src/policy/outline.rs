//! Tells from a command's text what is needed to make sense of its output. No consent rests on this.

use super::read_only;
use super::shell::Script;

/// What a command line does, roughly.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// All its programs only look, so an error message that it prints may be one that it has read.
    pub only_looks: bool,
    /// These are the targets of its `cd`s, in order and as they are written.
    pub folders_entered: Vec<String>,
}

impl Outline {
    pub fn of(command: &str) -> Self {
        let script = Script::parse(command);
        let mut outline = Self {
            only_looks: script.plain,
            ..Self::default()
        };
        for part in &script.parts {
            match part.literal_words().as_deref() {
                Some(["cd", target]) => outline.folders_entered.push((*target).into()),
                Some(words) if read_only::reads(words).is_some() => {}
                _ => outline.only_looks = false,
            }
        }
        outline
    }
}
