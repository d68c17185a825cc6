//! Entry points for the benchmarks and fuzz targets.

use std::path::Path;
use std::sync::Arc;

use crate::tools::{Context, Proposal, Registry};
use crate::workspace::Workspace;

/// Calls a built-in tool that only reads, and returns what the model would be told.
pub fn call_tool(project: &Path, name: &str, arguments: serde_json::Value) -> String {
    let workspace = Arc::new(Workspace::new(project.into(), &[]).expect("a readable project"));
    let (copies, knowledge, limits, granted, stop) = Default::default();
    let context = Context { workspace, copies, knowledge, limits, granted, stop };
    match Registry::new(Vec::new()).find(name).and_then(|tool| tool.propose(arguments, &context)) {
        Ok(Proposal::Answer(report)) => report.output,
        other => panic!("{name} gave {other:?}"),
    }
}
