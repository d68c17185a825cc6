//! Merges two changes to one text as far as that goes, and keeps both sides where it does not.

use std::ops::Range;
use std::sync::Arc;

use super::diff::{Diff, Hunk};
use super::lines::Lines;
use super::merge::clash;

const START: &str = "<<<<<<< yours\n";
const MIDDLE: &str = "=======\n";
const END: &str = ">>>>>>> the agent's\n";

/// Whose lines stay in the place of a conflict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Users,
    Agents,
    /// The user's lines come first.
    Both,
}

/// A text in which the user's changes and the agent's are made, but for those that conflict.
#[derive(Debug)]
pub struct PartialMerge(Vec<Part>);

#[derive(Debug)]
enum Part {
    Merged(String),
    Conflict { users: String, agents: String },
}

/// Hunks that clash with each other, or one that clashes with none.
#[derive(Default)]
struct Group {
    old: Range<usize>,
    /// The user's hunks come first, and the agent's second.
    sides: [Vec<Hunk>; 2],
}

impl PartialMerge {
    pub fn new(base: &Arc<Lines>, users: &Arc<Lines>, agents: &Arc<Lines>) -> Self {
        let mut parts = Vec::new();
        let mut done = 0;
        for group in groups(base, [users, agents]) {
            parts.push(Part::Merged(base.range(done..group.old.start).into()));
            let (users, agents) = (group.text(0, base, users), group.text(1, base, agents));
            parts.push(match &group.sides {
                [own, _] if own.is_empty() => Part::Merged(agents),
                [_, others] if others.is_empty() || users == agents => Part::Merged(users),
                _ => Part::Conflict { users, agents },
            });
            done = group.old.end;
        }
        parts.push(Part::Merged(base.range(done..base.count()).into()));
        Self(parts)
    }

    pub fn conflicts(&self) -> usize {
        self.0
            .iter()
            .filter(|part| matches!(part, Part::Conflict { .. }))
            .count()
    }

    /// The text with these sides for its first conflicts. The others stand between markers, as in git.
    pub fn text(&self, sides: &[Side]) -> String {
        let mut sides = sides.iter();
        let mut text = String::new();
        for part in &self.0 {
            let pieces: &[&str] = match part {
                Part::Merged(merged) => &[merged],
                Part::Conflict { users, agents } => match sides.next() {
                    Some(Side::Users) => &[users],
                    Some(Side::Agents) => &[agents],
                    Some(Side::Both) => &[users, agents],
                    None => &[START, users, MIDDLE, agents, END],
                },
            };
            for piece in pieces.iter().filter(|piece| !piece.is_empty()) {
                // A side may end the file without a newline.
                if !text.is_empty() && !text.ends_with('\n') {
                    text.push('\n');
                }
                text += piece;
            }
        }
        text
    }
}

/// Whether this line begins or ends a conflict.
pub fn is_marker(line: &str) -> bool {
    [START, END]
        .iter()
        .any(|marker| line.trim_end() == marker.trim_end())
}

fn groups(base: &Arc<Lines>, texts: [&Arc<Lines>; 2]) -> Vec<Group> {
    let mut hunks = Vec::new();
    for (side, text) in texts.into_iter().enumerate() {
        let own = Diff::new(Arc::clone(base), Arc::clone(text)).hunks();
        hunks.extend(own.into_iter().map(|hunk| (side, hunk)));
    }
    hunks.sort_by_key(|(_, hunk)| (hunk.old.start, hunk.old.end));
    let mut groups: Vec<Group> = Vec::new();
    for (side, hunk) in hunks {
        let is_in_the_way = |other: &Hunk| hunk.old.start <= other.old.end && clash(other, &hunk);
        match groups.last_mut() {
            Some(group) if group.sides[1 - side].last().is_some_and(is_in_the_way) => {
                group.old.end = group.old.end.max(hunk.old.end);
                group.sides[side].push(hunk);
            }
            _ => {
                let mut group = Group {
                    old: hunk.old.clone(),
                    ..Group::default()
                };
                group.sides[side].push(hunk);
                groups.push(group);
            }
        }
    }
    groups
}

impl Group {
    /// What one side has made of the group's lines. `changed` is that side's whole text.
    fn text(&self, side: usize, base: &Lines, changed: &Lines) -> String {
        let mut text = String::new();
        let mut done = self.old.start;
        for hunk in &self.sides[side] {
            text.extend([
                base.range(done..hunk.old.start),
                changed.range(hunk.new.clone()),
            ]);
            done = hunk.old.end;
        }
        text + base.range(done..self.old.end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::merge::merge;

    fn lines(letters: &str) -> Arc<Lines> {
        Arc::new(Lines::new(
            letters.chars().flat_map(|letter| [letter, '\n']).collect(),
        ))
    }

    #[test]
    fn each_conflict_gets_its_side_and_clean_hunks_stay() {
        use Side::*;
        for (users, agents, sides, merged) in [
            ("aUcdefg", "aAcdeXg", &[Users][..], "aUcdeXg"),
            ("aUcdefg", "aAcdeXg", &[Agents], "aAcdeXg"),
            ("aUcdefY", "aAcdefg", &[Both], "aUAcdefY"),
            ("aUcdeVg", "aAcdeBg", &[Agents, Users], "aAcdeVg"),
            ("ag", "abAdeBg", &[Agents], "abAdeBg"),
            ("abcdefgU", "abcdefgA", &[Both], "abcdefgUA"),
            ("aScdefg", "aScdeXg", &[], "aScdeXg"),
        ] {
            let partial = PartialMerge::new(&lines("abcdefg"), &lines(users), &lines(agents));
            assert_eq!(partial.conflicts(), sides.len(), "{users} {agents}");
            assert_eq!(
                partial.text(sides),
                lines(merged).text(),
                "{users} {agents}"
            );
        }
    }

    #[test]
    fn an_open_conflict_has_markers_on_lines_of_their_own() {
        let text = |text: &str| Arc::new(Lines::new(text.into()));
        let partial = PartialMerge::new(&text("a\nb"), &text("a\nmine"), &text("a\nits"));
        assert_eq!(
            partial.text(&[]),
            format!("a\n{START}mine\n{MIDDLE}its\n{END}")
        );
        assert_eq!(partial.text(&[Side::Both]), "a\nmine\nits");
    }

    #[test]
    fn it_has_a_conflict_just_where_a_merge_fails() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut changed = || {
            let edit = |letter: char| match random.u8(..9) {
                0 => String::new(),
                1 => random.uppercase().to_string(),
                2 => format!("{letter}{}", random.uppercase()),
                _ => letter.to_string(),
            };
            lines(&"abcdefg".chars().map(edit).collect::<String>())
        };
        for _ in 0..3000 {
            let (base, users, agents) = (lines("abcdefg"), changed(), changed());
            let partial = PartialMerge::new(&base, &users, &agents);
            let merged = (partial.conflicts() == 0).then(|| partial.text(&[]));
            assert_eq!(
                merged,
                merge(&base, &users, &agents).ok(),
                "{users:?} {agents:?}"
            );
        }
    }
}
