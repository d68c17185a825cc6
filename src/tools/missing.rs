//! Tells the model that a path does not exist, and which one it may have meant.

use super::context::{Context, ToolError};
use crate::text::nearest;
use crate::workspace::{Location, listing};

/// A hint is not worth a walk through more paths than this.
const MAX_PATHS: usize = 50_000;

pub fn error(location: &Location, context: &Context) -> ToolError {
    let path = location.shown();
    let paths = if location.is_inside() {
        listing::paths(&context.workspace, MAX_PATHS)
    } else {
        Vec::new()
    };
    let all = || paths.iter().map(|path| path.trim_end_matches('/'));
    // The right name in the wrong folder is the usual slip.
    let namesakes = all().filter(|other| name(other).eq_ignore_ascii_case(name(path)));
    let is_alike =
        |other: &&str| strsim::normalized_damerau_levenshtein(name(path), name(other)) >= 0.5;
    match nearest(path, namesakes).or_else(|| nearest(path, all().filter(is_alike))) {
        Some(likely) => ToolError::new(format!("{path} does not exist; the nearest is {likely}")),
        None => ToolError::new(format!("{path} does not exist; check the path")),
    }
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
