//! Reads Claude Code's `settings.json` files, and the servers in its `.claude.json`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::files;
use super::found::{DeniedTool, Findings, Found, Model, OtherKeys};
use super::hooks::{HooksByEvent, add_hooks, find_hook_folders};
use super::rules::{Decision, add_rule, leave_rule};
use crate::config::{Catalogue, ConfigError, Folders, ModelName, variable};

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

/// With one of these set, the user's code does not go to Anthropic's own address.
const REROUTING: [&str; 4] = [
    "ANTHROPIC_BASE_URL",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    model: Option<String>,
    effort_level: Option<String>,
    editor_mode: Option<String>,
    env: OtherKeys,
    permissions: Permissions,
    hooks: HooksByEvent,
    disable_all_hooks: bool,
    #[serde(flatten)]
    other: OtherKeys,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Permissions {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
    default_mode: Option<String>,
    #[serde(flatten)]
    other: OtherKeys,
}

/// The rest of `.claude.json` is Claude Code's own record, and no setting.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct State {
    mcp_servers: Map<String, Value>,
    editor_mode: Option<String>,
    projects: BTreeMap<String, ProjectState>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProjectState {
    mcp_servers: Map<String, Value>,
    disabled_mcp_servers: Vec<String>,
    disabled_mcpjson_servers: Vec<String>,
}

/// What a file of settings says about all the others.
#[derive(Default)]
struct Overrides {
    is_rerouted: bool,
    has_no_hooks: bool,
}

pub fn read(root: &Path, folders: &Folders) -> Result<Findings, ConfigError> {
    let folder = files::folder(FOLDER_VARIABLE, "~/.claude");
    let (mut user, mut project) = (Found::default(), Found::default());
    let state = files::folder(FOLDER_VARIABLE, "~/").join(".claude.json");
    read_state(&state, root, &mut user, &mut project)?;

    let mut overrides = Overrides {
        is_rerouted: REROUTING.iter().any(|name| variable(name).is_some()),
        has_no_hooks: false,
    };
    let mut read_into = |found: &mut Found, path: &Path| {
        if let Some(settings) = files::json(path)? {
            take_settings(settings, path, folders, found, &mut overrides);
        }
        Ok::<_, ConfigError>(())
    };
    read_into(&mut user, &folder.join("settings.json"))?;
    read_into(&mut project, &root.join(".claude/settings.json"))?;
    read_into(&mut project, &root.join(".claude/settings.local.json"))?;

    for found in [&mut user, &mut project] {
        if overrides.is_rerouted && found.model.take().is_some() {
            found.leave(
                "the model",
                "it is reached through a cloud or a gateway; set that provider up",
            );
        }
        if overrides.has_no_hooks && !std::mem::take(&mut found.hooks).is_empty() {
            found.leave("the hooks", "`disableAllHooks` turns them off");
        }
    }
    find_hook_folders(&mut user, &folder);
    Ok(Findings { user, project })
}

fn read_state(
    path: &Path,
    root: &Path,
    user: &mut Found,
    project: &mut Found,
) -> Result<(), ConfigError> {
    let Some(state) = files::json::<State>(path)? else {
        return Ok(());
    };
    user.add_source(path, []);
    user.has_vim_keys = state.editor_mode.as_deref() == Some("vim");
    for (name, entry) in &state.mcp_servers {
        user.add_server(name, entry);
    }
    let this_project = state
        .projects
        .iter()
        .find(|(folder, _)| Path::new(folder) == root);
    if let Some((_, state)) = this_project {
        for (name, entry) in &state.mcp_servers {
            project.add_server(name, entry);
        }
        for name in &state.disabled_mcpjson_servers {
            user.leave(
                &format!("your refusal of the server {name} in .mcp.json"),
                "`redraft trust` starts all of that file's servers, so mark it `\"disabled\": true` there first",
            );
        }
        for name in &state.disabled_mcp_servers {
            if project
                .servers
                .remove(name)
                .or(user.servers.remove(name))
                .is_some()
            {
                user.leave(
                    &format!("the MCP server {name}"),
                    "it is turned off in this project",
                );
            }
        }
    }
    Ok(())
}

fn take_settings(
    settings: Settings,
    path: &Path,
    folders: &Folders,
    found: &mut Found,
    overrides: &mut Overrides,
) {
    let Settings { permissions, .. } = settings;
    let mut other = Vec::from_iter(settings.other.into_keys());
    other.extend(
        permissions
            .other
            .keys()
            .map(|key| format!("permissions.{key}")),
    );
    other.extend(settings.env.keys().map(|key| format!("env.{key}")));
    found.add_source(path, other);

    overrides.is_rerouted |= REROUTING
        .iter()
        .any(|name| settings.env.contains_key(*name));
    overrides.has_no_hooks |= settings.disable_all_hooks;
    if let Some(name) = settings.model.filter(|name| name != "default") {
        found.model = model_id(&name, folders).map(|id| Model {
            provider: "anthropic".into(),
            id,
            endpoint: None,
        });
        if found.model.is_none() {
            found.leave(
                &format!("the model {name}"),
                "redraft does not know that name",
            );
        }
    }
    found.set_effort(settings.effort_level);
    found.has_vim_keys |= settings.editor_mode.as_deref() == Some("vim");
    add_hooks(found, settings.hooks);

    match permissions.default_mode.as_deref() {
        None | Some("default") => {}
        Some("plan") => found.starts_by_planning = true,
        Some(mode) => found.leave_mode(&format!("the mode {mode}")),
    }
    for (decision, rules) in [
        (Decision::Allow, permissions.allow),
        (Decision::Ask, permissions.ask),
        (Decision::Deny, permissions.deny),
    ] {
        for rule in rules {
            take_rule(decision, rule.trim(), found);
        }
    }
}

/// A name such as `opus` stands for the newest model of that family.
fn model_id(name: &str, folders: &Folders) -> Option<String> {
    let name = name.trim_end_matches("[1m]");
    if name.starts_with("claude-") {
        return Some(name.into());
    }
    let catalogue = Catalogue::load(folders);
    let family = catalogue
        .ids_of("anthropic")
        .filter(|id| ModelName::of(id).words == ["claude", name]);
    family
        .max_by_key(|id| ModelName::of(id).version)
        .map(String::from)
}

fn take_rule(decision: Decision, rule: &str, found: &mut Found) {
    let (tool, inside) = match rule.strip_suffix(')').and_then(|rule| rule.split_once('(')) {
        Some((tool, inside)) => (tool, inside),
        None => (rule, "*"),
    };
    let why = match (tool, decision) {
        // redraft's deny rules know a last `:*`, by which they catch as much as Claude Code's do.
        ("Bash", Decision::Deny) => return add_rule(found, decision, inside),
        ("Bash", _) => {
            let pattern = inside.strip_suffix(":*").map(|start| format!("{start} *"));
            return add_rule(found, decision, pattern.as_deref().unwrap_or(inside));
        }
        ("WebSearch", Decision::Deny) => {
            found.forbids_search = true;
            return;
        }
        ("Read", Decision::Deny) => "name the file in .redraftignore",
        (_, Decision::Deny) => match tool.strip_prefix("mcp__") {
            Some(name) => {
                let (server, tool) = name.split_once("__").unwrap_or((name, "*"));
                return found.rules.denied_tools.push(DeniedTool {
                    rule: rule.into(),
                    server: Some(server.into()),
                    name: format!("{server}_{tool}"),
                });
            }
            None => "redraft's rules are for commands; use a mode or a before_tool hook",
        },
        _ => "redraft's rules are for commands",
    };
    leave_rule(found, decision, rule, why);
}
