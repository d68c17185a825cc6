//! Serves `redraft stage run` while the agent is idle: opens the view for it, and records what it
//! changes.

use std::time::Instant;

use crate::agent::polling::{LOOK_EVERY, pause_after_look};
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::Worktrees;

/// When the stage is next looked at for a visitor.
pub struct Visitors {
    not_before: Instant,
}

impl Visitors {
    pub fn new() -> Self {
        Self {
            not_before: Instant::now(),
        }
    }

    /// Waits until someone is in the stage, or has been. With no stage, it waits for ever.
    pub async fn due(&self, worktrees: &Worktrees) {
        let folder = worktrees.stage_folder();
        if !folder.exists() {
            return std::future::pending().await;
        }
        tokio::time::sleep_until(self.not_before.into()).await;
        while !folder.is_visited() {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    pub async fn serve(&mut self, worktrees: &Worktrees, frontend: &Frontend) {
        let began = Instant::now();
        let open = worktrees.open_stage(&frontend.with_sink(drop)).await;
        let looked = match open {
            Ok(_) => worktrees.stage(frontend).await.map(drop),
            Err(ending) => Err(ending),
        };
        if let Err(Ending::Failed(why)) = looked {
            frontend.warn_once(format!("`redraft stage run` has to wait: {why}"));
        }
        worktrees.show_status(frontend).await;
        self.not_before = Instant::now() + pause_after_look(began);
    }
}
