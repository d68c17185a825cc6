//! Reads the refs of a repository that keeps them in a reftable, which gix cannot. The format is that
//! of git's `Documentation/technical/reftable`.

use std::collections::BTreeMap;
use std::path::Path;

use gix_hash::ObjectId;

use crate::conversation::RefTarget;
use crate::files::read_bytes;

const MAX_TABLE_BYTES: u64 = 200_000_000;

/// Returns `None` for a git folder that has no reftable. A damaged table counts up to its damage.
pub fn read(git_folder: &Path) -> Option<BTreeMap<String, RefTarget>> {
    let load = |name: &str| {
        read_bytes(&git_folder.join("reftable").join(name), "", MAX_TABLE_BYTES).ok()?
    };
    let mut refs = BTreeMap::new();
    // A later table overrides the earlier ones.
    for name in String::from_utf8_lossy(&load("tables.list")?).lines() {
        load(name).and_then(|table| read_table(&table, &mut refs));
    }
    Some(refs)
}

fn read_table(table: &[u8], refs: &mut BTreeMap<String, RefTarget>) -> Option<()> {
    let (header_bytes, id_bytes) = match table.strip_prefix(b"REFT")?.first()? {
        1 => (24, 20),
        _ if table.get(24..28)? == b"s256" => (28, 32),
        _ => (28, 20),
    };
    // The first block includes the header. The blocks of refs come first, with zeros between them.
    let (mut start, mut first_byte) = (0, header_bytes);
    while let [b'r', a, b, c] = *table.get(first_byte..first_byte + 4)? {
        let end = start + u32::from_be_bytes([0, a, b, c]) as usize;
        let (rest, restarts) = table.get(first_byte + 4..end)?.split_last_chunk::<2>()?;
        let records = rest
            .len()
            .checked_sub(3 * usize::from(u16::from_be_bytes(*restarts)))?;
        read_records(&rest[..records], id_bytes, refs)?;
        start = end + table[end..].iter().position(|&byte| byte != 0)?;
        first_byte = start;
    }
    Some(())
}

fn read_records(
    mut bytes: &[u8],
    id_bytes: usize,
    refs: &mut BTreeMap<String, RefTarget>,
) -> Option<()> {
    let mut name = Vec::new();
    while !bytes.is_empty() {
        // A name is stored as what it does not share with the one before.
        name.truncate(number(&mut bytes)?);
        let length_and_kind = number(&mut bytes)?;
        name.extend(bytes.split_off(..length_and_kind >> 3)?);
        let _update = number(&mut bytes)?;
        let name = String::from_utf8_lossy(&name).into_owned();
        match length_and_kind & 7 {
            0 => refs.remove(&name),
            // A tag has a second id, which is that of its commit.
            ids @ (1 | 2) => {
                let id =
                    ObjectId::try_from(&bytes.split_off(..ids * id_bytes)?[..id_bytes]).ok()?;
                refs.insert(name, RefTarget::Commit(id.to_string()))
            }
            _ => {
                let length = number(&mut bytes)?;
                refs.insert(
                    name,
                    RefTarget::Ref(String::from_utf8_lossy(bytes.split_off(..length)?).into()),
                )
            }
        };
    }
    Some(())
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
