//! Reads the refs and the stashes of a repository that keeps them in a reftable, which gix cannot. The
//! format is that of git's `Documentation/technical/reftable`.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use flate2::bufread::ZlibDecoder;
use gix_hash::ObjectId;

use crate::conversation::{RefTarget, Stash};
use crate::files::read_bytes;

const MAX_TABLE_BYTES: u64 = 200_000_000;

/// One of a reftable's files.
struct Table {
    bytes: Vec<u8>,
    header_bytes: usize,
    id_bytes: usize,
}

/// The entries of the stash's log by their keys, which sort the newest first.
type StashLog = BTreeMap<Vec<u8>, Stash>;

/// Returns `None` for a git folder that has no reftable. A damaged table counts up to its damage.
pub fn read(git_folder: &Path) -> Option<BTreeMap<String, RefTarget>> {
    let mut refs = BTreeMap::new();
    for table in tables(git_folder)? {
        table.read_refs(&mut refs);
    }
    Some(refs)
}

/// The oldest is the first. Returns `None` for a git folder that has no reftable.
pub fn stashes(git_folder: &Path) -> Option<Vec<Stash>> {
    let mut log = StashLog::new();
    for table in tables(git_folder)? {
        table.read_stash_log(&mut log);
    }
    Some(log.into_values().rev().collect())
}

/// This lets the fuzzer read a table that is no file.
#[cfg(feature = "internals")]
pub fn read_whole_table(bytes: Vec<u8>) {
    if let Some(table) = Table::new(bytes) {
        table.read_refs(&mut BTreeMap::new());
        table.read_stash_log(&mut StashLog::new());
    }
}

/// A later table overrides the earlier ones.
fn tables(git_folder: &Path) -> Option<Vec<Table>> {
    let load = |name: &str| {
        read_bytes(&git_folder.join("reftable").join(name), "", MAX_TABLE_BYTES).ok()?
    };
    let list = load("tables.list")?;
    let list = String::from_utf8_lossy(&list);
    Some(
        list.lines()
            .filter_map(load)
            .filter_map(Table::new)
            .collect(),
    )
}

impl Table {
    fn new(bytes: Vec<u8>) -> Option<Self> {
        let (header_bytes, id_bytes) = match bytes.strip_prefix(b"REFT")?.first()? {
            1 => (24, 20),
            _ if bytes.get(24..28)? == b"s256" => (28, 32),
            _ => (28, 20),
        };
        Some(Self {
            bytes,
            header_bytes,
            id_bytes,
        })
    }

    fn read_refs(&self, refs: &mut BTreeMap<String, RefTarget>) -> Option<()> {
        let table = &self.bytes;
        // The first block includes the header. The blocks of refs come first, with zeros between them.
        let (mut start, mut first_byte) = (0, self.header_bytes);
        while let [b'r', a, b, c] = *table.get(first_byte..first_byte + 4)? {
            let end = start + u32::from_be_bytes([0, a, b, c]) as usize;
            read_ref_records(
                records(table.get(first_byte + 4..end)?)?,
                self.id_bytes,
                refs,
            )?;
            start = end + table[end..].iter().position(|&byte| byte != 0)?;
            first_byte = start;
        }
        Some(())
    }

    fn read_stash_log(&self, log: &mut StashLog) -> Option<()> {
        // The footer says where the logs start, and has a zero there if they come first.
        let position = u64::from_be_bytes(*self.bytes.last_chunk::<20>()?.first_chunk()?);
        let mut rest = self
            .bytes
            .get((position as usize).max(self.header_bytes)..)?;
        while let [b'g', a, b, c] = *rest.split_off(..4)? {
            let length = u64::from(u32::from_be_bytes([0, a, b, c]));
            let mut block = Vec::new();
            ZlibDecoder::new(&mut rest)
                .take(length)
                .read_to_end(&mut block)
                .ok()?;
            read_log_records(records(&block)?, self.id_bytes, log)?;
        }
        Some(())
    }
}

/// A block ends with a list of three-byte offsets and their number, which serve only a search.
fn records(block: &[u8]) -> Option<&[u8]> {
    let (rest, offsets) = block.split_last_chunk::<2>()?;
    rest.get(
        ..rest
            .len()
            .checked_sub(3 * usize::from(u16::from_be_bytes(*offsets)))?,
    )
}

/// Reads a record's key, which is stored as what it does not share with the one before. Returns the
/// record's kind.
fn next_key(bytes: &mut &[u8], key: &mut Vec<u8>) -> Option<usize> {
    key.truncate(number(bytes)?);
    let length_and_kind = number(bytes)?;
    key.extend(bytes.split_off(..length_and_kind >> 3)?);
    Some(length_and_kind & 7)
}

fn read_log_records(mut bytes: &[u8], id_bytes: usize, log: &mut StashLog) -> Option<()> {
    let mut key = Vec::new();
    while !bytes.is_empty() {
        if next_key(&mut bytes, &mut key)? == 0 {
            log.remove(&key);
            continue;
        }
        let _old_id = bytes.split_off(..id_bytes)?;
        let id = ObjectId::try_from(bytes.split_off(..id_bytes)?).ok()?;
        let (_name, _email, _time) = (text(&mut bytes)?, text(&mut bytes)?, number(&mut bytes)?);
        let _time_zone = bytes.split_off(..2)?;
        let message = text(&mut bytes)?;
        // An entry with no commit only marks that the log exists.
        if key.starts_with(b"refs/stash\0") && !id.is_null() {
            let stash = Stash {
                commit: id.to_string(),
                message: message.trim_end().into(),
            };
            log.insert(key.clone(), stash);
        }
    }
    Some(())
}

fn read_ref_records(
    mut bytes: &[u8],
    id_bytes: usize,
    refs: &mut BTreeMap<String, RefTarget>,
) -> Option<()> {
    let mut name = Vec::new();
    while !bytes.is_empty() {
        let kind = next_key(&mut bytes, &mut name)?;
        let _update = number(&mut bytes)?;
        let name = String::from_utf8_lossy(&name).into_owned();
        match kind {
            0 => refs.remove(&name),
            // A tag has a second id, which is that of its commit.
            ids @ (1 | 2) => {
                let id =
                    ObjectId::try_from(&bytes.split_off(..ids * id_bytes)?[..id_bytes]).ok()?;
                refs.insert(name, RefTarget::Commit(id.to_string()))
            }
            _ => refs.insert(name, RefTarget::Ref(text(&mut bytes)?)),
        };
    }
    Some(())
}

fn text(bytes: &mut &[u8]) -> Option<String> {
    let length = number(bytes)?;
    Some(String::from_utf8_lossy(bytes.split_off(..length)?).into())
}

/// Each byte has seven bits of the number, and its top bit says that more follow.
fn number(bytes: &mut &[u8]) -> Option<usize> {
    let mut byte = *bytes.split_off_first()?;
    let mut value = usize::from(byte & 0x7f);
    while byte & 0x80 != 0 {
        byte = *bytes.split_off_first()?;
        value = value.checked_add(1)?.checked_mul(0x80)? | usize::from(byte & 0x7f);
    }
    Some(value)
}
