//! A rough ranking of paths, whose cost does not depend on the query. It picks those that are worth a full score.
//!
//! This is shift-and matching: in a set of prefixes, bit `n` says that the query's first `n` bytes have been found.

/// Five sets of prefixes lie side by side in one word. Lane `n` has those found at a cost of at most `n`.
const LANE_BITS: u32 = 12;
const EMPTY_PREFIX_IN_EACH_LANE: u64 = 0x001_001_001_001_001;

pub struct Sieve {
    /// As much of the query's end as fits a word decides whether a path passes.
    filter: Prefixes,
    /// As much as fits a lane decides its cost.
    ranker: Prefixes,
}

struct Prefixes {
    /// By byte.
    ending_in: [u64; 256],
    whole: u64,
}

impl Prefixes {
    /// Each byte of the query is given in both its cases.
    fn of(query: &[(u8, u8)], empty: u64, bits: u32) -> Self {
        let mut prefixes = Self { ending_in: [0; _], whole: empty };
        for &(lower, upper) in &query[query.len().saturating_sub(bits as usize - 1)..] {
            prefixes.whole <<= 1;
            prefixes.ending_in[usize::from(lower)] |= prefixes.whole;
            prefixes.ending_in[usize::from(upper)] |= prefixes.whole;
        }
        prefixes
    }
}

/// How far the query has been found in the start of a path.
#[derive(Clone, Copy)]
struct Progress {
    at_any_cost: u64,
    found: u64,
    /// Those of `found` that end at the last byte.
    running: u64,
}

impl Sieve {
    pub fn new(query: &str) -> Self {
        let cases = |letter: char| {
            let (lower, upper) = (letter.to_lowercase().to_string(), letter.to_uppercase().to_string());
            // Leaving a letter out only lets more paths through.
            let comparable = [lower.len(), upper.len()] == [letter.len_utf8(); 2];
            lower.into_bytes().into_iter().zip(upper.into_bytes()).filter(move |_| comparable)
        };
        let query: Vec<_> = query.chars().flat_map(cases).collect();
        Self {
            filter: Prefixes::of(&query, 1, u64::BITS),
            ranker: Prefixes::of(&query, EMPTY_PREFIX_IN_EACH_LANE, LANE_BITS),
        }
    }

    /// For each path, `None` if it cannot fit. Each unbroken piece of the query costs 1 at a word's start, else 2.
    ///
    /// Neighbours in one folder share the work for that folder.
    pub fn costs<'a>(&self, paths: &'a [String]) -> impl Iterator<Item = Option<u32>> {
        let start = Progress { at_any_cost: 1, found: EMPTY_PREFIX_IN_EACH_LANE, running: 0 };
        let mut last: (&'a [u8], _) = (&[], start);
        paths.iter().map(String::as_bytes).map(move |path| {
            let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1));
            if folder != last.0 {
                last = (folder, self.read(start, folder));
            }
            let Progress { at_any_cost, found, .. } = self.read(last.1, name);
            (at_any_cost & self.filter.whole != 0).then(|| (found & self.ranker.whole).trailing_zeros() / LANE_BITS)
        })
    }

    fn read(&self, Progress { mut at_any_cost, mut found, mut running }: Progress, text: &[u8]) -> Progress {
        let mut in_word = false;
        for &byte in text {
            let is_letter = byte.is_ascii_alphanumeric() | !byte.is_ascii();
            let is_inside_word = std::mem::replace(&mut in_word, is_letter) & is_letter & !byte.is_ascii_uppercase();
            let begun = std::hint::select_unpredictable(is_inside_word, found << (2 * LANE_BITS), found << LANE_BITS);
            running = (running | begun) << 1 & self.ranker.ending_in[usize::from(byte)];
            found |= running;
            at_any_cost |= at_any_cost << 1 & self.filter.ending_in[usize::from(byte)];
        }
        Progress { at_any_cost, found, running }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fewer_pieces_and_starts_of_words_cost_less() {
        let paths =
            ["a/main.rs", "a/domain.rs", "map/Index", "b/myAltIdNext", "b/xmxaxixn", "b/nima"].map(String::from);
        let costs: Vec<_> = Sieve::new("Main").costs(&paths).collect();
        assert_eq!(costs, [Some(1), Some(2), Some(2), Some(4), Some(5), None]);
    }
}
