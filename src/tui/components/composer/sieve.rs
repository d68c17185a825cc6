//! A rough ranking of paths, to pick those that are worth a full score.
//!
//! This is shift-and matching: in a set of prefixes, bit `n` says that the first `n` bytes have been found.

/// Five sets of prefixes lie side by side in one word. Lane `n` has those found at a cost of at most `n`.
const LANE_BITS: usize = 12;
const EMPTY_PREFIX_IN_EACH_LANE: u64 = 0x001_001_001_001_001;
/// Of a longer query only the end is sifted by, which says the most.
const MAX_BYTES: usize = 4 * (LANE_BITS - 1);

/// Takes the case out of all but ASCII, as the full score does. `None` if there is nothing else.
pub fn folded(text: &str) -> Option<String> {
    let fold = |letter: char| if letter.is_ascii() { letter } else { nucleo_matcher::chars::to_lower_case(letter) };
    (!text.is_ascii()).then(|| text.chars().map(fold).collect())
}

pub struct Sieve<'a> {
    whole: Search<'a>,
    /// The query in parts that each fit a lane.
    parts: Vec<Search<'a>>,
}

impl<'a> Sieve<'a> {
    pub fn new(query: &str) -> Self {
        let query = folded(query).unwrap_or_else(|| query.into()).into_bytes();
        let query = &query[query.len().saturating_sub(MAX_BYTES)..];
        let parts = query.rchunks(LANE_BITS - 1).map(|part| Search::new(part, EMPTY_PREFIX_IN_EACH_LANE));
        Self { whole: Search::new(query, 1), parts: parts.collect() }
    }

    /// `None` if a [`folded`] path cannot fit. Each unbroken run of the query costs 1 at a word's start, else 2.
    pub fn cost(&mut self, path: &'a str) -> Option<u32> {
        let path = path.as_bytes();
        let (folder, name) = path.split_at(memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1));
        let cost = |part: &mut Search<'a>| part.run(folder, name, by_cost).trailing_zeros() / LANE_BITS as u32;
        (self.whole.run(folder, name, at_any_cost) != 0).then(|| self.parts.iter_mut().map(cost).sum())
    }
}

/// By byte, the prefixes that end in it.
type Endings = [u64; 256];

#[derive(Clone, Copy)]
struct Progress {
    found: u64,
    /// Those of `found` that end at the last byte.
    running: u64,
}

struct Search<'a> {
    endings: Endings,
    start: Progress,
    complete: u64,
    /// Neighbours share the work for their folder.
    last_folder: (&'a [u8], Progress),
}

impl<'a> Search<'a> {
    fn new(sought: &[u8], empty: u64) -> Self {
        let (mut endings, mut prefix, start) = ([0; _], empty, Progress { found: empty, running: 0 });
        for byte in sought {
            prefix <<= 1;
            endings[usize::from(byte.to_ascii_lowercase())] |= prefix;
            endings[usize::from(byte.to_ascii_uppercase())] |= prefix;
        }
        Self { endings, start, complete: prefix, last_folder: (&[], start) }
    }

    /// Has a bit in each lane that found all.
    fn run(&mut self, folder: &'a [u8], name: &[u8], read: impl Fn(&Endings, Progress, &[u8]) -> Progress) -> u64 {
        if folder != self.last_folder.0 {
            self.last_folder = (folder, read(&self.endings, self.start, folder));
        }
        read(&self.endings, self.last_folder.1, name).found & self.complete
    }
}

fn at_any_cost(endings: &Endings, progress: Progress, text: &[u8]) -> Progress {
    let found = text.iter().fold(progress.found, |found, &byte| found | found << 1 & endings[usize::from(byte)]);
    Progress { found, ..progress }
}

fn by_cost(endings: &Endings, Progress { mut found, mut running }: Progress, text: &[u8]) -> Progress {
    let mut in_word = false;
    for &byte in text {
        let is_letter = byte.is_ascii_alphanumeric() | !byte.is_ascii();
        let is_inside_word = std::mem::replace(&mut in_word, is_letter) & is_letter & !byte.is_ascii_uppercase();
        let begun = std::hint::select_unpredictable(is_inside_word, found << (2 * LANE_BITS), found << LANE_BITS);
        running = (running | begun) << 1 & endings[usize::from(byte)];
        found |= running;
    }
    Progress { found, running }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fewer_runs_and_starts_of_words_cost_less() {
        let mut sieve = Sieve::new("Main");
        let paths = ["a/main.rs", "a/domain.rs", "map/Index", "b/myAltIdNext", "b/xmxaxixn", "b/nima"];
        let costs = paths.map(|path| sieve.cost(path));
        assert_eq!(costs, [Some(1), Some(2), Some(2), Some(4), Some(5), None]);
    }
}
