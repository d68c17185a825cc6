//! Stores sign-ins, in files that only the user can read.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::SignInError;
use crate::config::{Folders, SIGN_IN_EXTENSION, SignIn};
use crate::disk::{self, FORMAT, FileLock};
use crate::files::entries_in;

/// A token is renewed this many seconds early, so that it does not expire on its way.
const RENEW_EARLY: i64 = 120;
const LONGEST_WAIT_FOR_LOCK: Duration = Duration::from_secs(60);

/// One sign-in.
#[derive(Clone, Serialize, Deserialize)]
pub struct Account {
    pub version: u64,
    /// This is sent as the key.
    pub token: String,
    pub email: Option<String>,
    /// A lasting key has none.
    pub renewal: Option<Renewal>,
}

/// What it takes to get the next token.
#[derive(Clone, Serialize, Deserialize)]
pub struct Renewal {
    pub client_id: String,
    pub refresh_token: String,
    /// When the present token ends, in seconds since 1970.
    pub expires: i64,
}

/// How OpenAI knows this installation. It outlasts a sign-in, so that the next one registers no
/// second client.
#[derive(Clone, Serialize, Deserialize)]
pub struct Registration {
    version: u64,
    pub host_id: String,
    pub client_id: Option<String>,
    /// The user has declined the use of their plan, and would not be asked again otherwise.
    pub must_ask_consent: bool,
}

impl Registration {
    pub fn new(host_id: String) -> Self {
        Self {
            version: FORMAT,
            host_id,
            client_id: None,
            must_ask_consent: false,
        }
    }
}

impl Account {
    pub fn with_key(key: &str) -> Self {
        Self {
            version: FORMAT,
            token: key.into(),
            email: None,
            renewal: None,
        }
    }

    pub fn expires_soon(&self) -> bool {
        let soon = jiff::Timestamp::now().as_second() + RENEW_EARLY;
        self.renewal
            .as_ref()
            .is_some_and(|renewal| renewal.expires < soon)
    }
}

/// The file of one sign-in, and those beside it.
pub struct AccountFile(PathBuf);

impl AccountFile {
    pub fn of(sign_in: &SignIn) -> Self {
        Self(sign_in.file.clone())
    }

    pub async fn load(&self) -> Result<Account, SignInError> {
        let path = self.0.clone();
        match crate::blocking(move || read(&path)).await {
            Ok(Some(account)) => Ok(account),
            Ok(None) => Err(SignInError::Ended),
            Err(error) => Err(SignInError::Io(self.0.clone(), error)),
        }
    }

    pub async fn store(&self, account: &Account) -> Result<(), SignInError> {
        let account = account.clone();
        on_file(self.0.clone(), move |path| {
            disk::store_record(path, &account)
        })
        .await
    }

    /// The client goes too, since it belongs to the account, and the next sign-in may be to
    /// another.
    pub async fn remove(&self) -> Result<(), SignInError> {
        on_file(self.0.clone(), disk::remove).await?;
        match self.registration().await {
            Some(registration) => {
                self.store_registration(&Registration::new(registration.host_id))
                    .await
            }
            None => Ok(()),
        }
    }

    pub async fn registration(&self) -> Option<Registration> {
        on_file(self.0.with_extension("host"), read).await.ok()?
    }

    pub async fn store_registration(&self, registration: &Registration) -> Result<(), SignInError> {
        let registration = registration.clone();
        on_file(self.0.with_extension("host"), move |path| {
            disk::store_record(path, &registration)
        })
        .await
    }

    /// Waits until no other instance is changing this sign-in.
    pub async fn lock(&self) -> Result<FileLock, SignInError> {
        let path = self.0.with_extension("lock");
        FileLock::wait_for(&path, LONGEST_WAIT_FOR_LOCK)
            .await
            .map_err(|error| SignInError::Io(path, error))
    }
}

/// Every token of every sign-in, so that they can be hidden like keys. This blocks.
pub fn secrets(folders: &Folders) -> Vec<String> {
    let mut secrets = Vec::new();
    for entry in entries_in(&folders.keys()) {
        let path = entry.path();
        if path
            .extension()
            .is_some_and(|extension| extension == SIGN_IN_EXTENSION)
            && let Ok(Some(Account { token, renewal, .. })) = read(&path)
        {
            secrets.push(token);
            secrets.extend(renewal.map(|renewal| renewal.refresh_token));
        }
    }
    secrets
}

/// A file that is missing or damaged gives `None`.
fn read<T: DeserializeOwned>(path: &Path) -> io::Result<Option<T>> {
    let bytes = match disk::load(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        loaded => loaded?,
    };
    disk::refuse_newer(path, &bytes)?;
    Ok(serde_json::from_slice(&bytes).ok())
}

async fn on_file<T: Send + 'static>(
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, SignInError> {
    crate::blocking(move || work(&path).map_err(|error| SignInError::Io(path, error))).await
}
