//! Lists the variables by which programs find a proxy.

use std::ffi::OsString;

use crate::config::variable;

/// The last few win over a proxy in the tool's own settings, which the sandbox could not reach.
const ADDRESS: [&str; 13] = [
    "http_proxy",
    "HTTP_PROXY",
    "https_proxy",
    "HTTPS_PROXY",
    "all_proxy",
    "ALL_PROXY",
    "grpc_proxy",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "YARN_HTTPS_PROXY",
    "CARGO_HTTP_PROXY",
    "GLOBAL_AGENT_HTTP_PROXY",
    "GLOBAL_AGENT_HTTPS_PROXY",
];
const EXCEPTIONS: [&str; 4] = [
    "no_proxy",
    "NO_PROXY",
    "npm_config_noproxy",
    "GLOBAL_AGENT_NO_PROXY",
];
/// Commands reach each other's servers directly.
const LOOPBACK: &str = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";

/// These are set unless the user has set them.
const DEFAULTS: [(&str, &str); 15] = [
    ("NODE_USE_ENV_PROXY", "1"),
    ("ELECTRON_GET_USE_PROXY", "1"),
    // A package manager would give up within a minute, while the user has not yet seen the question.
    ("PIP_DEFAULT_TIMEOUT", "3600"),
    ("UV_HTTP_TIMEOUT", "3600"),
    ("UV_HTTP_CONNECT_TIMEOUT", "3600"),
    ("CARGO_HTTP_TIMEOUT", "3600"),
    ("npm_config_fetch_timeout", "3600000"),
    // Nobody wants a question for the sake of a check for updates, or of telemetry.
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    ("npm_config_update_notifier", "false"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("DO_NOT_TRACK", "1"),
    ("CHECKPOINT_DISABLE", "1"),
    ("NEXT_TELEMETRY_DISABLED", "1"),
    ("DOTNET_CLI_TELEMETRY_OPTOUT", "1"),
    ("NG_CLI_ANALYTICS", "false"),
];

pub fn leading_to(address: &str, port: u16) -> Vec<(&'static str, OsString)> {
    let mut variables = Vec::from(ADDRESS.map(|name| (name, OsString::from(address))));
    variables.extend(EXCEPTIONS.map(|name| (name, LOOPBACK.into())));
    let defaults = DEFAULTS
        .into_iter()
        .filter(|(name, _)| variable(name).is_none());
    variables.extend(defaults.map(|(name, value)| (name, value.into())));
    variables.push(("JAVA_TOOL_OPTIONS", for_java(port).into()));
    variables
}

/// Java reads no variable for a proxy, and Maven heeds Java's properties only when it is told to.
fn for_java(port: u16) -> String {
    let mut options = Vec::from_iter(variable("JAVA_TOOL_OPTIONS"));
    for scheme in ["http", "https"] {
        options.push(format!(
            "-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={port}"
        ));
    }
    options.push("-Daether.connector.http.useSystemProperties=true".into());
    if cfg!(target_os = "macos") {
        // Java would reach loopback as ::ffff:127.0.0.1, which the sandbox there does not take for it.
        options.push("-Djava.net.preferIPv4Stack=true".into());
    }
    options.join(" ")
}
