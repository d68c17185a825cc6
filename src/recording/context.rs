//! Defines where commands are recorded, and within which limits.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::log::Logs;
use super::write_log::WriteLog;
use crate::store::BlobStore;
use crate::workspace::Workspace;

/// What the journal and the scanner work with.
#[derive(Clone)]
pub struct RecordContext {
    pub workspace: Arc<Workspace>,
    pub blobs: Arc<BlobStore>,
    pub write_log: WriteLog,
    pub logs: Logs,
    /// These real paths count as sources wherever they lie, since file tools have written them.
    pub written: BTreeSet<PathBuf>,
    /// A larger file is never read.
    pub max_file_bytes: u64,
}
