//! Tells whether a connection has failed in a container's network, from the kernel's own counters.
//!
//! A test can print "Network is unreachable" without ever having tried to connect.

use std::sync::Arc;

use crate::process::container::Container;

/// These count a missing route, and a datagram that nobody took. A name lookup fails in either way.
const OUTWARD: [&str; 4] = ["OutNoRoutes", "Ip6OutNoRoutes", "NoPorts", "Udp6NoPorts"];
const REFUSED: [&str; 1] = ["AttemptFails"];

/// The failed connections of a container, from one moment on. Every method blocks.
#[derive(Clone)]
pub struct FailedConnections {
    container: Arc<Container>,
    outward_at_start: u64,
    refused_at_start: u64,
}

impl FailedConnections {
    pub fn from_now_on(container: &Arc<Container>) -> Option<Self> {
        let counters = container.network_counters().ok()?;
        Some(Self {
            container: Arc::clone(container),
            outward_at_start: count(&counters, &OUTWARD),
            refused_at_start: count(&counters, &REFUSED),
        })
    }

    /// Whether a program has tried to reach the network, or look a name up, without the proxy.
    pub fn any_outward(&self) -> bool {
        self.count_now(&OUTWARD) > self.outward_at_start
    }

    /// Whether a program has tried a port on which nothing listens.
    pub fn any_refused(&self) -> bool {
        self.count_now(&REFUSED) > self.refused_at_start
    }

    fn count_now(&self, names: &[&str]) -> u64 {
        let counters = self.container.network_counters();
        counters.map_or(0, |counters| count(&counters, names))
    }
}

/// `snmp` has a line of names and then a line of values. `snmp6` has a name and a value on a line.
fn count(counters: &str, names: &[&str]) -> u64 {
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
            if names.contains(&name) {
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
        assert_eq!(count(counters, &OUTWARD), 301);
        assert_eq!(count(counters, &REFUSED), 20);
    }
}
