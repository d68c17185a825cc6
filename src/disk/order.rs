//! Puts the changes of a transaction into steps, in an order in which each can be done.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::calls::{parent, temporary_name};
use super::entry::opened;
use super::replace::survives_rename;
use super::step::{Method, Step};
use crate::effect::{FileIdentity, Move};
use crate::files::Node;

/// What one real path holds, and what it is to hold.
#[derive(Clone, Copy)]
pub struct PathChange<'a> {
    pub path: &'a Path,
    pub before: &'a Node,
    pub after: &'a Node,
    pub identity: &'a FileIdentity,
}

/// Finds the temporary paths of a transaction.
struct Temporaries<'a> {
    /// These come, go or change their modes, so no temporary path may lie in one. Where case is
    /// ignored, a folder that is to come may seem to be there, as one that is to go.
    unsteady: HashSet<&'a Path>,
}

impl Temporaries<'_> {
    /// A path as near to `target` as can be, so that a rename reaches it.
    fn near(&self, target: &Path) -> PathBuf {
        let above: Vec<&Path> = target.ancestors().skip(1).collect();
        let unsteady = above
            .iter()
            .rposition(|folder| self.unsteady.contains(folder));
        let steady = &above[unsteady.map_or(0, |place| place + 1)..];
        let folder = steady.iter().find(|folder| folder.is_dir());
        folder.unwrap_or(&parent(target)).join(temporary_name())
    }
}

fn in_place(path: &Path, before: &Node, after: &Node) -> Step {
    Step {
        path: path.into(),
        before: before.clone(),
        after: after.clone(),
        method: Method::InPlace,
    }
}

/// The steps of a transaction, by the phase in which they are done.
#[derive(Default)]
struct Phases {
    /// A read-only folder has to be writable while its entries change.
    openings: Vec<Step>,
    removals: Vec<Step>,
    additions: Vec<Step>,
    /// A write in place reaches all of a file's names, so those that are replaced have to go first.
    writes_in_place: Vec<Step>,
    hard_links: Vec<Step>,
    /// These give folders their last modes.
    closings: Vec<Step>,
}

/// Moves come early, since the other changes were worked out as if they were done.
pub fn steps_in_order(changes: &[PathChange<'_>], moves: &[Move]) -> Vec<Step> {
    let mut from_the_top = changes.to_vec();
    from_the_top.sort_by_key(|change| change.path);
    let moving = moves.iter().map(|moved| moved.from.as_path());
    let temporaries = Temporaries {
        unsteady: changes
            .iter()
            .map(|change| change.path)
            .chain(moving)
            .collect(),
    };
    let mut phases = Phases::default();
    for change in from_the_top {
        phases.add(change, &temporaries);
    }
    let Phases {
        openings,
        mut removals,
        mut additions,
        writes_in_place,
        hard_links,
        mut closings,
    } = phases;
    // These two go deepest first.
    removals.reverse();
    closings.reverse();

    let mut steps = openings;
    let is_in_the_way =
        |step: &mut Step| moves.iter().any(|moved| step.path.starts_with(&moved.to));
    steps.extend(removals.extract_if(.., is_in_the_way));
    let is_on_the_way =
        |step: &mut Step| moves.iter().any(|moved| moved.to.starts_with(&step.path));
    steps.extend(additions.extract_if(.., is_on_the_way));
    for moved in moves {
        let method = Method::MoveFrom(moved.from.clone());
        steps.push(Step {
            method,
            ..in_place(&moved.to, &Node::Absent, &Node::Absent)
        });
    }
    steps.extend(
        [removals, additions, writes_in_place, hard_links, closings]
            .into_iter()
            .flatten(),
    );
    steps
}

impl Phases {
    fn add(
        &mut self,
        PathChange {
            path,
            before,
            after,
            identity,
        }: PathChange<'_>,
        temporaries: &Temporaries<'_>,
    ) {
        let open_before = opened(before);
        if open_before != *before {
            self.openings.push(in_place(path, before, &open_before));
        }
        let open_after = match (before, after) {
            (Node::Folder { .. }, Node::Folder { .. }) => open_before,
            (Node::File { .. }, Node::File { .. })
                if !matches!(identity, FileIdentity::SharedWith(_)) =>
            {
                let mut step = in_place(path, before, after);
                let can_rename = *identity == FileIdentity::New
                    || path
                        .metadata()
                        .is_ok_and(|found| survives_rename(path, &found));
                if can_rename {
                    step.method = Method::ByWayOf(temporaries.near(path));
                    self.additions.push(step);
                } else {
                    self.writes_in_place.push(step);
                }
                return;
            }
            _ => {
                let mut removal = in_place(path, &open_before, &Node::Absent);
                if before.stays_on_disk() {
                    removal.method = Method::SetAside(temporaries.near(path));
                }
                if *before != Node::Absent {
                    self.removals.push(removal);
                }
                self.add_new(path, &opened(after), identity, temporaries);
                opened(after)
            }
        };
        if open_after != *after {
            self.closings.push(in_place(path, &open_after, after));
        }
    }

    fn add_new(
        &mut self,
        path: &Path,
        node: &Node,
        identity: &FileIdentity,
        temporaries: &Temporaries<'_>,
    ) {
        let step = in_place(path, &Node::Absent, node);
        match (node, identity) {
            (Node::Absent, _) => {}
            (Node::File { .. }, FileIdentity::SharedWith(twin)) => {
                self.hard_links.push(Step {
                    method: Method::HardLink(twin.clone()),
                    ..step
                });
            }
            (Node::File { .. } | Node::Bulk(_) | Node::Unread { .. }, _) => {
                self.additions.push(Step {
                    method: Method::ByWayOf(temporaries.near(path)),
                    ..step
                })
            }
            (Node::Folder { .. } | Node::Link(_), _) => self.additions.push(step),
        }
    }
}
