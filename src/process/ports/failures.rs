//! Tells whether a connection has failed in a container's network, from the kernel's own counters.
//!
//! A test can print "Network is unreachable" without ever having tried to connect.

use std::sync::Arc;

use crate::process::container::Container;

/// These count a missing route, a refused TCP connection, and a datagram that nobody took. A name
/// lookup fails in the first way or the last.
const COUNTERS: [&str; 5] = [
    "OutNoRoutes",
    "Ip6OutNoRoutes",
    "AttemptFails",
    "NoPorts",
    "Udp6NoPorts",
];

/// The failed connections of a container, from one moment on. Both methods block.
#[derive(Clone)]
pub struct FailedConnections {
    container: Arc<Container>,
    at_start: u64,
}

impl FailedConnections {
    pub fn from_now_on(container: &Arc<Container>) -> Option<Self> {
        Some(Self {
            container: Arc::clone(container),
            at_start: count(&container.network_counters().ok()?),
        })
    }

    pub fn any(&self) -> bool {
        self.container
            .network_counters()
            .is_ok_and(|counters| count(&counters) > self.at_start)
    }
}

/// `snmp` has a line of names and then a line of values. `snmp6` has a name and a value on a line.
fn count(counters: &str) -> u64 {
    let mut total = 0;
    let mut lines = counters.lines();
    while let Some(line) = lines.next() {
        let pairs: Vec<(&str, &str)> = if line.contains(':') {
            let values = lines.next().unwrap_or_default().split_whitespace();
            line.split_whitespace().zip(values).collect()
        } else {
            Vec::from_iter(line.split_once(char::is_whitespace))
        };
        for (name, value) in pairs {
            if COUNTERS.contains(&name) {
                total += value.trim().parse::<u64>().unwrap_or(0);
            }
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_failures_are_counted_in_both_forms() {
        let counters = "Ip: InReceives OutNoRoutes\nIp: 500 1\n\
                        Tcp: MaxConn AttemptFails\nTcp: -1 20\n\
                        Ip6InReceives    \t7000\nIp6OutNoRoutes   \t300\n";
        assert_eq!(count(counters), 321);
    }
}
