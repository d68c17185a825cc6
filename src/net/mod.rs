//! HTTP, as providers and the fetching of pages share it.

pub mod page;

use std::error::Error;
use std::time::Duration;

use reqwest::{Client, ClientBuilder};
use url::{Host, Url};

/// Has to come before any client is built.
pub fn prepare_tls() {
    // Fails only when a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds anywhere with a C compiler alone")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// It follows no redirect: one could carry a key, or a request that nobody approved, to another address.
pub fn client(url: &Url, connect: Duration) -> ClientBuilder {
    prepare_tls();
    let builder = Client::builder()
        .user_agent(concat!("redraft/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(connect)
        .redirect(reqwest::redirect::Policy::none());
    match (is_loopback(url), url.scheme()) {
        // Loading the system's certificates takes longer than a local request.
        (true, "http") => builder.no_proxy().tls_certs_only([]),
        (true, _) => builder.no_proxy(),
        (false, _) => builder,
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    let root = std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error);
    root.downcast_ref().map_or_else(|| root.to_string(), crate::text::cause)
}

/// Adds the body to `bytes` until it passes `limit`.
pub async fn read_body(response: &mut reqwest::Response, bytes: &mut Vec<u8>, limit: usize) -> reqwest::Result<()> {
    while bytes.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        bytes.extend_from_slice(&chunk);
    }
    Ok(())
}
