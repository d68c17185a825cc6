//! Reads and writes the file of one message. The file's name alone gives its order, its branch and its stage.

use std::path::Path;
use std::{fmt, fs, io};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::conversation::{Message, StageId};
use crate::disk::{self, FORMAT};
use crate::format1;
use crate::text::{cause, excerpt};

/// A name places a message in its session's tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub number: u64,
    /// The parent of a first message is 0.
    pub parent: u64,
    /// The stage that the conversation had when this message joined it.
    pub stage: StageId,
}

impl Name {
    fn parse(file_name: &str) -> Option<Self> {
        let (numbers, stage) = StageId::split_off(file_name.strip_suffix(".json")?)?;
        let (number, parent) = numbers.split_once('-')?;
        let name = Self {
            number: number.parse().ok()?,
            parent: parent.parse().ok()?,
            stage,
        };
        if name.parent < name.number {
            Some(name)
        } else {
            None
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:06}-{:06}{}.json",
            self.number,
            self.parent,
            self.stage.suffix()
        )
    }
}

/// Lists the messages in a folder, in order. `other` is shown every other entry.
pub fn names(folder: &Path, other: impl Fn(&Path)) -> io::Result<Vec<Name>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        match entry.file_name().to_str().and_then(Name::parse) {
            Some(name) => names.push(name),
            None => other(&entry.path()),
        }
    }
    names.sort_unstable();
    Ok(names)
}

/// Lists the newest message and its ancestors, oldest first. One whose parent is gone follows the
/// nearest before it, which is no other attempt's if that can be helped.
pub fn newest_branch(names: &[Name]) -> Vec<Name> {
    let parent = |child: &Name| {
        let earlier = &names[..names.partition_point(|name| name.number <= child.parent)];
        let fits = |name: &&Name| name.number == child.parent || name.stage == child.stage;
        earlier.iter().rfind(fits).or(earlier.last()).copied()
    };
    let mut branch: Vec<Name> = std::iter::successors(names.last().copied(), parent).collect();
    branch.reverse();
    branch
}

/// This is a message's file as it is written.
#[derive(Serialize)]
struct Outgoing<'a> {
    version: u64,
    time: String,
    message: &'a Message,
}

/// This is the part of a message's file that is read back.
#[derive(Deserialize)]
struct Incoming<'a> {
    version: u64,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
}

pub fn encode(message: &Message) -> Vec<u8> {
    let record = Outgoing {
        version: FORMAT,
        time: format!("{:.3}", jiff::Timestamp::now()),
        message,
    };
    let mut bytes = serde_json::to_vec(&record).expect("a message has only strings for keys");
    bytes.push(b'\n');
    bytes
}

/// This says why a message's file cannot be read.
pub enum Unreadable {
    /// The file has this format, which is newer than ours.
    Newer(u64),
    Damaged(String),
}

pub fn read(path: &Path) -> Result<Message, Unreadable> {
    let bytes = disk::load(path).map_err(|error| Unreadable::Damaged(cause(&error)))?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let damaged = |error: serde_json::Error| Unreadable::Damaged(excerpt(&error.to_string(), 100));
    let record: Incoming<'_> = serde_json::from_slice(bytes).map_err(damaged)?;
    let message = record.message.map_or("null", RawValue::get);
    match record.version {
        FORMAT => serde_json::from_str(message).map_err(damaged),
        ..FORMAT => format1::read_message(message).map_err(damaged),
        newer => Err(Unreadable::Newer(newer)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn branch(links: &[(u64, u64)]) -> Vec<u64> {
        let names: Vec<_> = links
            .iter()
            .map(|&(number, parent)| Name {
                number,
                parent,
                stage: StageId::FIRST,
            })
            .collect();
        newest_branch(&names)
            .iter()
            .map(|name| name.number)
            .collect()
    }

    #[test]
    fn the_newest_branch_leaves_out_its_siblings() {
        assert_eq!(branch(&[(1, 0), (2, 1), (3, 2), (4, 1), (5, 4)]), [1, 4, 5]);
    }

    #[test]
    fn a_missing_parent_is_bridged() {
        assert_eq!(branch(&[(1, 0), (2, 1), (4, 3)]), [1, 2, 4]);
    }

    #[test]
    fn a_name_cannot_make_a_loop() {
        assert_eq!(Name::parse("000002-000002.json"), None);
    }
}
