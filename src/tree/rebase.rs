//! Works out what one path becomes when changes are made to whatever it holds now.

use std::path::Path;

use super::area::Area;
use super::contents::Contents;
use super::delta::{Change, Relinking};
use super::file_state::FileState;
use super::merge::{Conflict, merge};
use super::role::Role;

/// One path on its way through a list of changes.
#[derive(Clone, Debug)]
pub struct Rebased {
    pub present: FileState,
    /// After a conflict, this is what the path holds if the changes are to win.
    pub wanted: FileState,
    /// `wanted` keeps someone's later work.
    pub is_merged: bool,
    /// `wanted` would erase someone's later work.
    pub conflict: Option<Conflict>,
    pub by_command: bool,
    pub may_be_users: bool,
    pub area: Area,
    pub role: Role,
    pub relinking: Option<Relinking>,
}

impl Rebased {
    pub fn new(present: FileState) -> Self {
        Self {
            wanted: present.clone(),
            present,
            is_merged: false,
            conflict: None,
            by_command: false,
            may_be_users: false,
            area: Area::Source,
            role: Role::Source,
            relinking: None,
        }
    }

    /// Makes one more change.
    pub fn add(&mut self, change: &Change, contents: &mut Contents<'_>) {
        if change.is_same_file {
            if self.wanted == change.before {
                self.wanted = change.after.clone();
            }
            return;
        }
        match merge(&change.before, &self.wanted, &change.after, contents) {
            Ok(merged) => {
                self.is_merged |= merged != change.after && !merged.is_folder();
                self.wanted = merged;
            }
            Err(conflict) => {
                self.conflict = self.conflict.max(Some(conflict));
                self.wanted = change.after.clone();
            }
        }
        self.by_command |= change.by_command;
        self.may_be_users |= change.may_be_users;
        if self.area.is_source() {
            self.area = change.area;
        }
        self.role = change.role;
        if let Some(newest) = &change.relinking {
            let all = self.relinking.get_or_insert_with(|| newest.clone());
            all.twin_after.clone_from(&newest.twin_after);
        }
    }

    /// All the changes so far, as one.
    pub fn as_change(&self, path: &Path) -> Change {
        Change {
            by_command: self.by_command,
            area: self.area,
            role: self.role,
            relinking: self.relinking.clone(),
            ..Change::new(path, self.present.clone(), self.wanted.clone())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::Delta;

    #[test]
    fn an_inverted_delta_takes_back_its_own_changes_and_no_others() {
        let content = Some(Conflict::Content);
        for (made, present, wanted, is_merged, conflict) in [
            (&[["a|", "b|"], ["b|", "c|"]][..], "c|", "a|", false, None),
            (&[["-", "a|"], ["a|", "b|"]], "b|", "-", false, None),
            (&[["a|", "b|"]], "a|", "a|", false, None),
            (
                &[["a|.|c|", "A|.|c|"]],
                "A|.|mine|",
                "a|.|mine|",
                true,
                None,
            ),
            (&[["a|", "b|"]], "*b|", "*a|", true, None),
            // The user edited the last line between the two changes.
            (
                &[["a|.|c|", "b|.|c|"], ["b|.|mine|", "A|.|mine|"]],
                "A|.|mine|",
                "a|.|mine|",
                true,
                None,
            ),
            (&[["a|", "b|"]], "mine|", "a|", false, content),
            (&[["-", "b|"]], "mine|", "-", false, content),
            (&[["-", "b|"]], "*b|", "-", false, Some(Conflict::Mode)),
        ] {
            let mut contents = Contents::default();
            let mut delta = Delta::default();
            for [before, after] in made {
                delta.push(Change::new(
                    "f",
                    contents.state(before),
                    contents.state(after),
                ));
            }
            assert_eq!(delta.invert().invert(), delta);
            let mut rebased = Rebased::new(contents.state(present));
            for change in delta.invert().iter() {
                rebased.add(change, &mut contents);
            }
            assert_eq!(
                (rebased.wanted, rebased.is_merged, rebased.conflict),
                (contents.state(wanted), is_merged, conflict),
                "{made:?} in {present}"
            );
        }
    }
}
