//! Reads a project's `.mcp.json`, with the keys that other agents and editors write there.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::environment::{ExpandError, expand};
use super::extensions::McpServer;
use super::{env_file, toml_file};
use crate::files::expand_home;
use crate::text::loose_json;
use crate::text::visible::invisible_hint;

pub const NAME: &str = ".mcp.json";
/// Editors write this for the project's folder.
const PROJECT: &str = "${workspaceFolder}";
/// An unknown key with one of these in its name may be meant to hold a server back.
const LIMIT_WORDS: [&str; 8] = [
    "tool",
    "deny",
    "only",
    "active",
    "abled",
    "block",
    "restrict",
    "permission",
];
/// These keys are notes for people.
const NOTES: [&str; 5] = ["name", "title", "description", "comment", "note"];

/// What the file gives. A server with a fault is left out, and has a warning.
#[derive(Default)]
pub struct McpFile {
    pub servers: Vec<(String, McpServer)>,
    pub warnings: Vec<String>,
}

/// Comments and trailing commas are fine.
pub fn read(project: &Path) -> McpFile {
    let mut file = McpFile::default();
    let entries = entries(&project.join(NAME), &mut file.warnings).unwrap_or_else(|warning| {
        file.warnings.push(warning);
        Default::default()
    });
    for (name, entry) in entries {
        match enabled_server(&with_our_variables(entry, project), project) {
            Ok(None) => {}
            Ok(Some((server, ignored))) => {
                if !ignored.is_empty() {
                    let keys = ignored.join(", ");
                    file.warnings.push(format!(
                        "{NAME}: redraft has no use for {keys} of the server {name}"
                    ));
                }
                file.servers.push((name, server));
            }
            Err(why) => file
                .warnings
                .push(format!("{NAME}: the server {name} is skipped: {why}")),
        }
    }
    file
}

fn entries(
    path: &Path,
    warnings: &mut Vec<String>,
) -> Result<serde_json::Map<String, Value>, String> {
    let Some(source) = toml_file::read(path).map_err(|error| error.to_string())? else {
        return Ok(Default::default());
    };
    let skipped = |why: &str| format!("{} is skipped: {why}", path.display());
    let mut file: Value = loose_json::parse(&source).map_err(|why| skipped(&why))?;
    let Some(Value::Object(servers)) = file.get_mut("mcpServers").map(Value::take) else {
        return Err(skipped("line 1: it needs an object \"mcpServers\""));
    };
    for (key, value) in file.as_object().into_iter().flatten() {
        if is_worth_a_warning(key, value).map_err(|why| skipped(&why))? {
            warnings.push(format!("{NAME}: redraft has no use for `{key}`"));
        }
    }
    Ok(servers)
}

/// Judges a key that redraft does not know. One that may be a limit is an error, so that the server
/// does not start without that limit.
fn is_worth_a_warning(key: &str, value: &Value) -> Result<bool, String> {
    let says_nothing = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    if says_nothing || key.starts_with(['_', '$', '/']) || NOTES.contains(&key) {
        return Ok(false);
    }
    let hint = invisible_hint(key);
    if !hint.is_empty()
        || LIMIT_WORDS
            .iter()
            .any(|word| key.to_lowercase().contains(word))
    {
        return Err(format!(
            "`{key}` may be a limit, and redraft does not know it{hint}"
        ));
    }
    Ok(true)
}

/// Editors have their own ways to write the project's folder and a variable.
fn with_our_variables(value: Value, project: &Path) -> Value {
    match value {
        Value::String(text) => text
            .replace(PROJECT, &project.to_string_lossy())
            .replace("${env:", "${")
            .into(),
        Value::Array(list) => list
            .into_iter()
            .map(|item| with_our_variables(item, project))
            .collect(),
        Value::Object(map) => map
            .into_iter()
            .map(|(key, item)| (key, with_our_variables(item, project)))
            .collect(),
        other => other,
    }
}

/// Where a path in an entry of this project's file leads.
pub fn place_of(path: &Value, project: &Path) -> Result<PathBuf, ExpandError> {
    let path = expand(&text(&with_our_variables(path.clone(), project)))?;
    Ok(project.join(expand_home(&path)))
}

pub fn is_turned_off(entry: &Value) -> Result<bool, String> {
    for (key, is_off) in [("disabled", true), ("enabled", false)] {
        match &entry[key] {
            Value::Bool(value) if *value == is_off => return Ok(true),
            Value::Bool(_) | Value::Null => {}
            _ => return Err(format!("`{key}` must be true or false")),
        }
    }
    Ok(false)
}

fn enabled_server(
    entry: &Value,
    project: &Path,
) -> Result<Option<(McpServer, Vec<String>)>, String> {
    if is_turned_off(entry)? {
        return Ok(None);
    }
    let (mut server, ignored) = server(entry)?;
    if !entry["envFile"].is_null() {
        let path = place_of(&entry["envFile"], project)
            .map_err(|error| format!("in its envFile, {error}"))?;
        server.env_from_file = env_file::read(&path).map_err(|why| format!("its envFile {why}"))?;
    }
    Ok(Some((server, ignored)))
}

/// Reads an entry in the shape of `.mcp.json` or of the Agent Client Protocol. The keys that have no
/// effect come with it.
pub fn server(entry: &Value) -> Result<(McpServer, Vec<String>), String> {
    let fields = entry.as_object().ok_or("it must be an object")?;
    let mut server = McpServer {
        command: texts(&entry["command"]),
        ..McpServer::default()
    };
    // Without a command, the first argument would be started as one.
    if !server.command.is_empty() {
        server.command.extend(texts(&entry["args"]));
    }
    let mut ignored = Vec::new();
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match key.as_str() {
            "command" | "args" | "disabled" | "enabled" | "envFile" => {}
            "env" | "environment" => server.env.extend(pairs(key, value)?),
            "headers" => server.headers = pairs(key, value)?,
            "cwd" => server.cwd = Some(text(value)),
            "url" | "serverUrl" | "httpUrl" => server.url = Some(text(value)),
            "type" | "transport" => server.is_sse = value == "sse",
            "oauth" => read_oauth(value, &mut server, &mut ignored)?,
            "include" | "tools" | "includeTools" | "enabledTools" | "allowedTools" => {
                match &tool_names(key, value)?[..] {
                    [] => server.exclude.push("*".into()),
                    [all] if all == "*" => {}
                    names if server.include.is_empty() => server.include = names.into(),
                    _ => return Err(format!("`{key}` is a second list of its tools; keep one")),
                }
            }
            "exclude" | "excludeTools" | "disabledTools" => {
                server.exclude.extend(tool_names(key, value)?)
            }
            _ if is_worth_a_warning(key, value)? => ignored.push(format!("`{key}`")),
            _ => {}
        }
    }
    Ok((server, ignored))
}

fn read_oauth(
    oauth: &Value,
    server: &mut McpServer,
    ignored: &mut Vec<String>,
) -> Result<(), String> {
    let fields = oauth.as_object().into_iter().flatten();
    for (key, value) in fields.filter(|(_, value)| !value.is_null()) {
        match key.as_str() {
            "clientId" => server.client_id = Some(text(value)),
            "clientSecret" => server.client_secret = Some(text(value)),
            "callbackPort" => {
                let port = text(value)
                    .parse()
                    .map_err(|_| "`callbackPort` must be a port's number")?;
                server.callback_port = Some(port);
            }
            "scope" | "scopes" => {
                server.scopes = texts(value)
                    .join(" ")
                    .split_whitespace()
                    .map(Into::into)
                    .collect()
            }
            _ => ignored.push(format!("`oauth.{key}`")),
        }
    }
    Ok(())
}

/// A name may be the whole one, as in `mcp__SERVER__TOOL`.
fn tool_names(key: &str, value: &Value) -> Result<Vec<String>, String> {
    let names = Vec::<String>::deserialize(value)
        .map_err(|_| format!("`{key}` must be a list of names"))?;
    let own_part = |name: &str| Some(name.strip_prefix("mcp__")?.split_once("__")?.1.to_owned());
    Ok(names
        .into_iter()
        .map(|name| own_part(&name).unwrap_or(name))
        .collect())
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Reads one value, or a list of them.
fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(list) => list.iter().flat_map(texts).collect(),
        one => vec![text(one)],
    }
}

/// Reads names with values, which `.mcp.json` gives as an object and the Agent Client Protocol as a
/// list. A name whose value is null is left out.
fn pairs(key: &str, value: &Value) -> Result<BTreeMap<String, String>, String> {
    let pairs: Option<Vec<(&str, &Value)>> = match value {
        Value::Array(list) => list
            .iter()
            .map(|pair| Some((pair["name"].as_str()?, &pair["value"])))
            .collect(),
        Value::Object(map) => Some(
            map.iter()
                .map(|(name, value)| (name.as_str(), value))
                .collect(),
        ),
        _ => None,
    };
    let pairs = pairs.ok_or_else(|| format!("`{key}` must be an object of names and values"))?;
    let given = pairs.into_iter().filter(|(_, value)| !value.is_null());
    Ok(given
        .map(|(name, value)| (name.into(), text(value)))
        .collect())
}
