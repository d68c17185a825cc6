//! Fuzzy search of the project's paths, on a thread of its own so that typing never waits for it.

use std::cmp::Reverse;
use std::sync::{Arc, mpsc};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use super::sieve::{Sieve, folded};
use crate::workspace::Workspace;

const MAX_PATHS: usize = 500_000;
const MAX_MATCHES: usize = 50;
/// A full score takes up to a microsecond, so only this many of the roughly best get one.
const MAX_SCORED: usize = 2000;

pub struct FileIndex {
    paths: Vec<Entry>,
}

struct Entry {
    path: String,
    folded: Option<String>,
}

impl Entry {
    fn text_to_match(&self) -> &str {
        self.folded.as_ref().unwrap_or(&self.path)
    }
}

impl FileIndex {
    pub fn new(paths: Vec<String>) -> Self {
        Self { paths: paths.into_iter().map(|path| Entry { folded: folded(&path), path }).collect() }
    }

    fn of(workspace: &Arc<Workspace>) -> Self {
        let entries = workspace.walker(workspace.root()).build().flatten().skip(1).take(MAX_PATHS);
        Self::new(
            entries
                .map(|entry| {
                    workspace.show(entry.path())
                        + if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" }
                })
                .collect(),
        )
    }

    pub fn best(&self, query: &str) -> Vec<String> {
        let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Never, AtomKind::Fuzzy);
        let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
        let scored = self.shortlist(query).into_iter().filter_map(|(_, length, index)| {
            let path = self.paths[index].text_to_match();
            Some((Reverse(pattern.score(Utf32Str::new(path, &mut buffer), &mut matcher)?), length, index))
        });
        let mut best = least(MAX_MATCHES, scored);
        best.sort_unstable();
        best.into_iter().map(|(.., index)| self.paths[index].path.clone()).collect()
    }

    /// The cost, the length and the index of each.
    fn shortlist(&self, query: &str) -> Vec<(u32, u32, usize)> {
        let sift = |first: usize, paths: &[Entry]| {
            let mut sieve = Sieve::new(query);
            let fitting = paths.iter().zip(first..).filter_map(|(entry, index)| {
                Some((sieve.cost(entry.text_to_match())?, entry.path.len() as u32, index))
            });
            least(MAX_SCORED, fitting)
        };
        let share = self.paths.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(10_000);
        std::thread::scope(|scope| {
            let shares = (0..).step_by(share).zip(self.paths.chunks(share));
            let threads: Vec<_> = shares.map(|(first, paths)| scope.spawn(move || sift(first, paths))).collect();
            least(MAX_SCORED, threads.into_iter().flat_map(|thread| thread.join().unwrap_or_default()))
        })
    }
}

/// In no order.
fn least<T: Ord>(most: usize, all: impl Iterator<Item = T>) -> Vec<T> {
    let mut all: Vec<T> = all.collect();
    if all.len() > most {
        all.select_nth_unstable(most);
        all.truncate(most);
    }
    all
}

/// Lists the project when it is made, and ends when it is dropped.
pub struct Finder(mpsc::Sender<String>);

impl Finder {
    pub fn start(workspace: Arc<Workspace>, found: impl Fn(String, Vec<String>) + Send + 'static) -> Self {
        let (sender, queries) = mpsc::channel::<String>();
        std::thread::spawn(move || {
            let index = FileIndex::of(&workspace);
            while let Ok(query) = queries.recv() {
                let newest = queries.try_iter().last().unwrap_or(query);
                let best = index.best(&newest);
                found(newest, best);
            }
        });
        Self(sender)
    }

    pub fn ask(&self, query: &str) {
        let _ = self.0.send(query.into());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_good_fit_with_a_long_path_beats_a_crowd_of_poor_ones() {
        let wanted = "services/billing/internal/handlers/Größe/user_store.go";
        let crowd = (0..6 * MAX_SCORED).map(|n| format!("grüßöße/xuxsxexrxsxtxoxrxe{n}.go"));
        let index = FileIndex::new(crowd.chain([wanted.into()]).collect());
        for query in ["user", "USERSTORE", "us.go", "GRÖße/u", wanted] {
            assert_eq!(index.best(query)[0], wanted, "{query}");
        }
    }

    #[test]
    fn the_start_of_a_long_query_counts_among_files_of_one_name() {
        let wanted = "packages/admin/src/features/account/settings/security/core/index.test.tsx";
        let crowd = (0..2 * MAX_SCORED).map(|n| format!("src/cart/order{n}/index.test.tsx"));
        let index =
            FileIndex::new(crowd.chain([wanted, "docs/long/way/İstanbul/and/on/to/οδος.md"].map(Into::into)).collect());
        assert_eq!(index.best("core/index.test.tsx")[0], wanted);
        assert_eq!([index.best("İst").len(), index.best("οδοσ").len()], [1, 1]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_path_with_the_querys_letters_is_found(
            letters in prop::collection::vec(("[abBéÉßςΣЯ日/._]", any::<bool>()), 0..90),
        ) {
            let path: String = letters.iter().map(|(letter, _)| letter.as_str()).collect();
            let query: String = letters.iter().filter(|(_, typed)| *typed).map(|(letter, _)| letter.as_str()).collect();
            prop_assert_eq!(FileIndex::new(vec![path.clone()]).best(&query.to_lowercase()), [path]);
        }
    }
}
