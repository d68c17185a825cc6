//! Keeps count of a project's blobs, and decides which of them give way to a new one.

use std::time::SystemTime;

use foldhash::HashMap;

use crate::tree::Digest;

/// What a blob is kept for. A blob never evicts one of a higher rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// An unread file that a tool can make again.
    Built,
    /// An unread file that lies where builds write, and may yet be someone's own.
    LikelyBuilt,
    /// A file's present content, in case a command changes it.
    Spare,
    /// A text that a later edit may have to be merged against.
    Base,
    /// What a change has replaced in a stage. However much scratch work there is, it costs no history.
    Staged,
    /// What a recorded change has replaced. This alone cannot be had again.
    History,
}

impl Rank {
    const ALL: [Self; 6] = [
        Self::Built,
        Self::LikelyBuilt,
        Self::Spare,
        Self::Base,
        Self::Staged,
        Self::History,
    ];
    /// These are the ranks of contents that have a digest, lowest first.
    pub const OF_BLOBS: [Self; 4] = [Self::Spare, Self::Base, Self::Staged, Self::History];
    pub const OF_UNREAD_FILES: [Self; 3] = [Self::Built, Self::LikelyBuilt, Self::History];

    pub const fn folder_name(self) -> &'static str {
        match self {
            Self::Built => "built",
            Self::LikelyBuilt => "likely-built",
            Self::Spare => "spares",
            Self::Base => "bases",
            Self::Staged => "staged",
            Self::History => "copies",
        }
    }

    /// A rank that has more than its share sheds its oldest blobs, or the ranks below would have no
    /// room for good.
    fn share(self, quota: u64) -> u64 {
        match self {
            Self::Spare | Self::Built => quota,
            Self::Base => quota / 10,
            Self::Staged | Self::LikelyBuilt => quota / 2,
            Self::History => quota / 5 * 4,
        }
    }
}

/// What the ledger knows of one blob.
#[derive(Clone, Copy, Debug)]
pub struct Blob {
    pub rank: Rank,
    pub bytes: u64,
    pub last_used: SystemTime,
    /// The running command relies on it, so its own rank does not evict it.
    pub is_held: bool,
}

/// Which ranks a new blob may evict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evicts {
    OwnRankToo,
    LowerRanksOnly,
}

/// The blobs of one project. This is arithmetic alone, and the store does the I/O.
#[derive(Debug, Default)]
pub struct Ledger {
    quota: u64,
    blobs: HashMap<Digest, Blob>,
    /// These two count bytes, by rank.
    used: [u64; Rank::ALL.len()],
    held: [u64; Rank::ALL.len()],
}

impl Ledger {
    pub fn new(quota: u64) -> Self {
        Self {
            quota,
            ..Self::default()
        }
    }

    pub fn quota(&self) -> u64 {
        self.quota
    }

    pub fn get(&self, digest: &Digest) -> Option<Blob> {
        self.blobs.get(digest).copied()
    }

    /// Returns what was known under this digest before.
    pub fn insert(&mut self, digest: Digest, blob: Blob) -> Option<Blob> {
        let earlier = self.remove(&digest);
        self.used[blob.rank as usize] += blob.bytes;
        if blob.is_held {
            self.held[blob.rank as usize] += blob.bytes;
        }
        self.blobs.insert(digest, blob);
        earlier
    }

    pub fn remove(&mut self, digest: &Digest) -> Option<Blob> {
        let blob = self.blobs.remove(digest)?;
        self.used[blob.rank as usize] -= blob.bytes;
        if blob.is_held {
            self.held[blob.rank as usize] -= blob.bytes;
        }
        Some(blob)
    }

    pub fn release(&mut self, rank: Rank) {
        for blob in self.blobs.values_mut().filter(|blob| blob.rank == rank) {
            blob.is_held = false;
        }
        self.held[rank as usize] = 0;
    }

    /// Takes out the blobs that have to go for this many more bytes, and returns them. If that
    /// cannot make enough room, it takes out none and returns `None`.
    pub fn make_room(
        &mut self,
        bytes: u64,
        rank: Rank,
        evicts: Evicts,
    ) -> Option<Vec<(Digest, Rank)>> {
        let own = rank as usize;
        let higher: u64 = self.used[own + 1..].iter().sum();
        let staying = match evicts {
            Evicts::OwnRankToo => self.held[own],
            Evicts::LowerRanksOnly => self.used[own],
        };
        if higher + staying + bytes > self.quota {
            return None;
        }
        let mut evicted = Vec::new();
        let share = rank.share(self.quota);
        if evicts == Evicts::OwnRankToo && rank != Rank::Spare {
            let excess = (self.used[own] + bytes).saturating_sub(share);
            self.evict(rank, excess, false, &mut evicted);
        }
        for victim in Rank::ALL.into_iter().filter(|&victim| victim <= rank) {
            let excess = (self.used.iter().sum::<u64>() + bytes).saturating_sub(self.quota);
            self.evict(victim, excess, victim < rank, &mut evicted);
        }
        Some(evicted)
    }

    /// Frees `excess` bytes of one rank if it can, oldest first. A little more is freed from what
    /// nobody holds, so that the blobs are not sorted again for each new one.
    fn evict(
        &mut self,
        rank: Rank,
        excess: u64,
        held_too: bool,
        evicted: &mut Vec<(Digest, Rank)>,
    ) {
        let index = rank as usize;
        let evictable = if held_too {
            self.used[index]
        } else {
            self.used[index] - self.held[index]
        };
        if excess == 0 || evictable == 0 {
            return;
        }
        let mut candidates: Vec<(Digest, Blob)> = self
            .blobs
            .iter()
            .filter(|(_, blob)| blob.rank == rank && (held_too || !blob.is_held))
            .map(|(digest, blob)| (digest.clone(), *blob))
            .collect();
        candidates.sort_by_key(|(_, blob)| (blob.is_held, blob.last_used));
        let mut freed = 0;
        for (digest, blob) in candidates {
            let slack = if blob.is_held {
                0
            } else {
                rank.share(self.quota) / 50
            };
            if freed >= excess && freed + blob.bytes > excess + slack {
                break;
            }
            freed += blob.bytes;
            self.remove(&digest);
            evicted.push((digest, rank));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::Evicts::*;
    use super::Rank::*;
    use super::*;

    /// Returns the places of the evicted blobs, in a ledger with a quota of 100 and these blobs,
    /// oldest first.
    fn evicted(blobs: &[(Rank, u64, bool)], new: (Rank, u64, Evicts)) -> Option<Vec<usize>> {
        let digests: Vec<Digest> = (0..blobs.len())
            .map(|place| Digest::of([place as u8]))
            .collect();
        let mut ledger = Ledger::new(100);
        for (place, &(rank, bytes, is_held)) in blobs.iter().enumerate() {
            let last_used = SystemTime::UNIX_EPOCH + Duration::from_secs(place as u64);
            ledger.insert(
                digests[place].clone(),
                Blob {
                    rank,
                    bytes,
                    last_used,
                    is_held,
                },
            );
        }
        let gone = ledger.make_room(new.1, new.0, new.2);
        let left = digests
            .iter()
            .filter(|digest| ledger.get(digest).is_some())
            .count();
        assert_eq!(left + gone.as_ref().map_or(0, Vec::len), blobs.len());
        let place = |(digest, _)| digests.iter().position(|known| *known == digest).unwrap();
        Some(gone?.into_iter().map(place).collect())
    }

    #[test]
    fn a_spare_evicts_only_spares_that_nobody_holds() {
        let blobs = [
            (History, 50, false),
            (Base, 10, false),
            (Spare, 20, true),
            (Spare, 20, false),
        ];
        assert_eq!(evicted(&blobs, (Spare, 20, OwnRankToo)), Some(vec![3]));
        assert_eq!(evicted(&blobs, (Spare, 21, OwnRankToo)), None);
    }

    #[test]
    fn history_takes_its_room_from_the_lowest_rank_first() {
        let blobs = [
            (History, 30, false),
            (Base, 10, false),
            (Spare, 30, true),
            (Spare, 30, false),
        ];
        assert_eq!(evicted(&blobs, (History, 10, OwnRankToo)), Some(vec![3]));
        assert_eq!(evicted(&blobs, (History, 50, OwnRankToo)), Some(vec![3, 2]));
    }

    #[test]
    fn history_past_its_share_sheds_its_oldest_but_nothing_of_this_command() {
        let blobs = [
            (History, 30, true),
            (History, 20, false),
            (History, 20, false),
        ];
        assert_eq!(evicted(&blobs, (History, 10, OwnRankToo)), Some(vec![]));
        assert_eq!(evicted(&blobs, (History, 20, OwnRankToo)), Some(vec![1]));
        assert_eq!(evicted(&blobs, (History, 70, OwnRankToo)), Some(vec![1, 2]));
        assert_eq!(evicted(&blobs, (History, 71, OwnRankToo)), None);
    }

    #[test]
    fn a_copy_for_a_redo_costs_no_history() {
        let blobs = [(History, 70, false), (Spare, 30, false)];
        assert_eq!(
            evicted(&blobs, (History, 30, LowerRanksOnly)),
            Some(vec![1])
        );
        assert_eq!(evicted(&blobs, (History, 31, LowerRanksOnly)), None);
    }
}
