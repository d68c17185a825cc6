//! Finds the block that the user steps to or searches for.

use super::block::Block;
use super::pages::Pages;

/// This says which way to look from what is selected.
#[derive(Clone, Copy)]
pub enum Direction {
    Backwards,
    Forwards,
}

/// Which match of a search is selected, counted from 1 at the top.
#[derive(Clone, Copy)]
pub struct Matches {
    pub number: usize,
    pub total: usize,
}

/// A selection holds the selected block and the text being searched for.
#[derive(Default)]
pub struct Selection {
    pub block: Option<usize>,
    /// The text is in lower case.
    pub sought: String,
    /// This many matches come before the selected one in its block.
    pub matches_before: usize,
    /// Each block that has the text comes with its number of matches.
    found: Vec<(usize, usize)>,
    /// This many matches come before the selected one in all.
    place: usize,
}

impl Selection {
    /// Selects the next block that starts something, and returns it.
    pub fn step(&mut self, blocks: &Pages<Block>, direction: Direction) -> Option<usize> {
        let from = self.block.unwrap_or(blocks.len()).min(blocks.len());
        let starts = |index: &usize| !blocks[*index].continues;
        self.block = Some(match direction {
            Direction::Backwards => (0..from).rfind(starts)?,
            Direction::Forwards => (from + 1..blocks.len()).find(starts)?,
        });
        self.block
    }

    /// Selects the last match of a new text, or else the next one in this direction. After the
    /// first comes the last.
    pub fn search(
        &mut self,
        blocks: &Pages<Block>,
        text: &str,
        direction: Option<Direction>,
    ) -> Option<Matches> {
        let sought = text.to_lowercase();
        let is_new = sought != self.sought;
        if is_new {
            let counts =
                (0..blocks.len()).map(|index| (index, blocks[index].count_matches(&sought)));
            let found = counts.filter(|(_, matches)| *matches > 0).collect();
            *self = Self {
                sought,
                found,
                ..Self::default()
            };
        }
        let total: usize = self.found.iter().map(|(_, matches)| matches).sum();
        let last = total.checked_sub(1)?;
        self.place = match direction {
            _ if is_new => last,
            None => self.place,
            Some(Direction::Backwards) => self.place.checked_sub(1).unwrap_or(last),
            Some(Direction::Forwards) => (self.place + 1) % total,
        };
        self.matches_before = self.place;
        for &(block, matches) in &self.found {
            if self.matches_before < matches {
                // An answer that was streaming may have been taken back since.
                self.block = Some(block).filter(|block| *block < blocks.len());
                break;
            }
            self.matches_before -= matches;
        }
        Some(Matches {
            number: self.place + 1,
            total,
        })
    }
}
