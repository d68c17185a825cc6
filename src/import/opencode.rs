//! Reads `opencode.json`, in the forms of opencode 1 and of opencode 2.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::files;
use super::found::{DeniedTool, Endpoint, Findings, Found, Model, OtherKeys};
use super::rules::{Decision, add_rule, leave_rule};
use super::strictness::hold_back_all;
use super::without_secrets::variable_for;
use crate::config::{Api, ConfigError, variable};

const FILE_NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

/// Each row has opencode's name of a provider, and redraft's.
const PROVIDERS: [(&str, &str); 4] = [
    ("google", "gemini"),
    ("google-vertex", "vertex"),
    ("google-vertex-anthropic", "vertex-claude"),
    ("amazon-bedrock", "bedrock"),
];

/// Matches `{env:NAME}`, and captures the name.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{env:(\w+)\}").expect("the pattern is valid"));

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    model: Option<String>,
    #[serde(alias = "providers")]
    provider: Map<String, Value>,
    mcp: Map<String, Value>,
    /// In opencode 1, this is an effect, or one for each tool, or one for each pattern of a tool.
    permission: Value,
    /// In opencode 1, `false` turns a tool off.
    tools: BTreeMap<String, bool>,
    permissions: Vec<Permission>,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Deserialize)]
struct Permission {
    /// This names a tool.
    action: String,
    resource: String,
    effect: Decision,
}

pub fn read(root: &Path) -> Result<Findings, ConfigError> {
    let folder = files::folder("XDG_CONFIG_HOME", "~/.config").join("opencode");
    let mut user_files = Vec::from(FILE_NAMES.map(|name| folder.join(name)));
    user_files.extend(variable("OPENCODE_CONFIG").map(PathBuf::from));
    let project_files = [root.to_owned(), root.join(".opencode")]
        .map(|folder| FILE_NAMES.map(|name| folder.join(name)));
    // A project's model may be of a provider that the user's files define.
    let mut providers = Map::new();
    Ok(Findings {
        user: read_files(&user_files, &mut providers)?,
        project: read_files(project_files.as_flattened(), &mut providers)?,
    })
}

fn read_files(paths: &[PathBuf], providers: &mut Map<String, Value>) -> Result<Found, ConfigError> {
    let mut found = Found::default();
    let mut model_name = None;
    for path in paths {
        let Some(mut config) = files::json::<Config>(path)? else {
            continue;
        };
        let permissions = all_permissions(&mut config).ok_or_else(|| {
            let why = "each `permission` must be allow, ask or deny";
            files::damaged(format!("{}: {why}", path.display()))
        })?;
        found.add_source(path, config.other.into_keys());
        providers.extend(config.provider);
        model_name = config.model.or(model_name);
        let servers = config.mcp.get("servers").and_then(Value::as_object);
        for (name, entry) in servers.unwrap_or(&config.mcp) {
            take_server(name, entry, &mut found);
        }
        for (index, permission) in permissions.iter().enumerate() {
            take_permission(permission, &permissions[index + 1..], &mut found);
        }
    }
    if let Some(name) = model_name {
        found.model = model(&name, providers);
        if found.model.is_none() {
            found.leave(&format!("the model {name}"), "it names no provider");
        }
    }
    Ok(found)
}

fn model(name: &str, providers: &Map<String, Value>) -> Option<Model> {
    let (provider, id) = name.split_once('/')?;
    let own = providers.get(provider).unwrap_or(&Value::Null);
    let option = |key: &str| {
        own["options"][key]
            .as_str()
            .or(own["settings"][key].as_str())
    };
    let key_variable = |key: &str| match VARIABLE.captures(key) {
        Some(found) => found[1].to_owned(),
        None => variable_for(provider, "api_key"),
    };
    let endpoint = option("baseURL").map(|base_url| Endpoint {
        base_url: base_url.into(),
        api: match own["npm"].as_str().or(own["package"].as_str()) {
            Some(package) if package.ends_with("/anthropic") => Api::Anthropic,
            Some(package) if package.ends_with("/openai") => Api::Responses,
            Some(package) if package.ends_with("/google") => Api::Gemini,
            _ => Api::Chat,
        },
        key_variable: option("apiKey").map(key_variable),
    });
    let renamed = PROVIDERS.iter().find(|(theirs, _)| *theirs == provider);
    Some(Model {
        provider: renamed.map_or(provider, |(_, ours)| ours).into(),
        // What follows a `#` is a variant of the model's settings.
        id: id.split('#').next()?.into(),
        endpoint,
    })
}

fn take_server(name: &str, entry: &Value, found: &mut Found) {
    let text = entry.to_string();
    if text.contains("{file:") {
        let what = format!("the MCP server {name}");
        return found.leave(&what, "redraft fills in variables, and no files");
    }
    let text = VARIABLE.replace_all(&text, "$${$1}");
    let mut entry: Value = serde_json::from_str(&text).unwrap_or_default();
    if let Some(Value::Object(oauth)) = entry.get_mut("oauth") {
        for (theirs, ours) in [
            ("client_id", "clientId"),
            ("client_secret", "clientSecret"),
            ("callback_port", "callbackPort"),
        ] {
            if let Some(value) = oauth.remove(theirs) {
                oauth.insert(ours.into(), value);
            }
        }
    }
    found.add_server(name, &entry);
}

/// Lists the rules of each form in their order. Returns `None` if one has no known effect.
fn all_permissions(config: &mut Config) -> Option<Vec<Permission>> {
    let entries = |value: &Value| match value {
        Value::Null => Vec::new(),
        Value::Object(entries) => Vec::from_iter(entries.clone()),
        effect => vec![("*".to_owned(), effect.clone())],
    };
    let mut all = Vec::new();
    for (action, _) in config.tools.iter().filter(|(_, is_on)| !**is_on) {
        all.push(Permission {
            action: action.clone(),
            resource: "*".into(),
            effect: Decision::Deny,
        });
    }
    for (action, patterns) in entries(&config.permission) {
        for (resource, effect) in entries(&patterns) {
            all.push(Permission {
                action: action.clone(),
                resource,
                effect: Decision::deserialize(effect).ok()?,
            });
        }
    }
    all.append(&mut config.permissions);
    Some(all)
}

impl Permission {
    fn is_for_commands(&self) -> bool {
        matches!(self.action.as_str(), "bash" | "shell" | "*")
    }
}

/// In opencode the last rule that matches decides, and in redraft a deny rule always does.
fn take_permission(permission: &Permission, later: &[Permission], found: &mut Found) {
    let Permission {
        action,
        resource,
        effect,
    } = permission;
    let shown = format!("{action} {resource}");
    if permission.is_for_commands() {
        let has_exceptions = later
            .iter()
            .any(|rule| rule.is_for_commands() && rule.effect != Decision::Deny);
        if resource == "*" && *effect != Decision::Allow {
            hold_back_all(found);
            found.rules.starts_afresh = true;
        }
        match (effect, resource.as_str()) {
            // redraft asks about whatever no rule allows.
            (Decision::Ask, "*") => {}
            (Decision::Deny, "*") if has_exceptions => {
                leave_rule(
                    found,
                    *effect,
                    &shown,
                    "it would also deny what your later rules allow",
                );
            }
            _ => add_rule(found, *effect, resource),
        }
        if action == "*" && resource == "*" && *effect == Decision::Deny {
            found.forbids_search = true;
            found.rules.denied_tools.push(DeniedTool {
                rule: shown,
                server: None,
                name: action.clone(),
            });
        }
        return;
    }
    match (action.as_str(), effect) {
        ("websearch", Decision::Deny) => found.forbids_search = true,
        ("read", Decision::Deny) => {
            leave_rule(found, *effect, &shown, "name the file in .redraftignore");
        }
        (_, Decision::Deny) if action.contains(['_', '*']) => {
            found.rules.denied_tools.push(DeniedTool {
                rule: shown,
                server: None,
                name: action.clone(),
            });
        }
        _ => leave_rule(found, *effect, &shown, "redraft's rules are for commands"),
    }
}
