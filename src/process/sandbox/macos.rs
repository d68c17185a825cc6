//! Confines a command on macOS, with Seatbelt through `sandbox-exec`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::process::access::{Access, Network, Purpose, temporary_folders};

const LAUNCHER: &str = "/usr/bin/sandbox-exec";

/// What is not listed is refused, such as the clipboard, Apple events, opening an
/// application, writing preferences and signalling the user's processes. The services are those for
/// users' names, temporary folders, logs, notifications and reading preferences.
const FOR_ALL: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(allow user-preference-read)
(allow ipc-posix-shm-read*)
(allow file-read* file-map-executable)
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(deny file-read-data (regex #"^/dev/ttys"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.logd")
  (global-name "com.apple.system.logger")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.cfprefsd.agent"))
"#;
/// These two calls, F_MAKECOMPRESSED and F_TRANSFEREXTENTS, change a file that is open only for
/// reading. Neither the default nor a rule on writing covers them.
const NO_CHANGES_BY_READERS: &str = "(deny system-fcntl (fcntl-command 80 110))\n";
/// Python's process pools need semaphores and shared memory, Java the power management and one
/// sysctl that looks like a write, and watchers the file system's events.
const FOR_BUILDS: &str = r#"(allow ipc-posix-sem ipc-posix-shm*)
(allow system-socket)
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup (global-name "com.apple.PowerManagement.control") (global-name "com.apple.FSEvents"))
"#;

/// The system gives this extension to a sandbox for each terminal that it has opened itself.
const OWN_TERMINALS: &str = r#"(allow pseudo-tty)
(allow file-write* file-ioctl (literal "/dev/ptmx") (literal "/dev/tty"))
(allow file-read-data file-write* file-ioctl
    (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
"#;

/// The loader reads the root folder, and the cache that holds the system's libraries.
const ONLY_LISTED_READS: &str = r#"(deny file-read-data)
(allow file-read-data (literal "/") (literal "/dev/null") (literal "/dev/urandom")
    (subpath "/dev/fd") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/private/var/db"))
"#;

const LOOPBACK: &str = r#"(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"#;

const INTERNET: &str = r#"(allow network* (local ip "*:*") (remote ip "*:*"))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
"#;
/// Go programs and others have the system check a server's certificate.
const CERTIFICATES: &str = "(allow mach-lookup (global-name \"com.apple.trustd.agent\"))\n";
/// These look up names and proxies, and check certificates.
const NETWORK_SERVICES: &str = r#"(allow mach-lookup
  (global-name "com.apple.dnssd.service")
  (global-name "com.apple.networkd")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.trustd.agent")
  (global-name "com.apple.ocspd"))
"#;

#[cfg(target_os = "macos")]
pub fn is_available() -> bool {
    Path::new(LAUNCHER).is_file()
}

/// The ports that were listened on before the first sandboxed command, which makes them the user's.
/// Returns `None` if they cannot be listed.
#[cfg(target_os = "macos")]
pub fn users_ports() -> Option<&'static [u16]> {
    static PORTS: std::sync::LazyLock<Option<Vec<u16>>> = std::sync::LazyLock::new(|| {
        listening_in(&output_of("/usr/sbin/netstat", &["-an", "-p", "tcp"])?)
    });
    PORTS.as_deref()
}

/// Returns an assignment of a `PATH` in which Apple's git itself comes before its stand-in in
/// `/usr/bin`. The stand-in keeps a cache in the temporary folder, which a command that only looks
/// cannot reach.
#[cfg(target_os = "macos")]
pub fn path_for_looking() -> Option<&'static OsString> {
    static PATH: std::sync::LazyLock<Option<OsString>> = std::sync::LazyLock::new(|| {
        // Without the developer tools, xcrun would open a window that offers to install them.
        output_of("/usr/bin/xcode-select", &["--print-path"])?;
        let git = output_of("/usr/bin/xcrun", &["--find", "git"])?;
        before_stand_ins(Path::new(git.trim()).parent()?, &std::env::var_os("PATH")?)
    });
    PATH.as_ref()
}

#[cfg(unix)]
fn before_stand_ins(tools: &Path, path: &std::ffi::OsStr) -> Option<OsString> {
    let mut folders = Vec::from_iter(std::env::split_paths(path));
    let place = folders
        .iter()
        .position(|folder| folder == Path::new("/usr/bin"))?;
    folders.insert(place, tools.into());
    let mut assignment = OsString::from("PATH=");
    assignment.push(std::env::join_paths(folders).ok()?);
    Some(assignment)
}

#[cfg(target_os = "macos")]
fn output_of(program: &str, arguments: &[&str]) -> Option<String> {
    let output = std::process::Command::new(program)
        .args(arguments)
        .output()
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).into())
}

fn listening_in(netstat: &str) -> Option<Vec<u16>> {
    if !netstat.contains("Local Address") {
        return None;
    }
    let port = |line: &str| {
        line.split_whitespace()
            .nth(3)?
            .rsplit('.')
            .next()?
            .parse::<u16>()
            .ok()
    };
    let listening = netstat.lines().filter(|line| line.contains("LISTEN"));
    Some(listening.filter_map(port).collect())
}

/// A profile in the making. The last rule that fits decides.
#[derive(Default)]
struct Profile {
    text: String,
    /// Paths go as parameters, so that none is read as the profile's text.
    parameters: Vec<OsString>,
}

impl Profile {
    fn add_for_paths(&mut self, rule: &str, paths: &[PathBuf]) {
        for path in paths {
            self.add(rule, "subpath", path);
        }
    }

    fn add(&mut self, rule: &str, filter: &str, path: &Path) {
        let name = format!("P{}", self.parameters.len());
        self.text += &format!("({rule} ({filter} (param \"{name}\")))\n");
        let mut parameter = OsString::from(format!("-D{name}="));
        parameter.push(path);
        self.parameters.push(parameter);
    }

    /// A rule goes by a path, so to rename a folder above a closed one would open that.
    fn keep_in_place(&mut self, access: &Access) {
        let closed = [
            &access.git_programs,
            &access.unwritable,
            &access.unreadable,
            &access.unreadable_in_home,
            &access.hidden_paths,
        ];
        let mut places: BTreeSet<&Path> = closed
            .into_iter()
            .flatten()
            .flat_map(|path| path.ancestors())
            .collect();
        places.retain(|place| {
            access
                .writable
                .iter()
                .chain(&access.stage)
                .any(|open| place.starts_with(open))
        });
        for place in places {
            self.add("deny file-write-unlink", "literal", place);
        }
    }

    fn add_network(&mut self, access: &Access, users_ports: Option<&[u16]>) {
        if access.network != Network::Private {
            self.text += NETWORK_SERVICES;
        }
        if access.network == Network::Open {
            self.text += "(allow network*)\n";
            return;
        }
        if access.purpose == Purpose::Look {
            return;
        }
        // The user's ssh-agent and tmux keep their sockets in the shared temporary folders.
        let is_shared = |folder: &Path| {
            let mut shared = temporary_folders()
                .into_iter()
                .flat_map(dunce::canonicalize);
            shared.any(|shared| shared == folder)
        };
        let mut own_folders = access.writable.clone();
        own_folders.retain(|folder| !is_shared(folder));
        own_folders.extend(access.stage.clone());
        self.add_for_paths("allow network*", &own_folders);

        if access.network == Network::Shared {
            self.text += INTERNET;
            return;
        }
        if let Some(users_ports) = users_ports {
            self.text += LOOPBACK;
            for port in users_ports {
                self.text += &format!("(deny network-outbound (remote ip \"localhost:{port}\"))\n");
            }
        }
        if access.proxy.is_some() {
            self.text += CERTIFICATES;
        }
        for port in access.ports.iter().chain(&access.proxy) {
            self.text += &format!("(allow network-outbound (remote ip \"localhost:{port}\"))\n");
        }
    }
}

pub fn launcher(access: &Access, users_ports: Option<&[u16]>) -> Vec<OsString> {
    let mut profile = Profile::default();
    match access.purpose {
        Purpose::Anything => profile.text += "(version 1)\n(allow default)\n",
        Purpose::Work => profile.text.extend([FOR_ALL, FOR_BUILDS, OWN_TERMINALS]),
        Purpose::Look => {
            profile.text.extend([FOR_ALL, ONLY_LISTED_READS]);
            profile.add_for_paths("allow file-read-data", &access.readable);
        }
    }
    profile.text += NO_CHANGES_BY_READERS;
    profile.add_network(access, users_ports);
    profile.add_for_paths("allow file-write*", &access.writable);
    profile.add_for_paths("deny file-write*", &access.git_programs);
    profile.add_for_paths("deny file-write*", &access.unwritable);
    profile.add_for_paths("deny file-read-data", &access.all_unreadable());
    profile.add_for_paths("allow file-read-data", &access.borrowed);
    profile.add_for_paths("allow file-read-data file-write*", &access.stage);
    profile.add_for_paths("deny file-read-data file-write*", &access.hidden_paths);
    profile.keep_in_place(access);

    let mut words = vec![OsString::from(LAUNCHER)];
    words.extend(profile.parameters);
    words.extend(["-p".into(), profile.text.into(), "--".into()]);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn work() -> Access {
        Access {
            purpose: Purpose::Work,
            writable: vec!["/a\")".into()],
            unwritable: vec!["/a/own".into()],
            network: Network::Private,
            ports: vec![5432],
            ..Access::for_anything()
        }
    }

    fn profile(users_ports: Option<&[u16]>) -> String {
        let words = launcher(&work(), users_ports);
        words[words.len() - 2].to_str().unwrap().into()
    }

    #[test]
    fn a_path_is_a_parameter_and_what_is_closed_comes_last() {
        assert_eq!(launcher(&work(), None)[2..4], ["-DP1=/a\")", "-DP2=/a/own"]);
        assert!(profile(None).ends_with("(deny file-write* (subpath (param \"P2\")))\n"));
    }

    #[test]
    fn the_proxy_is_open_and_the_home_is_closed() {
        let access = Access {
            proxy: Some(4000),
            unreadable_in_home: vec!["/me/.ssh".into()],
            ..work()
        };
        let words = launcher(&access, Some(&[4000]));
        assert!(words.contains(&"-DP3=/me/.ssh".into()));
        let text = words[words.len() - 2].to_str().unwrap();
        assert!(
            text.lines()
                .rfind(|line| line.contains(":4000"))
                .unwrap()
                .starts_with("(allow")
        );
        assert!(text.ends_with("(deny file-read-data (subpath (param \"P3\")))\n"));
    }

    #[test]
    fn what_is_closed_cannot_be_moved_away_or_changed_by_a_reader() {
        let access = Access {
            writable: vec!["/r/.git".into()],
            git_programs: vec!["/r/.git/hooks".into()],
            ..work()
        };
        let words = launcher(&access, None);
        let text = words[words.len() - 2].to_str().unwrap();
        let pinned = text.matches("(deny file-write-unlink (literal").count();
        let parameters = &words[words.len() - 3 - pinned..words.len() - 3];
        assert_eq!(parameters, ["-DP4=/r/.git", "-DP5=/r/.git/hooks"]);
        assert!(text.contains(NO_CHANGES_BY_READERS));
    }

    #[cfg(unix)]
    #[test]
    fn apples_git_comes_before_its_stand_in_and_after_the_users_own() {
        let path = before_stand_ins("/tools".as_ref(), "/opt/bin:/usr/bin:/bin".as_ref());
        assert_eq!(path.unwrap(), "PATH=/opt/bin:/tools:/usr/bin:/bin");
    }

    #[test]
    fn all_is_refused_that_is_not_listed() {
        let text = profile(None);
        assert!(text.starts_with("(version 1)\n(deny default)\n"));
        for never in [
            "(allow default",
            "pasteboard",
            "user-preference-write",
            "appleevent",
            "launchservices",
            "SecurityServer",
            "(allow network*)",
        ] {
            assert!(!text.contains(never), "{never}");
        }
        assert_eq!(text.matches('(').count(), text.matches(')').count());
    }

    #[test]
    fn loopback_is_open_but_for_the_ports_that_the_user_has_not_named() {
        let netstat = "Proto Recv-Q Send-Q  Local Address  Foreign Address  (state)\n\
                       tcp4 0 0 127.0.0.1.5432 *.* LISTEN\n\
                       tcp6 0 0 *.6379 *.* LISTEN\n\
                       tcp4 0 0 10.0.0.2.50000 10.0.0.3.443 ESTABLISHED\n";
        let ports = listening_in(netstat).unwrap();
        assert_eq!(ports, [5432, 6379]);
        let text = profile(Some(&ports));
        let last_rule = |port: &str| text.lines().rfind(|line| line.contains(port)).unwrap();
        assert!(
            last_rule(":6379").starts_with("(deny") && last_rule(":5432").starts_with("(allow")
        );

        assert_eq!(listening_in(""), None);
        assert!(!profile(None).contains("localhost:*"));
    }
}
