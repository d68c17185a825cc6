//! Finds the block that the user steps to or searches for.

use super::block::Block;
use super::pages::Pages;

/// This says which way to look from the selected block.
#[derive(Clone, Copy)]
pub enum Direction {
    Backwards,
    Forwards,
}

/// A selection holds the selected block and the text being searched for.
#[derive(Default)]
pub struct Selection {
    pub block: Option<usize>,
    /// The text is in lower case.
    pub sought: String,
}

impl Selection {
    /// Selects the next block that starts something, and returns it.
    pub fn step(&mut self, blocks: &Pages<Block>, direction: Direction) -> Option<usize> {
        let found = self.find(blocks, direction, |block| !block.continues)?;
        self.block = Some(found);
        Some(found)
    }

    /// Selects the next block with this text, opens it if need be, and returns it. A new text is
    /// sought from the end.
    pub fn search(
        &mut self,
        blocks: &mut Pages<Block>,
        text: &str,
        direction: Direction,
    ) -> Option<usize> {
        let sought = text.to_lowercase();
        if sought != self.sought {
            *self = Self {
                block: None,
                sought,
            };
        }
        let found = self.find(blocks, direction, |block| {
            self.occurs_in(&block.text)
                || (block.report().is_some() && self.occurs_in(block.detail()))
        })?;
        if self.occurs_in(blocks[found].detail()) {
            blocks[found].open = true;
        }
        self.block = Some(found);
        Some(found)
    }

    fn occurs_in(&self, text: &str) -> bool {
        !self.sought.is_empty() && text.to_lowercase().contains(&self.sought)
    }

    /// Finds the nearest block that `fits`, counting from the selected one or else from the end.
    fn find(
        &self,
        blocks: &Pages<Block>,
        direction: Direction,
        fits: impl Fn(&Block) -> bool,
    ) -> Option<usize> {
        let from = self.block.unwrap_or(blocks.len()).min(blocks.len());
        match direction {
            Direction::Backwards => (0..from).rfind(|&index| fits(&blocks[index])),
            Direction::Forwards => (from + 1..blocks.len()).find(|&index| fits(&blocks[index])),
        }
    }
}
