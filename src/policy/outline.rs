//! Tells from a command's text what is needed to make sense of its output. No consent rests on
//! this.

use std::path::PathBuf;

use super::read_only;
use super::shell::Script;
use crate::files::expand_home;

/// What a command line does, roughly.
pub struct Outline {
    /// All its programs only look, so an error message that it prints may be one that it has read.
    pub only_looks: bool,
    /// These are the targets of its `cd`s, in order and as they are written.
    folders_entered: Vec<String>,
}

impl Outline {
    pub fn of(command: &str) -> Self {
        let script = Script::parse(command);
        let mut outline = Self {
            only_looks: script.plain,
            folders_entered: Vec::new(),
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

    /// Returns where the command ends up if it starts in `folder`. This looks at the disk.
    pub fn last_folder(&self, mut folder: PathBuf) -> PathBuf {
        for target in &self.folders_entered {
            if let Ok(entered) = dunce::canonicalize(folder.join(expand_home(target)))
                && entered.is_dir()
            {
                folder = entered;
            }
        }
        folder
    }
}
