//! Keeps the rules of a `.redraftignore` that a command has changed or removed, as a checkout may. They
//! hold beside the new list until the user saves that themselves.

use std::io;

use serde::{Deserialize, Serialize};

use crate::disk;
use crate::files::read_authored;
use crate::project::Project;
use crate::workspace::HIDING_LIST;

/// The earlier lists as they are stored.
#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    lists: Vec<String>,
    /// This is the list as the last command has left it. Any other is the user's own.
    left: Option<String>,
}

/// The text of the project's own list, if it has one.
pub fn present_list(project: &Project) -> Option<String> {
    read_authored(&project.root().join(HIDING_LIST)).ok()?
}

/// The earlier lists that still hold while the project has the list `present`.
pub fn lists(project: &Project, present: &Option<String>) -> Vec<String> {
    let record = disk::load_record::<Record>(&project.earlier_hiding_file());
    let holding = record.filter(|record| record.left == *present);
    holding.map(|record| record.lists).unwrap_or_default()
}

/// Notes that a command has turned the list `before` into `after`.
pub fn keep(project: &Project, before: Option<String>, after: Option<String>) -> io::Result<()> {
    let mut lists = lists(project, &before);
    lists.extend(before);
    lists.sort();
    lists.dedup();
    let record = Record {
        version: disk::FORMAT,
        lists,
        left: after,
    };
    disk::store_record(&project.earlier_hiding_file(), &record)
}
