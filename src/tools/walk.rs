//! The walk that listing and searching share.

use std::ops::ControlFlow;
use std::path::Path;

use ignore::overrides::{Override, OverrideBuilder};
use ignore::{DirEntry, WalkState};

use super::{Context, Proposal, ToolError};
use crate::conversation::effect::{Effect, Location};

pub struct Walk<'a> {
    pub start: Location,
    glob: Override,
    context: &'a Context,
}

impl<'a> Walk<'a> {
    /// Breaks with the proposal to make instead, if the walk needs leave.
    pub fn new(
        path: Option<String>,
        glob: Option<String>,
        context: &'a Context,
    ) -> Result<ControlFlow<Proposal, Self>, ToolError> {
        let start = context.workspace.locate(path.as_deref().filter(|path| !path.is_empty()).unwrap_or("."))?;
        if !context.may_read(&start) {
            return Ok(ControlFlow::Break(Proposal::Effect(Effect::ReadOutside(start))));
        }
        if !start.real.exists() {
            return Err(ToolError::new(format!("{} does not exist; check the path", start.shown)));
        }
        let invalid = |error| ToolError::new(format!("{error}; use a glob such as *.rs or src/**/test_*"));
        let mut builder = OverrideBuilder::new(".");
        glob.filter(|glob| !glob.is_empty())
            .map(|glob| builder.add(glob.trim_start_matches("./")).map_err(invalid))
            .transpose()?;
        Ok(ControlFlow::Continue(Self { start, glob: builder.build().map_err(invalid)?, context }))
    }

    /// Shows each file to a visitor, of which each thread makes one.
    pub fn run<Visitor: FnMut(&DirEntry) + Send>(&self, mut visitor: impl FnMut() -> Visitor) {
        let is_folder = |entry: &DirEntry| entry.file_type().is_some_and(|kind| kind.is_dir());
        self.context.workspace.walker(&self.start.real).build_parallel().run(|| {
            let mut visit = visitor();
            Box::new(move |entry| {
                if let Some(entry) = entry.ok().filter(|entry| !is_folder(entry) && self.fits_glob(entry.path())) {
                    visit(&entry);
                }
                if self.context.stop.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            })
        });
    }

    /// Models write a glob from the project's folder as often as from `path`, so either counts.
    fn fits_glob(&self, path: &Path) -> bool {
        let fits_from =
            |base: &Path| path.strip_prefix(base).is_ok_and(|relative| !self.glob.matched(relative, false).is_ignore());
        self.glob.is_empty() || fits_from(&self.start.real) || fits_from(self.context.workspace.root())
    }
}
