//! Implements the walk that listing and searching share.

use std::path::Path;

use ignore::overrides::{Override, OverrideBuilder};

use super::context::{Context, ToolError};
use crate::effect::ReadPurpose;
use crate::workspace::{Location, Readable, WalkedFile};

/// The files below one place that fit a glob.
pub struct Walk<'a> {
    start: Readable,
    glob: Override,
    context: &'a Context,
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
            return Err(ToolError::new(format!(
                "{} does not exist; check the path",
                location.shown()
            )));
        }
        let invalid =
            |error| ToolError::new(format!("{error}; use a glob such as *.rs or src/**/test_*"));
        let mut builder = OverrideBuilder::new(".");
        if let Some(glob) = glob.filter(|glob| !glob.is_empty()) {
            builder
                .add(glob.trim_start_matches("./"))
                .map_err(invalid)?;
        }
        Ok(Self {
            start,
            glob: builder.build().map_err(invalid)?,
            context,
        })
    }

    pub fn start(&self) -> &Location {
        self.start.location()
    }

    /// Shows each file to a visitor, of which each thread makes one.
    pub fn run<Visitor: FnMut(WalkedFile) + Send>(&self, mut new_visitor: impl FnMut() -> Visitor) {
        self.context
            .workspace
            .visit_files(&self.start, &self.context.stop, || {
                let mut visit = new_visitor();
                move |file: WalkedFile| {
                    if self.fits_glob(file.location.real()) {
                        visit(file);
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
        self.glob.is_empty()
            || fits_from(self.start().real())
            || fits_from(self.context.workspace.root())
    }
}
