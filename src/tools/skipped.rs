//! Says what a listing or a search has left out, so that the model does not take it for absent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use crate::text::{excerpt, first_and_more};

const MAX_NAMED: usize = 4;

/// Why a path was left out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Why {
    Ignored,
    Binary,
    Unreadable,
}

/// The paths that were left out. All threads of a walk add to it.
#[derive(Default)]
pub struct Skipped(Mutex<BTreeMap<Why, BTreeSet<(usize, String)>>>);

impl Skipped {
    pub fn add(&self, why: Why, path: String) {
        // The paths nearest to the top are the ones worth naming.
        let depth = path.trim_end_matches('/').matches('/').count();
        crate::lock(&self.0)
            .entry(why)
            .or_default()
            .insert((depth, path));
    }

    /// One line for each reason, with a newline before it.
    pub fn notes(&self) -> String {
        let mut notes = String::new();
        for (why, paths) in crate::lock(&self.0).iter() {
            let paths = paths.iter().map(|(_, path)| excerpt(path, 60));
            let named = first_and_more(paths, MAX_NAMED);
            let reason = match why {
                Why::Ignored => "as ignored, unless given as `path`",
                Why::Binary => "as binary",
                Why::Unreadable => "as unreadable or for a line past limits.file_bytes",
            };
            notes += &format!("\n[Skipped {reason}: {}]", named.join(", "));
        }
        notes
    }
}
