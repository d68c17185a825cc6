use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Command;
use crate::config::Mode;

pub(super) type Inbox = mpsc::UnboundedReceiver<(Command, CancellationToken)>;

/// A front end's hold on the agent. What must work in the middle of a turn goes past the queue.
#[derive(Clone)]
pub struct Handle {
    commands: mpsc::UnboundedSender<(Command, CancellationToken)>,
    pub(super) controls: Arc<Controls>,
}

pub(super) struct Controls {
    stop: Mutex<CancellationToken>,
    mode: Mutex<Mode>,
    reload: AtomicBool,
}

impl Handle {
    pub(super) fn new(mode: Mode) -> (Self, Inbox) {
        let (commands, inbox) = mpsc::unbounded_channel();
        let controls = Controls { stop: Mutex::default(), mode: Mutex::new(mode), reload: AtomicBool::new(false) };
        (Self { commands, controls: Arc::new(controls) }, inbox)
    }

    pub fn send(&self, command: Command) {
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
        self.send(Command::Reload);
    }

    pub fn mode(&self) -> Mode {
        self.controls.mode()
    }

    pub fn set_mode(&self, mode: Mode) {
        *lock(&self.controls.mode) = mode;
    }
}

impl Controls {
    pub fn mode(&self) -> Mode {
        *lock(&self.mode)
    }

    pub fn take_reload(&self) -> bool {
        self.reload.swap(false, Ordering::Relaxed)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
