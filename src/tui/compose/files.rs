//! Fuzzy search of the project's paths, on a thread of its own so that typing never waits for it.

use std::cmp::Reverse;
use std::sync::{Arc, mpsc};

use nucleo_matcher::pattern::{AtomKind, CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::workspace::Workspace;

const MOST_PATHS: usize = 500_000;
const MOST_MATCHES: usize = 50;

pub struct FileIndex {
    paths: Vec<String>,
    /// The last query, and every path that fit it. A longer query fits only some of those.
    narrowed: Option<(String, Vec<u32>)>,
}

impl FileIndex {
    pub fn new(paths: Vec<String>) -> Self {
        Self { paths, narrowed: None }
    }

    fn of(workspace: &Arc<Workspace>) -> Self {
        let entries = workspace.walker(workspace.root()).build().flatten().skip(1).take(MOST_PATHS);
        Self::new(
            entries
                .map(|entry| {
                    workspace.show(entry.path())
                        + if entry.file_type().is_some_and(|kind| kind.is_dir()) { "/" } else { "" }
                })
                .collect(),
        )
    }

    pub fn best(&mut self, query: &str) -> Vec<String> {
        let earlier = self.narrowed.take().filter(|(earlier, _)| query.starts_with(earlier.as_str()));
        let candidates = earlier.map_or_else(|| (0..self.paths.len() as u32).collect(), |(_, fitting)| fitting);
        let pattern = Pattern::new(query, CaseMatching::Ignore, Normalization::Never, AtomKind::Fuzzy);
        let score = |share: &[u32]| {
            let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
            let scored = |&index: &u32| {
                let path = &self.paths[index as usize];
                Some((
                    Reverse(pattern.score(Utf32Str::new(path, &mut buffer), &mut matcher)?),
                    path.len() as u32,
                    index,
                ))
            };
            share.iter().filter_map(scored).collect::<Vec<_>>()
        };
        let share = candidates.len().div_ceil(std::thread::available_parallelism().map_or(1, usize::from)).max(5000);
        let mut scored: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = candidates.chunks(share).map(|share| scope.spawn(|| score(share))).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap_or_default()).collect()
        });
        self.narrowed = Some((query.into(), scored.iter().map(|found| found.2).collect()));
        if scored.len() > MOST_MATCHES {
            scored.select_nth_unstable(MOST_MATCHES);
            scored.truncate(MOST_MATCHES);
        }
        scored.sort_unstable();
        scored.into_iter().map(|found| self.paths[found.2 as usize].clone()).collect()
    }
}

/// Lists the project when it is made, and ends when it is dropped.
pub struct Finder(mpsc::Sender<String>);

impl Finder {
    pub fn start(workspace: Arc<Workspace>, found: impl Fn(String, Vec<String>) + Send + 'static) -> Self {
        let (sender, queries) = mpsc::channel::<String>();
        std::thread::spawn(move || {
            let mut index = FileIndex::of(&workspace);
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
