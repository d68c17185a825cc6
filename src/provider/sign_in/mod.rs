//! Signs the user in to a provider through their browser, and keeps that sign-in alive.
//!
//! redraft signs in only by the routes that providers offer to other programs, under its own name.

mod browser;
mod chatgpt;
mod exchange;
mod id_token;
mod openrouter;
mod stored;
mod tokens;

use std::time::Duration;

use browser::{Callback, Proof};
use exchange::Exchange;
pub use stored::secrets;
use stored::{Account, AccountFile};
use url::Url;

use super::failure::ProviderError;
use crate::config::{Limits, ModelChoice, SignIn, SignInKind};
use crate::text::cause;

/// Why signing in, or staying signed in, has failed.
#[derive(Debug, thiserror::Error)]
pub enum SignInError {
    #[error(
        "{0} offers no sign-in to other programs; use a key, or sign in to openai or openrouter"
    )]
    NotOffered(String),
    #[error("the browser did not come back in {} s (limits.sign_in_seconds)", .0.as_secs())]
    TimedOut(Duration),
    #[error(
        "that is not the address that this sign-in ended at; paste all of it, from \
         http://127.0.0.1 on"
    )]
    WrongAddress,
    #[error("the sign-in was declined ({0})")]
    Declined(String),
    #[error(
        "the use of your ChatGPT plan was not allowed; sign in again and allow it, or use a key"
    )]
    NoPlan,
    #[error("the server refused: {words}")]
    Refused { code: String, words: String },
    #[error("{0}")]
    Unreachable(String),
    #[error("the server's answer {0}")]
    BadAnswer(&'static str),
    #[error("the sign-in has ended, or was revoked")]
    Ended,
    #[error("{0}")]
    Setup(String),
    #[error("{}: {}", .0.display(), cause(.1))]
    Io(std::path::PathBuf, std::io::Error),
}

/// A sign-in that waits for the user to finish it in their browser.
pub struct Attempt {
    /// The user has to open this.
    pub page: Url,
    flow: Flow,
    kind: SignInKind,
    longest_wait: Duration,
}

/// What both providers' flows work with.
struct Flow {
    exchange: Exchange,
    file: AccountFile,
    callback: Callback,
    proof: Proof,
}

impl Attempt {
    pub async fn begin(server: &ModelChoice, limits: &Limits) -> Result<Self, SignInError> {
        let sign_in = offered(server)?;
        let proof = Proof::new();
        let callback = match sign_in.kind {
            SignInKind::Chatgpt => {
                Callback::listen(chatgpt::PORT, "/auth/callback", Some(&proof.state)).await?
            }
            // OpenRouter sends no state back, so the path is what a stranger cannot guess.
            SignInKind::Openrouter => {
                Callback::listen(0, &format!("/{}", proof.state), None).await?
            }
        };
        let flow = Flow {
            exchange: Exchange::new(server, sign_in, limits)?,
            file: AccountFile::of(sign_in),
            callback,
            proof,
        };
        let page = match sign_in.kind {
            SignInKind::Chatgpt => chatgpt::page(&flow).await?,
            SignInKind::Openrouter => openrouter::page(&flow),
        };
        Ok(Self {
            page,
            flow,
            kind: sign_in.kind,
            longest_wait: limits.sign_in(),
        })
    }

    /// Returns the address that the browser has come back to.
    pub async fn wait_for_browser(&self) -> Result<Url, SignInError> {
        tokio::time::timeout(self.longest_wait, self.flow.callback.wait())
            .await
            .map_err(|_| SignInError::TimedOut(self.longest_wait))
    }

    /// A browser on another machine cannot come back, so the user pastes the address that it tried.
    pub fn pasted(&self, text: &str) -> Result<Url, SignInError> {
        self.flow
            .callback
            .recognise(text.trim())
            .ok_or(SignInError::WrongAddress)
    }

    /// Stores the sign-in, and returns a sentence that says so.
    pub async fn finish(&self, address: &Url) -> Result<String, SignInError> {
        if let Some(error) = browser::parameter(address, "error") {
            return Err(SignInError::Declined(crate::text::excerpt(&error, 100)));
        }
        let account = match self.kind {
            SignInKind::Chatgpt => chatgpt::finish(&self.flow, address).await?,
            SignInKind::Openrouter => openrouter::finish(&self.flow, address).await?,
        };
        let _lock = self.flow.file.lock().await?;
        self.flow.file.store(&account).await?;
        Ok(match account.email {
            Some(email) => format!("Signed in as {email}. Requests now use your ChatGPT plan."),
            None => "Signed in.".into(),
        })
    }
}

/// Forgets a sign-in, and returns a sentence on what is left to do.
pub async fn sign_out(server: &ModelChoice, limits: &Limits) -> Result<String, SignInError> {
    let sign_in = offered(server)?;
    let file = AccountFile::of(sign_in);
    if !sign_in.file.exists() {
        return Ok(format!("You are not signed in to {}.", server.provider));
    }
    let _lock = file.lock().await?;
    let account = file.load().await.ok();
    file.remove().await?;
    if sign_in.kind == SignInKind::Openrouter {
        return Ok(
            "Signed out. The key works until you delete it at https://openrouter.ai/settings/keys"
                .into(),
        );
    }
    let exchange = Exchange::new(server, sign_in, limits)?;
    Ok(match account {
        Some(account) if chatgpt::revoke(&exchange, &account).await.is_ok() => "Signed out.".into(),
        _ => "Signed out here, but OpenAI was not told. Disconnect redraft in ChatGPT's settings."
            .into(),
    })
}

/// Returns the token to send. One that is about to expire, or that the server has `refused`, is
/// renewed.
pub(super) async fn token(
    model: &ModelChoice,
    limits: &Limits,
    refused: Option<&str>,
) -> Result<String, ProviderError> {
    let (own_model, limits, refused) = (model.clone(), *limits, refused.map(String::from));
    // Esc must not abandon a renewal, since the answer holds the only refresh token that still
    // works.
    let task =
        tokio::spawn(async move { current_token(&own_model, &limits, refused.as_deref()).await });
    let provider = &model.provider;
    match task.await.unwrap_or(Err(SignInError::Ended)) {
        Ok(token) => Ok(token),
        Err(SignInError::Unreachable(why)) => Err(ProviderError::transient(format!(
            "the sign-in to {provider} cannot be renewed: {why}"
        ))),
        Err(error) => {
            Err(ProviderError::fatal(format!("{provider}: {error}")).advise(&advice(provider)))
        }
    }
}

pub(super) fn advice(provider: &str) -> String {
    format!(
        "Sign in again with /login or `redraft login {provider}`, or run `redraft logout \
         {provider}` to use a key."
    )
}

async fn current_token(
    model: &ModelChoice,
    limits: &Limits,
    refused: Option<&str>,
) -> Result<String, SignInError> {
    let sign_in = offered(model)?;
    let file = AccountFile::of(sign_in);
    let needs_renewal = |account: &Account| {
        account.renewal.is_some()
            && (account.expires_soon() || Some(account.token.as_str()) == refused)
    };
    let mut account = file.load().await?;
    if needs_renewal(&account) {
        // A refresh token works once. Another instance may have spent it while this one waited.
        let _lock = file.lock().await?;
        account = file.load().await?;
        if needs_renewal(&account) {
            account = chatgpt::renew(&Exchange::new(model, sign_in, limits)?, account).await?;
            file.store(&account).await?;
        }
    }
    Ok(account.token)
}

fn offered(server: &ModelChoice) -> Result<&SignIn, SignInError> {
    server
        .sign_in
        .as_ref()
        .ok_or_else(|| SignInError::NotOffered(server.provider.clone()))
}
