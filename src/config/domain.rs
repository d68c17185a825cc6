//! Defines the patterns of `sandbox.domains`, and the one spelling of a host that they are matched on.

use std::fmt;

use serde::Deserialize;
use url::Host;

/// One entry of `sandbox.domains`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Domain {
    Any,
    Exact(Host),
    /// This is every name below one, and not that name itself.
    Below(String),
}

/// This error holds a text that is not a domain.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "\"{0}\" must be a host alone, with no scheme, port or path, such as \"example.com\" or \"*.example.com\""
)]
pub struct InvalidDomain(String);

/// Reads a host in any case, with a last dot, and with an address in any of its notations.
pub fn parse_host(text: &str) -> Option<Host> {
    let host = Host::parse(text.strip_suffix('.').unwrap_or(text)).ok()?;
    let is_in_name =
        |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    let is_label = |label: &str| !label.is_empty() && label.chars().all(is_in_name);
    match &host {
        Host::Domain(name) if name.len() > 253 || !name.split('.').all(is_label) => None,
        _ => Some(host),
    }
}

impl Domain {
    pub fn covers(&self, host: &Host) -> bool {
        match (self, host) {
            (Self::Any, _) => true,
            (Self::Exact(exact), _) => exact == host,
            (Self::Below(parent), Host::Domain(name)) => name
                .strip_suffix(parent)
                .is_some_and(|start| start.ends_with('.')),
            (Self::Below(_), _) => false,
        }
    }
}

impl TryFrom<String> for Domain {
    type Error = InvalidDomain;

    fn try_from(text: String) -> Result<Self, InvalidDomain> {
        let pattern = text.trim();
        let domain = if pattern == "*" {
            Some(Self::Any)
        } else if let Some(parent) = pattern.strip_prefix("*.") {
            match parse_host(parent) {
                Some(Host::Domain(parent)) => Some(Self::Below(parent)),
                _ => None,
            }
        } else {
            parse_host(pattern).map(Self::Exact)
        };
        domain.ok_or(InvalidDomain(text))
    }
}

impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Exact(host) => write!(f, "{host}"),
            Self::Below(parent) => write!(f, "*.{parent}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_its_hosts_however_they_are_spelled() {
        for (pattern, host, expected) in [
            ("Shop.test", "SHOP.test.", true),
            ("shop.test", "a.shop.test", false),
            ("*.shop.test", "a.b.shop.test", true),
            ("*.shop.test", "shop.test", false),
            ("*.shop.test", "workshop.test", false),
            ("*.shop.test", "a.shop.test.other.test", false),
            ("bücher.test", "xn--bcher-kva.test", true),
            ("192.0.2.1", "0xc0.0.513", true),
            ("*", "[2001:db8::1]", true),
        ] {
            let domain = Domain::try_from(pattern.to_owned()).unwrap();
            assert_eq!(
                domain.covers(&parse_host(host).unwrap()),
                expected,
                "{pattern} {host}"
            );
        }
    }

    #[test]
    fn what_could_never_match_is_refused() {
        for text in [
            "",
            "https://shop.test",
            "shop.test:443",
            "shop.test/a",
            "*shop.test",
            "a.*.test",
            ".shop.test",
            "a, b",
            "a\0",
            "[fe80::1%eth0]",
        ] {
            assert!(Domain::try_from(text.to_owned()).is_err(), "{text}");
        }
    }
}
