//! Gives a test a network of its own, with a site in it, so that no name and no packet leaves the machine.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::support::*;

const IS_INSIDE: &str = "REDRAFT_TEST_OWN_NETWORK";
/// Loopback answers for all of its subnet, so the site has an address that is not the machine's own.
const SET_UP: &str = r#"
python3 -c 'import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
fcntl.ioctl(socket.socket(), 0x8916, struct.pack("16sHH4s16x", b"lo:1", socket.AF_INET, 0, bytes([192, 0, 2, 1])))'
printf '127.0.0.1 localhost inward.shop.test\n192.0.2.1 own.shop.test\n192.0.2.10 a.shop.test b.shop.test other.test\n' > "$0"
mount --bind "$0" /etc/hosts
exec "$@"
"#;

/// A server that keeps the head of each request.
pub struct Site {
    pub port: u16,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    /// Runs the calling test again inside new namespaces. Returns a site there, and `None` outside.
    pub fn in_own_network() -> Option<Self> {
        if std::env::var_os(IS_INSIDE).is_some() {
            return Some(Self::start());
        }
        super::contained()?;
        let hosts = tempfile::NamedTempFile::new().unwrap();
        let output = Command::new("unshare")
            .args(["--map-root-user", "--net", "--mount", "sh", "-ec", SET_UP])
            .arg(hosts.path())
            .arg(std::env::current_exe().unwrap())
            .args(["--exact", std::thread::current().name().unwrap()])
            .env(IS_INSIDE, "1")
            .output();
        let run = Run::from(output.unwrap()).ends_with(0);
        assert_has(run.stdout, "1 passed");
        None
    }

    /// It also answers as a proxy does, and then serves the tunnel itself.
    pub fn start() -> Self {
        let listener = TcpListener::bind("0.0.0.0:0").unwrap();
        let site = Self {
            port: listener.local_addr().unwrap().port(),
            heads: Arc::default(),
        };
        let heads = Arc::clone(&site.heads);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let mut reader = BufReader::new(stream.try_clone().unwrap());
                loop {
                    let lines = reader.by_ref().lines().map_while(Result::ok);
                    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
                    let is_tunnel = head.starts_with("CONNECT");
                    heads.lock().unwrap().push(head);
                    if !is_tunnel {
                        break;
                    }
                    let _ = stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n");
                }
                let _ = stream.write_all(
                    b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\nConnection: close\r\n\r\nserved\n",
                );
            }
        });
        site
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    /// A command that gets a page of this host.
    pub fn curl(&self, flags: &str, host: &str) -> String {
        format!("curl -s {flags} {host}:{}", self.port)
    }
}
