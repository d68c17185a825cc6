//! Connects to a host that is allowed: directly, or through the user's own proxy.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::select_ok;
use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::net::{TcpStream, lookup_host};
use tokio::time::{sleep, timeout};
use tower_service::Service;
use url::Host;

use super::gate::State;
use crate::text::{cause, root_cause};

const PATIENCE: Duration = Duration::from_secs(30);
/// Behind a company's proxy this machine may have no name server that answers.
const PATIENCE_BEHIND_PROXY: Duration = Duration::from_secs(1);
/// The next address is tried after this time, since a broken IPv6 route swallows its packets.
const HEAD_START: Duration = Duration::from_millis(250);

/// Clouds hand out a machine's credentials at these addresses, beside the link-local one.
const METADATA: [IpAddr; 3] = [
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)),
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

static USERS_PROXY: LazyLock<Matcher> = LazyLock::new(Matcher::from_system);

/// What a client wants to be connected to.
pub struct Destination {
    pub host: Host,
    pub port: u16,
    /// The client has asked for a tunnel, and not sent a plain request.
    pub is_tunnel: bool,
}

/// A connection on the way to a destination.
pub enum Connection {
    ToHost(TcpStream),
    /// The user's proxy takes a plain request with its whole address, and perhaps with this password.
    ToProxy(TcpStream, Option<HeaderValue>),
}

impl Destination {
    /// What can be said without a question. A name is not looked up before it is allowed, since the
    /// look-up itself would carry it out.
    pub fn plain_refusal(&self) -> Option<State> {
        let is_inward = match &self.host {
            Host::Domain(name) if name.ends_with(".invalid") => {
                return Some(State::NoSuchName);
            }
            Host::Domain(name) => name == "localhost" || name.ends_with(".localhost"),
            Host::Ipv4(address) => is_inward((*address).into(), &own_addresses()),
            Host::Ipv6(address) => is_inward((*address).into(), &own_addresses()),
        };
        is_inward.then_some(State::OnThisMachine)
    }

    pub async fn connect(&self) -> Result<Connection, State> {
        let scheme = if self.is_tunnel { "https" } else { "http" };
        let uri = Uri::try_from(format!("{scheme}://{}:{}", self.host, self.port));
        let uri = uri.map_err(|error| State::Unreachable(error.to_string()))?;
        let connecting = async {
            let Some(proxy) = USERS_PROXY.intercept(&uri) else {
                return connect_to_any(self.addresses().await?)
                    .await
                    .map(Connection::ToHost);
            };
            if let Ok(Err(State::OnThisMachine)) =
                timeout(PATIENCE_BEHIND_PROXY, self.addresses()).await
            {
                return Err(State::OnThisMachine);
            }
            let through = self.connect_through(&proxy, uri).await;
            through
                .map_err(|why| State::Unreachable(format!("the user's own proxy failed ({why})")))
        };
        let timed_out = |_| Err(State::Unreachable("it does not answer".into()));
        timeout(PATIENCE, connecting)
            .await
            .unwrap_or_else(timed_out)
    }

    /// These very addresses are connected to, so a name cannot lead elsewhere after the check.
    async fn addresses(&self) -> Result<Vec<SocketAddr>, State> {
        let found = lookup_host(format!("{}:{}", self.host, self.port)).await;
        let found = found.map_err(|_| State::Unreachable("its name was not found".into()))?;
        let own = own_addresses();
        let outward = Vec::from_iter(found.filter(|address| !is_inward(address.ip(), &own)));
        if outward.is_empty() {
            return Err(State::OnThisMachine);
        }
        Ok(outward)
    }

    async fn connect_through(&self, proxy: &Intercept, uri: Uri) -> Result<Connection, String> {
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        let address = proxy.uri().clone();
        let stream = match proxy.uri().scheme_str() {
            Some("http") if !self.is_tunnel => {
                let stream = connector
                    .call(address)
                    .await
                    .map_err(|error| root_cause(&error))?;
                return Ok(Connection::ToProxy(
                    stream.into_inner(),
                    proxy.basic_auth().cloned(),
                ));
            }
            Some("http") => {
                let mut tunnel = Tunnel::new(address, connector);
                if let Some(password) = proxy.basic_auth() {
                    tunnel = tunnel.with_auth(password.clone());
                }
                tunnel.call(uri).await.map_err(|error| root_cause(&error))?
            }
            Some(scheme @ ("socks5" | "socks5h")) => {
                let mut socks = SocksV5::new(address, connector).local_dns(scheme == "socks5");
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                socks.call(uri).await.map_err(|error| error.to_string())?
            }
            _ => {
                return Err(
                    "only http:// and socks5:// proxies can be used from the sandbox".into(),
                );
            }
        };
        Ok(Connection::ToHost(stream.into_inner()))
    }
}

async fn connect_to_any(addresses: Vec<SocketAddr>) -> Result<TcpStream, State> {
    let attempts = (0..).zip(addresses).map(|(place, address)| {
        Box::pin(async move {
            sleep(HEAD_START * place).await;
            TcpStream::connect(address).await
        })
    });
    match select_ok(attempts).await {
        Ok((stream, _)) => Ok(stream),
        Err(error) => Err(State::Unreachable(cause(&error))),
    }
}

/// A private range is not inward, since a company's own registry lies in one.
fn is_inward(address: IpAddr, own: &[IpAddr]) -> bool {
    let address = match address.to_canonical() {
        // NAT64 wraps an IPv4 address so.
        IpAddr::V6(wrapped) if wrapped.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            IpAddr::V4(Ipv4Addr::from_bits(wrapped.to_bits() as u32))
        }
        address => address,
    };
    let is_on_link = match address {
        IpAddr::V4(address) => {
            address.is_link_local() || address.is_broadcast() || address.octets()[0] == 0
        }
        IpAddr::V6(address) => address.is_unicast_link_local() || address.is_unspecified(),
    };
    is_on_link
        || address.is_loopback()
        || address.is_multicast()
        || METADATA.contains(&address)
        || own.contains(&address)
}

#[cfg(unix)]
fn own_addresses() -> Vec<IpAddr> {
    let interfaces = nix::ifaddrs::getifaddrs().into_iter().flatten();
    let ip_of = |address: nix::sys::socket::SockaddrStorage| match address.as_sockaddr_in() {
        Some(address) => Some(IpAddr::V4(address.ip())),
        None => Some(IpAddr::V6(address.as_sockaddr_in6()?.ip())),
    };
    interfaces
        .filter_map(|interface| ip_of(interface.address?))
        .collect()
}

/// Windows has no sandbox, and so starts no proxy.
#[cfg(not(unix))]
fn own_addresses() -> Vec<IpAddr> {
    Vec::new()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_of_this_machine_or_its_link_is_inward_in_any_wrapping() {
        let own = ["192.0.2.1".parse().unwrap()];
        for (addresses, expected) in [
            (
                "127.8.0.1 0.0.0.0 ::1 :: ::ffff:127.0.0.1 192.0.2.1 ::ffff:192.0.2.1 224.0.0.1",
                true,
            ),
            (
                "169.254.0.9 fe80::1 64:ff9b::169.254.0.9 fd00:ec2::254",
                true,
            ),
            ("192.0.2.2 10.0.0.1 2001:db8::1 64:ff9b::192.0.2.2", false),
        ] {
            for address in addresses.split(' ') {
                assert_eq!(
                    super::is_inward(address.parse().unwrap(), &own),
                    expected,
                    "{address}"
                );
            }
        }
    }
}
