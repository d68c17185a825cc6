//! Tells from a failed command's output whether the sandbox blocked it.
//!
//! A sandbox refuses with ordinary errors, so words alone prove nothing. It is blamed only for a
//! path or a port that the user could reach and the command could not. The proxy says itself which
//! hosts it has refused.

use std::path::{Path, PathBuf};

use crate::disk;
use crate::effect::{Block, Opening};
use crate::files::resolve;
use crate::process::{self, Access, Network, Purpose, existing_ancestor, sandbox};
use crate::text::span;

const FILE_REFUSED: [&str; 6] = [
    "permission denied",
    "operation not permitted",
    "read-only file system",
    "resource busy",
    "eacces",
    "erofs",
];

/// Only a system that cannot have the proxy needs these, since a command there gets no socket at all.
const NO_NAME_LOOKUP: [&str; 6] = [
    "resolve host",
    "failure in name resolution",
    "eai_again",
    "failed to lookup address",
    "dial tcp: lookup",
    "unknownhostexception",
];

const NOT_CONNECTED: [&str; 4] = [
    "connection refused",
    "econnrefused",
    "failed to connect",
    "couldn't connect",
];
const CALL_REFUSED: [&str; 2] = ["operation not permitted", "eperm"];
const OF_SOCKETS: [&str; 3] = ["socket", "listen", "connect"];
const NO_TERMINAL: [&str; 3] = ["out of pty", "openpty", "/dev/ptmx"];
const OF_FAILURE: [&str; 5] = ["failed", "unable", "could not", "cannot", "error:"];

/// Many programs name the path in one line, and give the cause up to this many lines below.
const LINES_TO_CAUSE: usize = 3;

/// A command that has failed while it was confined.
pub struct Failure<'a> {
    pub command: &'a str,
    pub output: &'a str,
    pub folder: &'a Path,
    pub access: &'a Access,
    /// Whether it ran in a container, and so had sockets and terminals of its own.
    pub was_contained: bool,
    /// Whether a connection was refused while it ran, where that is known.
    pub failed_to_connect: Option<bool>,
    /// Whether all its programs only look, so that it cannot have written or connected.
    pub only_looks: bool,
}

impl Failure<'_> {
    /// Returns the last block that the output shows. This looks at the disk, so it blocks.
    pub fn block(&self) -> Option<Block> {
        let lines: Vec<&str> = self.output.lines().collect();
        let shown = (0..lines.len()).rev().find_map(|at| {
            let above = &lines[at.saturating_sub(LINES_TO_CAUSE)..at];
            self.file_block(lines[at], above)
                .or_else(|| self.other_block(lines[at], above))
        });
        // A client such as `curl -s` fails without a word.
        if shown.is_none() && self.failed_to_connect == Some(true) && !self.only_looks {
            return self.port_block(ports_in(self.command));
        }
        shown
    }

    /// A search for one of these signs prints it too, which is no sign.
    fn shows(&self, line: &str, signs: &[&str]) -> bool {
        let line = line.to_lowercase();
        signs
            .iter()
            .any(|sign| line.contains(sign) && !self.command.to_lowercase().contains(sign))
    }

    fn file_block(&self, line: &str, above: &[&str]) -> Option<Block> {
        if !self.shows(line, &FILE_REFUSED) {
            return None;
        }
        let mut named = paths_in(line);
        if named.is_empty() {
            let failures = above.iter().filter(|line| self.shows(line, &OF_FAILURE));
            named.extend(failures.flat_map(|line| paths_in(line)));
        }
        if named.is_empty()
            && !self.access.lets_write(self.folder)
            && self.access.purpose == Purpose::Work
        {
            // A file in the command's own folder is named without a slash.
            named.push(".");
        }
        let context = format!("{} {line}", above.join(" ")).to_lowercase();
        let is_about_folder = ["mkdir", "makedirs", "directory"]
            .iter()
            .any(|word| context.contains(word));
        let mut paths = named
            .into_iter()
            .filter_map(|path| resolve(self.folder, path.as_ref()).ok());
        paths.find_map(|path| self.block_at(&path, is_about_folder))
    }

    fn block_at(&self, path: &Path, is_about_folder: bool) -> Option<Block> {
        let shown = path.display();
        if is_socket(path) {
            let block = Block {
                what: format!("connecting to {shown}"),
                opening: None,
            };
            return (self.access.network != Network::Open).then_some(block);
        }
        // A message often starts with the path of the program that prints it.
        if is_program(path) && self.access.lets_read(path) {
            return None;
        }
        let is_ordinary = path.is_file() || path.is_dir();
        if !self.access.lets_read(path) && is_ordinary && std::fs::File::open(path).is_ok() {
            return Some(Block {
                what: format!("reading {shown}"),
                opening: self.place_to_read(path).map(Opening::Readable),
            });
        }
        let existing = existing_ancestor(path)?;
        if self.access.lets_write(path)
            || (self.only_looks && self.access.purpose == Purpose::Work)
            || !disk::may_write_in(existing)
            || existing.starts_with("/proc")
            || existing.starts_with("/dev")
        {
            return None;
        }
        Some(match self.place_to_open(path, existing, is_about_folder) {
            Some(place) => Block {
                what: format!("writing to {}", place.display()),
                opening: Some(Opening::Folder(place)),
            },
            None => Block {
                what: format!("writing to {shown}"),
                opening: None,
            },
        })
    }

    /// A file of settings is opened alone. One that lies deeper belongs to a tool, which needs the rest too.
    fn place_to_read(&self, path: &Path) -> Option<PathBuf> {
        let mut closed = self.access.unreadable_in_home.iter();
        let entry = closed.find(|entry| path.starts_with(entry))?;
        let is_deep = path
            .strip_prefix(entry)
            .is_ok_and(|inside| inside.iter().count() > 1);
        Some(if is_deep { entry.clone() } else { path.into() })
    }

    /// The least that has to be writable for this path to be. There is none if that is too much.
    fn place_to_open(
        &self,
        path: &Path,
        existing: &Path,
        is_about_folder: bool,
    ) -> Option<PathBuf> {
        let home = std::env::home_dir().and_then(|home| dunce::canonicalize(home).ok());
        let is_too_wide = |folder: &Path| {
            self.access.contains_unwritable(folder)
                || home.as_ref().is_some_and(|home| home.starts_with(folder))
        };
        let parent = path.parent()?;
        let place = if path.is_dir() {
            path
        } else if !parent.exists() || (is_about_folder && !path.exists()) {
            path.ancestors()
                .find(|folder| folder.parent() == Some(existing))?
        } else if path.exists() && is_too_wide(parent) {
            path
        } else {
            parent
        };
        let can_open = self.access.purpose == Purpose::Work
            && !self.access.is_unwritable(path)
            && !is_too_wide(place);
        can_open.then(|| place.into())
    }

    fn other_block(&self, line: &str, above: &[&str]) -> Option<Block> {
        let block = |what: &str, opening| {
            Some(Block {
                what: what.into(),
                opening,
            })
        };
        if self.access.purpose == Purpose::Look || self.only_looks {
            return None;
        }
        if self.shows(
            line,
            &["\"no new privileges\" flag", "sudo.conf is owned by"],
        ) {
            return block("gaining privileges", None);
        }
        let has_own_sockets = self.was_contained || cfg!(target_os = "macos");
        if !has_own_sockets && self.shows(line, &NO_TERMINAL) {
            return block("opening a terminal", None);
        }
        if self.access.network == Network::Open {
            return None;
        }

        if self.access.network == Network::Private && self.failed_to_connect != Some(false) {
            if self.access.proxy.is_none() && self.shows(line, &NO_NAME_LOOKUP) {
                return block("reaching the network", Some(Opening::Network));
            }
            if self.shows(line, &NOT_CONNECTED) {
                return self.connection_block(line);
            }
        }
        let is_about_sockets = above.iter().chain([&line]).any(|line| {
            OF_SOCKETS
                .iter()
                .any(|word| line.to_lowercase().contains(word))
        });
        if !is_about_sockets || !self.shows(line, &CALL_REFUSED) {
            None
        } else if !self.was_contained && self.access.network == Network::Private {
            block("opening a socket", Some(Opening::Network))
        } else if !self.was_contained || !sandbox::allows_all_own_sockets() {
            block("opening a Unix socket", None)
        } else {
            None
        }
    }

    fn connection_block(&self, line: &str) -> Option<Block> {
        let mut named = ports_in(line);
        if named.is_empty() {
            named = ports_in(self.command);
            // A traceback has the address in another line than the error.
            named.extend(loopback_ports_in(self.output));
        }
        self.port_block(named)
    }

    fn port_block(&self, named: Vec<u16>) -> Option<Block> {
        let listening = process::users_listening_ports();
        let is_blocked = |port: &u16| {
            listening.contains(port) && !(self.was_contained && self.access.ports.contains(port))
        };
        let port = named.into_iter().find(is_blocked)?;
        Some(Block {
            what: format!("reaching your own port {port}"),
            opening: Some(if self.was_contained {
                Opening::Port(port)
            } else {
                Opening::Network
            }),
        })
    }
}

/// Finds what looks like a path. Its end is the next quote or colon, so that it may have spaces.
fn paths_in(line: &str) -> Vec<&str> {
    let pieces = line
        .split(['\'', '"', '`', '‘', '’', '(', ')'])
        .flat_map(|piece| piece.split(": "));
    let mut paths = Vec::new();
    for piece in pieces {
        let Some(slash) = piece.find('/') else {
            continue;
        };
        let start = span(piece, ..slash).rfind(' ').map_or(0, |blank| blank + 1);
        let path = span(piece, start..).trim_end_matches([':', ',', '.', ' ']);
        paths.push(path.trim_start_matches("unix://"));
    }
    paths
}

fn ports_in(text: &str) -> Vec<u16> {
    let mut ports = Vec::new();
    for before in [":", "port ", "port=", "-p ", "127.0.0.1/", "localhost/"] {
        for rest in text.split(before).skip(1) {
            ports.extend(leading_number(rest));
        }
    }
    ports
}

/// Finds the numbers that follow a name of the loopback, as in `('127.0.0.1', 5432)`.
fn loopback_ports_in(text: &str) -> Vec<u16> {
    let mut ports = Vec::new();
    for host in ["127.0.0.1", "localhost"] {
        for rest in text.split(host).skip(1) {
            let rest = rest.trim_start_matches(['\'', '"', ',', ':', ' ']);
            ports.extend(leading_number(rest));
        }
    }
    ports
}

fn leading_number(text: &str) -> Option<u16> {
    text.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

#[cfg(unix)]
fn is_socket(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    path.metadata()
        .is_ok_and(|found| found.file_type().is_socket())
}

#[cfg(unix)]
fn is_program(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata()
        .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_socket(_: &Path) -> bool {
    false
}

#[cfg(not(unix))]
fn is_program(_: &Path) -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_as_programs_print_them() {
        for (line, paths) in [
            (
                "bash: line 1: ../a b/c: Permission denied",
                &["../a b/c"][..],
            ),
            (
                "mkdir: cannot create directory ‘/x/y’: Permission denied",
                &["/x/y"],
            ),
            ("Error: EACCES: permission denied, open '/x/y'", &["/x/y"]),
            ("open /x/y: permission denied", &["/x/y"]),
            ("denied at unix:///run/d.sock: no", &["/run/d.sock"]),
            ("git@example.com: Permission denied (publickey).", &[]),
        ] {
            assert_eq!(paths_in(line), paths);
        }
    }

    #[test]
    fn ports_are_found_as_programs_print_them() {
        for (line, ports) in [
            (
                "curl: (7) Failed to connect to localhost port 5432 after 0 ms",
                &[5432][..],
            ),
            ("Error: connect ECONNREFUSED 127.0.0.1:6379", &[6379]),
            (
                "HTTPConnectionPool(host='localhost', port=80): refused",
                &[80],
            ),
            (
                "ConnectionRefusedError: [Errno 111] Connection refused",
                &[],
            ),
        ] {
            assert_eq!(ports_in(line), ports);
        }
    }
}
