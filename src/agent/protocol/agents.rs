//! Holds all the agents of one program.

use std::sync::{Arc, Mutex};

use super::handle::Handle;
use crate::lock;

/// A signal, or the loss of the terminal, is meant for every agent. This passes it on.
#[derive(Clone, Default)]
pub struct Agents(Arc<Mutex<Running>>);

#[derive(Default)]
struct Running {
    handles: Vec<Handle>,
    is_quitting: bool,
}

impl Agents {
    pub fn add(&self, handle: Handle) {
        let mut running = lock(&self.0);
        if running.is_quitting {
            handle.quit();
        }
        running.handles.push(handle);
    }

    pub fn reload(&self) {
        for handle in &lock(&self.0).handles {
            handle.reload();
        }
    }

    pub fn quit(&self) {
        let mut running = lock(&self.0);
        running.is_quitting = true;
        for handle in &running.handles {
            handle.quit();
        }
    }

    pub fn is_quitting(&self) -> bool {
        lock(&self.0).is_quitting
    }
}
