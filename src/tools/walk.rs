//! Implements the walk that listing and searching share.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use ignore::overrides::{Override, OverrideBuilder};

use super::context::{Context, ToolError};
use super::missing;
use super::skipped::{Skipped, Why};
use crate::effect::ReadPurpose;
use crate::workspace::listing::{self, WalkedFile};
use crate::workspace::{Location, Readable};

/// The files below one place that fit a glob.
pub struct Walk<'a> {
    start: Readable,
    glob: Override,
    context: &'a Context,
    pub skipped: Skipped,
}

impl<'a> Walk<'a> {
    pub fn new(
        path: Option<&str>,
        glob: Option<&str>,
        context: &'a Context,
    ) -> Result<Self, ToolError> {
        let location = context
            .workspace
            .locate(path.filter(|path| !path.is_empty()).unwrap_or("."))?;
        let start = context.readable(&location, ReadPurpose::Look)?;
        if !context.workspace.exists(&location) {
            return Err(missing::error(&location, context));
        }
        let glob = glob.unwrap_or_default().trim_start_matches("./");
        let with_glob = |glob: &str| {
            let invalid = |error| {
                ToolError::new(format!("{error}; use a glob such as *.rs or src/**/test_*"))
            };
            let mut builder = OverrideBuilder::new(".");
            if !glob.is_empty() {
                builder.add(glob).map_err(invalid)?;
            }
            Ok(Self {
                start: start.clone(),
                glob: builder.build().map_err(invalid)?,
                context,
                skipped: Skipped::default(),
            })
        };
        // Web frameworks name folders such as `[id]`, which a glob would read as one letter.
        if glob.contains('[')
            && !glob.starts_with('!')
            && let Ok(literal) = with_glob(&glob.replace('[', "[[]"))
            && literal.has_any_file()
        {
            return Ok(literal);
        }
        with_glob(glob)
    }

    fn has_any_file(&self) -> bool {
        let is_found = AtomicBool::new(false);
        self.run(|| |_| is_found.store(true, Ordering::Relaxed));
        is_found.into_inner()
    }

    pub fn start(&self) -> &Location {
        self.start.location()
    }

    /// Shows each file to a visitor, of which each thread makes one.
    pub fn run<Visitor: FnMut(WalkedFile) + Send>(&self, mut new_visitor: impl FnMut() -> Visitor) {
        let workspace = &self.context.workspace;
        listing::visit_files(workspace, &self.start, &self.context.stop, || {
            let mut visit = new_visitor();
            move |file: WalkedFile| {
                let path = file.location.shown();
                if file.is_ignored && workspace.is_folder(&file.location) {
                    self.skipped.add(Why::Ignored, format!("{path}/"));
                } else if self.fits_glob(file.location.real()) {
                    if file.is_ignored {
                        self.skipped.add(Why::Ignored, path.into())
                    } else {
                        visit(file)
                    }
                }
            }
        });
    }

    /// Models write a glob from the project's folder as often as from `path`, so either counts.
    fn fits_glob(&self, path: &Path) -> bool {
        let fits_from = |base: &Path| {
            path.strip_prefix(base)
                .is_ok_and(|relative| !self.glob.matched(relative, false).is_ignore())
        };
        let bases = [self.start().real(), self.context.workspace.root()];
        let bases = bases.into_iter().filter(|base| path.starts_with(base));
        let mut fits = bases.map(fits_from);
        if self.glob.num_whitelists() == 0 {
            // The glob is empty, or starts with `!` to leave files out.
            fits.all(|fits| fits)
        } else {
            fits.any(|fits| fits)
        }
    }
}
