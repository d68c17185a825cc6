//! Signs in to a remote server. Its tokens are kept by its address, in a file that only the user
//! can read.

use std::path::PathBuf;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession,
    CredentialRefreshGuard, CredentialStore, OAuthClientConfig, StoredCredentials,
};
use url::Url;

use crate::config::{ExpandError, Folders, McpServer};
use crate::files::entries_in;
use crate::net::callback::Listener;
use crate::text::is_web_address;
use crate::tree::Digest;
use crate::{disk, net};

const FILE_PREFIX: &str = "mcp-";
const REFRESH_TIME: Duration = Duration::from_secs(45);

/// This says why a server's `url` is not an address.
#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error("its url must start with https:// or http://")]
    NotHttp,
}

/// This says why signing in did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("only a server with a url can be signed in to")]
    NoUrl,
    #[error("the browser did not come back in {} s (limits.sign_in_seconds)", .0.as_secs())]
    TimedOut(Duration),
    #[error("the callback's port {0} cannot be used: {cause}; end the program that has it", cause = crate::text::cause(.1))]
    Port(u16, std::io::Error),
    #[error(transparent)]
    Variable(#[from] ExpandError),
    #[error(transparent)]
    Address(#[from] AddressError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Auth(#[from] AuthError),
}

/// This stores one server's tokens in the file that it names.
struct Tokens(PathBuf);

impl Tokens {
    fn of(url: &Url, folders: &Folders) -> Self {
        let digest = Digest::of(url.as_str());
        Self(folders.key_file(&format!("{FILE_PREFIX}{}", digest.short())))
    }
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(disk::load(&self.0)
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let stored = serde_json::to_vec(&credentials)
            .map_err(Into::into)
            .and_then(|bytes| disk::store_with_folder(&self.0, &bytes));
        stored.map_err(|error| {
            AuthError::InternalError(format!("{} cannot be written: {error}", self.0.display()))
        })
    }

    /// A refresh token may be good for one use, so instances take turns and each reads the newest.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        match disk::FileLock::wait_for(&self.0.with_extension("lock"), REFRESH_TIME).await {
            Ok(lock) => Ok(Some(CredentialRefreshGuard::new(lock))),
            Err(error) => Err(AuthError::InternalError(error.to_string())),
        }
    }

    async fn clear(&self) -> Result<(), AuthError> {
        // A file that is already gone is as good.
        let _ = disk::remove(&self.0);
        Ok(())
    }
}

/// Every token of every server, so that they can be hidden like keys. This blocks.
pub fn secrets(folders: &Folders) -> Vec<String> {
    let mut secrets = Vec::new();
    for entry in entries_in(&folders.keys()) {
        if entry.file_name().to_string_lossy().starts_with(FILE_PREFIX)
            && let Ok(bytes) = disk::load(&entry.path())
            && let Ok(stored) = serde_json::from_slice::<serde_json::Value>(&bytes)
        {
            for name in ["access_token", "refresh_token"] {
                secrets.extend(stored["token_response"][name].as_str().map(String::from));
            }
        }
    }
    secrets
}

pub(super) fn address(url: &str) -> Result<Url, AddressError> {
    match Url::parse(url) {
        Ok(url) if is_web_address(&url) => Ok(url),
        _ => Err(AddressError::NotHttp),
    }
}

async fn manager(url: &Url, folders: &Folders) -> Result<AuthorizationManager, AuthError> {
    net::prepare_tls();
    // Only a server on this machine may send us to another one there.
    let mut manager = if net::is_loopback(url) {
        AuthorizationManager::new_allowing_private_addresses(url.as_str()).await?
    } else {
        AuthorizationManager::new(url.as_str()).await?
    };
    manager.set_credential_store(Tokens::of(url, folders));
    Ok(manager)
}

pub(super) fn client_secret(server: &McpServer) -> Result<Option<String>, ExpandError> {
    server
        .client_secret
        .as_deref()
        .map(|secret| server.expand(secret))
        .transpose()
}

pub(super) async fn signed_in(
    url: &Url,
    client_secret: Option<String>,
    folders: &Folders,
) -> Result<Option<AuthorizationManager>, AuthError> {
    if !Tokens::of(url, folders).0.exists() {
        return Ok(None);
    }
    let mut manager = manager(url, folders).await?;
    if !manager.initialize_from_store().await? {
        return Ok(None);
    }
    // The secret is not stored with the tokens, and their renewal needs it.
    if let Some(secret) = client_secret
        && let Some(stored) = Tokens::of(url, folders).load().await?
    {
        let client = OAuthClientConfig::new(stored.client_id, url.as_str());
        manager.configure_client(client.with_client_secret(secret))?;
    }
    Ok(Some(manager))
}

/// `show` is given the page for the user to open. The browser then comes back to a port of ours.
pub async fn sign_in(
    server: &McpServer,
    folders: &Folders,
    longest_wait: Duration,
    show: impl FnOnce(&str),
) -> Result<(), SignInError> {
    let url = address(&server.expand(server.url.as_deref().ok_or(SignInError::NoUrl)?)?)?;
    let listener = match server.callback_port {
        Some(port) => Listener::registered(port)
            .await
            .map_err(|error| SignInError::Port(port, error))?,
        None => Listener::bind(0).await?,
    };
    let callback = format!("{}/callback", listener.origin());
    let mut manager = manager(&url, folders).await?;
    manager.set_metadata(manager.resolve_metadata().await?.metadata);
    let mut request = AuthorizationRequest::new(callback.clone()).with_client_name("redraft");
    if let Some(id) = &server.client_id {
        request = request.with_preregistered_client(server.expand(id)?);
    }
    if let Some(secret) = client_secret(server)? {
        request = request.with_client_secret(secret);
    }
    if !server.scopes.is_empty() {
        request = request.with_scopes(&server.scopes);
    }
    let session = AuthorizationSession::new(manager, request)
        .await
        .map_err(|(_, error)| error)?;
    show(session.get_authorization_url());
    let is_ours = |address: &str| {
        address
            .starts_with(&format!("{callback}?"))
            .then(|| address.to_owned())
    };
    let address = tokio::time::timeout(longest_wait, listener.wait(is_ours))
        .await
        .map_err(|_| SignInError::TimedOut(longest_wait))?;
    session.handle_callback_url(&address).await?;
    Ok(())
}
