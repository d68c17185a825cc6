//! Puts changes to git's data into words.

use std::path::Path;

use super::rebase::{Refs, Stays};
use crate::conversation::{GitChange, GitData, RefTarget};
use crate::text::{count, excerpt, short_commit};
use crate::tree::show_relative;

/// One line for each thing that the change restores or removes.
pub fn describe(change: &GitChange) -> Vec<String> {
    let GitChange { before, after, .. } = change;
    let mut lines = Vec::new();
    for name in change.ref_names() {
        lines.push(match (before.refs.get(name), after.refs.get(name)) {
            (Some(was), None) => {
                format!("removed   {}, which was at {}", ref_name(name), short(was))
            }
            (None, Some(commit)) => format!("recreated {} at {}", ref_name(name), short(commit)),
            (_, commit) => format!(
                "restored  {} to {}",
                ref_name(name),
                short(commit.map_or("", String::as_str))
            ),
        });
    }
    if before.head != after.head {
        lines.push(format!("restored  HEAD to {}", head_name(after)));
    }
    for (verb, side, other) in [("removed  ", before, after), ("recreated", after, before)] {
        let stashes = side
            .stashes
            .iter()
            .filter(|stash| !other.stashes.contains(stash));
        lines.extend(
            stashes.map(|stash| format!("{verb} the stash \"{}\"", excerpt(&stash.message, 60))),
        );
    }
    if let paths @ 1.. = change.index_paths().len() {
        lines.push(format!("restored  {} in git's index", count(paths, "path")));
    }
    lines
        .into_iter()
        .map(|line| line + &place(&change.folder))
        .collect()
}

/// Each line names the commit that the ref would have got, so the user can still go there.
pub fn staying_refs(folder: &Path, refs: &Refs, changes: &[&GitChange]) -> Vec<String> {
    let line = |(name, why): (&String, &Stays)| {
        let last = changes
            .iter()
            .rfind(|change| change.ref_names().contains(name));
        let wanted = last.and_then(|change| change.after.refs.get(name));
        let earlier = wanted.map_or(String::new(), |commit| {
            format!("; it was at {}", short(commit))
        });
        format!("{}{} ({why}{earlier})", ref_name(name), place(folder))
    };
    refs.staying.iter().map(line).collect()
}

pub fn staying_head(folder: &Path, present: &GitData, why: Stays) -> String {
    let why = match why {
        Stays::CheckedOutElsewhere => "the earlier branch is checked out elsewhere",
        _ => "you have committed since",
    };
    format!("HEAD{}, on {} ({why})", place(folder), head_name(present))
}

fn ref_name(name: &str) -> String {
    match (
        name.strip_prefix("refs/heads/"),
        name.strip_prefix("refs/tags/"),
    ) {
        (Some(branch), _) => format!("the branch {branch}"),
        (_, Some(tag)) => format!("the tag {tag}"),
        _ => name.into(),
    }
}

fn head_name(data: &GitData) -> String {
    match &data.head {
        Some(RefTarget::Ref(name)) => ref_name(name),
        Some(RefTarget::Commit(commit)) => short(commit).into(),
        None => "nothing".into(),
    }
}

fn short(commit: &str) -> &str {
    short_commit(commit)
}

/// The project's usual git folder goes without saying.
fn place(folder: &Path) -> String {
    let below = folder.iter().skip_while(|part| *part == "..");
    if folder.is_absolute() || below.eq([".git"]) {
        return String::new();
    }
    format!(" in {}", show_relative(folder))
}
