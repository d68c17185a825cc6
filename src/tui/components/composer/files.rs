//! Searches the project's paths fuzzily, on a thread of its own so that typing never waits for it.

use std::cmp::Reverse;
use std::sync::{Arc, mpsc};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::workspace::{Workspace, listing};

const MAX_PATHS: usize = 500_000;
const MAX_MATCHES: usize = 50;

/// The index holds the project's paths, ready to be scored against a query.
pub struct FileIndex {
    paths: Vec<Entry>,
}

/// An entry is one path of the index.
struct Entry {
    path: String,
    /// A path that is not all ASCII is matched in this form.
    folded: Option<String>,
}

impl Entry {
    fn text_to_match(&self) -> &str {
        self.folded.as_ref().unwrap_or(&self.path)
    }
}

/// A rank sorts the best match first: by score, then by the length of the path, then by its place
/// in the index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    score: Reverse<u32>,
    length: usize,
    index: usize,
}

impl FileIndex {
    pub fn new(paths: Vec<String>) -> Self {
        Self {
            paths: paths
                .into_iter()
                .map(|path| Entry {
                    folded: folded(&path),
                    path,
                })
                .collect(),
        }
    }

    pub fn best(&self, query: &str) -> Vec<String> {
        let pattern = Pattern::new(
            query,
            CaseMatching::Ignore,
            Normalization::Never,
            AtomKind::Fuzzy,
        );
        let mut matcher = Matcher::new(Config::DEFAULT.match_paths());
        let mut buffer = Vec::new();
        let mut ranks = Vec::new();
        for (index, entry) in self.paths.iter().enumerate() {
            if let Some(score) = pattern.score(
                Utf32Str::new(entry.text_to_match(), &mut buffer),
                &mut matcher,
            ) {
                ranks.push(Rank {
                    score: Reverse(score),
                    length: entry.path.len(),
                    index,
                });
            }
        }
        if ranks.len() > MAX_MATCHES {
            ranks.select_nth_unstable(MAX_MATCHES);
            ranks.truncate(MAX_MATCHES);
        }
        ranks.sort_unstable();
        ranks
            .into_iter()
            .map(|rank| self.paths[rank.index].path.clone())
            .collect()
    }
}

/// Folds the case of the letters outside ASCII, as the matcher does for a query. Returns `None` if
/// there are none.
fn folded(path: &str) -> Option<String> {
    if path.is_ascii() {
        return None;
    }
    let fold = |letter: char| {
        if letter.is_ascii() {
            letter
        } else {
            nucleo_matcher::chars::to_lower_case(letter)
        }
    };
    Some(path.chars().map(fold).collect())
}

/// A finder lists the project when it is made, answers the newest query, and ends when it is
/// dropped.
pub struct Finder(mpsc::Sender<String>);

impl Finder {
    pub fn start(
        workspace: Arc<Workspace>,
        found: impl Fn(String, Vec<String>) + Send + 'static,
    ) -> Self {
        let (sender, queries) = mpsc::channel::<String>();
        std::thread::spawn(move || {
            let index = FileIndex::new(listing::paths(&workspace, MAX_PATHS));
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
        let crowd = (0..12_000).map(|n| format!("grüßöße/xuxsxexrxsxtxoxrxe{n}.go"));
        let index = FileIndex::new(crowd.chain([wanted.into()]).collect());
        for query in ["user", "USERSTORE", "us.go", "GRÖße/u", wanted] {
            assert_eq!(index.best(query)[0], wanted, "{query}");
        }
    }

    #[test]
    fn the_start_of_a_long_query_counts_among_files_of_one_name() {
        let wanted = "packages/admin/src/features/account/settings/security/core/index.test.tsx";
        let crowd = (0..4000).map(|n| format!("src/cart/order{n}/index.test.tsx"));
        let index = FileIndex::new(
            crowd
                .chain([wanted, "docs/long/way/İstanbul/and/on/to/οδος.md"].map(Into::into))
                .collect(),
        );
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
