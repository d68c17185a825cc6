//! Arranges the files of a review as a tree, and keeps which row is selected and which are folded.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::tui::components::transcript::Direction;

/// A tree with more rows than this starts with its folders folded.
const MAX_ROWS_UNFOLDED: usize = 12;

/// What the tree has to know of a file.
pub struct Leaf<'a> {
    pub path: &'a str,
    pub moved_from: Option<&'a str>,
}

/// A file or a folder. A folder that holds only one thing shares its row with that.
pub struct Row {
    pub depth: usize,
    /// This is the path from the row above it. A folder's ends with a slash.
    pub name: String,
    /// The places of its files in the review.
    pub files: Range<usize>,
    pub folder: Option<Folder>,
}

/// What only a folder's row has.
pub struct Folder {
    pub path: String,
    pub is_open: bool,
    /// Most of its files have come from this folder.
    pub moved_from: Option<String>,
}

/// The rows of a review's files, folded or not.
pub struct Tree {
    rows: Vec<Row>,
    selected: usize,
}

impl Tree {
    /// The files have to be in the order of their paths, so that those of a folder stand together.
    pub fn new(files: &[Leaf<'_>]) -> Self {
        let mut rows = Vec::new();
        add_rows(files, 0..files.len(), "", 0, &mut rows);
        let is_large = rows.len() > MAX_ROWS_UNFOLDED;
        for folder in rows.iter_mut().filter_map(|row| row.folder.as_mut()) {
            folder.is_open = !is_large && folder.moved_from.is_none();
        }
        Self { rows, selected: 0 }
    }

    pub fn row(&self, index: usize) -> &Row {
        &self.rows[index]
    }

    pub fn selected(&self) -> usize {
        self.selected
    }

    /// Only a tree with no files has none.
    pub fn selected_row(&self) -> Option<&Row> {
        self.rows.get(self.selected)
    }

    pub fn selected_file(&self) -> Option<usize> {
        let row = self.selected_row()?;
        row.folder.is_none().then_some(row.files.start)
    }

    pub fn has_folders(&self) -> bool {
        self.rows.iter().any(|row| row.folder.is_some())
    }

    /// The rows that no folded folder hides.
    pub fn visible(&self) -> Vec<usize> {
        let mut visible = Vec::new();
        let mut hidden_until = 0;
        for (index, row) in self.rows.iter().enumerate() {
            if row.files.start >= hidden_until {
                visible.push(index);
                if row.folder.as_ref().is_some_and(|folder| !folder.is_open) {
                    hidden_until = row.files.end;
                }
            }
        }
        visible
    }

    /// The folders around a row, the nearest first.
    fn above(&self, index: usize) -> impl Iterator<Item = usize> {
        let first = self.rows[index].files.start;
        (0..index)
            .rev()
            .filter(move |&other| self.rows[other].files.contains(&first))
    }

    /// The row of the folder that the selected one is in.
    pub fn parent(&self) -> Option<usize> {
        self.selected_row()?;
        self.above(self.selected).next()
    }

    /// The folders around the row are opened.
    pub fn select(&mut self, index: usize) {
        self.selected = index;
        for above in Vec::from_iter(self.above(index)) {
            if let Some(folder) = &mut self.rows[above].folder {
                folder.is_open = true;
            }
        }
    }

    pub fn select_file(&mut self, file: usize) {
        if let Some(index) = self.rows.iter().rposition(|row| row.files.start == file) {
            self.select(index);
        }
    }

    pub fn select_folder(&mut self, path: &str) {
        let is_it = |folder: &Folder| folder.path == path.trim_end_matches('/');
        if let Some(index) = self
            .rows
            .iter()
            .position(|row| row.folder.as_ref().is_some_and(is_it))
        {
            self.select(index);
        }
    }

    /// Like [`Self::select_file`], but a moved folder stays one row.
    pub fn select_file_or_its_moved_folder(&mut self, file: usize) {
        match self
            .rows
            .iter()
            .position(|row| row.is_moved_and_folded() && row.files.contains(&file))
        {
            Some(folder) => self.select(folder),
            None => self.select_file(file),
        }
    }

    pub fn toggle_fold(&mut self) {
        if let Some(Row {
            folder: Some(folder),
            ..
        }) = self.rows.get_mut(self.selected)
        {
            folder.is_open = !folder.is_open;
        }
    }

    pub fn go_to_row(&mut self, direction: Direction) {
        self.go_among(&self.visible(), direction);
    }

    pub fn go_to_folder(&mut self, direction: Direction) {
        let mut folders = self.visible();
        folders.retain(|&index| self.rows[index].folder.is_some());
        self.go_among(&folders, direction);
    }

    /// A moved folder is one stop, with only those of its files that there is more to read of.
    pub fn go_to_file(&mut self, direction: Direction, is_only_moved: impl Fn(usize) -> bool) {
        let mut stops = Vec::new();
        let mut moved_until = 0;
        for (index, row) in self.rows.iter().enumerate() {
            let is_in_moved = row.files.start < moved_until;
            if row.is_moved() && !is_in_moved {
                moved_until = row.files.end;
                stops.push(index);
            } else if row.folder.is_none() && !(is_in_moved && is_only_moved(row.files.start)) {
                stops.push(index);
            }
        }
        self.go_among(&stops, direction);
    }

    /// After the last stop comes the first.
    fn go_among(&mut self, stops: &[usize], direction: Direction) {
        let next = match direction {
            Direction::Forwards => stops
                .iter()
                .find(|&&stop| stop > self.selected)
                .or(stops.first()),
            Direction::Backwards => stops
                .iter()
                .rfind(|&&stop| stop < self.selected)
                .or(stops.last()),
        };
        if let Some(&next) = next {
            self.select(next);
        }
    }

    /// Takes over what was folded and selected in an earlier tree, where that is still there. Returns
    /// whether a folder is selected by that.
    pub fn look_like(&mut self, earlier: &Self) -> bool {
        let were_open = BTreeMap::from_iter(
            earlier
                .rows
                .iter()
                .filter_map(|row| row.folder.as_ref())
                .map(|folder| (&folder.path, folder.is_open)),
        );
        for folder in self.rows.iter_mut().filter_map(|row| row.folder.as_mut()) {
            folder.is_open = were_open
                .get(&folder.path)
                .copied()
                .unwrap_or(folder.is_open);
        }
        let Some(selected) = earlier.selected_row().and_then(|row| row.folder.as_ref()) else {
            return false;
        };
        let is_same = |row: &Row| {
            row.folder
                .as_ref()
                .is_some_and(|folder| folder.path == selected.path)
        };
        let Some(index) = self.rows.iter().position(is_same) else {
            return false;
        };
        self.select(index);
        true
    }
}

impl Row {
    fn is_moved(&self) -> bool {
        self.folder
            .as_ref()
            .is_some_and(|folder| folder.moved_from.is_some())
    }

    fn is_moved_and_folded(&self) -> bool {
        self.is_moved() && self.folder.as_ref().is_some_and(|folder| !folder.is_open)
    }
}

/// Adds the rows for these files, whose paths all start with the folder `above`.
fn add_rows(
    files: &[Leaf<'_>],
    range: Range<usize>,
    above: &str,
    depth: usize,
    rows: &mut Vec<Row>,
) {
    let name_of = |path: &str| path.strip_prefix(above).unwrap_or(path).to_owned();
    let mut start = range.start;
    while start < range.end {
        let first = files[start].path;
        let mut folders = folders_of(first).filter(|folder| folder.len() > above.len());
        let outermost = folders.next();
        let is_inside =
            |file: &&Leaf<'_>| outermost.is_some_and(|folder| file.path.starts_with(folder));
        let end = start
            + files[start..range.end]
                .iter()
                .take_while(is_inside)
                .count()
                .max(1);
        match outermost {
            Some(outermost) if end - start > 1 => {
                let shared = folders.take_while(|folder| files[end - 1].path.starts_with(folder));
                let path = shared.last().unwrap_or(outermost);
                let folder = Folder {
                    path: path.trim_end_matches('/').into(),
                    is_open: true,
                    moved_from: origin_of(&files[start..end], path),
                };
                rows.push(Row {
                    depth,
                    name: name_of(path),
                    files: start..end,
                    folder: Some(folder),
                });
                add_rows(files, start..end, path, depth + 1, rows);
            }
            _ => rows.push(Row {
                depth,
                name: name_of(first),
                files: start..end,
                folder: None,
            }),
        }
        start = end;
    }
}

/// The folders on a path, each with its slash, the outermost first.
fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/')
        .filter_map(|(at, _)| path.get(..=at))
}

/// The folder that more than half of these files have moved here from, under the same names.
fn origin_of(files: &[Leaf<'_>], folder: &str) -> Option<String> {
    let mut origins: BTreeMap<&str, usize> = BTreeMap::new();
    for file in files {
        if let Some(inside) = file.path.strip_prefix(folder)
            && let Some(origin) = file
                .moved_from
                .and_then(|earlier| earlier.strip_suffix(inside))
            && origin.ends_with('/')
        {
            *origins.entry(origin).or_default() += 1;
        }
    }
    let (origin, _) = origins
        .into_iter()
        .find(|(_, moved)| moved * 2 > files.len())?;
    Some(origin.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A path may be followed by `<` and the one that it had.
    fn tree(paths: &str) -> Tree {
        let leaf = |text| match str::split_once(text, '<') {
            Some((path, earlier)) => Leaf {
                path,
                moved_from: Some(earlier),
            },
            None => Leaf {
                path: text,
                moved_from: None,
            },
        };
        Tree::new(&Vec::from_iter(paths.split_whitespace().map(leaf)))
    }

    fn drawn(tree: &Tree) -> String {
        let row = |index| {
            let Row {
                depth,
                name,
                folder,
                ..
            } = tree.row(index);
            let origin = folder
                .as_ref()
                .and_then(|folder| folder.moved_from.as_ref());
            format!(
                "{}{name}{}",
                ">".repeat(*depth),
                origin.map_or(String::new(), |origin| format!("<{origin}"))
            )
        };
        Vec::from_iter(tree.visible().into_iter().map(row)).join(" ")
    }

    #[test]
    fn files_are_arranged_under_their_folders() {
        for (paths, rows) in [
            ("", ""),
            ("a src/lib.py", "a src/lib.py"),
            ("a-b/x a.txt a/x a/y", "a-b/x a.txt a/ >x >y"),
            ("a/b/c/x a/b/c/y", "a/b/c/ >x >y"),
            ("a/b/x a/b/y a/bb/x a/z", "a/ >b/ >>x >>y >bb/x >z"),
            ("../x ../y é/ü é/üü", "../ >x >y é/ >ü >üü"),
            ("new/a<old/a new/b/c<old/b/c new/d", "new/<old/"),
            ("new/a<old/a new/b<other/b", "new/ >a >b"),
            ("new/a<old/xa new/b<old/xb", "new/ >a >b"),
            ("a/1 a/2 a/3 a/4 a/5 a/6 b/1 b/2 b/3 b/4 b/5", "a/ b/"),
        ] {
            assert_eq!(drawn(&tree(paths)), rows, "{paths}");
        }
    }

    #[test]
    fn the_next_file_opens_its_folder_and_passes_over_what_has_only_moved() {
        let mut tree = tree("a new/a<old/a new/b<old/b new/c<old/c z/x z/y");
        let mut stops = Vec::new();
        for _ in 0..5 {
            tree.go_to_file(Direction::Forwards, |file| file != 2);
            stops.push(tree.row(tree.selected()).name.clone());
        }
        assert_eq!(stops, ["new/", "b", "x", "y", "a"]);
    }
}
