//! Stands in for the watch on macOS and Windows. Their notifications arrive some time after a
//! change, so they cannot tell what a command that has just ended did.

use std::path::Path;

use super::changed_folders::ChangedFolders;

#[derive(Default)]
pub struct Watch {}

impl Watch {
    pub fn add(&self, _real: &Path, _folder: &Path) {}

    pub fn read_into(&self, changed: &mut ChangedFolders) {
        *changed = ChangedFolders::everything();
    }
}
