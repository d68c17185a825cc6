//! Signing in to a remote server. Its tokens are kept by its address, in a file that only the user can read.

use std::path::PathBuf;
use std::time::Duration;

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialStore, StoredCredentials,
};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use url::Url;

use crate::config::{Folders, McpServer, expand};
use crate::conversation::Digest;
use crate::{disk, net};

const SIGN_IN_TIME: Duration = Duration::from_secs(600);

struct Tokens(PathBuf);

impl Tokens {
    fn of(url: &Url, folders: &Folders) -> Self {
        Self(folders.key_file(&format!("mcp-{}", Digest::of(url.as_str()).short())))
    }
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(disk::load(&self.0).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        let stored = serde_json::to_vec(&credentials)
            .map_err(Into::into)
            .and_then(|bytes| disk::store_with_folder(&self.0, &bytes));
        stored.map_err(|error| AuthError::InternalError(format!("{} cannot be written: {error}", self.0.display())))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        // Gone already is as good.
        let _ = disk::remove(&self.0);
        Ok(())
    }
}

pub(super) fn address(url: &str) -> Result<Url, String> {
    Url::parse(&expand(url)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("its url must start with https:// or http://".into())
}

async fn manager(url: &Url, folders: &Folders) -> Result<AuthorizationManager, AuthError> {
    net::prepare_tls();
    // Only a server on this machine may send us to another one there.
    let mut manager = match net::is_loopback(url) {
        true => AuthorizationManager::new_allowing_private_addresses(url.as_str()).await?,
        false => AuthorizationManager::new(url.as_str()).await?,
    };
    manager.set_credential_store(Tokens::of(url, folders));
    Ok(manager)
}

pub(super) async fn signed_in(url: &Url, folders: &Folders) -> Result<Option<AuthorizationManager>, String> {
    if !Tokens::of(url, folders).0.exists() {
        return Ok(None);
    }
    let failed = |error| format!("its stored sign-in cannot be used ({error}); sign in again with `redraft mcp`");
    let mut manager = manager(url, folders).await.map_err(failed)?;
    Ok(manager.initialize_from_store().await.map_err(failed)?.then_some(manager))
}

/// `show` is given the page for the user to open. The browser then comes back to a port of ours.
pub async fn sign_in(
    server: &McpServer,
    folders: &Folders,
    show: impl FnOnce(&str),
) -> Result<(), Box<dyn std::error::Error>> {
    let url = address(server.url.as_deref().ok_or("only a server with a url can be signed in to")?)?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let mut manager = manager(&url, folders).await?;
    manager.set_metadata(manager.resolve_metadata().await?.metadata);
    let request = AuthorizationRequest::new(format!("{origin}/callback")).with_client_name("redraft");
    let request = server.client_id.iter().fold(request, |request, id| request.with_preregistered_client(id));
    let session = AuthorizationSession::new(manager, request).await.map_err(|(_, error)| error)?;
    show(session.get_authorization_url());
    let path = tokio::time::timeout(SIGN_IN_TIME, callback(&listener))
        .await
        .map_err(|_| "the browser did not come back in ten minutes")??;
    Ok(session.handle_callback_url(&format!("{origin}{path}")).await.map(drop)?)
}

async fn callback(listener: &TcpListener) -> std::io::Result<String> {
    loop {
        let (mut connection, mut line) = (listener.accept().await?.0, String::new());
        // Browsers open connections that they never use.
        let _ = tokio::time::timeout(
            Duration::from_secs(2),
            BufReader::new((&mut connection).take(16_000)).read_line(&mut line),
        )
        .await;
        if let Some(path) = line.split(' ').nth(1).filter(|path| path.starts_with("/callback?")) {
            let _ = connection
                .write_all(b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can go back to the terminal.")
                .await;
            return Ok(path.into());
        }
    }
}
