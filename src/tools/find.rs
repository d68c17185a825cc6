//! Implements `find_tools`, which brings in the MCP tools that a request holds back.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::arguments::parse;
use super::context::{Context, ToolError};
use super::tool::{Proposal, Tool, ToolKind, spec};
use crate::conversation::{Report, ToolSpec};
use crate::text::{count, excerpt};

pub const NAME: &str = "find_tools";
const MAX_FOUND: usize = 8;
/// A search that finds nothing names this many tools, as a hint at the words that would.
const MAX_NAMED: usize = 100;

/// The tool `find_tools`, with the tools that it searches.
pub struct FindTools(pub Vec<ToolSpec>);

/// The arguments of `find_tools`.
#[derive(Deserialize)]
struct Arguments<'a> {
    query: &'a str,
}

impl Tool for FindTools {
    fn spec(&self) -> ToolSpec {
        let mut servers: BTreeMap<&str, usize> = BTreeMap::new();
        for tool in &self.0 {
            *servers
                .entry(tool.name.split("__").nth(1).unwrap_or_default())
                .or_default() += 1;
        }
        let servers: Vec<String> = servers
            .into_iter()
            .map(|(server, tools)| format!("{server} ({tools})"))
            .collect();
        let description = format!(
            "Search for more tools by a few words. Those that it finds can be called from then on. \
             These servers have some: {}.",
            excerpt(&servers.join(", "), 1000)
        );
        spec(
            NAME,
            &description,
            &["query"],
            json!({ "query": { "type": "string" } }),
        )
    }

    fn subject(&self) -> &str {
        "query"
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Read
    }

    fn propose(&self, arguments: &Value, _: &Context) -> Result<Proposal, ToolError> {
        let Arguments { query } = parse(arguments)?;
        let found = self.search(&query.to_lowercase());
        if found.is_empty() {
            let names: Vec<&str> = self
                .0
                .iter()
                .take(MAX_NAMED)
                .map(|tool| tool.name.as_str())
                .collect();
            return Ok(Report::ok(
                format!(
                    "No tool fits. Try other words. The tools include: {}",
                    names.join(", ")
                ),
                count(0, "tool"),
            )
            .into());
        }
        let mut output = String::from("You can call these now:");
        for tool in &found {
            output += &format!("\n{}: {}", tool.name, excerpt(&tool.description, 150));
        }
        let mut report = Report::ok(output, count(found.len(), "tool"));
        report.for_model.found_tools = found.iter().map(|tool| tool.name.clone()).collect();
        Ok(report.into())
    }
}

impl FindTools {
    /// A word counts for more in a name than in a description, and for less the more tools have it.
    fn search(&self, query: &str) -> Vec<&ToolSpec> {
        let texts: Vec<(String, String)> = self
            .0
            .iter()
            .map(|tool| (tool.name.to_lowercase(), tool.description.to_lowercase()))
            .collect();
        let mut scores: Vec<f64> = texts
            .iter()
            .map(|(name, _)| {
                if query.trim().len() > 2 && name.ends_with(query.trim()) {
                    10.0
                } else {
                    0.0
                }
            })
            .collect();
        for word in query
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(20)
        {
            let stem = word
                .strip_suffix('s')
                .filter(|stem| stem.len() > 2)
                .unwrap_or(word);
            let hits: Vec<u8> = texts
                .iter()
                .map(|(name, description)| {
                    2 * u8::from(name.contains(stem)) + u8::from(description.contains(stem))
                })
                .collect();
            let tools_with_it = hits.iter().filter(|hit| **hit > 0).count().max(1);
            for (score, hit) in scores.iter_mut().zip(hits) {
                *score += f64::from(hit) / tools_with_it as f64;
            }
        }
        let mut ranked: Vec<(f64, &ToolSpec)> = scores
            .into_iter()
            .zip(&self.0)
            .filter(|(score, _)| *score > 0.0)
            .collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked
            .into_iter()
            .take(MAX_FOUND)
            .map(|(_, tool)| tool)
            .collect()
    }
}
