//! Scrolls a list of items of any length. Only the items in view are laid out.

use ratatui::style::Style;
use ratatui::text::Line;

use super::wrap::hidden_lines;

/// This is a list whose items can each be laid out alone.
pub trait Items {
    fn count(&self) -> usize;
    fn rows(&self, index: usize, width: usize) -> Vec<Line<'static>>;
}

/// One row of one item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct ItemRow {
    item: usize,
    row: usize,
}

/// This is a request to move a viewport. Negative amounts move up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scroll {
    Rows(isize),
    Pages(isize),
    Start,
    /// This puts the item at the top, as far as the end allows.
    To(usize),
    End,
}

/// A viewport remembers how far a list is scrolled.
#[derive(Debug, Default)]
pub struct Viewport {
    /// `None` follows the end.
    top: Option<ItemRow>,
    /// The viewport moves by this many rows at the next layout, which is when their heights are
    /// known.
    pending: isize,
    height: usize,
}

/// A view is what a viewport shows in one frame.
pub struct View {
    pub rows: Vec<Line<'static>>,
    /// This gives the item that each row belongs to.
    pub owners: Vec<usize>,
    /// These items are in view to their last row, though they may begin above it.
    pub items: std::ops::Range<usize>,
}

/// Rows that are ready to draw.
struct Rows<'a>(&'a [Line<'static>]);

impl Items for Rows<'_> {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn rows(&self, index: usize, _: usize) -> Vec<Line<'static>> {
        vec![self.0[index].clone()]
    }
}

impl Viewport {
    /// Those of the rows that are in view, and a last one in `style` that says how many are not.
    pub fn window_on(
        &mut self,
        rows: &[Line<'static>],
        height: usize,
        style: Style,
    ) -> Vec<Line<'static>> {
        let mut view = self.lay_out(&Rows(rows), 0, height.saturating_sub(1));
        view.rows.push(hidden_lines(view.items, rows.len(), style));
        view.rows
    }

    pub fn at_start() -> Self {
        Self {
            top: Some(ItemRow::default()),
            ..Self::default()
        }
    }

    pub fn follows(&self) -> bool {
        self.top.is_none()
    }

    /// Stops following the end, with this item at the top.
    pub fn hold(&mut self, item: usize) {
        self.top.get_or_insert(ItemRow { item, row: 0 });
    }

    pub fn scroll(&mut self, scroll: Scroll) {
        match scroll {
            Scroll::Rows(rows) => self.pending += rows,
            Scroll::Pages(pages) => {
                self.pending += pages * self.height.saturating_sub(2).max(1) as isize
            }
            Scroll::Start => self.jump(Some(ItemRow::default())),
            Scroll::To(item) => self.jump(Some(ItemRow { item, row: 0 })),
            Scroll::End => self.jump(None),
        }
    }

    fn jump(&mut self, top: Option<ItemRow>) {
        self.top = top;
        self.pending = 0;
    }

    pub fn lay_out(&mut self, items: &impl Items, width: usize, height: usize) -> View {
        self.height = height;
        let end = ItemRow {
            item: items.count(),
            row: 0,
        };
        let moved = std::mem::take(&mut self.pending);
        let top = match self.top.filter(|top| top.item < end.item) {
            Some(top) if moved < 0 => Some(up(items, top, moved.unsigned_abs(), width)),
            Some(top) => Some(down(items, top, moved.unsigned_abs(), width)),
            None if moved < 0 => Some(up(items, end, height + moved.unsigned_abs(), width)),
            None => None,
        };
        if let Some(top) = top {
            let view = fill(items, top, width, height);
            if view.items.end < end.item {
                self.top = Some(top);
                return view;
            }
        }
        // The end is in view, so it is followed again.
        self.top = None;
        tail(items, width, height)
    }
}

fn up(items: &impl Items, mut at: ItemRow, mut rows: usize, width: usize) -> ItemRow {
    while rows > at.row && at.item > 0 {
        rows -= at.row;
        at = ItemRow {
            item: at.item - 1,
            row: items.rows(at.item - 1, width).len(),
        };
    }
    ItemRow {
        row: at.row.saturating_sub(rows),
        ..at
    }
}

fn down(items: &impl Items, mut at: ItemRow, rows: usize, width: usize) -> ItemRow {
    at.row += rows;
    while at.item < items.count() {
        let Some(rest) = at.row.checked_sub(items.rows(at.item, width).len()) else {
            break;
        };
        at = ItemRow {
            item: at.item + 1,
            row: rest,
        };
    }
    at
}

fn fill(items: &impl Items, top: ItemRow, width: usize, height: usize) -> View {
    let mut rows = Vec::new();
    let mut owners = Vec::new();
    let mut next = top.item;
    while rows.len() < height && next < items.count() {
        rows.extend(
            items
                .rows(next, width)
                .into_iter()
                .skip(if next == top.item { top.row } else { 0 }),
        );
        owners.resize(rows.len().min(height), next);
        next += 1;
    }
    let whole = next - usize::from(rows.len() > height);
    rows.truncate(height);
    View {
        rows,
        owners,
        items: top.item..whole,
    }
}

fn tail(items: &impl Items, width: usize, height: usize) -> View {
    let mut rows = Vec::new();
    let mut owners = Vec::new();
    let mut first = items.count();
    while rows.len() < height && first > 0 {
        first -= 1;
        rows.extend(items.rows(first, width).into_iter().rev());
        owners.resize(rows.len().min(height), first);
    }
    rows.truncate(height);
    rows.reverse();
    owners.reverse();
    View {
        rows,
        owners,
        items: first..items.count(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each item has two rows.
    struct Pairs(usize);

    impl Items for Pairs {
        fn count(&self) -> usize {
            self.0
        }

        fn rows(&self, index: usize, _: usize) -> Vec<Line<'static>> {
            vec![format!("{index}a").into(), format!("{index}b").into()]
        }
    }

    fn shown(viewport: &mut Viewport, items: usize) -> String {
        viewport
            .lay_out(&Pairs(items), 9, 3)
            .rows
            .iter()
            .map(Line::to_string)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn it_holds_its_place_while_items_arrive_and_follows_again_at_the_end() {
        let mut viewport = Viewport::default();
        assert_eq!(shown(&mut viewport, 70_000), "69998b 69999a 69999b");
        viewport.scroll(Scroll::Rows(-1));
        assert_eq!(shown(&mut viewport, 70_000), "69998a 69998b 69999a");
        assert_eq!(shown(&mut viewport, 70_001), "69998a 69998b 69999a");
        viewport.scroll(Scroll::Rows(9));
        assert_eq!(shown(&mut viewport, 70_001), "69999b 70000a 70000b");
        assert!(viewport.follows());
    }
}
