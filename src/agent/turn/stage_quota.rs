//! Ends a turn whose stage outgrows the quota. All that is staged stays.

use crate::agent::protocol::{Ending, Frontend};
use crate::text::size;
use crate::worktree::Worktree;

/// A turn that frees room may have to write this much on its way.
const LEEWAY_BYTES: u64 = 1_000_000;

/// The quota, as it holds for one turn.
#[derive(Default)]
pub struct StageQuota {
    growth_at_start: Option<u64>,
}

impl StageQuota {
    /// A turn that begins over the quota may run, so that the model can free room. This returns the
    /// note that tells it so.
    pub async fn check(
        &mut self,
        worktree: &Worktree,
        quota: u64,
        frontend: &Frontend,
    ) -> Result<Option<String>, Ending> {
        let Some(stage) = worktree.stage().cloned() else {
            return Ok(None);
        };
        let growth = frontend.blocking(move || stage.growth(quota)).await?;
        let over = format!(
            "the stage holds {}, over its quota of {}",
            size(growth),
            size(quota)
        );
        match self.growth_at_start {
            None => {
                self.growth_at_start = Some(growth);
                Ok((growth > quota).then(|| format!("[First delete what is not needed: {over}.]")))
            }
            Some(_) if growth <= quota => Ok(None),
            Some(at_start) if at_start > quota && growth <= at_start + LEEWAY_BYTES => Ok(None),
            Some(_) => Err(Ending::Failed(format!(
                "{over}; ask the agent to free room, apply or discard the stage, or raise limits.stage_bytes"
            ))),
        }
    }
}
