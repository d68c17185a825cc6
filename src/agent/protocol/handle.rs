//! Defines a front end's way to the agent.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{Notify, mpsc};
use tokio_util::sync::CancellationToken;

use super::command::{Command, QuickCommand};
use super::handing_over::HandingOver;
use super::review::Selection;
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::lock;

/// A looser mode takes effect once the choice has rested for this long.
const MODE_REST: Duration = Duration::from_secs(1);

/// The queues of commands. Each command comes with the token that stops it.
pub struct Inbox {
    pub commands: mpsc::UnboundedReceiver<(Command, CancellationToken)>,
    pub quick: QuickInbox,
    pub selections: mpsc::UnboundedReceiver<Selection>,
}

/// These commands do not wait for the one that is running.
pub type QuickInbox = mpsc::UnboundedReceiver<(QuickCommand, CancellationToken)>;

/// A front end's hold on the agent.
#[derive(Clone)]
pub struct Handle {
    commands: mpsc::UnboundedSender<(Command, CancellationToken)>,
    quick: mpsc::UnboundedSender<(QuickCommand, CancellationToken)>,
    selections: mpsc::UnboundedSender<Selection>,
    controls: Arc<Controls>,
}

/// What must work in the middle of a turn, and so goes past the queue of commands.
#[derive(Default)]
pub struct Controls {
    stop: Mutex<CancellationToken>,
    mode: Mutex<ModeSwitch>,
    is_reload_asked: AtomicBool,
    steering: Mutex<VecDeque<Prompt>>,
    pub to_background: Arc<Notify>,
    pub handing_over: Arc<HandingOver>,
}

/// The chosen mode. The modes lie on a ring, so the way to a stricter one leads through looser
/// ones, and those must not take effect.
#[derive(Default)]
struct ModeSwitch {
    chosen: Mode,
    /// The mode that was in force before the choice, and when the choice was made.
    previous: Option<(Mode, Instant)>,
}

impl ModeSwitch {
    fn in_force(&self) -> Mode {
        match self.previous {
            Some((previous, chosen_at)) if chosen_at.elapsed() < MODE_REST => {
                previous.min(self.chosen)
            }
            _ => self.chosen,
        }
    }
}

impl Handle {
    pub fn new() -> (Self, Inbox) {
        let (commands, inbox) = mpsc::unbounded_channel();
        let (quick, quick_inbox) = mpsc::unbounded_channel();
        let (selections, selections_inbox) = mpsc::unbounded_channel();
        (
            Self {
                commands,
                quick,
                selections,
                controls: Arc::default(),
            },
            Inbox {
                commands: inbox,
                quick: quick_inbox,
                selections: selections_inbox,
            },
        )
    }

    pub(in crate::agent) fn controls(&self) -> Arc<Controls> {
        Arc::clone(&self.controls)
    }

    pub fn send(&self, command: Command) {
        if matches!(
            command,
            Command::Scripted { .. } | Command::Retry | Command::Typed(_) | Command::Shell { .. }
        ) {
            // Whoever sends a prompt has arrived at the mode that they want.
            lock(&self.controls.mode).previous = None;
        }
        // Once the agent has closed, its last event has said so.
        let _ = self
            .commands
            .send((command, lock(&self.controls.stop).clone()));
    }

    /// Has a command carried out beside the running one. No `Ended` event follows it.
    pub fn send_beside(&self, command: QuickCommand) {
        let _ = self
            .quick
            .send((command, lock(&self.controls.stop).clone()));
    }

    /// Has the checks of an open review kept current.
    pub fn keep_checked(&self, selection: Selection) {
        let _ = self.selections.send(selection);
    }

    /// Stops every command sent so far, and none that is sent later.
    pub fn stop(&self) {
        std::mem::take(&mut *lock(&self.controls.stop)).cancel();
    }

    /// Has the command that is being waited for go on as a job. With none, this does nothing.
    pub fn send_to_background(&self) {
        self.controls.to_background.notify_waiters();
    }

    pub fn quit(&self) {
        self.stop();
        self.send(Command::Quit);
    }

    pub fn has_turn(&self) -> bool {
        !self.controls.handing_over.turns.is_zero()
    }

    pub fn is_in_call(&self) -> bool {
        !self.controls.handing_over.calls.is_zero()
    }

    /// Quits, and leaves the running turn for another process to go on with. With none, this returns false
    /// and does nothing.
    pub fn hand_over(&self) -> bool {
        let has_turn = self.controls.handing_over.ask();
        if has_turn {
            self.quit();
        }
        has_turn
    }

    /// This takes effect before the next request, in a running turn too.
    pub fn reload(&self) {
        self.controls.is_reload_asked.store(true, Ordering::Relaxed);
        tracing::info!("reload asked for");
        self.send(Command::Reload);
    }

    /// The prompt joins the running turn before its next request, unless it is taken back first.
    pub fn steer(&self, prompt: Prompt) {
        lock(&self.controls.steering).push_back(prompt);
    }

    pub fn take_steering(&self) -> Vec<Prompt> {
        lock(&self.controls.steering).drain(..).collect()
    }

    /// The first words of each prompt that waits to steer the turn.
    pub fn steering(&self) -> Vec<String> {
        lock(&self.controls.steering)
            .iter()
            .map(|prompt| crate::text::excerpt(&prompt.text, 300))
            .collect()
    }

    pub fn mode(&self) -> Mode {
        lock(&self.controls.mode).chosen
    }

    /// Puts a mode in force at once, for a user who has chosen it by name.
    pub fn start_in(&self, mode: Mode) {
        self.controls.start_in(mode);
    }

    pub fn set_mode(&self, mode: Mode) {
        let mut switch = lock(&self.controls.mode);
        *switch = ModeSwitch {
            chosen: mode,
            previous: Some((switch.in_force(), Instant::now())),
        };
    }
}

impl Controls {
    pub fn mode(&self) -> Mode {
        lock(&self.mode).in_force()
    }

    /// Puts a mode in force at once.
    pub fn start_in(&self, mode: Mode) {
        *lock(&self.mode) = ModeSwitch {
            chosen: mode,
            previous: None,
        };
    }

    /// They are taken one at a time, so that the rest still wait if this one ends the turn.
    pub fn next_steering(&self) -> Option<Prompt> {
        lock(&self.steering).pop_front()
    }

    pub fn take_reload(&self) -> bool {
        self.is_reload_asked.swap(false, Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_modes_on_the_way_to_plan_never_take_effect() {
        let (handle, _inbox) = Handle::new();
        for _ in 0..5 {
            handle.set_mode(handle.mode().next());
            assert!(handle.controls.mode() <= Mode::Ask);
        }
        assert_eq!(handle.controls.mode(), Mode::Plan);
    }
}
