//! Holds the set of tools that a request offers.

use std::sync::Arc;

use super::context::ToolError;
use super::entry::{Entry, LoadError, Source};
use super::tool::Tool;
use super::{command, delegate, dialogue, edit, fetch, jobs, list, read, search, write};
use crate::conversation::ToolSpec;
use crate::text::{excerpt, nearest};

/// A model with a small context window is not offered these, since work can do without them.
const INESSENTIAL: [&str; 5] = ["jobs", "fetch_url", "set_todos", "ask_user", "delegate"];

/// The tools of one request. It never changes: a reload makes a new one.
pub struct Registry {
    specs: Vec<ToolSpec>,
    /// Every tool that was found, the broken ones too.
    entries: Vec<Entry>,
}

impl Registry {
    /// Of two added tools with one name, the later is used.
    pub fn new(added: Vec<Entry>) -> Self {
        let built_in: [Arc<dyn Tool>; _] = [
            Arc::new(read::ReadFile),
            Arc::new(write::WriteFile),
            Arc::new(edit::EditFile),
            Arc::new(list::ListFiles),
            Arc::new(search::SearchFiles),
            Arc::new(command::ExecuteCommand),
            Arc::new(jobs::Jobs),
            Arc::new(fetch::FetchUrl),
            Arc::new(dialogue::SetTodos),
            Arc::new(dialogue::AskUser),
            Arc::new(delegate::Delegate),
        ];
        let mut entries = Vec::from(built_in.map(Entry::built_in));
        for mut entry in added {
            let namesake = entries
                .iter_mut()
                .find(|known| known.name == entry.name && known.tool.is_ok());
            match namesake {
                _ if entry.tool.is_err() => {}
                Some(known) if known.source == Source::BuiltIn => {
                    entry.tool = Err(LoadError::NameOfBuiltIn)
                }
                Some(known) => known.tool = Err(LoadError::Overridden),
                None => {}
            }
            entries.push(entry);
        }
        let specs = entries
            .iter()
            .flat_map(|entry| &entry.tool)
            .map(|tool| tool.spec())
            .collect();
        Self { specs, entries }
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// The tools for a small context window: those that work cannot do without, and the user's own.
    pub fn essential_specs(&self) -> Vec<ToolSpec> {
        self.specs
            .iter()
            .filter(|spec| !INESSENTIAL.contains(&spec.name.as_str()))
            .cloned()
            .collect()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.entries
            .iter()
            .filter_map(|entry| match entry.tool.as_ref().err()? {
                problem @ LoadError::UnreadableFolder(..) => {
                    Some(format!("custom tools are missing: {problem}"))
                }
                problem => Some(format!("the tool {} is disabled: {problem}", entry.name)),
            })
    }

    pub fn find(&self, name: &str) -> Result<Arc<dyn Tool>, ToolError> {
        let mut usable = self
            .entries
            .iter()
            .filter(|entry| entry.name == name)
            .flat_map(|entry| &entry.tool);
        usable.next().cloned().ok_or_else(|| {
            let likely =
                nearest(name, self.specs.iter().map(|spec| spec.name.as_str())).unwrap_or_default();
            ToolError::new(format!(
                "there is no tool named \"{}\"; the nearest is {likely}",
                excerpt(name, 80)
            ))
        })
    }
}
