//! Holds a list whose older parts can wait in a nameless file, and come back when they are looked
//! at.

use std::cell::OnceCell;
use std::ops::{Index, IndexMut, Range};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::disk::Spill;

/// A page has few enough items to be read back within a frame.
const PAGE: usize = 32;
/// The newest pages always stay, so a short session never makes the file.
const PAGES_KEPT: usize = 8;
/// This bounds the pause after a long session has been opened.
const MAX_WRITES_AT_ONCE: usize = 4;

/// An item is something that can be written to the file and read back.
pub trait Item: Serialize + DeserializeOwned {
    /// Stands in for one that cannot be read back.
    fn lost() -> Self;
}

/// This list is used like a vector, though only some of its pages are in memory.
pub struct Pages<T> {
    pages: Vec<Page<T>>,
    len: usize,
    spill: Spill,
}

/// A page is a run of items that is in memory, in the file, or in both.
struct Page<T> {
    items: OnceCell<Vec<T>>,
    /// The file has exactly these items in this range. Only a full page is written.
    written: Option<Range<u64>>,
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Self {
            pages: Vec::new(),
            len: 0,
            spill: Spill::default(),
        }
    }
}

impl<T: Item> Pages<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        if index < self.len {
            Some(&self[index])
        } else {
            None
        }
    }

    pub fn range(
        &self,
        range: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &T> + ExactSizeIterator {
        range.map(|index| &self[index])
    }

    pub fn push(&mut self, item: T) {
        if self.len == self.pages.len() * PAGE {
            self.pages.push(Page {
                items: Vec::with_capacity(PAGE).into(),
                written: None,
            });
        }
        self.page_mut(self.len / PAGE).push(item);
        self.len += 1;
    }

    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        self.page_mut(self.len / PAGE).pop()
    }

    /// Frees older pages, but for those with items `in_use`. What cannot be written to `folder`
    /// stays in memory.
    pub fn page_out(&mut self, folder: &Path, in_use: Range<usize>) {
        let older = (self.len / PAGE).saturating_sub(PAGES_KEPT);
        let mut writes = 0;
        for (number, page) in self.pages[..older].iter_mut().enumerate() {
            let is_spare = (number + 1) * PAGE <= in_use.start || number * PAGE >= in_use.end;
            if !is_spare {
                continue;
            }
            let Some(items) = page.items.get() else {
                continue;
            };
            if page.written.is_none() && writes < MAX_WRITES_AT_ONCE {
                writes += 1;
                page.written = serde_json::to_vec(items)
                    .ok()
                    .and_then(|bytes| self.spill.append(folder, &bytes).ok());
            }
            if page.written.is_some() {
                page.items.take();
            }
        }
    }

    fn page(&self, number: usize) -> &Vec<T> {
        let Page { items, written } = &self.pages[number];
        items.get_or_init(|| {
            let bytes = written
                .clone()
                .and_then(|place| self.spill.read(place).ok())
                .unwrap_or_default();
            let mut items: Vec<T> = serde_json::from_slice(&bytes).unwrap_or_default();
            items.resize_with(PAGE, T::lost);
            items
        })
    }

    fn page_mut(&mut self, number: usize) -> &mut Vec<T> {
        self.page(number);
        let page = &mut self.pages[number];
        page.written = None;
        page.items.get_mut().expect("it has just been read")
    }
}

impl<T: Item> Index<usize> for Pages<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.page(index / PAGE)[index % PAGE]
    }
}

impl<T: Item> IndexMut<usize> for Pages<T> {
    fn index_mut(&mut self, index: usize) -> &mut T {
        &mut self.page_mut(index / PAGE)[index % PAGE]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    impl Item for usize {
        fn lost() -> Self {
            Self::MAX
        }
    }

    fn held(pages: &Pages<usize>) -> usize {
        pages
            .pages
            .iter()
            .filter_map(|page| page.items.get())
            .map(Vec::len)
            .sum()
    }

    fn thousands(folder: &Path) -> Pages<usize> {
        let mut pages = Pages::default();
        for item in 1..=100 * PAGE {
            pages.push(item);
            pages.page_out(folder, 0..1);
        }
        pages
    }

    #[test]
    fn only_the_newest_and_those_in_use_are_held_and_no_file_shows() {
        let folder = tempfile::tempdir().unwrap();
        let mut pages = thousands(folder.path());
        assert_eq!(held(&pages), (PAGES_KEPT + 1) * PAGE);
        assert!(cfg!(windows) || folder.path().read_dir().unwrap().next().is_none());
        pages.spill = Spill::default();
        assert_eq!([pages[0], pages[PAGE]], [1, usize::lost()]);
    }

    #[test]
    fn with_nowhere_to_write_all_are_held() {
        assert_eq!(
            held(&thousands(
                &tempfile::tempdir().unwrap().path().join("missing")
            )),
            100 * PAGE
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn it_behaves_as_a_vector(steps in prop::collection::vec((0..4, 0usize..400), 0..40)) {
            let folder = tempfile::tempdir().unwrap();
            let mut pages = Pages::default();
            let mut plain = Vec::new();
            for (step, number) in steps {
                match step {
                    0 => {
                        for _ in 0..number {
                            assert_eq!(pages.pop(), plain.pop());
                        }
                    }
                    1 if number < plain.len() => {
                        pages[number] = 7;
                        plain[number] = 7;
                    }
                    _ => {
                        for item in 0..number {
                            pages.push(item);
                            plain.push(item);
                        }
                    }
                }
                pages.page_out(folder.path(), number..number + 9);
            }
            prop_assert!(pages.range(0..pages.len()).eq(&plain));
        }
    }
}
