//! Picks the secrets out of settings: variables, `.env` files, and the files of credentials that
//! tools keep.

use percent_encoding::percent_decode_str;

use super::names::Naming;
use super::values::{is_placeholder, is_word, looks_like_password, looks_random};
use super::{joined, private_keys, shapes, syntax};
use crate::text::{is_among, span, with_replacements};

/// A shorter value would be masked all over ordinary text.
const MIN_BYTES: usize = 4;
/// With no name to speak for it, a value has to be this long.
const MIN_UNNAMED_BYTES: usize = 20;
/// These are settings or stand-ins under any name.
const NEVER_SECRET: &str = "true false null none nil undefined enabled disabled empty required \
    optional password secret token changeme example test dummy default localhost admin root guest user";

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
    // A header names its scheme before the credential.
    let value = match value.split_once(' ') {
        Some(("Bearer" | "Basic" | "Token" | "token", credential)) => credential,
        _ => value,
    };
    let by_shape = joined(shapes::find(value), value).into_iter();
    let mut values = Vec::from_iter(by_shape.map(|found| span(value, found.range).to_owned()));
    values.extend(in_address(name, value, origin));
    // A line that is a value alone belongs to the name above it, or to the file's.
    let naming = match origin {
        Origin::PlaceForSecrets if name.is_empty() && !value.contains([':', '#', '[', '<']) => {
            Naming::NearCredential
        }
        _ => Naming::of(name),
    };
    let mut inner = Vec::new();
    if !value.contains("://") && !value.contains("PRIVATE KEY") && is_secret(naming, value, origin)
    {
        values.extend(value.lines().map(|line| line.trim().to_owned()));
    } else {
        inner = inside(value);
    }
    values.dedup();
    let name = if name.is_empty() { "value" } else { name };
    let all = values
        .iter()
        .map(|value| (name, value.as_str()))
        .chain(inner);
    let all = all.filter(|(_, value)| could_be_secret(value));
    all.map(|(name, value)| Secret::new(name, value, place))
        .collect()
}

/// The secrets in a file of settings. A line that is commented out counts too, since that is where
/// people keep the key of another stage.
pub fn in_file(text: &str, origin: Origin, place: &str) -> Vec<Secret> {
    let mut settings = syntax::settings_in(text);
    // The lines of a certificate are random too, and public.
    if text.contains("-----BEGIN") {
        settings.retain(|(name, _)| !name.is_empty());
    }
    let mut secrets = keys_in(text, place);
    for (name, value) in settings {
        secrets.extend(in_setting(&name, &value, origin, place));
    }
    // A line may have a secret before its first `=`, as a section of git's settings does.
    for line in text.lines() {
        let passwords = shapes::address_passwords(line).map(|range| span(line, range));
        for value in passwords.chain(in_pgpass(line)) {
            if could_be_secret(value) {
                secrets.push(Secret::new("password", value, place));
            }
        }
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
    let mut removals = Vec::new();
    for password in shapes::address_passwords(text) {
        let user = span(text, ..password.start)
            .rfind("://")
            .map(|at| at + "://".len());
        let host = span(text, password.end..)
            .find('@')
            .map(|at| password.end + at + 1);
        if let (Some(user), Some(host)) = (user, host) {
            removals.push((user..host, ""));
        }
    }
    with_replacements(text, removals)
}

fn is_secret(naming: Naming, value: &str, origin: Origin) -> bool {
    let is_random = looks_random(value) && !value.contains(' ');
    let is_path = ["/", "./", "../", "~/"]
        .iter()
        .any(|start| value.starts_with(start));
    match naming {
        Naming::Credential => is_random || !is_path,
        Naming::Secret => is_random || !(is_path || is_choice(value)),
        Naming::NearCredential => !is_path && (is_random || looks_like_password(value)),
        Naming::NearSecret => !is_path && is_random,
        Naming::Plain if origin == Origin::PlaceForSecrets => {
            let is_host = value
                .rsplit_once('.')
                .is_some_and(|(_, last)| is_word(last));
            let has_parts =
                value.contains(['@', ':', ';', ',']) || value.trim_end_matches('=').contains('=');
            is_random && value.len() >= MIN_UNNAMED_BYTES && !is_path && !is_host && !has_parts
        }
        Naming::Plain | Naming::Public => false,
    }
}

/// Whether this picks an option or sets a limit, as in `AUTH=basic` and `MAX_TOKENS=4096`.
fn is_choice(value: &str) -> bool {
    (value.len() <= 10 && is_word(value)) || value.parse::<u32>().is_ok()
}

pub fn could_be_secret(value: &str) -> bool {
    value.len() >= MIN_BYTES
        && !is_placeholder(value)
        && !is_among(&value.to_lowercase(), NEVER_SECRET)
}

/// The secrets among the settings that one text strings together, as `user=app;password=…` does.
fn inside(text: &str) -> Vec<(&str, &str)> {
    let is_netrc = text.trim_start().starts_with("password ") || text.contains("login ");
    let is_setting = |&(name, signs, value): &(&str, &str, &str)| {
        let is_given = signs.contains(['=', '>']) || (is_netrc && name == "password");
        let is_set_off = signs.contains([':', '"', '\'']);
        let is_closing_tag = name.starts_with('/') && signs.starts_with('>');
        let naming = Naming::of(name);
        naming >= Naming::Secret
            && !is_closing_tag
            && !signs.contains([';', '&', ',', '<', '{'])
            && (is_given || looks_like_password(value) || (is_set_off && !is_choice(value)))
            && is_secret(naming, value, Origin::Elsewhere)
    };
    let settings = syntax::neighbours(text).into_iter().filter(is_setting);
    settings.map(|(name, _, value)| (name, value)).collect()
}

/// A line of `.pgpass` is `HOST:PORT:DATABASE:USER:PASSWORD`.
fn in_pgpass(line: &str) -> Option<&str> {
    let [_, port, _, _, password] = *Vec::from_iter(line.splitn(5, ':')) else {
        return None;
    };
    (!line.contains([' ', '=']) && (port == "*" || port.parse::<u16>().is_ok())).then_some(password)
}

/// Each secret of an address comes as it is written there, and as it is meant.
fn in_address(name: &str, address: &str, origin: Origin) -> Vec<String> {
    let mut parts =
        Vec::from_iter(shapes::address_passwords(address).map(|range| span(address, range)));
    if parts.is_empty() {
        parts.extend(password_in_loose_address(name, address));
    }
    if address.contains("://") {
        let (path, query) = address.split_once('?').unwrap_or((address, ""));
        let pairs = query.split('&').filter_map(|pair| pair.split_once('='));
        let is_key =
            |name: &str| Naming::of(name) >= Naming::Secret || is_among(name, "sig signature");
        parts.extend(
            pairs
                .filter(|(name, _)| is_key(name))
                .map(|(_, value)| value),
        );
        // A webhook has its secret in the path, and so has a channel of conda's.
        let has_secret_path = (origin == Origin::PlaceForSecrets
            && Naming::of(name) != Naming::Public)
            || name.to_lowercase().contains("hook")
            || path.contains("/t/");
        let is_token =
            |part: &&str| has_secret_path && part.len() >= MIN_UNNAMED_BYTES && looks_random(part);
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

/// Drivers take a slash in a password, and Go's for MySQL an address with no scheme. Bundler keeps
/// `USER:PASSWORD` under the name of a host.
fn password_in_loose_address<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let (user, rest) = value
        .split_once("://")
        .map_or(value, |(_, rest)| rest)
        .split_once(':')?;
    if user.contains(['/', ' ']) {
        return None;
    }
    if name.starts_with("BUNDLE_") && name.contains("__") && !value.contains("://") {
        return Some(rest);
    }
    let (password, host) = rest.rsplit_once('@')?;
    let is_port = password.split('/').next()?.parse::<u16>().is_ok();
    let is_address = value.contains("://") || host.contains('/');
    (is_address && !is_port && !password.contains(' ')).then_some(password)
}
