//! Sends a browser off with proof of who sent it, and receives it when it comes back.

use oauth2::{CsrfToken, PkceCodeChallenge, PkceCodeVerifier};
use url::Url;

use super::SignInError;
use crate::net::callback::Listener;

/// The secrets of one attempt, which tie the browser's return and the tokens to it.
pub struct Proof {
    pub state: String,
    pub nonce: String,
    /// Only its hash goes through the browser, so a code that leaks there is of no use (PKCE).
    verifier: PkceCodeVerifier,
    pub challenge: PkceCodeChallenge,
}

impl Proof {
    pub fn new() -> Self {
        let secret = || CsrfToken::new_random_len(32).into_secret();
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        Self {
            state: secret(),
            nonce: secret(),
            verifier,
            challenge,
        }
    }

    pub fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.verifier.secret().clone())
    }
}

/// The place on this machine that the browser is sent back to.
pub struct Callback {
    pub address: String,
    listener: Listener,
    state: Option<String>,
}

impl Callback {
    pub async fn listen(port: u16, path: &str, state: Option<&str>) -> Result<Self, SignInError> {
        let listener = Listener::bind(port).await.map_err(|error| {
            SignInError::Setup(format!("no port can be opened for the browser: {error}"))
        })?;
        Ok(Self {
            address: format!("{}{path}", listener.origin()),
            listener,
            state: state.map(String::from),
        })
    }

    pub async fn wait(&self) -> Url {
        self.listener.wait(|address| self.recognise(address)).await
    }

    /// Returns `None` for any address but this attempt's own.
    pub fn recognise(&self, text: &str) -> Option<Url> {
        let address = Url::parse(text).ok()?;
        let has_result = parameter(&address, "code")
            .or(parameter(&address, "error"))
            .is_some();
        let has_state = self.state.is_none() || parameter(&address, "state") == self.state;
        (text.split('?').next() == Some(&self.address) && has_state && has_result)
            .then_some(address)
    }
}

pub fn parameter(address: &Url, name: &str) -> Option<String> {
    address
        .query_pairs()
        .find(|(key, value)| key == name && !value.is_empty())
        .map(|(_, value)| value.into())
}
