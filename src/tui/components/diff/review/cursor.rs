//! Keeps the selected line of a review, and keeps that in view.

use std::ops::Range;

use super::layout::Item;
use crate::tui::render::viewport::{Items, Scroll, View, Viewport};

/// The item that a comment would go on.
pub struct Cursor {
    pub item: usize,
    /// These items were wholly in view in the last frame.
    in_view: Range<usize>,
    has_moved: bool,
}

impl Cursor {
    pub fn at(item: usize) -> Self {
        Self {
            item,
            in_view: 0..0,
            has_moved: true,
        }
    }

    pub fn move_to(&mut self, item: usize) {
        self.item = item;
        self.has_moved = true;
    }

    pub fn scroll(&mut self, scroll: Scroll, items: &[Item], viewport: &mut Viewport) {
        let is_taller_than_view = !self.has_moved && self.in_view == (self.item..self.item);
        let steps = match scroll {
            Scroll::Rows(1..) if is_taller_than_view => return viewport.scroll(scroll),
            Scroll::Rows(rows) => rows,
            Scroll::Pages(pages) => pages * self.in_view.len().max(1) as isize,
            Scroll::Start => isize::MIN,
            Scroll::End => isize::MAX,
            Scroll::To(item) => return self.move_to(item),
        };
        let last = items.len().saturating_sub(1);
        self.move_to(self.item.saturating_add_signed(steps).min(last));
    }

    /// Lays the items out, scrolled no further than it takes to show the cursor.
    pub fn lay_out(
        &mut self,
        viewport: &mut Viewport,
        items: &impl Items,
        width: usize,
        height: usize,
    ) -> View {
        let mut view = viewport.lay_out(items, width, height);
        if std::mem::take(&mut self.has_moved) && !view.items.contains(&self.item) {
            // No item has less than one row, so this is the earliest top that can show the cursor.
            let earliest = if self.item < view.items.start {
                self.item
            } else {
                (self.item + 1).saturating_sub(height)
            };
            for top in earliest..=self.item {
                viewport.scroll(Scroll::To(top));
                view = viewport.lay_out(items, width, height);
                if view.items.contains(&self.item) {
                    break;
                }
            }
        }
        self.in_view = view.items.clone();
        view
    }
}
