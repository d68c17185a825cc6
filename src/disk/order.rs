//! Puts the changes of a transaction into steps, in an order in which each can be done.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::entry;
use super::error::ReplaceError;
use super::replace::replace;
use crate::effect::{FileIdentity, Move};
use crate::files::Node;

/// With these bits, its owner can list a folder and change what is in it.
pub const OPEN_TO_OWNER: u32 = 0o700;

/// What one real path holds, and what it is to hold.
#[derive(Clone, Copy)]
pub struct PathChange<'a> {
    pub path: &'a Path,
    pub before: &'a Node,
    pub after: &'a Node,
    pub identity: &'a FileIdentity,
}

/// One atomic step.
pub struct Step {
    pub path: PathBuf,
    pub before: Node,
    pub after: Node,
    pub method: Method,
}

/// How a step is done.
pub enum Method {
    Replace,
    /// The path becomes another name of this file, which holds `after`.
    HardLink(PathBuf),
    /// What is at this path is renamed. The step's nodes are both absent, since it is never read.
    MoveFrom(PathBuf),
}

impl Step {
    fn replace(path: &Path, before: &Node, after: &Node) -> Self {
        Self {
            path: path.into(),
            before: before.clone(),
            after: after.clone(),
            method: Method::Replace,
        }
    }

    pub fn run(&self, journal: &Path, stop: &CancellationToken) -> Result<(), ReplaceError> {
        if stop.is_cancelled() {
            return Err(ReplaceError::Stopped);
        }
        match &self.method {
            Method::Replace => replace(journal, &self.path, &self.before, &self.after, stop),
            Method::HardLink(twin) => entry::hard_link(twin, &self.path, &self.after),
            Method::MoveFrom(from) => entry::rename(from, &self.path),
        }
    }
}

/// The steps of a transaction, by the phase in which they are done.
#[derive(Default)]
struct Phases {
    /// A read-only folder has to be writable while its entries change.
    openings: Vec<Step>,
    removals: Vec<Step>,
    additions: Vec<Step>,
    hard_links: Vec<Step>,
    /// These give folders their last modes.
    closings: Vec<Step>,
}

/// Moves come early, since the other changes were worked out as if they were done.
pub fn steps_in_order(changes: &[PathChange<'_>], moves: &[Move]) -> Vec<Step> {
    let mut from_the_top = changes.to_vec();
    from_the_top.sort_by_key(|change| change.path);
    let mut phases = Phases::default();
    for change in from_the_top {
        phases.add(change);
    }
    let Phases {
        openings,
        mut removals,
        mut additions,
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
            ..Step::replace(&moved.to, &Node::Absent, &Node::Absent)
        });
    }
    steps.extend(
        [removals, additions, hard_links, closings]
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
    ) {
        let open_before = opened(before);
        if open_before != *before {
            self.openings
                .push(Step::replace(path, before, &open_before));
        }
        let open_after = match (before, after) {
            (Node::Folder { .. }, Node::Folder { .. }) => open_before,
            (Node::File { .. }, Node::File { .. }) if *identity == FileIdentity::Kept => {
                self.additions.push(Step::replace(path, before, after));
                return;
            }
            _ => {
                if *before != Node::Absent {
                    self.removals
                        .push(Step::replace(path, &open_before, &Node::Absent));
                }
                self.add_new(path, &opened(after), identity);
                opened(after)
            }
        };
        if open_after != *after {
            self.closings.push(Step::replace(path, &open_after, after));
        }
    }

    fn add_new(&mut self, path: &Path, node: &Node, identity: &FileIdentity) {
        let step = Step::replace(path, &Node::Absent, node);
        match (node, identity) {
            (Node::Absent, _) => {}
            (Node::File { .. }, FileIdentity::SharedWith(twin)) => {
                self.hard_links.push(Step {
                    method: Method::HardLink(twin.clone()),
                    ..step
                });
            }
            _ => self.additions.push(step),
        }
    }
}

fn opened(node: &Node) -> Node {
    match node {
        Node::Folder { mode } => Node::Folder {
            mode: mode.map(|mode| mode | OPEN_TO_OWNER),
        },
        other => other.clone(),
    }
}
