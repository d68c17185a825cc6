//! Signs in to a remote server. Its tokens are kept by its address, in a file that only the user
//! can read.

use std::path::PathBuf;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore,
    StoredCredentials,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use url::Url;

use crate::config::{ExpandError, Folders, McpServer, expand};
use crate::conversation::Digest;
use crate::{disk, net};

const SIGN_IN_TIME: Duration = Duration::from_secs(600);

/// This says why a server's `url` is not an address.
#[derive(Debug, thiserror::Error)]
pub enum AddressError {
    #[error(transparent)]
    Variable(#[from] ExpandError),
    #[error("its url must start with https:// or http://")]
    NotHttp,
}

/// This says why signing in did not succeed.
#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error("only a server with a url can be signed in to")]
    NoUrl,
    #[error("the browser did not come back in ten minutes")]
    TimedOut,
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
        Self(folders.key_file(&format!("mcp-{}", Digest::of(url.as_str()).short())))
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

    async fn clear(&self) -> Result<(), AuthError> {
        // A file that is already gone is as good.
        let _ = disk::remove(&self.0);
        Ok(())
    }
}

pub(super) fn address(url: &str) -> Result<Url, AddressError> {
    match Url::parse(&expand(url)?) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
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

pub(super) async fn signed_in(
    url: &Url,
    folders: &Folders,
) -> Result<Option<AuthorizationManager>, AuthError> {
    if !Tokens::of(url, folders).0.exists() {
        return Ok(None);
    }
    let mut manager = manager(url, folders).await?;
    if manager.initialize_from_store().await? {
        Ok(Some(manager))
    } else {
        Ok(None)
    }
}

/// `show` is given the page for the user to open. The browser then comes back to a port of ours.
pub async fn sign_in(
    server: &McpServer,
    folders: &Folders,
    show: impl FnOnce(&str),
) -> Result<(), SignInError> {
    let url = address(server.url.as_deref().ok_or(SignInError::NoUrl)?)?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let mut manager = manager(&url, folders).await?;
    manager.set_metadata(manager.resolve_metadata().await?.metadata);
    let mut request =
        AuthorizationRequest::new(format!("{origin}/callback")).with_client_name("redraft");
    if let Some(id) = &server.client_id {
        request = request.with_preregistered_client(id);
    }
    let session = AuthorizationSession::new(manager, request)
        .await
        .map_err(|(_, error)| error)?;
    show(session.get_authorization_url());
    let path = tokio::time::timeout(SIGN_IN_TIME, callback(&listener))
        .await
        .map_err(|_| SignInError::TimedOut)??;
    session
        .handle_callback_url(&format!("{origin}{path}"))
        .await?;
    Ok(())
}

async fn callback(listener: &TcpListener) -> std::io::Result<String> {
    loop {
        let (mut connection, _) = listener.accept().await?;
        let mut line = String::new();
        // Browsers open connections that they never use.
        let _ = tokio::time::timeout(
            Duration::from_secs(2),
            BufReader::new((&mut connection).take(16_000)).read_line(&mut line),
        )
        .await;
        if let Some(path) = line
            .split(' ')
            .nth(1)
            .filter(|path| path.starts_with("/callback?"))
        {
            let _ = connection
                .write_all(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can go back to the terminal.")
                .await;
            return Ok(path.into());
        }
    }
}
