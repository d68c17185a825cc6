//! Moving about in the transcript: selecting, opening, searching, and getting at source text.

use super::{Block, Code, Kind, TranscriptView};
use crate::tui::render::viewport::Scroll;

impl TranscriptView {
    /// Selects the nearest block before or after the selected one that `fits`. Whether there was one.
    fn select(&mut self, backwards: bool, fits: impl Fn(&Block) -> bool) -> bool {
        let (from, fits) = (self.selected.unwrap_or(self.blocks.len()).min(self.blocks.len()), |&index: &usize| {
            fits(&self.blocks[index])
        });
        let Some(found) =
            (if backwards { (0..from).rev().find(fits) } else { (from + 1..self.blocks.len()).find(fits) })
        else {
            return false;
        };
        self.selected = Some(found);
        if self.shown.first().is_none_or(|&first| found <= first) || self.shown.last().is_none_or(|&last| found >= last)
        {
            self.viewport.scroll(Scroll::To(found));
        }
        true
    }

    pub fn step(&mut self, backwards: bool) {
        self.select(backwards, |block| !block.continues);
    }

    /// Goes to the next block with this text, opening it if need be. A new text is sought from the end.
    pub fn search(&mut self, text: &str, backwards: bool) -> bool {
        let sought = text.to_lowercase();
        if std::mem::replace(&mut self.sought, sought.clone()) != sought {
            self.selected = None;
        }
        let has = |text: &str| !sought.is_empty() && text.to_lowercase().contains(&sought);
        let found =
            self.select(backwards, |block| has(&block.text) || (block.report().is_some() && has(block.detail())));
        if let Some(index) = self.selected.filter(|&index| found && has(self.blocks[index].detail())) {
            self.blocks[index].open = true;
        }
        found
    }

    pub fn leave(&mut self) {
        (self.selected, self.sought) = Default::default();
    }

    pub fn toggle_selected(&mut self) {
        if let Some(index) = self.selected {
            self.toggle(index);
        }
    }

    pub fn click(&mut self, row: usize) {
        if let Some(index) = self.shown.get(row).copied() {
            self.toggle(index);
        }
    }

    fn toggle(&mut self, index: usize) {
        let whole = self.whole(index, |block| block.continues);
        let open = self.blocks.get(index).is_some_and(|block| !block.open);
        for index in whole {
            self.blocks[index].open = open;
        }
        // What opens must grow downwards, and not push its own row out of view.
        if let Some(&first) = self.shown.first() {
            self.viewport.hold(first);
        }
    }

    /// The run of blocks around `index` in which all but the first are `joined`.
    fn whole(&self, index: usize, joined: impl Fn(&Block) -> bool) -> std::ops::Range<usize> {
        let (count, is_first) = (self.blocks.len(), |&index: &usize| !joined(&self.blocks[index]));
        if index >= count {
            return 0..0;
        }
        (0..=index).rfind(is_first).unwrap_or(0)..(index + 1..count).find(is_first).unwrap_or(count)
    }

    /// The code of a code block, the whole answer that a paragraph is in, or a call's result.
    fn source(&self, index: usize, whole_answer: bool) -> Option<String> {
        let parts = |joined: &dyn Fn(&Block) -> bool| self.blocks.range(self.whole(index, joined));
        Some(match &self.blocks.get(index)?.kind {
            Kind::Answer { code: Some(Code { fence, .. }), .. } if !whole_answer => {
                let code: String =
                    parts(&|block| block.continues).map(|block| fence.code(&block.text, block.continues)).collect();
                code.trim_end_matches('\n').into()
            }
            Kind::Answer { .. } => parts(&|block| matches!(block.kind, Kind::Answer { first: false, .. }))
                .map(|block| block.text.as_str())
                .collect(),
            _ => parts(&|block| block.continues).map(Block::detail).collect(),
        })
    }

    pub fn selected_source(&self) -> Option<String> {
        self.source(self.selected?, false)
    }

    /// The newest answer, or the newest code block.
    pub fn newest_source(&self, only_code: bool) -> Option<String> {
        let index = self
            .blocks
            .range(0..self.blocks.len())
            .rposition(|block| matches!(&block.kind, Kind::Answer { code, .. } if code.is_some() || !only_code))?;
        self.source(index, !only_code)
    }
}
