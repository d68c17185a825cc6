//! Holds the set of tools that can be called.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::context::ToolError;
use super::entry::{Entry, LoadError, Source};
use super::tool::Tool;
use super::{
    aliases, command, delegate, dialogue, edit, fetch, find, jobs, list, patch, read, search,
    web_search, write,
};
use crate::conversation::{ToolSpec, USE_SKILL};
use crate::guidance::CustomAgent;
use crate::text::{excerpt, matches_wildcard, nearest};

/// A user may have had a tool of such a name before it was built in, and theirs stays in use.
const GIVE_WAY: [&str; 3] = [patch::NAME, find::NAME, web_search::NAME];

/// The tools of one request. It never changes: a reload makes a new one.
pub struct Registry {
    specs: Vec<(Source, ToolSpec)>,
    /// Every tool that was found, the broken ones too.
    entries: Vec<Entry>,
}

impl Registry {
    /// Of two added tools with one name, the later is used.
    pub fn new(added: Vec<Entry>, agents: BTreeMap<String, CustomAgent>) -> Self {
        let mut built_in: Vec<Arc<dyn Tool>> = vec![
            Arc::new(read::ReadFile),
            Arc::new(write::WriteFile),
            Arc::new(edit::EditFile),
            Arc::new(patch::ApplyPatch),
            Arc::new(list::ListFiles),
            Arc::new(search::SearchFiles),
            Arc::new(command::ExecuteCommand),
            Arc::new(jobs::Jobs),
            Arc::new(fetch::FetchUrl),
            Arc::new(web_search::WebSearch),
            Arc::new(dialogue::SetTodos),
            Arc::new(dialogue::AskUser),
            Arc::new(delegate::Delegate(agents)),
        ];
        built_in.extend(finder_of(&added));
        let mut entries: Vec<Entry> = built_in.into_iter().map(Entry::built_in).collect();
        entries.retain(|entry| {
            !GIVE_WAY.contains(&entry.name.as_str())
                || !added.iter().any(|own| own.name == entry.name)
        });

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
        Self {
            specs: specs_of(&entries),
            entries,
        }
    }

    /// The names in a custom agent's limits that stand for none of these tools.
    pub fn unknown_to<'a>(&self, agent: &'a CustomAgent) -> Vec<&'a str> {
        let limits = &agent.limits;
        let names = limits.tools.iter().flatten().chain(&limits.denied_tools);
        let mut names = Vec::from_iter(names.filter_map(|name| name.split('(').next()));
        names.retain(|name| {
            !self
                .entries
                .iter()
                .any(|entry| means_any(name, &entry.names()))
        });
        // This tool is there only while there are skills.
        names.retain(|name| !means(name, USE_SKILL));
        names
    }

    /// Drops the tools that a custom agent may not use.
    pub fn keep_for(&mut self, agent: &CustomAgent) {
        let is_kept = |tool: &[&str]| {
            // A name with a pattern after it, as in `Bash(git:*)`, cannot be held to that. So it
            // allows nothing, and denies the whole tool.
            let denies = |name: &String| means_any(name.split('(').next().unwrap_or(name), tool);
            let is_allowed = agent.limits.tools.as_ref().is_none_or(|names| {
                tool == [find::NAME] || names.iter().any(|name| means_any(name, tool))
            });
            is_allowed && !agent.limits.denied_tools.iter().any(denies)
        };
        // A patch can both edit a file and write a new one.
        let names_patch = |names: &[String]| names.iter().any(|name| means(name, patch::NAME));
        let is_named = agent.limits.tools.as_deref().is_some_and(names_patch);
        let may_patch = !names_patch(&agent.limits.denied_tools)
            && (is_named || (is_kept(&[edit::NAME]) && is_kept(&[write::NAME])));
        self.entries.retain(|entry| {
            if entry.name == patch::NAME {
                may_patch
            } else {
                is_kept(&entry.names())
            }
        });
        // The finder must not name the tools that were dropped.
        let is_finder = |entry: &Entry| entry.source == Source::BuiltIn && entry.name == find::NAME;
        if let Some(place) = self.entries.iter().position(is_finder) {
            let finder = finder_of(&self.entries).map(Entry::built_in);
            self.entries.splice(place..=place, finder);
        }
        self.specs = specs_of(&self.entries);
    }

    /// Every tool that can be called. A request offers only some of them.
    pub fn specs(&self) -> &[(Source, ToolSpec)] {
        &self.specs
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

    pub fn built_in(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let entry = self
            .entries
            .iter()
            .find(|entry| entry.name == name && entry.source == Source::BuiltIn)?;
        entry.tool.as_ref().ok().cloned()
    }

    /// Finds a tool by its name, or by one that can only mean it.
    pub fn find(&self, name: &str) -> Result<Arc<dyn Tool>, ToolError> {
        let names = || self.specs.iter().map(|(_, spec)| spec.name.as_str());
        // The name of a tool that is disabled means that tool, and no other.
        let is_known = self.entries.iter().any(|entry| entry.name == name);
        let meant = if is_known {
            Some(name)
        } else {
            aliases::tool_meant_by(name, names())
        };
        let mut usable = self
            .entries
            .iter()
            .filter(|entry| Some(entry.name.as_str()) == meant)
            .flat_map(|entry| &entry.tool);
        usable.next().cloned().ok_or_else(|| {
            let likely = nearest(name, names()).unwrap_or_default();
            ToolError::new(format!(
                "there is no tool named \"{}\"; the nearest is {likely}",
                excerpt(name, 80)
            ))
        })
    }
}

fn means_any(name: &str, tools: &[&str]) -> bool {
    tools.iter().any(|tool| means(name, tool))
}

/// Whether a name in an agent's file stands for this tool. It may be another program's name for it,
/// an MCP server's, or a pattern with `*`.
fn means(name: &str, tool: &str) -> bool {
    // opencode joins a server's name and its tool's with one underscore.
    let in_opencode = tool
        .strip_prefix("mcp__")
        .map(|rest| rest.replacen("__", "_", 1));
    matches_wildcard(name, tool)
        || in_opencode.is_some_and(|tool| matches_wildcard(name, &tool))
        || tool.starts_with(&format!("{name}__"))
        || (!name.contains('*') && aliases::tool_meant_by(name, [tool].into_iter()).is_some())
}

/// The tool that searches the MCP tools among these entries, if there are any.
fn finder_of(entries: &[Entry]) -> Option<Arc<dyn Tool>> {
    let remote: Vec<ToolSpec> = entries
        .iter()
        .filter(|entry| entry.source == Source::Mcp)
        .flat_map(|entry| &entry.tool)
        .map(|tool| tool.spec())
        .collect();
    if remote.is_empty() {
        return None;
    }
    Some(Arc::new(find::FindTools(remote)))
}

fn specs_of(entries: &[Entry]) -> Vec<(Source, ToolSpec)> {
    entries
        .iter()
        .filter_map(|entry| Some((entry.source, entry.tool.as_ref().ok()?.spec())))
        .collect()
}
