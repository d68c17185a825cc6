//! Gives a resumed session the mode that it was left in.

use super::transcript::Transcript;
use crate::agent::env::Environment;
use crate::config::Mode;
use crate::conversation::Message;

/// Returns what to tell the user, if the mode is not the one that they might expect.
pub fn restore_mode(transcript: &Transcript, env: &Environment) -> Option<String> {
    let setup = env.setup();
    if !setup.launch.is_interactive || setup.launch.is_detached || setup.launch.mode.is_some() {
        return None;
    }
    let last = transcript
        .recent()
        .iter()
        .rev()
        .find_map(|message| mode_in(message))?;
    let before = env.controls.mode();
    if last == Mode::Full {
        let mode = match setup.settings().mode {
            Mode::Full => Mode::Auto,
            configured => configured,
        };
        env.controls.start_in(mode);
        return Some(format!(
            "This session was in full mode, which is never resumed. It is in {} mode now.",
            mode.name()
        ));
    }
    env.controls.start_in(last);
    (last != before).then(|| format!("This session is back in {} mode.", last.name()))
}

/// The model is told of each change of the mode, so those messages are the record.
fn mode_in(message: &Message) -> Option<Mode> {
    match message {
        Message::Situation(situation) => situation.mode,
        _ => None,
    }
}
