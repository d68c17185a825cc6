//! Follows the sections of a patch in their order, to find what becomes of each file.
//!
//! A section sees what those before it have done, so one file may be updated twice, or moved and
//! then replaced. The result names each path once, as a change set must.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::text::patch::{Action, Chunk, FilePatch};
use crate::tools::context::{Context, ToolError};

/// Where a file's text comes from, before any chunk.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// It is the file that is now at the path of the outcome with this index.
    File(usize),
    Added(&'a str),
}

/// A file as it is to be after the patch.
pub struct Content<'a> {
    pub origin: Origin<'a>,
    /// The chunks of each section that updates it.
    pub updates: Vec<&'a [Chunk]>,
}

/// What a patch does at one path.
pub struct Outcome<'a> {
    pub path: &'a str,
    /// With none, nothing is left at the path.
    pub content: Option<Content<'a>>,
    /// A section has taken it for granted that a file is at this path now.
    pub must_exist: bool,
}

impl Outcome<'_> {
    /// Whether it gets the file that is now at the path of the outcome with this index.
    pub fn comes_from(&self, index: usize) -> bool {
        let origin = self.content.as_ref().map(|content| content.origin);
        matches!(origin, Some(Origin::File(source)) if source == index)
    }

    /// Whether a file is at this path before the patch, or is taken to be.
    pub fn has_old_file(&self, context: &Context) -> Result<bool, ToolError> {
        let workspace = &context.workspace;
        Ok(self.must_exist || workspace.exists(&workspace.locate_file(self.path)?))
    }
}

/// The outcomes so far.
struct Outcomes<'a> {
    list: Vec<Outcome<'a>>,
    by_real_path: HashMap<PathBuf, usize>,
    deleted_links: Vec<PathBuf>,
    context: &'a Context,
}

pub fn of<'a>(
    sections: &'a [FilePatch],
    context: &'a Context,
) -> Result<Vec<Outcome<'a>>, ToolError> {
    let mut outcomes = Outcomes {
        list: Vec::new(),
        by_real_path: HashMap::new(),
        deleted_links: Vec::new(),
        context,
    };
    for section in sections {
        outcomes.follow(section)?;
    }
    Ok(outcomes.list)
}

impl<'a> Outcomes<'a> {
    fn follow(&mut self, FilePatch { path, action }: &'a FilePatch) -> Result<(), ToolError> {
        let link = self.context.workspace.link_at(path);
        match (action, link) {
            (Action::Delete, Some((link, _))) => {
                self.deleted_links.push(link.real().into());
                self.list.push(Outcome {
                    path,
                    content: None,
                    must_exist: true,
                });
            }
            (Action::Delete, None) => drop(self.take(path)?),
            (Action::Add(text), _) => {
                let (index, _) = self.find(path)?;
                if self.list[index].content.is_some() {
                    return Err(ToolError::new(format!(
                        "the patch adds {path}, which an earlier part of it has written; leave one out"
                    )));
                }
                self.list[index].content = Some(Content {
                    origin: Origin::Added(text),
                    updates: Vec::new(),
                });
            }
            (Action::Update { move_to, chunks }, link) => {
                let (mut index, mut content) = self.take(path)?;
                content.updates.push(chunks);
                if let Some(destination) = move_to {
                    let from = index;
                    index = self.find_free(destination, path)?;
                    if link.is_some() && index != from {
                        return Err(ToolError::new(format!(
                            "{path} is a link; move it with a command"
                        )));
                    }
                }
                self.list[index].content = Some(content);
            }
        }
        Ok(())
    }

    /// Returns the index of this path's outcome, and whether the patch names it for the first time.
    fn find(&mut self, path: &'a str) -> Result<(usize, bool), ToolError> {
        let workspace = &self.context.workspace;
        self.check_no_deleted_link_in(path)?;
        let real = workspace.locate_file(path)?.real().to_owned();
        let index = *self.by_real_path.entry(real).or_insert(self.list.len());
        let is_first = index == self.list.len();
        if is_first {
            self.list.push(Outcome {
                path,
                content: None,
                must_exist: false,
            });
        }
        // To delete or move by a link's name would take the link, and not its file.
        if workspace.link_at(path).is_none() {
            self.list[index].path = path;
        }
        Ok((index, is_first))
    }

    /// The text would go through such a link, into the file or the folder that it leads to.
    fn check_no_deleted_link_in(&self, path: &str) -> Result<(), ToolError> {
        if self.deleted_links.is_empty() {
            return Ok(());
        }
        for part in Path::new(path).ancestors().filter_map(Path::to_str) {
            if let Some((link, _)) = self.context.workspace.link_at(part)
                && self
                    .deleted_links
                    .iter()
                    .any(|deleted| deleted == link.real())
            {
                return Err(ToolError::new(format!(
                    "{part} is a link; delete it in a patch of its own"
                )));
            }
        }
        Ok(())
    }

    /// Takes away what is at this path by now.
    fn take(&mut self, path: &'a str) -> Result<(usize, Content<'a>), ToolError> {
        let (index, is_first) = self.find(path)?;
        self.list[index].must_exist |= is_first;
        let content = match self.list[index].content.take() {
            Some(content) => content,
            None if is_first => Content {
                origin: Origin::File(index),
                updates: Vec::new(),
            },
            None => {
                return Err(ToolError::new(format!(
                    "{path} is gone by then, since an earlier part of the patch deletes or moves it"
                )));
            }
        };
        Ok((index, content))
    }

    fn find_free(&mut self, destination: &'a str, moved: &str) -> Result<usize, ToolError> {
        let (index, is_first) = self.find(destination)?;
        let workspace = &self.context.workspace;
        let is_on_disk = is_first && workspace.exists(&workspace.locate_file(destination)?);
        if is_on_disk || self.list[index].content.is_some() {
            return Err(ToolError::new(format!(
                "{destination} exists, so {moved} cannot be moved there; delete it first"
            )));
        }
        Ok(index)
    }
}
