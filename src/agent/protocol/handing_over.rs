//! Says whether a turn can move to another process now, and whether it is doing so.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A front end and the agent share this.
#[derive(Default)]
pub struct HandingOver {
    is_asked: AtomicBool,
    has_cut_a_call: AtomicBool,
    pub turns: Count,
    /// These are the commands and the sub-agents at work, which a move would cut short.
    pub calls: Count,
}

/// Counts the values from [`Count::add_one`] that have not been dropped.
#[derive(Default)]
pub struct Count(Arc<()>);

impl Count {
    pub fn add_one(&self) -> Arc<()> {
        Arc::clone(&self.0)
    }

    pub fn is_zero(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl HandingOver {
    /// Returns false if there is no turn to hand over.
    pub(super) fn ask(&self) -> bool {
        let has_turn = !self.turns.is_zero();
        self.has_cut_a_call
            .store(!self.calls.is_zero(), Ordering::SeqCst);
        self.is_asked.store(has_turn, Ordering::SeqCst);
        has_turn
    }

    /// Whether a stop means that the turn is to go on elsewhere.
    pub fn is_asked(&self) -> bool {
        self.is_asked.load(Ordering::SeqCst)
    }

    pub fn has_cut_a_call(&self) -> bool {
        self.has_cut_a_call.load(Ordering::SeqCst)
    }
}
