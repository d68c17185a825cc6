//! Reads a project's `.mcp.json`, with the keys that other agents and editors write there.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::extensions::McpServer;
use super::toml_file;
use crate::files::expand_home;
use crate::text::visible::invisible_hint;

pub const NAME: &str = ".mcp.json";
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
    let entries = entries(&project.join(NAME)).unwrap_or_else(|warning| {
        file.warnings.push(warning);
        Default::default()
    });
    for (name, entry) in entries {
        match enabled_server(&entry, project) {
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

fn entries(path: &Path) -> Result<serde_json::Map<String, Value>, String> {
    let Some(source) = toml_file::read(path).map_err(|error| error.to_string())? else {
        return Ok(Default::default());
    };
    let skipped = |why: &str| format!("{} is skipped: {why}", path.display());
    let mut file: Value = json5::from_str(&source).map_err(|error| {
        let line = error
            .position()
            .and_then(|position| source.lines().nth(position.line));
        skipped(&format!(
            "{error}{}",
            invisible_hint(line.unwrap_or_default())
        ))
    })?;
    match file.get_mut("mcpServers").map(Value::take) {
        Some(Value::Object(servers)) => Ok(servers),
        _ => Err(skipped("line 1: it needs an object \"mcpServers\"")),
    }
}

fn enabled_server(
    entry: &Value,
    project: &Path,
) -> Result<Option<(McpServer, Vec<String>)>, String> {
    for (key, is_off) in [("disabled", true), ("enabled", false)] {
        match &entry[key] {
            Value::Bool(value) if *value == is_off => return Ok(None),
            Value::Bool(_) | Value::Null => {}
            _ => return Err(format!("`{key}` must be true or false")),
        }
    }
    let (mut server, ignored) = server(entry)?;
    if !entry["envFile"].is_null() {
        let path = project.join(expand_home(&in_project(&entry["envFile"])));
        let mut variables = variables_in(&path).map_err(|why| format!("its envFile {why}"))?;
        variables.append(&mut server.env);
        server.env = variables;
    }
    Ok(Some((server, ignored)))
}

/// Reads an entry in the shape of `.mcp.json` or of the Agent Client Protocol. The keys that have no
/// effect come with it.
pub fn server(entry: &Value) -> Result<(McpServer, Vec<String>), String> {
    let fields = entry.as_object().ok_or("it must be an object")?;
    let mut server = McpServer {
        command: [texts(&entry["command"]), texts(&entry["args"])].concat(),
        ..McpServer::default()
    };
    let mut ignored = Vec::new();
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match key.as_str() {
            "command" | "args" | "disabled" | "enabled" | "envFile" => {}
            "env" | "environment" => server.env.extend(pairs(key, value)?),
            "headers" => server.headers = pairs(key, value)?,
            "cwd" => server.cwd = Some(in_project(value)),
            "url" | "serverUrl" | "httpUrl" => server.url = Some(text(value)),
            "type" | "transport" => server.is_sse = value == "sse",
            "oauth" => read_oauth(value, &mut server, &mut ignored)?,
            "tools" | "includeTools" | "enabledTools" | "allowedTools" => {
                server.include = tool_names(key, value)?;
                if server.include.is_empty() {
                    server.exclude.push("*".into());
                }
            }
            "excludeTools" | "disabledTools" => server.exclude.extend(tool_names(key, value)?),
            _ if key.to_lowercase().contains("tool") || !invisible_hint(key).is_empty() => {
                return Err(format!(
                    "`{key}` may be a limit, and redraft does not know it{}",
                    invisible_hint(key)
                ));
            }
            _ if key.starts_with(['_', '$', '/']) || NOTES.contains(&key.as_str()) => {}
            _ if value.as_array().is_some_and(Vec::is_empty) => {}
            _ => ignored.push(format!("`{key}`")),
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

/// An error reads on from the words "its envFile".
fn variables_in(path: &Path) -> Result<BTreeMap<String, String>, String> {
    let source = toml_file::read(path).map_err(|error| format!("cannot be read: {error}"))?;
    let source = source.ok_or_else(|| format!("{} is missing", path.display()))?;
    // The library's error would quote the line, which may hold a secret.
    dotenvy::from_read_iter(source.as_bytes())
        .collect::<Result<_, _>>()
        .map_err(|_| {
            format!(
                "{} has a line that is not NAME=value; quote a value that has spaces",
                path.display()
            )
        })
}

/// Editors start a path with a variable for the project, where relative paths start anyway.
pub fn in_project(path: &Value) -> String {
    text(path).replace("${workspaceFolder}", ".")
}

fn tool_names(key: &str, value: &Value) -> Result<Vec<String>, String> {
    serde_json::from_value(value.clone()).map_err(|_| format!("`{key}` must be a list of names"))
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
