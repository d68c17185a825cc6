use std::sync::Arc;

use super::custom::{Entry, Source};
use super::{Tool, ToolError, command, dialogue, edit, extra, fetch, list, read, search, write};
use crate::conversation::ToolSpec;
use crate::text::{excerpt, nearest};

/// The tools of one request. It never changes: a reload makes a new one.
pub struct Registry {
    specs: Vec<ToolSpec>,
    /// Every tool that was found, the broken ones too.
    entries: Vec<Entry>,
}

impl Registry {
    /// Of two custom tools with one name, the later is used.
    pub fn new(custom: Vec<Entry>) -> Self {
        let built_in: [Arc<dyn Tool>; _] = [
            Arc::new(read::ReadFile),
            Arc::new(write::WriteFile),
            Arc::new(edit::EditFile),
            Arc::new(list::ListFiles),
            Arc::new(search::SearchFiles),
            Arc::new(command::ExecuteCommand),
            Arc::new(command::Jobs),
            Arc::new(fetch::FetchUrl),
            Arc::new(dialogue::SetTodos),
            Arc::new(dialogue::AskUser),
            Arc::new(extra::Delegate),
        ];
        let entry = |tool: Arc<dyn Tool>| Entry {
            name: tool.spec().name,
            source: Source::BuiltIn,
            path: Default::default(),
            tool: Ok(tool),
        };
        let mut entries = Vec::from(built_in.map(entry));
        for mut entry in custom {
            match entries.iter_mut().find(|known| known.name == entry.name && known.tool.is_ok() && entry.tool.is_ok())
            {
                Some(known) if known.source == Source::BuiltIn => {
                    entry.tool = Err("a built-in tool has its name; rename it".into())
                }
                Some(known) => known.tool = Err("the project has a tool of the same name".into()),
                None => {}
            }
            entries.push(entry);
        }
        Self { specs: entries.iter().filter_map(|entry| Some(entry.tool.as_ref().ok()?.spec())).collect(), entries }
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// For a small context window: the tools that work cannot do without, and the user's own.
    pub fn fewer_specs(&self) -> Vec<ToolSpec> {
        self.specs
            .iter()
            .filter(|spec| !["jobs", "fetch_url", "set_todos", "ask_user", "delegate"].contains(&spec.name.as_str()))
            .cloned()
            .collect()
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.entries.iter().filter_map(|entry| match (entry.name.as_str(), entry.tool.as_ref().err()?) {
            ("*", problem) => Some(format!("custom tools are missing: {problem}")),
            (name, problem) => Some(format!("the tool {name} is disabled: {problem}")),
        })
    }

    pub fn find(&self, name: &str) -> Result<Arc<dyn Tool>, ToolError> {
        self.entries.iter().filter(|entry| entry.name == name).find_map(|entry| entry.tool.clone().ok()).ok_or_else(
            || {
                let likely = nearest(name, self.specs.iter().map(|spec| spec.name.as_str())).unwrap_or_default();
                ToolError::new(format!("there is no tool named \"{}\"; the nearest is {likely}", excerpt(name, 80)))
            },
        )
    }
}
