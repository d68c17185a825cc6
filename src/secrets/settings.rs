//! Picks the secrets out of settings: variables, `.env` files, and the files of credentials that
//! tools keep.

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::names::{Naming, is_among};
use super::values::{is_placeholder, is_word, looks_random};
use super::{joined, private_keys, shapes};
use crate::text::span;

/// A shorter value would be masked all over ordinary text.
const MIN_BYTES: usize = 4;
/// With no name to speak for it, a value has to be this long.
const MIN_UNNAMED_BYTES: usize = 20;
/// These are settings or stand-ins under any name.
const NEVER_SECRET: &str = "true false null none nil undefined enabled disabled empty required \
    optional password secret token changeme example test dummy default localhost";

/// A value that is known to be secret.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret {
    pub name: String,
    pub value: String,
    /// This tells the user where it was found.
    pub place: String,
}

/// Where a setting comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// People put secrets here, so a random value is one under almost any name.
    PlaceForSecrets,
    /// A shell and a tool's settings have many random values that are only ids.
    Elsewhere,
}

impl Secret {
    pub fn new(name: &str, value: &str, place: &str) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            place: place.into(),
        }
    }

    /// Whether it could be an everyday word of the project, as the password `postgres` is.
    pub fn is_word(&self) -> bool {
        is_word(&self.value)
    }
}

/// The secrets in the value of one setting.
pub fn in_setting(name: &str, value: &str, origin: Origin, place: &str) -> Vec<Secret> {
    let value = value.trim();
    let mut values = Vec::new();
    for found in joined(shapes::find(value), value) {
        values.push(span(value, found.range).to_owned());
    }
    let naming = Naming::of(name);
    if value.contains("://") {
        let has_secret_path = origin == Origin::PlaceForSecrets && naming != Naming::Public;
        values.extend(in_address(value, has_secret_path));
    } else if !value.contains("PRIVATE KEY") {
        // A header names its scheme before the credential.
        let value = match value.split_once(' ') {
            Some(("Bearer" | "Basic" | "Token" | "token", credential)) => credential,
            _ => value,
        };
        if is_secret(naming, value, origin) {
            values.extend(value.lines().map(|line| line.trim().to_owned()));
        }
    }
    values.retain(|value| could_be_secret(value));
    values.dedup();
    let secret = |value: &String| Secret::new(name, value, place);
    values.iter().map(secret).collect()
}

/// The secrets in a file of settings. A line that is commented out counts too, since that is where
/// people keep the key of another stage.
pub fn in_file(text: &str, origin: Origin, place: &str) -> Vec<Secret> {
    let mut settings = Vec::new();
    match serde_json::from_str(text) {
        Ok(json @ Value::Object(_)) => add_json_settings("", &json, &mut settings),
        _ => settings = settings_in_lines(text),
    }
    let named = settings.iter();
    let mut secrets =
        Vec::from_iter(named.flat_map(|(name, value)| in_setting(name, value, origin, place)));
    // Git has an address in a section's name.
    let passwords = shapes::address_passwords(text).map(|range| span(text, range));
    let passwords = passwords.filter(|password| could_be_secret(password));
    secrets.extend(passwords.map(|password| Secret::new("password", password, place)));
    for found in joined(shapes::find(text), text) {
        secrets.push(Secret::new(found.name, span(text, found.range), place));
    }
    secrets
}

/// The lines of the private keys in a text. Once they are known, they are masked without their markers.
pub fn keys_in(text: &str, place: &str) -> Vec<Secret> {
    let lines = joined(private_keys::find(text), text).into_iter();
    let secrets = lines.map(|line| Secret::new(line.name, span(text, line.range), place));
    secrets
        .filter(|secret| looks_random(&secret.value))
        .collect()
}

/// The text without the user and the password of any address in it.
pub fn without_password(text: &str) -> String {
    let mut plain = String::new();
    let mut copied = 0;
    for password in shapes::address_passwords(text) {
        let user = span(text, ..password.start)
            .rfind("://")
            .map(|at| at + "://".len());
        let host = span(text, password.end..)
            .find('@')
            .map(|at| password.end + at + 1);
        if let (Some(user), Some(host)) = (user, host) {
            plain += span(text, copied..user);
            copied = host;
        }
    }
    plain + span(text, copied..)
}

fn is_secret(naming: Naming, value: &str, origin: Origin) -> bool {
    let is_random = looks_random(value) && !value.contains(' ');
    let is_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start));
    match naming {
        Naming::Credential | Naming::Secret => is_random || !is_path,
        Naming::Suggestive => is_random && !is_path,
        Naming::Plain if origin == Origin::PlaceForSecrets => {
            is_random && !is_path && value.len() >= MIN_UNNAMED_BYTES && !value.contains(['.', '@'])
        }
        Naming::Plain | Naming::Public => false,
    }
}

fn could_be_secret(value: &str) -> bool {
    value.len() >= MIN_BYTES
        && !is_placeholder(value)
        && !is_among(&value.to_lowercase(), NEVER_SECRET)
        // A limit or a lifetime is a short number.
        && value.parse::<u32>().ok().is_none_or(|number| number >= 1_000_000)
}

/// A webhook has its secret in the path.
fn in_address(address: &str, has_secret_path: bool) -> Vec<String> {
    let passwords = shapes::address_passwords(address);
    let mut parts = Vec::from_iter(passwords.map(|range| span(address, range)));
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        if Naming::of(name) >= Naming::Secret || is_among(name, "sig signature") {
            parts.push(value);
        }
    }
    if has_secret_path {
        let is_token = |part: &&str| part.len() >= MIN_UNNAMED_BYTES && looks_random(part);
        parts.extend(path.split('/').skip(3).filter(is_token));
    }
    let spellings = |part: &str| {
        [
            part.into(),
            percent_decode_str(part).decode_utf8_lossy().into(),
        ]
    };
    parts.into_iter().flat_map(spellings).collect()
}

fn add_json_settings(name: &str, json: &Value, settings: &mut Vec<(String, String)>) {
    match json {
        Value::String(value) => settings.push((name.into(), value.clone())),
        Value::Array(items) => {
            for item in items {
                add_json_settings(name, item, settings);
            }
        }
        Value::Object(fields) => {
            for (name, value) in fields {
                add_json_settings(name, value, settings);
            }
        }
        _ => {}
    }
}

/// Reads what `.env`, INI, TOML, YAML, XML and `.netrc` have in common. A strict parser would give up at
/// the first odd line, and so leave the rest unmasked.
fn settings_in_lines(text: &str) -> Vec<(String, String)> {
    let mut settings = Vec::new();
    let mut end = 0;
    for line in text.split_inclusive('\n') {
        end += line.len();
        let words = Vec::from_iter(line.split_whitespace());
        if is_among(
            words.first().unwrap_or(&""),
            "machine default login password",
        ) {
            let passwords = words.windows(2).filter(|pair| pair[0] == "password");
            settings.extend(passwords.map(|pair| (pair[0].into(), pair[1].into())));
        }
        let Some((name, value)) = split_setting(line) else {
            continue;
        };
        let below = span(text, end - value.len()..);
        let values = match quoted(below) {
            Some(inner) => vec![inner.into(), unescaped(inner)],
            None if let Some((element, _)) = value.split_once("</") => vec![element.into()],
            // Programs differ on whether a comment can follow a value with no space before it.
            None => {
                let whole = value.split(" #").next().unwrap_or_default().trim();
                let whole = whole.split("\t#").next().unwrap_or_default();
                vec![
                    whole.into(),
                    whole.split('#').next().unwrap_or_default().into(),
                ]
            }
        };
        settings.extend(values.into_iter().map(|value| (name.into(), value)));
    }
    settings
}

/// Returns the name, and all of the line from where the value starts.
fn split_setting(line: &str) -> Option<(&str, &str)> {
    let signs: &[&str] = if line.trim_start().starts_with('<') {
        &[">"]
    } else {
        &["=", ": "]
    };
    let at = signs.iter().filter_map(|sign| line.find(sign)).min()?;
    let before = span(line, ..at).trim_end().trim_end_matches(['"', '\'']);
    let is_in_name =
        |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    let before_name = before.trim_end_matches(is_in_name);
    let lead = before_name
        .trim()
        .trim_start_matches(['#', ';', '-'])
        .trim();
    // A sentence in a comment may have a colon too.
    let is_remark = line.trim_start().starts_with('#') && span(line, at..).starts_with(':');
    let is_setting = !is_remark && !lead.contains(' ');
    let value = span(line, at + 1..).trim_start_matches([' ', '\t']);
    is_setting.then_some((span(before, before_name.len()..), value))
}

/// What stands between the quote that starts this text and the one that closes it, maybe lines later.
fn quoted(text: &str) -> Option<&str> {
    let quote = text
        .chars()
        .next()
        .filter(|first| "\"'`".contains(*first))?;
    let inner = span(text, 1..);
    let is_escaped = |at: usize| quote == '"' && span(inner, ..at).ends_with('\\');
    let mut ends = inner.match_indices(quote).map(|(at, _)| at);
    Some(span(inner, ..ends.find(|&at| !is_escaped(at))?))
}

fn unescaped(text: &str) -> String {
    let escapes = [("\\n", "\n"), ("\\\"", "\""), ("\\$", "$"), ("\\\\", "\\")];
    let mut plain = text.to_owned();
    for (escape, meant) in escapes {
        plain = plain.replace(escape, meant);
    }
    plain
}
