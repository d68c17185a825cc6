use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Command;
use crate::config::Mode;
use crate::conversation::Prompt;
use crate::lock;

pub type Inbox = mpsc::UnboundedReceiver<(Command, CancellationToken)>;

/// A front end's hold on the agent. What must work in the middle of a turn goes past the queue.
#[derive(Clone)]
pub struct Handle {
    commands: mpsc::UnboundedSender<(Command, CancellationToken)>,
    pub(super) controls: Arc<Controls>,
}

pub(super) struct Controls {
    stop: Mutex<CancellationToken>,
    mode: Mutex<ModeSwitch>,
    reload: AtomicBool,
    steering: Mutex<VecDeque<Prompt>>,
}

/// The modes lie on a ring, so the way to a stricter one leads through looser ones. Those must not take effect.
struct ModeSwitch {
    chosen: Mode,
    /// What holds until the choice has rested.
    passing: Option<(Mode, Instant)>,
}

impl ModeSwitch {
    const REST: Duration = Duration::from_secs(1);

    fn in_force(&self) -> Mode {
        self.passing
            .filter(|(_, since)| since.elapsed() < Self::REST)
            .map_or(self.chosen, |(before, _)| before.min(self.chosen))
    }
}

impl Handle {
    pub fn new(mode: Mode) -> (Self, Inbox) {
        let (commands, inbox) = mpsc::unbounded_channel();
        let controls = Controls {
            stop: Mutex::default(),
            mode: Mutex::new(ModeSwitch { chosen: mode, passing: None }),
            reload: AtomicBool::new(false),
            steering: Mutex::default(),
        };
        (Self { commands, controls: Arc::new(controls) }, inbox)
    }

    pub fn send(&self, command: Command) {
        if matches!(command, Command::Prompt(_) | Command::Typed(_)) {
            lock(&self.controls.mode).passing = None;
        }
        // Once the agent has closed, its last event has said so.
        let _ = self.commands.send((command, lock(&self.controls.stop).clone()));
    }

    /// Stops every command sent so far, and none that is sent later.
    pub fn stop(&self) {
        std::mem::take(&mut *lock(&self.controls.stop)).cancel();
    }

    pub fn quit(&self) {
        self.stop();
        self.send(Command::Quit);
    }

    /// Takes effect before the next request, in a running turn too.
    pub fn reload(&self) {
        self.controls.reload.store(true, Ordering::Relaxed);
        tracing::info!("reload asked for");
        self.send(Command::Reload);
    }

    /// Joins the running turn before its next request, unless it is taken back first.
    pub fn steer(&self, prompt: Prompt) {
        lock(&self.controls.steering).push_back(prompt);
    }

    pub fn take_steering(&self) -> Vec<Prompt> {
        lock(&self.controls.steering).drain(..).collect()
    }

    /// The first words of each.
    pub fn steering(&self) -> Vec<String> {
        lock(&self.controls.steering).iter().map(|prompt| crate::text::excerpt(&prompt.text, 300)).collect()
    }

    pub fn mode(&self) -> Mode {
        lock(&self.controls.mode).chosen
    }

    pub fn set_mode(&self, mode: Mode) {
        self.controls.set_mode(mode);
    }
}

impl Controls {
    pub fn mode(&self) -> Mode {
        lock(&self.mode).in_force()
    }

    pub fn set_mode(&self, mode: Mode) {
        let mut switch = lock(&self.mode);
        *switch = ModeSwitch { chosen: mode, passing: Some((switch.in_force(), Instant::now())) };
    }

    /// One at a time, so that the rest still wait if this one ends the turn.
    pub fn next_steering(&self) -> Option<Prompt> {
        lock(&self.steering).pop_front()
    }

    pub fn take_reload(&self) -> bool {
        self.reload.swap(false, Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_modes_on_the_way_to_plan_never_take_effect() {
        let (handle, _inbox) = Handle::new(Mode::Ask);
        for _ in 0..4 {
            handle.set_mode(handle.mode().next());
            assert!(handle.controls.mode() <= Mode::Ask);
        }
        assert_eq!(handle.controls.mode(), Mode::Plan);
    }
}
